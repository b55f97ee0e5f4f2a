"""The canonical discriminant functions, labelled."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from discrim.core.arrays import Array, column_squares
from discrim.core.inference import manova
from discrim.core.inference.canonical import Axes, structure
from discrim.core.moments.moments import Moments
from discrim.data.arguments import choice
from discrim.render import Summary, Table
from discrim.results.headings import by_variable, coefficient_decimals, table


@dataclass(frozen=True, repr=False, eq=False)
class Canonical:
    """The axes ``LD1``, ``LD2``, … along which the groups differ most.

    Scores have mean 0 and pooled within-group variance 1. Priors play no part. Each axis points
    the way that makes its largest standardized coefficient positive.
    """

    _axes: Axes
    _moments: Moments
    _groups: pd.Index
    _rows: pd.Index  # the intercept, then the variables
    _tested: Array  # the eigenvalues without shrinkage
    _untestable: str

    @property
    def eigenvalues(self) -> pd.Series:
        """Between- over within-group sum of squares on each axis."""
        return self._by_axis(self._axes.eigenvalues, "eigenvalue")

    @property
    def proportions(self) -> pd.Series:
        """Each axis's share of the eigenvalues' sum."""
        return self._by_axis(self._axes.shares, "proportion")

    @property
    def correlations(self) -> pd.Series:
        """The canonical correlations."""
        return self._by_axis(np.sqrt(1 - 1 / (1 + self._axes.eigenvalues)), "correlation")

    @property
    def centroids(self) -> pd.DataFrame:
        """Each group's mean score."""
        return pd.DataFrame(self._axes.centroids, self._groups.copy(), self._names, copy=True)

    @property
    def tests(self) -> pd.DataFrame:
        """For each axis, tests that it and all later axes carry no separation.

        Wilks' lambda, with Bartlett's χ² (as SPSS prints) and Rao's F (as SAS and Stata do).
        """
        moments = self._moments
        sizes = (moments.n_variables, len(moments.counts), float(moments.n_cases))
        tests = pd.DataFrame(manova.dimension_tests(self._tested, *sizes), self._names)
        return without_tests(tests, self._untestable, keep=["wilks"])

    def coefficients(self, kind: Literal["raw", "standardized", "total"] = "raw") -> pd.DataFrame:
        """Give each axis's weights on the variables.

        Parameters
        ----------
        kind : {"raw", "standardized", "total"}
            "raw" weights apply to the data as given, and start with the constant, ``Intercept``.
            The others are multiplied by the pooled within-group, or the total, standard deviation.
        """
        choice("kind", kind, "raw", "standardized", "total")
        moments, raw = self._moments, self._axes.coefficients
        if kind == "raw":
            constant = -moments.center @ raw
            return pd.DataFrame(np.vstack([constant, raw]), self._rows.copy(), self._names)
        within = moments.within.diagonal / moments.df
        variances = moments.total / (moments.n_cases - 1) if kind == "total" else within
        return pd.DataFrame(raw * np.sqrt(variances)[:, None], self._rows[1:], self._names)

    def structure(self, kind: Literal["within", "total", "between"] = "within") -> pd.DataFrame:
        """Give the correlation of each variable with each axis.

        Parameters
        ----------
        kind : {"within", "total", "between"}
            Pooled within groups (SPSS's structure matrix), over all cases, or over group means.
        """
        choice("kind", kind, "within", "total", "between")
        moments, raw = self._moments, self._axes.coefficients
        products, squares = np.zeros_like(raw), np.zeros(len(raw))
        if kind != "within":
            products += moments.between.T @ (moments.between @ raw)
            squares += column_squares(moments.between)
        if kind != "between":
            products += moments.within.times(np.arange(len(raw)), raw.T).T
            squares += moments.within.diagonal
        return pd.DataFrame(structure(products, squares, raw), self._rows[1:], self._names)

    def summary(self) -> Summary:
        """Tabulate the eigenvalues, tests, coefficients, structure and centroids."""
        return Summary("Canonical discriminant functions", blocks=self._tables())

    def __repr__(self) -> str:
        correlations = ", ".join(f"{each:.3f}" for each in self.correlations[:6])
        return f"<Canonical: {len(self._names)} axes, correlations {correlations or 'none'}>"

    @property
    def _names(self) -> pd.Index:
        return pd.Index([f"LD{axis + 1}" for axis in range(len(self._axes.eigenvalues))])

    def _by_axis(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, self._names, name=name, copy=True)

    def _tables(self) -> list[Table]:
        roots = pd.concat([self.eigenvalues, self.proportions, self.correlations], axis=1)
        return [
            table("Canonical axes", roots),
            table("Tests of each axis and those after it", self.tests),
            by_variable(
                "Raw canonical coefficients",
                self.coefficients(),
                coefficient_decimals(self._moments),
            ),
            Table("Standardized canonical coefficients", self.coefficients("standardized"), "rate"),
            Table("Structure matrix (pooled within groups)", self.structure(), "rate"),
            Table("Group centroids", self.centroids, "rate"),
        ]


def without_tests(tests: pd.DataFrame, reason: str, keep: list[str]) -> pd.DataFrame:
    """Blank all but some columns if there is a `reason`, and say why any test is missing."""
    if reason:
        tests[tests.columns.difference(keep)] = np.nan
    if (missing := tests["pvalue"].isna()).any():
        tests["reason"] = np.where(missing, reason or "No degrees of freedom are left.", "")
    return tests
