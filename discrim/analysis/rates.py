"""All that follows from a classification table, with intervals.

A function that gives limits returns an array whose first axis is (lower, upper).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.analysis.outcome import Outcome
from discrim.core.arrays import Array, divide_or_zero
from discrim.core.inference import rates
from discrim.core.inference.rates import size_of_mixture, wilson
from discrim.data.arguments import number


@dataclass(frozen=True)
class Precision:
    """The level of some intervals, and the effective sizes behind them.

    Each array has a size for each true group, and then one for all the cases.
    """

    alpha: float
    for_hits: Array
    for_scores: Array
    is_classical: bool

    @classmethod
    def of(cls, outcome: Outcome, alpha: float = 0.05, classical: bool = False) -> "Precision":
        """Discount the cases for clusters and, unless `classical`, for the rule's variation."""
        alpha, clustering = number("alpha", alpha, 1e-12, 1 - 1e-6), outcome.clustering
        sizes = np.append(outcome.sizes, outcome.sizes.sum())
        sizes /= design_effect(outcome) if classical else outcome.inflation
        if classical or clustering is None:
            return cls(alpha, sizes, sizes, classical)
        for_hits, for_scores = (
            sizes / clustering.widened(effects, alpha)
            for effects in (clustering.of_hits, clustering.of_scores)
        )
        return cls(alpha, for_hits, for_scores, classical)


def design_effect(outcome: Outcome) -> float:
    """Give the hit rate's variance with clusters, over its variance without."""
    return 1.0 if outcome.clustering is None else max(float(outcome.clustering.of_hits[-1]), 1)


def chance_pvalue(outcome: Outcome) -> float:
    """Test the rule against guessing. Its own training cases allow no such test."""
    if not outcome.is_held_out:
        return np.nan
    if (clustering := outcome.clustering) is None:
        return rates.chance_pvalue(outcome.table, outcome.inflation, np.inf)
    inflation = outcome.inflation * clustering.of_agreement
    return rates.chance_pvalue(outcome.table, inflation, clustering.counts[-1] - 1)


def improvement(rate: Array | float, chance: float) -> Array:
    """Give the share of chance's errors that a hit rate avoids."""
    return np.asarray((rate - chance) / (1 - chance if chance < 1 else np.nan))


@dataclass(frozen=True)
class Rates:
    """The rates of an outcome. Groups without cases are left out of every mean."""

    outcome: Outcome

    @property
    def hit_rate(self) -> float:
        """The share of hits."""
        return float(self.outcome.table.trace() / self.outcome.sizes.sum())

    @property
    def shares(self) -> Array:
        """Each true group's share of the cases."""
        return np.asarray(self.outcome.sizes / self.outcome.sizes.sum())

    @property
    def by_luck(self) -> float:
        """The hit rate of the rule's own predictions, dealt to the cases at random."""
        return float(self.shares @ self.outcome.table.sum(axis=0) / self.outcome.sizes.sum())

    @property
    def sensitivities(self) -> Array:
        """Each true group's hit rate."""
        return np.where(self.outcome.sizes > 0, self._by_true_group.diagonal(), np.nan)

    def hit_limits(self, precision: Precision) -> Array:
        """Give Wilson's limits for the hit rate."""
        return wilson(self.hit_rate, precision.for_hits[-1], precision.alpha)

    def sensitivity_limits(self, precision: Precision) -> Array:
        """Give them for each group."""
        return wilson(self.sensitivities, precision.for_hits[:-1], precision.alpha)

    def weighted(self, weights: Array, precision: Precision) -> Array:
        """Give the hit rate where the groups have these shares, and then its limits."""
        return self._mixture(self._by_true_group.diagonal(), weights, precision)

    def by_group(self, precision: Precision) -> dict[str, Array]:
        """Give each group's rates against the rest: an estimate, and then its limits (3 × J)."""
        priors, others = self.outcome.priors, 1 - np.eye(len(self.outcome.priors))
        found = np.array([self.sensitivities, *self.sensitivity_limits(precision)])
        taken_for = self._by_true_group.T
        alarms = self._mixture(taken_for, others * priors, precision)
        rest = others @ (priors * (self.outcome.sizes > 0))
        return {
            "sensitivity": found,
            "specificity": _complement(self._mixture(taken_for, others * self.shares, precision)),
            "ppv": _share(priors * found, rest * alarms),
            "npv": _share(rest * _complement(alarms), priors * _complement(found)),
        }

    @cached_property
    def _by_true_group(self) -> Array:
        return divide_or_zero(self.outcome.table, self.outcome.sizes[:, None])

    def _mixture(self, each: Array, weights: Array, precision: Precision) -> Array:
        weights = weights * (self.outcome.sizes > 0)
        weights = divide_or_zero(weights, weights.sum(axis=-1, keepdims=True))
        mean = np.where(weights.any(axis=-1), (weights * each).sum(axis=-1), np.nan)
        size = size_of_mixture(each, weights, precision.for_hits[:-1])
        return np.array([mean, *wilson(mean, size, precision.alpha)])


def _complement(rate: Array) -> Array:
    return np.asarray(1 - rate[[0, 2, 1]])


def _share(first: Array, second: Array) -> Array:
    """Give a/(a + b) and its limits, which are missing if the rule never makes that call."""
    total = first[0] + second[0]
    found = np.array([divide_or_zero(first[0], total), *rates.share_limits(first, second)])
    return np.where(total > 1e-15, found, np.nan)
