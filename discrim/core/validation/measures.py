"""Measures of a rule, from the scores that it gave to cases whose groups are known."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array


@dataclass(frozen=True)
class ScoredCases:
    """Each row's true group and frequency, and its posteriors (J × n) and hits over the repeats."""

    codes: Array
    frequencies: Array
    posterior: Array
    hits: Array
    clusters: Array | None = None


def design_effect(cases: ScoredCases) -> float:
    """Give the hit rate's variance with clusters, over its variance without."""
    if cases.clusters is None:
        return 1.0
    weights = cases.frequencies
    rate = np.average(cases.hits, weights=weights)
    totals = np.bincount(cases.clusters, weights * (cases.hits - rate))
    if not 0 < rate < 1:
        # Nothing shows that a cluster's cases differ, so each cluster counts as one case.
        return float(weights.sum() / len(totals))
    clustered = totals @ totals * len(totals) / (len(totals) - 1)
    return max(float(clustered / (weights.sum() * rate * (1 - rate))), 1)
