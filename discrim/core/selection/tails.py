"""How much of a correlation could come from a few extreme values meeting by chance.

Shuffle one standardized variable against another. The chance of reaching a correlation ρ falls
like exp(−N · rate), and for normal values ρ² = 1 − exp(−2 · rate). For any values, then, that is
the squared correlation which would be as surprising under normal theory. The discount is its
share of the actual ρ², up to 1.
"""

import numpy as np

from discrim.core.arrays import Array, blocks, combine, transposed

# Values are counted on a grid that is even near zero and geometric in the tails. It reaches 9e7,
# and no standardized value exceeds the root of the number of cases.
_SPACING, _REACH = 0.1, 190
_NODES = np.sinh(_SPACING * np.arange(-_REACH, _REACH + 1))
N_NODES, _GAPS = len(_NODES), np.diff(_NODES)
_BLUR = 2 * _SPACING**2 / 3  # the share of ρ² that normal values lose to the grid
_MARGIN = 0.98  # so that a bound holds for the counted values too
_TILTS = np.array([1.5, 1, 0.7, 0.4])[:, None]
_POWERS = np.array([1, 1, 2])  # of c, in the terms r c, c and c²


def histograms(values: Array, frequencies: Array) -> Array:
    """Count values (..., n) on the grid, sharing each between its two neighbours.

    That keeps the mean, and no rounding error can move a whole case to another node.
    """
    values = values.clip(_NODES[1], _NODES[-2])
    below = (np.arcsinh(values) / _SPACING + _REACH).astype(np.intp)
    upper = (values - _NODES.take(below)) / _GAPS.take(below)
    upper *= frequencies
    shape = (*values.shape[:-1], N_NODES)
    size = values[..., 0].size * N_NODES
    below += np.arange(0, size, N_NODES).reshape(*shape[:-1], 1)
    counts = np.bincount(below.ravel(), (frequencies - upper).ravel(), size)
    counts[1:] += np.bincount(below.ravel(), upper.ravel(), size)[:-1]
    return np.asarray(counts.reshape(shape).clip(0))


def jarque_bera(sums: Array, n_cases: Array) -> Array:
    """Measure skew and kurtosis, from sums of the powers 2, 3 and 4 about the mean."""
    variance, third, fourth = sums / n_cases
    excess = fourth / variance**2 - 3 * (n_cases - 1) / (n_cases + 1)
    return np.asarray(n_cases * (third**2 / variance**3 / 6 + excess**2 / 24))


def discounts(counts: Array, correlation: Array) -> Array:
    """Give the discount for each pair of histograms (2 × tests × nodes)."""
    full = correlation**2 * (1 - _BLUR)
    enough, rates = -np.log1p(-full) / 2, np.empty(len(full))
    for part in blocks(len(full), 2**11):
        shares = counts[:, part] / counts[:, part].sum(axis=2, keepdims=True)
        rates[part] = _rates(shares[0], shares[1], correlation[part], enough[part])
    return np.where(rates < enough, -np.expm1(-2 * rates) / full, 1)


def least_discounts(correlation: Array, largest: Array, third: Array, fourth: Array) -> Array:
    """Bound the discount from below, by Bennett's argument with two more terms.

    The last three arguments bound |rc|, E(rc)³ and E(rc)⁴ from above, for independent r and c.
    """
    t = _TILTS * np.log1p(correlation * largest) / largest
    u = t * largest
    remainder = np.where(u < 0.05, u**4 / 23, np.expm1(u) - u * (1 + u * (1 / 2 + u / 6)))
    moment = t * t * (1 / 2 + t * third / 6) + remainder * (fourth / largest**4)
    rate = np.fmax.reduce(t * correlation - np.log1p(moment), initial=0)
    return np.asarray(_MARGIN * np.fmin(-np.expm1(-2 * rate) / correlation**2, 1))


def _rates(r_shares: Array, c_shares: Array, correlation: Array, enough: Array) -> Array:
    """Maximize t ρ + u E c + v E c² − E_r ln E_c exp(t r c + u c + v c²), until it is `enough`.

    The terms in u and v keep the mean and variance of the values dealt, as a shuffle does.
    Without them, a small group would look heavy-tailed whatever the candidate.
    """
    in_r, in_c = r_shares.any(axis=0), c_shares.any(axis=0)
    r, c, r_shares, c_shares = _NODES[in_r], _NODES[in_c], r_shares[:, in_r], c_shares[:, in_c]
    powers, log_shares = c[:, None] ** np.arange(5), np.log(c_shares)
    factors = np.stack([r, r**0, r**0], axis=1)
    products, cross = factors[:, :, None] * factors[:, None], _POWERS[:, None] + _POWERS
    targets = np.column_stack([correlation, c_shares @ powers[:, 1:3]])
    rc = r[:, None] * c

    rates, lengths = np.zeros(len(enough)), np.ones(len(enough))
    points = np.zeros_like(targets)
    steps = correlation[:, None] ** _POWERS * np.array([1, 0, -0.5])
    live = np.arange(len(enough))
    for _ in range(100):
        point, weights = points[live] + lengths[live, None] * steps[live], r_shares[live]
        terms = point[:, :1, None] * rc
        terms += (log_shares[live] + point[:, 1:] @ powers[:, 1:3].T)[:, None]
        peaks = terms.max(axis=2, keepdims=True)
        terms -= peaks
        sums = np.exp(terms, out=terms) @ powers
        cumulants, moments = np.log(sums[..., :1]) + peaks, sums / sums[..., :1]
        rate = (point * targets[live]).sum(axis=1) - combine(weights, cumulants)[:, 0]
        means = moments[..., _POWERS] * factors
        slope = targets[live] - combine(weights, means)
        curvature = np.einsum("kr,krij->kij", weights, moments[..., cross] * products)
        # The ridge serves contrasts of so few values that c² follows from c.
        curvature *= 1 + 1e-10 * np.eye(3)
        curvature -= transposed(means * weights[..., None]) @ means - 1e-14 * np.eye(3)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]

        # Newton's steps are shortened until they gain, and lengthened again after.
        gained = rate > rates[live]
        moved = live[gained]
        points[moved], steps[moved], rates[moved] = point[gained], step[gained], rate[gained]
        reach = (2 + np.abs(point).max(axis=1)) / np.abs(step).max(axis=1)
        lengths[live] = np.where(gained, np.minimum(reach, 1), lengths[live] / 4)
        left = (slope * step).sum(axis=1) / 2
        settled = gained & (left < 1e-7 * rate)
        rates[live[settled]] += left[settled]
        live = live[~settled & (rates[live] < enough[live]) & (lengths[live] > 1e-15)]
        if not len(live):
            break
    return rates
