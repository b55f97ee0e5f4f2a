"""How the groups differ: canonical axes, tests, distances and assumption checks."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array, column_squares
from discrim.core.inference import manova
from discrim.core.inference.canonical import Axes, canonical_axes
from discrim.core.rules.method import Fit, Learner
from discrim.core.rules.metrics import DenseMetric
from discrim.core.rules.rules import LinearRule
from discrim.results.assumptions import Assumptions, check
from discrim.results.canonical import Canonical, without_tests
from discrim.results.validated import Validated


class Descriptive(Validated):
    """Descriptive discriminant analysis. All but the checks use the pooled covariance."""

    @cached_property
    def canonical(self) -> Canonical:
        """The canonical discriminant functions: eigenvalues, tests, coefficients and structure."""
        names = self._variable_index(intercept=True)
        return Canonical(
            self._axes, self._fit.moments, self.groups, names, self._roots, self._untestable
        )

    def scores(self, data: Any = None) -> pd.DataFrame:
        """Give each case's position on the canonical axes ``LD1``, ``LD2``, ….

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        axes, names = self._axes, self.canonical.centroids.columns
        return self._for_cases(data, lambda cases: cases.frame(cases.apply(axes.scores), names))

    def manova(self) -> pd.DataFrame:
        """Test that the groups' means differ, by all four MANOVA statistics.

        Returns
        -------
        DataFrame
            Columns ``statistic``, ``F``, ``df1``, ``df2`` and ``pvalue``, with the approximations
            of R's `manova`. Roy's F is an upper bound. A missing test has a ``reason``.
        """
        roots = self._roots if len(self._roots) else np.array([np.nan])
        tests = manova.four_tests(roots, len(self._fit.variables), len(self.groups), self.nobs)
        columns = ["statistic", *manova.FTest._fields]
        frame = pd.DataFrame.from_dict(tests, "index", columns=columns)
        return without_tests(frame, self._untestable, keep=["statistic"])

    def univariate(self) -> pd.DataFrame:
        """Test each of the model's variables on its own, by one-way ANOVA.

        Returns
        -------
        DataFrame
            Columns ``wilks``, ``r2``, ``F``, ``df1``, ``df2``, ``pvalue`` and ``tolerance``:
            the share of its within-group variance that the other variables leave unexplained.
        """
        moments, fit = self._fit.moments, self._unshrunk_pooled
        within, between = moments.within.diagonal, column_squares(moments.between)
        with np.errstate(divide="ignore"):
            ratio = between / np.where(within > moments.rounding, within, 0)
        tolerance: Array | float = np.nan
        if fit is not None and fit.covariance.is_classical:
            assert isinstance(fit.covariance.metric, DenseMetric)
            tolerance = moments.df / (within * column_squares(fit.covariance.metric.matrix))
        columns = {"wilks": within / moments.total, "r2": between / moments.total}
        columns |= manova.f_test(ratio, len(self.groups) - 1, moments.df)._asdict()
        return pd.DataFrame({**columns, "tolerance": tolerance}, self._variable_index())

    def group_distances(self) -> pd.DataFrame:
        """Give the squared Mahalanobis distance between each two groups, with Hotelling's test.

        Returns
        -------
        DataFrame
            A row for each pair, with columns ``distance``, ``F``, ``df1``, ``df2`` and ``pvalue``.
            The p-values are not adjusted for the number of pairs.
        """
        moments, p = self._fit.moments, len(self._fit.variables)
        first, second = np.triu_indices(len(moments.counts), 1)
        distances = self._linear_rule(self._unshrunk_pooled or self._pooled).gaps[first, second]
        harmonic = 1 / (1 / moments.counts[first] + 1 / moments.counts[second])
        test = manova.f_test(distances * harmonic / moments.df, p, moments.df - p + 1)
        pairs = pd.MultiIndex.from_arrays(
            [self.groups[first], self.groups[second]], names=["from", "to"]
        )
        frame = pd.DataFrame({"distance": distances, **test._asdict()}, pairs)
        return without_tests(frame, self._untestable, keep=["distance"])

    def assumptions(self) -> Assumptions:
        """Check multivariate normality in each group, and equality of the covariances."""
        return self._assumptions

    @cached_property
    def _assumptions(self) -> Assumptions:
        return check(self._fit, self._training.sample.cases, self.groups)

    @cached_property
    def _pooled(self) -> Fit:
        """The linear fit: this one, or a quadratic rule's counterpart."""
        if (amounts := self._fit.group_shrinkage) is None:
            return self._fit
        return self._refit_pooled(float(amounts.mean()) if self._fit.covariance.too_few else 0.0)

    @cached_property
    def _unshrunk_pooled(self) -> Fit | None:
        if self._fit.covariance.too_few:
            return None
        return self._refit_pooled(0.0) if self._pooled.covariance.shrinkage else self._pooled

    def _refit_pooled(self, shrinkage: float) -> Fit:
        learner = Learner(self._learner.priors, None, shrinkage)
        return learner.fit_columns(self._fit.moments, self._fit.variables, None)

    @cached_property
    def _axes(self) -> Axes:
        return canonical_axes(self._pooled)

    @cached_property
    def _roots(self) -> Array:
        """The eigenvalues that the tests are about: those without shrinkage."""
        if (fit := self._unshrunk_pooled) is None:
            return np.full(len(self._axes.eigenvalues), np.nan)
        return (self._axes if fit is self._pooled else canonical_axes(fit)).eigenvalues

    @property
    def _untestable(self) -> str:
        if not len(self._fit.variables):
            return "The model has no variables."
        if self._unshrunk_pooled is None:
            return "There are more variables than within-group degrees of freedom."
        if not self._unshrunk_pooled.covariance.is_classical:
            return (
                "Some groups are separated perfectly, so the within-group covariance is singular."
            )
        return ""

    @staticmethod
    def _linear_rule(fit: Fit) -> LinearRule:
        assert isinstance(fit.rule, LinearRule)
        return fit.rule
