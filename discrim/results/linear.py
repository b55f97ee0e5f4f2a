"""Results of a linear rule."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.rules import assign, log
from discrim.errors import DiscrimError, show
from discrim.report import Italic, Table
from discrim.results.base import Results
from discrim.results.classification import Classification
from discrim.results.headings import decimal


@dataclass(frozen=True, repr=False, eq=False)
class Equation:
    """The one discriminant function D of two groups. It prints as an equation.

    Attributes
    ----------
    coefficients : Series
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
    _digits: int

    def __repr__(self) -> str:
        def write(value: float) -> str:
            return f"{value:.{self._digits}g}"

        shown = self.coefficients.iloc[:30]
        terms = "".join(
            f" {'-' if c < 0 else '+'} {write(abs(c))} {name}" for name, c in shown.items()
        )
        terms += f" + {len(self.coefficients) - 30:,} more terms" * (len(self.coefficients) > 30)
        return (
            f"D = {write(self.constant)}{terms}. Assign to {show(self.above)} if D > "
            f"{write(self.cutoff)}, and to {show(self.below)} otherwise."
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
            raw.iloc[1:], float(raw.iloc[0]), float(cutoff), above, below, self._digits(raw)
        )

    def _digits(self, functions: pd.DataFrame | pd.Series) -> int:
        """Count the significant digits that give a typical case's scores to within 0.005."""
        moments = self._fit.moments
        sizes = np.abs(moments.origin + moments.grand_mean) + 3 * np.sqrt(moments.total / self.nobs)
        terms = np.append(1, sizes) @ np.nan_to_num(np.abs(functions.to_numpy()), posinf=0)
        return int(np.clip(np.ceil(np.log10(np.max(terms) + 1)) + 3, 4, 15))

    def _cutoffs(self) -> list[float]:
        centroids, rule = self._axes.centroids[:, 0], self._linear_rule(self._fit)
        reach = 5 + np.ptp(centroids)

        def predicted(scores: Any) -> Any:
            log_scores = rule.log_priors[:, None] - (scores - centroids[:, None]) ** 2 / 2
            return assign(log_scores, self._learner.costs)

        grid = np.linspace(centroids.min() - reach, centroids.max() + reach, 20_001)
        changes = np.flatnonzero(np.diff(predicted(grid)))
        return [float(grid[at : at + 2].mean()) for at in changes]

    def _describe_rule(self) -> str:
        if self.shrinkage:
            return f"linear, shrinkage {self.shrinkage:.3f}"
        return "linear" if self._fit.covariance.is_classical else "linear (ULDA)"

    def _model_blocks(self) -> list[Table | str]:
        lcf = self.lcf
        note = "The intercepts include the log priors."
        blocks: list[Table | str] = [
            Table("Linear classification functions", lcf, "coefficient", note, self._digits(lcf))
        ]
        if len(self.groups) == 2 and len(self.variables) <= 10:
            with suppress(DiscrimError):
                blocks.append(f"As one function: {self.equation()}")
        return blocks + super()._model_blocks()

    def _notes(self, honest: Classification | None, full: bool) -> list[str]:
        notes = super()._notes(honest, full)
        if self._fit.covariance.too_few:
            remedy = (
                "The within-group correlations are shrunk toward zero by "
                f"{self.shrinkage:.3f}, and "
                "there are no typicalities or multivariate tests."
                if self.shrinkage
                else (
                    "Without shrinkage the rule fits the training cases "
                    "perfectly, and is overconfident."
                )
            )
            notes.append(
                f"{self.nobs:,} cases are too few to estimate the covariance of "
                f"{len(self.variables):,} variables. {remedy}"
            )
        return notes

    def _method_sentences(self) -> list[str | Italic]:
        sentence = (
            f"Within-group correlations were shrunk toward zero by {decimal(self.shrinkage)}. "
        )
        return [sentence] if self.shrinkage else []
