"""Plots of a fit. Each draws on `ax` or a new figure, and returns matplotlib's Axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from discrim.core.arrays import Array, column_squares
from discrim.core.rules.metrics import DenseMetric
from discrim.core.rules.rules import LinearRule, Rule, assign
from discrim.data.arguments import whole_number
from discrim.errors import DiscrimError, listing
from discrim.results.assumptions import Assumptions
from discrim.results.classification import Classification
from discrim.results.classifier import Cases
from discrim.results.descriptive import Descriptive
from discrim.samples.batches import is_dask

_MOST_PANELS = 60


class Plotted(Descriptive):
    """Plots, which need matplotlib."""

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
        from discrim import plots

        cases, codes, weights = self._plotted_cases(data)
        canonical = self.canonical
        n_axes = len(canonical.eigenvalues)
        wanted = np.ravel(axes).tolist()
        wanted = [1] if n_axes == 1 and wanted == [1, 2] else wanted
        if len(set(wanted)) != len(wanted) or len(wanted) not in (1, 2):
            raise DiscrimError("axes must name one axis or two different ones, as in axes=(1, 3).")
        chosen = [whole_number("An axis", axis, 1, n_axes) - 1 for axis in wanted]
        centroids = canonical.centroids.iloc[:, chosen]
        has_arrows = arrows and len(chosen) == 2
        return plots.scores(
            pd.DataFrame(cases.apply(self._axes.scores)[chosen].T, columns=centroids.columns),
            codes,
            centroids,
            canonical.proportions.iloc[chosen].tolist(),
            arrows=canonical.structure("total").iloc[:, chosen] if has_arrows else None,
            cutoffs=self._cutoffs() if n_axes == 1 else (),
            weights=weights,
            ax=ax,
        )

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
        from discrim import plots

        cases, codes, _ = self._plotted_cases(data)
        names, n_axes, rule = self.variables, len(self._axes.eigenvalues), self._fit.rule
        if len(names) < 2:
            raise DiscrimError("Decision regions need two variables. For one, use plot_scores().")
        if variables is None and len(names) > 2 and n_axes > 1 and isinstance(rule, LinearRule):
            points = pd.DataFrame(cases.apply(self._axes.scores)[:2].T, columns=["LD1", "LD2"])
            centroids = self._axes.centroids.T[:2]
            rule = LinearRule(np.zeros(2), DenseMetric(np.eye(2)), centroids, rule.log_priors)
            note = f"The rule on the first two of {n_axes} axes." if n_axes > 2 else ""
        else:
            if variables is None:
                variables = names if len(names) == 2 else self.univariate()["F"].nlargest(2).index
            pair, rule = self._rule_on_pair(variables)
            points = pd.DataFrame(cases.apply(lambda x: x[pair]).T, columns=list(variables))
            p = len(names)
            note = f"The rule refitted on these two of {p:,} variables." if p > 2 else ""

        def classify(grid: Array) -> Array:
            return assign(rule.log_scores(grid.T), self._learner.costs)

        return plots.regions(points, codes, self.groups, classify, note=note, ax=ax)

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
        from discrim import plots

        rows, checks = self._rows("The Q-Q plot"), self._checks_to_plot()
        assert checks._rule is not None
        wanted = self.groups if groups is None else pd.Index(np.ravel(np.array(groups, object)))
        codes = self.groups.get_indexer(wanted)
        if (codes < 0).any() or not 0 < len(codes) <= _MOST_PANELS:
            raise DiscrimError(f"groups must name 1 to {_MOST_PANELS} of {listing(self.groups)}.")
        points = dict.fromkeys(self.groups[codes], (np.zeros(0), np.zeros(0)))
        for code in codes[checks.log_determinants["log_det"].notna().to_numpy()[codes]].tolist():
            members = np.flatnonzero(rows.codes == code)
            x = rows.x[self._fit.variables[:, None], members]
            distances = column_squares(checks._rule.whiten(x, code))
            order = np.argsort(distances)
            copies = rows.frequencies[members[order]]
            ranks = (copies.cumsum() - copies / 2) / copies.sum()
            points[self.groups[code]] = (distances[order], 2 * gammaincinv(len(x) / 2, ranks))
        return plots.qq(points, ax=ax)

    def plot_log_determinants(self, *, ax: Any = None) -> Any:
        """Plot each group's log determinant with its 95% interval, against the pooled one.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        from discrim import plots

        checks = self._checks_to_plot()
        limits = checks.log_determinants.drop(columns="reason")
        return plots.log_determinants(limits, checks.pooled_log_det, ax=ax)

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
        shown = self._default_validation if classification is None else classification
        if isinstance(shown, Classification):
            return shown.plot(ax=ax)
        if classification is None:
            raise DiscrimError(shown)
        raise DiscrimError("Pass a Classification, such as res.resubstitution.")

    def _checks_to_plot(self) -> Assumptions:
        checks = self.assumptions()
        if checks.log_determinants["log_det"].isna().all():
            raise DiscrimError(f"No group's covariance can be estimated. {checks.box_m.reason}")
        return checks

    def _cutoffs(self) -> list[float]:
        """Give the scores on a lone axis at which the predicted group changes."""
        return []

    def _rule_on_pair(self, variables: Sequence[str]) -> tuple[Array, Rule]:
        names = self.variables
        pair = np.array(
            [names.index(name) for name in np.ravel(variables) if name in names], np.intp
        )
        if len(set(pair)) != 2 or np.size(variables) != 2:
            raise DiscrimError(f"variables must name two of the model's: {listing(names)}.")
        amounts = self._fit.group_shrinkage
        learner = replace(self._learner, selection=None, shrinkage=self._fit.covariance.shrinkage)
        fit = learner.fit_columns(self._fit.moments.subset(pair), pair, None, amounts)
        if len(fit.variables) < 2:
            raise DiscrimError(f"{listing(variables)} are collinear. Choose another pair.")
        return pair, fit.rule

    def _plotted_cases(self, data: Any) -> tuple[Cases, Array, Array | None]:
        """Give the cases to draw, with their true groups (−1 if unknown) and frequencies."""
        if not len(self._fit.variables):
            raise DiscrimError("The model has no variables, so there is nothing to plot.")
        if data is None:
            rows = self._rows("This plot")
            return self._training_cases("This plot"), rows.codes, rows.weights
        if is_dask(data):
            raise DiscrimError("Plot a pandas sample, such as ddf.sample(frac=0.01).compute().")
        cases = self._classifier.new_cases(data, observed=True)
        if not cases.x.size:
            raise DiscrimError(
                "No row of the data has all the predictors, so there is nothing to plot."
            )
        if cases.observed is None:
            codes = np.full(len(cases.index), -1)
        else:
            codes = self.groups.get_indexer(cases.observed)
        return cases, codes if cases.usable is None else codes[cases.usable], None
