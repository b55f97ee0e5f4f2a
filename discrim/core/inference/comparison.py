"""The paired test of two methods that were validated on the same folds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from discrim.core.arrays import Array

# Each case also trains the rules that score the others, which can double the variance that
# independent scores would have (Nadeau and Bengio, 2003; Bates, Hastie and Tibshirani, 2024).
OVERLAP = 2.0


@dataclass(frozen=True)
class Units:
    """The independent cases or clusters that rows belong to."""

    frequencies: Array
    clusters: Array | None

    @property
    def df(self) -> float:
        """One less than their effective number."""
        if self.clusters is None:
            return float(self.frequencies.sum() - 1)
        sizes = np.bincount(self.clusters, self.frequencies)
        return max(float(sizes.sum() ** 2 / (sizes @ sizes) - 1), 1)

    def mean(self, values: Array) -> Array:
        """Average the values (..., n) of the rows."""
        return np.asarray(values @ self.frequencies / self.frequencies.sum())

    def variance_of_mean(self, values: Array) -> Array:
        """Give the variance of each such mean (m × n), were the units' values independent."""
        deviations = values - self.mean(values)[:, None]
        if self.clusters is None:
            squares = np.square(deviations) @ self.frequencies
        else:
            totals = [np.bincount(self.clusters, each * self.frequencies) for each in deviations]
            squares = np.square(totals).sum(axis=1)
        return np.asarray(squares / self.frequencies.sum() ** 2 * (self.df + 1) / self.df)


class Differences(NamedTuple):
    """Each method's difference from the best, with its limits and two-sided p-value."""

    difference: Array
    lower: Array
    upper: Array
    pvalue: Array


def from_best(values: Array, best: int, units: Units, level: float) -> Differences:
    """Compare methods by their values for each case (m × n), averaged over the repeats.

    Any of them might have come out best, so the level is shared among all pairs.
    """
    differences, n_pairs = values - values[best], len(values) * (len(values) - 1) / 2
    mean, error = units.mean(differences), np.sqrt(OVERLAP * units.variance_of_mean(differences))
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(np.abs(mean) < 1e-12, 0, np.abs(mean) / error)
    margin = error * stdtrit(units.df, 1 - (1 - level) / 2 / n_pairs)
    pvalue = np.minimum(2 * n_pairs * stdtr(units.df, -t), 1)
    return Differences(mean, mean - margin, mean + margin, pvalue)
