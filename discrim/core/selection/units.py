"""The unit residuals of candidates on one problem's model, read from the rows as needed."""

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.core.selection.cases import Cases
from discrim.core.selection.subsets import Subsets

_SMALL_OFFSET = 1e3  # of a mean, in standard deviations of the residual


class Units:
    """Those of some `variables`, which this `scale` brings to unit length."""

    def __init__(
        self, subsets: Subsets, cases: Cases, problem: int, variables: Array, scale: Array
    ) -> None:
        rows, sweep = cases.sample.in_memory, subsets.sweep
        assert rows is not None
        self._x, self._variables, self._scale = rows.x, variables, scale
        self._centre = np.atleast_2d(subsets.moments.center)[problem]
        self._root, self.n_rows = np.sqrt(cases.counts[problem]), len(rows.codes)
        self._coefficients = sweep.coefficients[problem].take(variables, axis=1)
        self._model = self._centred(sweep.entered[problem])

    def correlations(self, first: Array, second: Array) -> Array:
        """Multiply those at some places by those at others."""
        own = self._centred(self._variables[first])
        own += self._coefficients[:, first].T @ self._model
        own *= self._root
        own *= self._scale[first, None]
        return self.along(own.T, second).T

    def along(self, directions: Array, places: Array | slice = slice(None)) -> Array:
        """Multiply them by some vectors (n × k), without forming them."""
        variables, scale = self._variables[places], self._scale[places]
        directions, centre = directions * self._root[:, None], self._centre[variables]
        shares, model = self._coefficients[:, places], self._model @ directions
        # Most of the columns are multiplied sooner where they lie, if no offset forbids it.
        offset = np.abs(centre * scale).max() * np.linalg.norm(self._root)
        if 2 * len(variables) > len(self._x) and offset < _SMALL_OFFSET:
            found = (self._x @ directions).take(variables, axis=0)
            shares, model = np.vstack([shares, centre]), np.vstack([model, -directions.sum(axis=0)])
        else:
            found = np.empty((len(variables), directions.shape[1]))
            for part in blocks(len(variables), self.n_rows, least=256, cells=2**20):
                np.matmul(self._centred(variables[part]), directions, out=found[part])
        found += shares.T @ model
        found *= scale[:, None]
        return np.asarray(found)

    def _centred(self, variables: Array) -> Array:
        values: Array = self._x.take(variables, axis=0)
        values -= self._centre[variables, None]
        return values
