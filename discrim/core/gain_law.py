"""The exact law of the gain in Pillai's trace from a normal variable that adds nothing.

The candidate's residual points in a uniform direction in n dimensions, so its gain is
Σ λ_i z_i² / (z_1² + … + z_n²), where λ_i = 1 − ρ_i² for the model's J − 1 canonical correlations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc, betainccinv

from discrim.core.arrays import Array, blocks, combine, transposed
from discrim.core.sweep import History

_SPACING = 0.1  # of the trapezoid rule; its error is near 1e-10
_BEND = 0.5  # slope of the contour's arms, away from the vertical
_GRID = np.linspace(0, 1, 25)


@dataclass(frozen=True)
class GainLaw:
    """A stack of laws, each with its weights λ, their multiplicities, and n."""

    weights: Array
    multiplicities: Array
    n: Array

    @classmethod
    def after(cls, history: History, n_groups: Array, n: Array) -> "GainLaw":
        """Give the law for a candidate to join the model that `history` built."""
        spanned = transposed(history.directions)
        if spanned.shape[1] > spanned.shape[2]:
            spanned = np.asarray(np.linalg.qr(spanned, mode="r"))
        explained = (spanned * history.signs[:, None, :]) @ transposed(spanned)
        weights = np.ones((len(n), explained.shape[1] + 1))
        weights[:, :-1] -= np.linalg.eigvalsh(explained)[:, ::-1]
        # The axes that the model has not touched all have λ = 1, and share the last place.
        multiplicities = (np.arange(weights.shape[1]) < n_groups[:, None] - 1).astype(float)
        multiplicities[:, -1] = n_groups - 1 - multiplicities[:, :-1].sum(axis=1)
        weights = np.where(multiplicities > 0, weights, weights[:, :1])
        return cls(np.where(weights < 1e-13, 0, weights), multiplicities, n)

    def __getitem__(self, chosen: Array | slice) -> "GainLaw":
        return GainLaw(self.weights[chosen], self.multiplicities[chosen], self.n[chosen])

    def tail_bounds(self, gain: Array) -> tuple[Array, Array]:
        """Bracket P(gain > given) between beta tails, which settles most tests."""
        # The sum is at least its r largest terms with the smallest of their weights.
        ranks = self.multiplicities[:, ::-1].cumsum(axis=1)[:, ::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.fmin(gain[:, None] / self.weights, 1)
        lower = np.where(ranks > 0, betaincc(ranks / 2, (self.n[:, None] - ranks) / 2, ratios), 0)
        upper = betaincc(*self._shape, ratios.min(axis=1))
        certain = (gain <= 0) | ~self.weights.any(axis=1)
        return np.where(certain, 1, lower.max(axis=1)), np.where(certain, 1, upper)

    def tail(self, gain: Array) -> Array:
        """Give P(gain > given)."""
        lower, upper = self.tail_bounds(gain)
        tail = upper.copy()
        open_cases = np.flatnonzero(upper - lower > 1e-11 * upper)
        for part in blocks(len(open_cases), 64 * self.weights.shape[1]):
            chosen = open_cases[part]
            tail[chosen] = np.exp(self[chosen]._invert(gain[chosen])[0])
        return np.asarray(tail.clip(lower, upper))

    def upper_point(self, level: Array) -> Array:
        """Give the gain that is exceeded with probability `level`."""
        point = betainccinv(*self._shape, level)
        low, high = point * self.weights.min(axis=1), point * self.weights.max(axis=1)
        open_cases = np.flatnonzero((high - low > 1e-11 * high) & (level > 0))
        for part in blocks(len(open_cases), 64 * self.weights.shape[1]):
            chosen = open_cases[part]
            high[chosen] = self[chosen]._solve(level[chosen], low[chosen], high[chosen])
        return np.asarray(high)

    @property
    def _shape(self) -> tuple[Array, Array]:
        rank = self.multiplicities.sum(axis=1)
        return rank / 2, (self.n - rank) / 2

    def _solve(self, level: Array, low: Array, high: Array) -> Array:
        """Run Newton's method on the log tail, inside a bracket."""
        # Start from the scaled beta law with the same second and third power sums.
        second, third = ((self.multiplicities * self.weights**k).sum(axis=1) for k in (2, 3))
        scale, rank = third / second, second**3 / third**2
        shift = ((self.multiplicities * self.weights).sum(axis=1) - scale * rank) / self.n
        gain = shift + (scale - shift) * betainccinv(rank / 2, (self.n - rank) / 2, level)
        gain = np.where((gain > low) & (gain < high), gain, (low + high) / 2)
        target = np.log(level)
        for _ in range(60):
            log_tail, hazard = self._invert(gain)
            low, high = np.where(log_tail > target, [gain, high], [low, gain])
            step = (log_tail - target) / hazard
            inside = (gain + step >= low) & (gain + step <= high)
            settled = (np.abs(log_tail - target) < 2e-5) | (high - low < 1e-12 * high)
            gain = np.where(inside, gain + step, np.where(settled, gain, (low + high) / 2))
            if settled.all():
                break
        return np.asarray(gain)

    def _invert(self, gain: Array) -> tuple[Array, Array]:
        """Give the log tail and the hazard at `gain`.

        The tail is P(Σ c χ²(h) > 0), which is the integral of M(s) / (2πi s) for that sum's
        moment generating function M. The contour is a hyperbola through the saddlepoint that
        bends to the right, where M dies quickly.
        """
        n_problems, n_terms = self.weights.shape
        slopes, dfs = np.zeros((2, n_problems, n_terms + 1))
        slopes[:, :-1], dfs[:, :-1] = self.weights, self.multiplicities
        slopes -= gain[:, None]
        dfs[:, -1] = self.n - dfs.sum(axis=1)
        # In these units M(s) = Π (1 − slope · s)^(−h/2), and its first singularity is at 1.
        unit = slopes.max(axis=1, keepdims=True)
        slopes = (slopes / unit)[:, :, None]
        saddle = _saddlepoint(slopes, dfs, self.n)
        curvature = combine(dfs, (slopes / (1 - slopes * saddle[:, None])) ** 2) / 2
        width = (curvature + saddle**-2) ** -0.5

        angles = np.arange(0, 5 + 50 / self.n.min(), _SPACING)
        sinh, cosh = np.sinh(angles), np.cosh(angles)
        s = saddle + width * (_BEND * (cosh - 1) + 1j * sinh)
        ds = _BEND * sinh + 1j * cosh
        ds[0] /= 2
        real, imaginary = slopes * s.real[:, None], slopes * s.imag[:, None]
        modulus = np.maximum(real * (real - 2) + imaginary**2, -1 + 1e-16)
        log_size = -combine(dfs, np.log1p(modulus)) / 4
        phase = combine(dfs, np.arctan2(imaginary, 1 - real)) / 2
        terms = np.exp(log_size - log_size[:, :1] + 1j * phase) * ds
        tail = (terms / s).imag.sum(axis=1)
        reciprocal = combine(dfs, (1 - real) / (1 + modulus))
        reciprocal = reciprocal + 1j * combine(dfs, imaginary / (1 + modulus))
        density = (terms * reciprocal).imag.sum(axis=1) / (2 * unit[:, 0])
        return log_size[:, 0] + np.log(tail * width[:, 0] * _SPACING / np.pi), density / tail


def _saddlepoint(slopes: Array, dfs: Array, n: Array) -> Array:
    """Solve Σ h / (1 − slope · s) = n + 2 roughly, on two nested grids of log odds."""
    low = np.log(2 / dfs[:, :-1].sum(axis=1, keepdims=True))
    span = np.log(n + 1)[:, None] - low
    for _ in range(2):
        s = 1 / (1 + np.exp(-low - span * _GRID[1:-1]))
        below = combine(dfs, 1 / (1 - slopes * s[:, None])) < (n + 2)[:, None]
        span = span * _GRID[1]
        low = low + span * below.sum(axis=1, keepdims=True)
    return np.asarray(1 / (1 + np.exp(-low - span / 2)))
