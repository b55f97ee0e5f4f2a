"""Everything that is learnt from the labels, so that a fold can repeat all of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Form, Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.covariance import Covariance, Shrinkage, estimate, estimate_each_group
from discrim.core.rules.metrics import DenseMetric, inverse_root
from discrim.core.rules.rules import LinearRule, QuadraticRule, Rule, log
from discrim.core.selection.stepwise import Selection, SelectionOptions

# Past this many candidates, forming W costs more than serving its columns from the rows.
_MOST_STORED_CANDIDATES = 1500


@dataclass(frozen=True)
class Fit:
    """A fitted rule.

    Attributes
    ----------
    variables : array
        Positions of the columns that it uses.
    moments : Moments
        Of those columns.
    covariance : Covariance
        The pooled estimate, with positions that also count all columns.
    group_shrinkage : array, optional
        For a quadratic rule; NaN for a group whose covariance cannot be estimated.
    """

    variables: Array
    moments: Moments
    covariance: Covariance
    rule: Rule
    selection: Selection | None = None
    group_shrinkage: Array | None = None

    @property
    def singular_groups(self) -> list[int]:
        """The groups that a quadratic rule has no covariance for."""
        amounts = () if self.group_shrinkage is None else self.group_shrinkage
        return [code for code, amount in enumerate(amounts) if np.isnan(amount)]


class FoldRules(NamedTuple):
    """The rule of one fold, or a stack of rules for several."""

    folds: Array
    variables: Array  # folds × q
    used: Array  # False where `variables` is padding
    rule: Rule

    @classmethod
    def of(cls, fold: int, fit: Fit) -> "FoldRules":
        """Wrap a single fit."""
        variables = fit.variables[None]
        return cls(np.array([fold]), variables, np.ones(variables.shape, bool), fit.rule)


@dataclass(frozen=True)
class Learner:
    """A method, from moments to rule. Priors are fixed at their full-sample values."""

    priors: Array
    costs: Array | None
    shrinkage: Shrinkage = 0.0
    selection: SelectionOptions | None = None
    quadratic: bool = False

    @property
    def needs_rows(self) -> bool:
        """Whether moments alone never suffice."""
        permutes = self.selection is not None and self.selection.threshold == "permutation"
        return permutes or self.shrinkage == "ledoit-wolf"

    @property
    def matrix_form(self) -> Form:
        """How to keep W when samples are to be merged."""
        return "by_group" if self.quadratic else "pooled"

    def form(self, sample: Sample, n_variables: int) -> Form:
        """Choose how to keep W."""
        if isinstance(sample, Rows) and not self.quadratic:
            many = self.selection is not None and n_variables > _MOST_STORED_CANDIDATES
            if many or n_variables > max(len(sample.codes), 64):
                return "rows"
        return self.matrix_form

    def fit(self, moments: Moments, sample: Sample | None) -> Fit:
        """Select if asked to, and fit."""
        if self.selection is None:
            return self.fit_columns(moments, np.arange(moments.n_variables), sample)
        selection = Selection(moments, self.selection, sample if isinstance(sample, Rows) else None)
        chosen = selection.variables()[0][0]
        return replace(self.fit_columns(moments.subset(chosen), chosen, None), selection=selection)

    def fit_columns(
        self, moments: Moments, columns: Array, sample: Sample | None, by_group: Array | None = None
    ) -> Fit:
        """Fit the rule to the `moments` of these `columns`; `by_group` fixes QDA's shrinkage."""
        # A quadratic rule asks the pooled estimate only which variables to keep.
        pooled = estimate(moments, 1.0 if self.quadratic else self.shrinkage, sample)
        kept, variables = moments.subset(pooled.kept), columns[pooled.kept]
        pooled = replace(pooled, kept=variables, separators=columns[pooled.separators])
        if self.quadratic:
            shrinkage = self.shrinkage if by_group is None else by_group
            metrics, amounts = estimate_each_group(kept, shrinkage, sample, variables)
            log_priors = log(np.where(np.isnan(amounts), 0, self.priors))
            quadratic = QuadraticRule(kept.origin, kept.means, metrics, log_priors)
            return Fit(variables, kept, pooled, quadratic, group_shrinkage=amounts)
        linear = LinearRule.from_moments(kept, pooled.metric, self.priors)
        return Fit(variables, kept, pooled, linear)

    def fit_stack(self, training: Moments, kept: Array) -> Iterator[FoldRules]:
        """Fit a stack of training samples: together where W is regular, otherwise one by one.

        `kept` leaves out columns that are constant or collinear in the whole sample.
        """
        n_folds = len(training.counts)
        if self.selection is None:
            everything = np.arange(training.n_variables)
            # What is constant or collinear in the whole sample is so in every part of it.
            columns = everything if len(everything) > training.df.min() else kept
            variables = np.tile(columns, (n_folds, 1))
            used = np.ones(variables.shape, bool)
        else:
            variables, used = Selection(training, self.selection, None).variables()
        training = training.subset(variables)
        regular = np.zeros(n_folds, bool)
        if not self.quadratic and self.shrinkage in ("auto", 0):
            rule, regular = self._classical_rules(training, used)
            yield FoldRules(np.flatnonzero(regular), variables[regular], used[regular], rule)
        for fold in np.flatnonzero(~regular).tolist():
            own = training.pick(fold).subset(np.flatnonzero(used[fold]))
            yield FoldRules.of(fold, self.fit_columns(own, variables[fold, used[fold]], None))

    def _classical_rules(self, training: Moments, used: Array) -> tuple[LinearRule, Array]:
        """Give the rules of the folds in which W is regular, and which folds those are."""
        real = used[:, :, None] & used[:, None, :]
        within = np.where(real, training.matrix, np.eye(used.shape[1]))
        root, dependent = inverse_root(within, training.rounding * used)
        regular = np.asarray(~dependent.any(axis=1))
        matrix = root * real * np.sqrt(training.df)[:, None, None]
        metric = DenseMetric(matrix[regular])
        return LinearRule.from_moments(training.pick(regular), metric, self.priors), regular
