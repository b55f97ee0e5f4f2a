"""Results of a linear rule."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.rules.rules import assign, log
from discrim.errors import DiscrimError, show
from discrim.render import Table
from discrim.render.numbers import fixed
from discrim.results.base import Results
from discrim.results.classification import Classification
from discrim.results.headings import by_variable, coefficient_decimals, decimal
from discrim.results.reported import MOST_GROUPS_ON_SCREEN

_MOST_TERMS_PRINTED = 30


@dataclass(frozen=True, repr=False, eq=False)
class Equation:
    """The one discriminant function D of two groups. It prints as an equation.

    Attributes
    ----------
    coefficients : Series
        Each variable's weight.
    constant : float
        With the coefficients, it gives the score ``LD1``.
    cutoff : float
        Allows for the priors and costs.
    above, below
        The groups to assign on either side of the cut-off.
    """

    coefficients: pd.Series
    constant: float
    cutoff: float
    above: Any
    below: Any
    _decimals: list[int]

    def __repr__(self) -> str:
        places, *each = self._decimals
        shown = self.coefficients.iloc[:_MOST_TERMS_PRINTED]
        terms = [
            f"{'-' if value < 0 else '+'} {fixed(abs(value), decimals)} * {name}"
            for (name, value), decimals in zip(shown.items(), each, strict=False)
        ]
        if len(each) > len(terms):
            terms.append(f"+ {len(each) - len(terms):,} more terms")
        return (
            f"D = {fixed(self.constant, places)} {' '.join(terms)}. Assign to {show(self.above)} "
            f"if D > {fixed(self.cutoff, places)}, and to {show(self.below)} otherwise."
        )


@dataclass(frozen=True, repr=False, eq=False)
class LinearResults(Results):
    """The results of `LinearDA.fit`."""

    _title = "Linear discriminant analysis"

    @property
    def lcf(self) -> pd.DataFrame:
        """The linear classification functions: a column for each group.

        A case goes to the group whose function is largest, unless there are costs. The row
        ``Intercept`` includes the log prior.
        """
        intercepts, slopes = self._linear_rule(self._fit).functions()
        return pd.DataFrame(
            np.vstack([intercepts, slopes]), self._variable_index(intercept=True), self.groups
        )

    @property
    def params(self) -> pd.DataFrame:
        """The same as `lcf`, under statsmodels' name."""
        return self.lcf

    @property
    def shrinkage(self) -> float:
        """The share by which the within-group correlations were moved toward zero."""
        return float(self._fit.covariance.shrinkage)

    def equation(self) -> Equation:
        """Give the one function that classifies two groups, with its cut-off."""
        if len(self.groups) != 2:
            raise DiscrimError(
                f"equation() is for two groups, and there are {len(self.groups)}. Use lcf."
            )
        centroids, costs = self._axes.centroids.ravel(), self.costs.to_numpy()
        regrets = self._learner.priors * (costs[[0, 1], [1, 0]] - costs.diagonal())
        if not len(centroids) or centroids[0] == centroids[1] or (regrets <= 0).any():
            raise DiscrimError(
                "There is no cut-off, because no variable tells the groups apart, or the priors or "
                "costs never favour a correct prediction of one of them. Use predict()."
            )
        odds_against_second = log(regrets[0] / regrets[1])
        cutoff = centroids.mean() + odds_against_second / (centroids[1] - centroids[0])
        raw = self.canonical.coefficients("raw")["LD1"]
        below, above = self.groups[np.argsort(centroids)]
        return Equation(
            raw.iloc[1:],
            float(raw.iloc[0]),
            float(cutoff),
            above,
            below,
            coefficient_decimals(self._fit.moments),
        )

    def _cutoffs(self) -> list[float]:
        centroids, rule = self._axes.centroids[:, 0], self._linear_rule(self._fit)

        def predicted(scores: Array) -> Array:
            log_scores = rule.log_priors[:, None] - (scores - centroids[:, None]) ** 2 / 2
            return assign(log_scores, self._learner.costs)

        # Find the changes on a grid around the centroids, then close in on each by bisection.
        grid = np.unique(centroids[:, None] + np.linspace(-8, 8, 161))
        changes = np.flatnonzero(np.diff(predicted(grid)))
        low, high = grid[changes], grid[changes + 1]
        for _ in range(60):
            middle = (low + high) / 2
            low, high = np.where(predicted(middle) == predicted(low), [middle, high], [low, middle])
        return list(low.tolist())

    def _describe_rule(self) -> str:
        if self.shrinkage:
            return f"linear, shrinkage {self.shrinkage:.3f}"
        return "linear" if self._fit.covariance.is_classical else "linear (ULDA)"

    def _model_blocks(self, full: bool) -> list[Table | str]:
        blocks: list[Table | str] = []
        if full or (len(self.groups) <= MOST_GROUPS_ON_SCREEN and len(self.variables) < 60):
            decimals = coefficient_decimals(self._fit.moments)
            note = "The intercepts include the log priors."
            blocks.append(by_variable("Linear classification functions", self.lcf, decimals, note))
        else:
            blocks.append("The classification functions are too many to show here; see .lcf.")
        if len(self.groups) == 2 and len(self.variables) <= 10:
            with suppress(DiscrimError):
                blocks.append(f"As one function: {self.equation()}")
        return blocks + super()._model_blocks(full)

    def _notes(self, honest: Classification | None, full: bool) -> list[str]:
        notes = super()._notes(honest, full)
        if self._fit.covariance.too_few:
            if self.shrinkage:
                remedy = (
                    "The within-group correlations are shrunk toward zero "
                    f"by {self.shrinkage:.3f}, and there are no typicalities or multivariate tests."
                )
            else:
                remedy = (
                    "Without shrinkage the rule fits the training cases perfectly, "
                    "and is overconfident."
                )
            notes.append(
                f"{self.nobs:,} cases are too few to estimate the covariance of "
                f"{len(self.variables):,} variables. {remedy}"
            )
        elif self._is_crowded and not self.shrinkage:
            notes.append(
                f"{self.nobs:,} cases estimate the covariance of {len(self.variables):,} variables "
                'poorly. Compare the hit rate of fit(shrinkage="ledoit-wolf").'
            )
        return notes

    @property
    def _is_crowded(self) -> bool:
        return bool(2 * len(self.variables) > self._moments.df)

    def _method_sentences(self) -> str:
        if not self.shrinkage:
            return ""
        return f"Within-group correlations were shrunk toward zero by {decimal(self.shrinkage)}. "
