"""How typical a case is of a group: the chance that a member lies farther out."""

import numpy as np
from scipy.special import betainc, chdtrc

from discrim.core.arrays import Array


def by_chi2(distances: Array, rank: int) -> Array:
    """Give the large-sample tail, which takes the means and covariance as known."""
    return np.asarray(chdtrc(rank, distances)) if rank else (distances < 1).astype(float)


def exact(distances: Array, rank: int, counts: Array, dfs: Array, is_member: Array) -> Array:
    """Give the finite-sample tail. The arrays broadcast together.

    Parameters
    ----------
    distances, counts, dfs : arrays
        The distance to a group, that group's size, and the degrees of freedom of its covariance.
    is_member : array
        Whether the case helped to estimate that group's mean.
    """
    if not rank:
        return by_chi2(distances, rank)
    new = 1 / (1 + distances * counts / ((counts + 1) * dfs))
    own = (1 - distances * counts / (np.maximum(counts - 1, 1) * dfs)).clip(0, 1)
    error_df = dfs - rank + ~is_member
    tails = betainc(error_df / 2, rank / 2, np.where(is_member, own, new))
    return np.where(error_df > 0, tails, np.nan)
