"""Intervals and tests for rates."""

import numpy as np

from discrim.core.arrays import Array


def design_effect(hits: Array, weights: Array, clusters: Array) -> float:
    """Give the hit rate's variance with clusters, over its variance without."""
    rate = np.average(hits, weights=weights)
    totals = np.bincount(clusters, weights * (hits - rate))
    if not 0 < rate < 1:
        # Nothing shows that a cluster's cases differ, so each cluster counts as one case.
        return float(weights.sum() / len(totals))
    clustered = totals @ totals * len(totals) / (len(totals) - 1)
    return max(float(clustered / (weights.sum() * rate * (1 - rate))), 1)
