"""How well a rule classifies: hit rates, effect sizes and their intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from discrim.analysis.outcome import Outcome, true_by_predicted
from discrim.core.arrays import Array
from discrim.core.inference.rates import design_effect
from discrim.core.validation import measures
from discrim.data.arguments import number
from discrim.errors import DiscrimError
from discrim.render import Summary
from discrim.summary import classification


@dataclass(frozen=True, repr=False, eq=False)
class Classification:
    """True groups against predicted ones."""

    _outcome: Outcome

    @property
    def method(self) -> str:
        """How the predictions were made."""
        return self._outcome.source.label

    @property
    def n_dropped(self) -> int:
        """Cases of a hold-out set that lack a group or a predictor."""
        return self._outcome.n_dropped

    @property
    def design_effect(self) -> float:
        """By how much clustering inflates the variance of the hit rate; otherwise 1."""
        scores, clusters = self._outcome.scores, self._outcome.clusters
        if scores is None or clusters is None or (rows := scores.sample.in_memory) is None:
            return 1.0
        return design_effect(scores.by_row(measures.hit), rows.frequencies, clusters)

    @property
    def table(self) -> pd.DataFrame:
        """Counts, with true groups as rows. Over repeats they are averaged, not added."""
        counts = self._table.astype(np.int64) if len(self._outcome.hits) == 1 else self._table
        return true_by_predicted(counts, self._outcome.groups)

    @property
    def nobs(self) -> int:
        """The number of cases classified."""
        return int(self._sizes.sum())

    @property
    def hit_rate(self) -> float:
        """The share of cases classified correctly."""
        return float(self._table.trace() / self.nobs)

    @property
    def group_hit_rates(self) -> pd.Series:
        """The same within each true group; missing for a group without cases."""
        rates = self._table.diagonal() / np.where(self._sizes > 0, self._sizes, np.nan)
        return pd.Series(rates, self._outcome.groups.copy(), name="hit_rate")

    @property
    def chance_rate(self) -> float:
        """The hit rate of guessing by the priors."""
        return float(self._outcome.priors @ self._sizes / self.nobs)

    @property
    def max_chance_rate(self) -> float:
        """The hit rate of always naming the largest group."""
        return float(self._sizes.max() / self.nobs)

    @property
    def huberty_i(self) -> float:
        """The share of chance's errors that the rule avoids; 0.35 is a large effect."""
        return float(_improvement(self.hit_rate, self.chance_rate))

    @property
    def kappa(self) -> float:
        """Cohen's kappa between true and predicted groups."""
        return float(_improvement(self.hit_rate, self._agreement_by_margins))

    @property
    def press_q(self) -> float:
        """Press's Q, a χ² on 1 df against guessing each group equally often."""
        n_groups = len(self._outcome.groups)
        return self.nobs * (1 - n_groups * self.hit_rate) ** 2 / (n_groups - 1)

    @property
    def press_q_pvalue(self) -> float:
        """The p-value of `press_q`, divided by the design effect; 1 if the rule is below chance."""
        if self.hit_rate < 1 / len(self._outcome.groups):
            return 1.0
        return float(chdtrc(1, self.press_q / self.design_effect))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give intervals for the hit rate, Huberty's I and kappa.

        The hit rate has Wilson's interval, counting each case once however many repeats there
        were. The other two rescale it, taking their chance rates as fixed.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            Rows ``hit_rate``, ``huberty_i`` and ``kappa``; columns ``lower`` and ``upper``.
        """
        limits = self._wilson(np.array(self.hit_rate), np.array(self.nobs), alpha)
        chances = (0, self.chance_rate, self._agreement_by_margins)
        rows = [_improvement(limits, chance) for chance in chances]
        return pd.DataFrame(rows, ["hit_rate", "huberty_i", "kappa"], ["lower", "upper"])

    def group_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give Wilson's interval for each group's hit rate.

        Parameters
        ----------
        alpha : float
            One minus the confidence level.
        """
        limits = self._wilson(self.group_hit_rates.to_numpy(), np.maximum(self._sizes, 1), alpha)
        return pd.DataFrame(limits.T, self._outcome.groups.copy(), ["lower", "upper"])

    def summary(self) -> Summary:
        """Tabulate the rates and effect sizes, and the classification table."""
        return classification.summarize(self)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the classification table, and return the Axes.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        from discrim import plots

        return plots.classification(self.table, title=self.method, ax=ax)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} ({self.method}): {self.nobs:,} cases, hit rate "
            f"{self.hit_rate:.3f}, chance {self.chance_rate:.3f}, Huberty's I {self.huberty_i:.3f}>"
        )

    @property
    def _table(self) -> Array:
        return self._outcome.table

    @property
    def _sizes(self) -> Array:
        return np.asarray(self._table.sum(axis=1).round())

    @property
    def _agreement_by_margins(self) -> float:
        return float(self._sizes / self.nobs @ self._table.sum(axis=0) / self.nobs)

    def _wilson(self, rate: Array, n_cases: Array, alpha: float) -> Array:
        pull = ndtri(number("alpha", alpha, 1e-12) / 2) ** 2 * self.design_effect / n_cases
        margin = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return np.asarray((rate + pull / 2 + np.array([-margin, margin])) / (1 + pull)).clip(0, 1)


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Classification):
    """A `Classification` of held-out cases, with the whole method repeated in every fold."""

    @property
    def n_folds(self) -> int:
        """Folds in each repeat."""
        return self._outcome.n_folds

    @property
    def unfitted(self) -> tuple[Any, ...]:
        """Groups that some fold had too few cases to fit; their held-out cases count as misses."""
        return self._outcome.unfitted

    @property
    def n_repeats(self) -> int:
        """How many times the cases were dealt into folds."""
        return len(self._outcome.hits)

    @property
    def posterior(self) -> pd.DataFrame:
        """Each case's held-out posteriors, averaged over the repeats."""
        if self._outcome.posterior is None:
            raise DiscrimError(
                "Held-out posteriors are not saved with a rule. Fit it to the rows again."
            )
        return self._outcome.posterior()

    @property
    def hit_rates(self) -> pd.Series:
        """The hit rate of each repeat."""
        repeats = pd.RangeIndex(1, self.n_repeats + 1, name="repeat")
        return pd.Series(self._outcome.hits / self.nobs, repeats, name="hit_rate")

    @property
    def hit_rate_sd(self) -> float:
        """Their standard deviation: the luck of the deal, which is not the sampling error."""
        return float(self.hit_rates.std())

    @property
    def selection_frequency(self) -> pd.Series:
        """The share of folds whose model had each variable, largest first."""
        shares = pd.Series(
            self._outcome.shares_of_folds, name="frequency", dtype=float
        ).rename_axis("variable")
        return shares.sort_values(ascending=False, kind="stable")

    def summary(self) -> Summary:
        """Tabulate the rates, the classification table, and how often each variable was chosen."""
        return classification.summarize_folds(self)


@dataclass(frozen=True, repr=False, eq=False)
class PermutationResult:
    """A cross-validated hit rate against those that shuffled labels give.

    Attributes
    ----------
    hit_rate : float
        With the true labels.
    null : array
        With each shuffle.
    """

    hit_rate: float
    null: Array

    @property
    def pvalue(self) -> float:
        """The share of labellings, the true one included, that do at least as well."""
        return (1 + int((self.null >= self.hit_rate - 1e-12).sum())) / (len(self.null) + 1)

    def __repr__(self) -> str:
        return (
            f"<PermutationResult: hit rate {self.hit_rate:.3f} against a mean of "
            f"{self.null.mean():.3f} in {len(self.null):,} shuffles, p = {self.pvalue:.3g}>"
        )


def _improvement(rate: Array | float, chance: float) -> Array:
    return np.asarray((rate - chance) / (1 - chance if chance < 1 else np.nan))
