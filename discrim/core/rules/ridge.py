"""Log likelihoods of new cases under many amounts of shrinkage, from one eigendecomposition.

An amount s is given by its odds, s/(1 − s). In units in which the target is the identity, a
covariance C becomes (1 − s)(C + odds · I).
"""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array, column_squares, divide_or_zero
from discrim.core.moments.moments import Moments
from discrim.core.moments.scatter import RowScatter
from discrim.core.rules.covariance import deviations_of, emphasis_weights, own_shares


@dataclass(frozen=True)
class _Spectrum:
    """C = Z Z′, by its eigenvalues and the map from z to V′Z′z, where Z′Z = V Λ V′."""

    values: Array
    vectors: Array
    root: Array | None = None

    @classmethod
    def of_root(cls, root: Array) -> "_Spectrum":
        values, vectors = np.linalg.eigh(root.T @ root)
        return cls(values.clip(0), vectors, root)

    @classmethod
    def of_matrix(cls, matrix: Array) -> "_Spectrum":
        values, vectors = np.linalg.eigh(matrix)
        return cls(values.clip(0), vectors * np.sqrt(values.clip(0)))

    def project(self, z: Array) -> Array:
        return np.asarray(self.vectors.T @ (z if self.root is None else self.root.T @ z))

    def damping(self, odds: Array) -> Array:
        """Give the weights on squared projections that Woodbury's identity takes from |z|²."""
        return np.asarray(1 / (self.values + odds[:, None]))


def linear_scores(moments: Moments, x: Array, odds: Array, emphases: Array) -> Array:
    """Give (emphases × odds) × groups × cases, up to a constant for each case."""
    n_groups, deviations = len(moments.counts), deviations_of(moments)
    means = (moments.means - moments.grand_mean).T * (moments.counts > 0)
    points = np.hstack([means, x - moments.center[:, None]])
    within = moments.within
    residuals = within.residuals(slice(None)) if isinstance(within, RowScatter) else None
    scores = []
    for emphasis in emphases.tolist():
        weights = emphasis_weights(moments, emphasis)
        scale = (np.sqrt(weights) * divide_or_zero(moments.varies, deviations))[:, None]
        if residuals is None:
            spectrum = _Spectrum.of_matrix(moments.matrix * scale * (scale.T / moments.df))
        else:
            spectrum = _Spectrum.of_root(residuals * (scale / np.sqrt(moments.df)))
        z = points * scale
        projections = spectrum.project(z)
        shared = (spectrum.damping(odds)[:, None] * projections[:, :n_groups].T) @ projections
        products = (z[:, :n_groups].T @ z - shared) * (1 + 1 / odds)[:, None, None]
        lengths = products.diagonal(axis1=1, axis2=2)
        scores.append(products[..., n_groups:] - lengths[..., None] / 2)
    return np.concatenate(scores)


def quadratic_scores(
    moments: Moments, codes: Array, x: Array, odds: Array, poolings: Array
) -> Array:
    """Give (poolings × odds) × groups × cases; `codes` are the groups of the training rows."""
    within, varies, amounts = moments.within, moments.varies, odds / (1 + odds)
    residuals = within.residuals(slice(None)) if isinstance(within, RowScatter) else None
    common = deviations_of(moments) ** 2
    scores = np.zeros((len(poolings), len(odds), len(moments.counts), x.shape[1]))
    for at, pooling in enumerate(poolings.tolist()):
        for code, share in enumerate(own_shares(moments, pooling).tolist()):
            rest = pooling if share else 1.0
            if residuals is None:
                assert moments.group_within is not None
                own = moments.group_within[code]
                variances = share * own.diagonal().clip(0) + rest * common
                scale = np.sqrt(divide_or_zero(varies, variances))[:, None]
                blend = share * own + rest / moments.df * moments.matrix
                spectrum = _Spectrum.of_matrix(blend * scale * scale.T)
            else:
                variances = share * column_squares(residuals[:, codes == code].T) + rest * common
                scale = np.sqrt(divide_or_zero(varies, variances))[:, None]
                root = residuals * np.sqrt(share * (codes == code) + rest / moments.df)
                spectrum = _Spectrum.of_root(np.multiply(root, scale, out=root))
            z = (x - (moments.origin + moments.means[code])[:, None]) * scale
            distances = column_squares(z) - spectrum.damping(odds) @ spectrum.project(z) ** 2
            log_dets = np.log1p(spectrum.values / odds[:, None]).sum(axis=1)
            log_dets += np.log(variances[varies & (variances > 0)]).sum()
            scores[at, :, code] = -(distances / amounts[:, None] + log_dets[:, None]) / 2
    return scores.reshape(-1, *scores.shape[2:])
