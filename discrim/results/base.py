"""The results that every model gives: each method is a call to a function of the state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from discrim.analysis import (
    assumptions,
    bootstrap,
    casewise,
    decisions,
    descriptive,
    exclusion,
    functions,
    hit_rates,
    importance,
    mean_tests,
    selection,
    shares,
    spread,
    validation,
)
from discrim.analysis.casewise import Typicality
from discrim.analysis.mean_tests import with_adjusted
from discrim.analysis.state import State
from discrim.analysis.validation import FOLDS, REPEATS
from discrim.core.rules.calibration import Calibration
from discrim.data.arguments import choice
from discrim.errors import DiscrimError, plural, show, warn
from discrim.render import Summary
from discrim.results.assumptions import Assumptions
from discrim.results.bootstrap import Bootstrap
from discrim.results.canonical import Canonical
from discrim.results.classification import Classification, CrossValidation, PermutationResult
from discrim.saving.writing import save
from discrim.summary import figures, overview
from discrim.summary.classification import unfitted_note
from discrim.summary.cutoff import Decision
from discrim.summary.exclusion import Exclusions
from discrim.summary.section import Section, Subject

Validation = Classification | bool | int | Literal["loo"] | None


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """An immutable fit, whose statistics are computed when first asked for.

    With no `data`, a casewise method answers for the rows used in the fit, under their own index.
    With `data`, it gives a row for each input row, which is missing if that case cannot be
    classified. A Dask DataFrame, as training data or as `data`, gives a lazy Dask result.

    Results pickle, with their training rows. To share a rule without the rows, use `save`.
    """

    _state: State
    _sections: ClassVar[tuple[Section, ...]] = ()  # what this kind of results adds to a summary

    @property
    def groups(self) -> pd.Index:
        """The groups' labels: in a Categorical's order, and otherwise sorted."""
        return self._state.groups

    @property
    def counts(self) -> pd.Series:
        """The number of training cases in each group."""
        return pd.Series(self._state.moments.counts.astype(np.int64), self.groups, name="count")

    @property
    def priors(self) -> pd.Series:
        """Each group's prior probability."""
        return pd.Series(self._state.priors, self.groups, name="prior", copy=True)

    @property
    def costs(self) -> pd.DataFrame:
        """The cost of each true group (rows) being predicted as each group (columns)."""
        return functions.cost_table(self._state)

    @property
    def nobs(self) -> int:
        """The number of training cases, counting frequencies."""
        return int(self._state.moments.n_cases)

    @property
    def n_dropped(self) -> int:
        """The number of cases left out for missing values."""
        return self._state.training.n_dropped

    @property
    def variables(self) -> list[str]:
        """The columns in the model; after selection, in order of entry."""
        return self._state.names(self._state.fit.variables)

    @property
    def means(self) -> pd.DataFrame:
        """Groups × variables."""
        return descriptive.means(self._state)

    @property
    def dropped(self) -> pd.Series:
        """Why each unusable column was left out: "empty", "constant" or "collinear"."""
        return pd.Series(selection.dropped(self._state), name="reason", dtype=object).rename_axis(
            "variable"
        )

    @property
    def separators(self) -> list[str]:
        """Variables that, alone or with earlier ones, separate groups perfectly."""
        return self._state.names(self._state.fit.covariance.separators)

    @property
    def excluded(self) -> pd.Index:
        """The index of the training rows that ``robust=True`` left out of the estimates.

        They still count in `nobs`, in proportional priors and in every hit rate.
        """
        return exclusion.excluded(self._state)

    @property
    def calibration(self) -> Calibration | None:
        """How the posteriors were fitted to held-out cases; None if they were not."""
        return self._state.fit.calibration

    def predict(
        self,
        data: Any = None,
        *,
        min_posterior: float | None = None,
        min_typicality: float | None = None,
        method: Typicality = "auto",
    ) -> pd.Series:
        """Assign each case to the group of least expected cost.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases, with at least the columns that the model uses. By default, the training
            rows.
        min_posterior, min_typicality : float, optional
            Leave a case unassigned if its posterior, or its typicality, for the chosen group is
            lower. With costs, the posteriors are first weighted by them.
        method : {"auto", "exact", "held-out", "chi2"}
            As for `typicality`.

        Returns
        -------
        Series
            Labels, missing where a case is unassigned or has missing values.
        """
        return casewise.predict(self._state, data, min_posterior, min_typicality, method)

    def posterior(self, data: Any = None) -> pd.DataFrame:
        """Give the probability of each group (columns) for each case (rows).

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        return casewise.posterior(self._state, data)

    def distances(self, data: Any = None) -> pd.DataFrame:
        """Give the squared Mahalanobis distance from each case (rows) to each group (columns).

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        return casewise.distances(self._state, data)

    def typicality(self, data: Any = None, method: Typicality = "auto") -> pd.DataFrame:
        """Give the probability that a member of each group lies farther out than each case.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        method : {"auto", "exact", "held-out", "chi2"}
            "exact" is the finite-sample law of normal groups. "held-out" ranks a case among the
            distances that true members have when they are held out. "auto" is "exact", unless
            the data are crowded or clustered, or that law flags far too many training cases. "chi2"
            treats the means and covariance as known, as Boedeker and Kearns do, and flags too many
            true members in small samples.
        """
        return casewise.typicality(self._state, data, method)

    def cases(self, data: Any = None, method: Typicality = "auto") -> pd.DataFrame:
        """Tabulate each case's groups, posteriors and typicalities.

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        method : {"auto", "exact", "held-out", "chi2"}
            As for `typicality`.

        Returns
        -------
        DataFrame
            Columns ``observed`` (if known), ``predicted``, and ``posterior[group]`` and
            ``typicality[group]`` for each group.
        """
        return casewise.table(self._state, data, method)

    def outliers(
        self, level: float = 0.10, method: Typicality = "auto", *, data: Any = None
    ) -> pd.DataFrame:
        """Give the rows of `cases` whose typicality for the assigned group is below `level`.

        Parameters
        ----------
        level : float
            A probability, from 0 to 1.
        method : {"auto", "exact", "held-out", "chi2"}
            As for `typicality`.
        data : DataFrame, optional
            New cases; by default the training rows.
        """
        return casewise.outliers(self._state, data, level, method)

    def fence_riders(self, margin: float = 0.10, *, data: Any = None) -> pd.DataFrame:
        """Give the rows of `cases` whose two largest posteriors lie within `margin`.

        Parameters
        ----------
        margin : float
            A difference of probabilities, from 0 to 1.
        data : DataFrame, optional
            New cases; by default the training rows.
        """
        return casewise.fence_riders(self._state, data, margin)

    @property
    def resubstitution(self) -> Classification:
        """The rule on its own training cases, which flatters it."""
        return Classification(hit_rates.resubstitution(self._state))

    def evaluate(self, data: Any, endog: Any = None) -> Classification:
        """Classify a hold-out set whose true groups are known.

        Parameters
        ----------
        data : DataFrame
            With the model's columns and the groups. If the fit named a column of frequencies
            and `data` has it too, it is used.
        endog : array-like, optional
            The true groups, if they are not a column of `data`.
        """
        return Classification(hit_rates.evaluate(self._state, data, endog))

    def cross_validate(
        self,
        folds: int | Literal["loo"] | Any = FOLDS,
        repeats: int = REPEATS,
        *,
        seed: int = 0,
        clusters: Any = None,
    ) -> CrossValidation:
        """Estimate the hit rate on new cases.

        Every fold repeats all that is learnt from the labels: selection, shrinkage and the fit.
        Priors keep their full-sample values.

        Parameters
        ----------
        folds : int, "loo", column name or array
            A number of stratified folds, leave-one-out, or each row's fold.
        repeats : int
            How many times to deal random folds. Ignored when the folds are not random.
        seed : int
            The same seed deals the same folds.
        clusters : column name or array, optional
            Rows that belong together, such as one subject's. A cluster is held out whole, and
            "loo" leaves out one cluster at a time.
        """
        outcome = validation.cross_validate(self._state, folds, repeats, seed, clusters)
        if outcome.unfitted:
            warn(unfitted_note(outcome.unfitted))
        return CrossValidation(outcome)

    def permutation_test(
        self, n: int = 999, *, seed: int = 0, folds: Any = FOLDS, clusters: Any = None
    ) -> PermutationResult:
        """Test the cross-validated hit rate against `n` shuffles of the labels.

        Each labelling, the true one included, gets one round of cross-validation.

        Parameters
        ----------
        n : int
            How many shuffles.
        seed : int
            The same seed gives the same shuffles and folds.
        folds : int, "loo", column name or array
            As for `cross_validate`.
        clusters : column name or array, optional
            As for `cross_validate`. Labels are shuffled among clusters if each cluster has
            one label, and otherwise within them.
        """
        return PermutationResult(*validation.permute(self._state, n, seed, folds, clusters))

    def with_priors(self, priors: Any = None, costs: Any = None) -> Self:
        """Give the same rule under other priors or costs, without reading the rows again.

        Parameters
        ----------
        priors : {"proportional", "equal"}, mapping or sequence, optional
            As for `Model`; by default unchanged. A cut-off for a sensitivity or specificity
            goes on assigning each case as before.
        costs : "equal", matrix or mapping, optional
            As for `Model`; by default unchanged. They replace any cut-off.
        """
        return type(self)(decisions.with_priors(self._state, priors, costs))

    def with_cutoff(
        self,
        positive: Any,
        *,
        posterior: float | None = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> Self:
        """Give the same rule for two groups, deciding at another point.

        Posteriors do not change. The cut-off replaces any costs, and carries into predictions,
        the equation, cross-validation and the saved rule.

        Parameters
        ----------
        positive : label
            The group that is being looked for.
        posterior : float, optional
            Name that group where its posterior is greater than this.
        sensitivity, specificity : float, optional
            Or cut where held-out cases show that new ones will be classified at this rate, on
            average. Cross-validation then chooses the cut-off again in every fold.
        """
        aims = (posterior, sensitivity, specificity)
        return type(self)(decisions.with_cutoff(self._state, positive, *aims))

    def group_shares(self, data: Any, *, level: float = 0.95) -> pd.DataFrame:
        """Estimate the mix of groups in the population that unlabelled cases came from.

        Counting predictions is biased toward the priors. This is the maximum-likelihood
        estimate, corrected by how the rule treats held-out cases of each group.

        Parameters
        ----------
        data : DataFrame
            Independent cases, each from one of the groups. If the fit named a column of
            frequencies and `data` has it too, it is used.
        level : float
            The confidence level. Intervals allow for the sampling of both `data` and the
            training cases.

        Returns
        -------
        DataFrame
            A row for each group, with columns ``share``, ``lower`` and ``upper``.
        """
        return shares.table(self._state, data, level)

    def importance(
        self, folds: Any = FOLDS, repeats: int | None = None, *, seed: int = 0, clusters: Any = None
    ) -> pd.DataFrame:
        """Measure what the rule loses without each of its variables, the most important first.

        Every fold repeats the whole method, and then does without the variable. So two variables
        that can stand in for each other both look unimportant.

        Parameters
        ----------
        folds, repeats, seed, clusters
            As for `cross_validate`. By default there are 20 repeats, or fewer for large data.

        Returns
        -------
        DataFrame
            ``F`` to remove; the held-out ``log_loss`` and ``hit_rate`` without the variable; and
            how much worse those are than with it, ``loss_increase`` and ``hit_rate_drop``.
        """
        return importance.table(self._state, folds, repeats, seed, clusters)

    def bootstrap(self, n: int = 1000, *, seed: int = 0, clusters: Any = None) -> Bootstrap:
        """Repeat the whole method, selection included, on resamples of the training cases.

        Parameters
        ----------
        n : int
            How many resamples. Each keeps the groups' sizes.
        seed : int
            The same seed gives the same resamples.
        clusters : column name or array, optional
            Rows that belong together, and are drawn together; by default those given to `fit`.
        """
        return Bootstrap(self._state, bootstrap.resample(self._state, n, seed, clusters))

    @property
    def canonical(self) -> Canonical:
        """The canonical discriminant functions: eigenvalues, tests, coefficients and structure."""
        return Canonical(self._state)

    def scores(self, data: Any = None) -> pd.DataFrame:
        """Give each case's position on the canonical axes ``LD1``, ``LD2``, ….

        Parameters
        ----------
        data : DataFrame, mapping or Series, optional
            New cases; by default the training rows.
        """
        return casewise.scores(self._state, data)

    def describe(self) -> pd.DataFrame:
        """Give the size, mean and standard deviation of each variable in each group.

        Returns
        -------
        DataFrame
            Variables × (group, statistic), with ``n``, ``mean`` and ``sd`` for each group and
            then for ``"All"``. Where only the pooled covariance is known, the groups' SDs are NaN.
        """
        return spread.describe(self._state)

    def covariance(self, kind: spread.Kind = "within", *, group: Any = None) -> pd.DataFrame:
        """Give the covariances of the model's variables, without any shrinkage.

        Parameters
        ----------
        kind : {"within", "total", "between"}
            Pooled within groups (divisor N − J), over all cases (N − 1), or between groups (J − 1).
        group : label, optional
            Give this group's own (divisor n − 1).
        """
        return spread.covariance(self._state, kind, group)

    def correlation(self, kind: spread.Kind = "within", *, group: Any = None) -> pd.DataFrame:
        """Give the correlations of the model's variables, without any shrinkage.

        Parameters
        ----------
        kind : {"within", "total", "between"}
            Pooled within groups, over all cases, or over the group means weighted by size.
        group : label, optional
            Give this group's own.
        """
        return spread.correlation(self._state, kind, group)

    def manova(self, *, adjusted: bool = False) -> pd.DataFrame:
        """Test that the groups' means differ, by all four MANOVA statistics.

        Parameters
        ----------
        adjusted : bool
            Add the ``adjusted_pvalue`` that summaries print, which allows for unequal covariances
            and for the fit's clusters. It is missing without the training rows, if a robust fit
            left some out, or if the clusters are too few.

        Returns
        -------
        DataFrame
            Columns ``statistic``, ``F``, ``df1``, ``df2`` and ``pvalue``, with the approximations
            of R's `manova`. Roy's F is an upper bound. A missing test has a ``reason``.
        """
        tests = descriptive.multivariate(self._state)
        return with_adjusted(tests, mean_tests.of_all_variables(self._state)) if adjusted else tests

    def univariate(self, *, adjusted: bool = False) -> pd.DataFrame:
        """Test each of the model's variables on its own, by one-way ANOVA.

        Parameters
        ----------
        adjusted : bool
            As in `manova`.

        Returns
        -------
        DataFrame
            Columns ``wilks``, ``r2``, ``F``, ``df1``, ``df2``, ``pvalue`` and ``tolerance``:
            the share of its within-group variance that the other variables leave unexplained.
        """
        tests = descriptive.univariate(self._state)
        return with_adjusted(tests, mean_tests.of_each_variable(self._state)) if adjusted else tests

    def group_distances(self, *, adjusted: bool = False) -> pd.DataFrame:
        """Give the squared Mahalanobis distance between each two groups, with Hotelling's test.

        Parameters
        ----------
        adjusted : bool
            As in `manova`.

        Returns
        -------
        DataFrame
            A row for each pair, with columns ``distance``, ``F``, ``df1``, ``df2`` and ``pvalue``.
            The p-values are not adjusted for the number of pairs.
        """
        tests = descriptive.group_distances(self._state)
        return with_adjusted(tests, mean_tests.of_each_pair(self._state)) if adjusted else tests

    def assumptions(self, *, classical: bool = False) -> Assumptions:
        """Check multivariate normality in each group, and equality of the covariances.

        Parameters
        ----------
        classical : bool
            Give the large-sample tests, intervals and verdict of Boedeker and Kearns's Table 1.
            They raise many false alarms in small groups, or among many.
        """
        return Assumptions((assumptions.classical if classical else assumptions.check)(self._state))

    def plot_scores(
        self, data: Any = None, *, axes: Sequence[int] = (1, 2), arrows: bool = True, ax: Any = None
    ) -> Any:
        """Plot the cases on two canonical axes or, if there is one axis, each group's density.

        Parameters
        ----------
        data : DataFrame, optional
            New cases; by default the training rows.
        axes : one or two ints
            Which axes, counting from 1.
        arrows : bool
            Whether to draw the variables that correlate most with the axes.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        return figures.scores(self, data, axes, arrows, ax)

    def plot_regions(
        self, variables: Sequence[str] | None = None, *, data: Any = None, ax: Any = None
    ) -> Any:
        """Shade the part of a plane that is assigned to each group, under the cases.

        Parameters
        ----------
        variables : two names, optional
            Show the rule refitted on just these. The default is the model's own two variables;
            failing that a linear rule's first two axes; failing that the two with the largest F.
        data : DataFrame, optional
            New cases; by default the training rows.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        return figures.regions(self._state, variables, data, ax)

    def plot_qq(self, groups: Sequence[Any] | None = None, *, ax: Any = None) -> Any:
        """Plot each group's squared distances, in its own covariance, against χ² quantiles.

        Parameters
        ----------
        groups : labels, optional
            By default all of them, which may be at most 60.
        ax : sequence of matplotlib Axes, optional
            One for each group.

        Returns
        -------
        array of Axes
        """
        return figures.qq(self._state, groups, ax)

    def plot_log_determinants(self, *, ax: Any = None) -> Any:
        """Plot each group's log determinant with its 95% interval, against the pooled one.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        return figures.log_determinants(self._state, ax)

    def plot_classification(
        self, classification: Classification | None = None, *, ax: Any = None
    ) -> Any:
        """Draw a classification table.

        Parameters
        ----------
        classification : Classification, optional
            By default the summary's cross-validated one.
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        shown = self._held_out(True) if classification is None else classification
        if isinstance(shown, Classification):
            return shown.plot(ax=ax)
        advice = "Pass a Classification, such as res.resubstitution."
        raise DiscrimError(shown if classification is None else advice)

    def summary(self, *, full: bool = False, cv: Validation = True) -> Summary:
        """Report the fit in about one screen.

        Parameters
        ----------
        full : bool
            Add the descriptive analysis and the assumption checks.
        cv : bool, int, "loo" or Classification
            The honest hit rate to lead with. By default it comes from 10 folds × 20 repeats with
            seed 0, and fewer repeats for large data. Give a number of folds, "loo", or the result
            of `cross_validate` or `evaluate` to replace it, or False to leave it out.

        Returns
        -------
        Summary
            It prints as text, and has HTML, LaTeX and Markdown forms.
        """
        return overview.summarize(self._subject(cv, full), self._own_sections)

    def report(self, path: str | PathLike[str], *, cv: Validation = True) -> None:
        """Write a Word or HTML report: the results in words, all the tables, and the plots.

        Parameters
        ----------
        path : path-like
            Ending in ``.docx`` or ``.html``. It is replaced only once the new file is complete.
        cv : bool, int, "loo" or Classification
            As for `summary`.
        """
        overview.write_report(self._subject(cv, full=True), self._own_sections, path)

    def with_unseen(self, unseen: Literal["raise", "missing"]) -> Self:
        """Give the same rule, with another answer to a level that it has never seen.

        Parameters
        ----------
        unseen : {"raise", "missing"}
            Refuse the new data, as results do at first, or leave just those rows missing.
        """
        choice("unseen", unseen, "raise", "missing")
        known = self._state.training
        design = replace(known.design, skips_unseen=unseen == "missing")
        return type(self)(replace(self._state, training=replace(known, design=design)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted rule as versioned JSON, for `discrim.load`.

        The file has the design, the group moments and the summary's tables, but no training rows.
        Moments still say much about a tiny group: the mean of a group of one is that case. Outliers
        are saved by row number, and only if the index is plain numbers with no name. The summary's
        cross-validation is run now, unless a summary has run it already.

        Parameters
        ----------
        path : path-like
            Replaced only once the new file is complete.
        """
        save(self._state, path)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {plural(len(self.groups), 'group')} of "
            f"{show(self._state.training.response.name)}, {plural(self.nobs, 'case')}, "
            f"{plural(len(self.variables), 'variable')}; see .summary()>"
        )

    @property
    def _own_sections(self) -> tuple[Section, ...]:
        return (*self._sections, Exclusions(), Decision())

    def _subject(self, cv: Validation, full: bool) -> Subject:
        honest, training = self._held_out(cv), hit_rates.known_resubstitution(self._state)
        resubstitution = Classification(training) if training else None
        if isinstance(honest, str):
            return Subject(self, self._state, full, None, resubstitution, why_not=honest)
        return Subject(self, self._state, full, honest, resubstitution)

    def _held_out(self, cv: Validation) -> Classification | str:
        """Give the classification that `cv` asks for, or why there is none."""
        if cv is None or cv is False:
            return ""
        if not isinstance(cv, Classification):
            state = self._state
            found = (
                validation.default(state) if cv is True else validation.cross_validate(state, cv)
            )
            return found if isinstance(found, str) else CrossValidation(found)
        if not cv.table.index.equals(self.groups):
            raise DiscrimError(
                "cv classifies other groups. Pass a Classification from these results."
            )
        return cv
