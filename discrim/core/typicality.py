"""How typical a case is of a group: the chance that a member lies farther out."""

import numpy as np
from scipy.special import betainc, chdtrc

from discrim.core.arrays import Array


def by_chi2(distances: Array, rank: int) -> Array:
    """Give the large-sample tail, which takes the means and covariance as known."""
    return np.asarray(chdtrc(rank, distances)) if rank else (distances < 1).astype(float)


def exact(distances: Array, rank: int, counts: Array, dfs: Array, members: Array | None) -> Array:
    """Give the finite-sample tail.

    Parameters
    ----------
    distances : (J, n) array
    counts, dfs : (J,) arrays
        Each group's size, and the degrees of freedom of its covariance.
    members : (n,) array, optional
        For training cases, the groups whose estimates they helped to make.
    """
    if not rank:
        return by_chi2(distances, rank)
    scaled = distances * (counts / (counts + 1) / dfs)[:, None]
    tails: Array = betainc((dfs[:, None] - rank + 1) / 2, rank / 2, 1 / (1 + scaled))
    if members is not None:
        own = (members, np.arange(len(members)))
        size, df = counts[members], dfs[members]
        share = distances[own] * size / (np.maximum(size - 1, 1) * df)
        tail = betainc((df - rank) / 2, rank / 2, (1 - share).clip(0, 1))
        tails[own] = np.where(df > rank, tail, np.nan)
    return tails
