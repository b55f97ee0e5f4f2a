"""The full summary's description of how the groups differ."""

from typing import TYPE_CHECKING

import pandas as pd

from discrim.analysis.assumptions import check
from discrim.core.moments.moments import Moments
from discrim.render import Table
from discrim.summary import assumptions
from discrim.summary.section import Blocks, Drawings, Section, Subject
from discrim.summary.tables import by_variable, coefficient_decimals, mean_decimals, table

if TYPE_CHECKING:
    from discrim.results.canonical import Canonical


class Description(Section):
    """Means, tests, canonical axes and the assumption checks."""

    def blocks(self, subject: Subject) -> Blocks:
        res, moments = subject.results, subject.state.fit.moments
        if not (subject.full and res.variables):
            return []
        return [
            by_variable("Group means", res.means.T, mean_decimals(moments)),
            table("Univariate tests", res.univariate()),
            table("Multivariate tests", res.manova()),
            *canonical_tables(res.canonical, moments),
            table("Distances between groups", res.group_distances()),
            *assumptions.blocks(check(subject.state)),
        ]

    def figures(self, subject: Subject) -> Drawings:
        res = subject.results
        return [
            (
                "Squared Mahalanobis distances in each group. Normal data follow the line.",
                res.plot_qq,
            ),
            ("Log determinants of the covariances, with 95% intervals.", res.plot_log_determinants),
        ]


def canonical_tables(axes: "Canonical", moments: Moments) -> list[Table]:
    """Tabulate the eigenvalues, tests, coefficients, structure and centroids."""
    roots = pd.concat([axes.eigenvalues, axes.proportions, axes.correlations], axis=1)
    return [
        table("Canonical axes", roots),
        table("Tests of each axis and those after it", axes.tests),
        by_variable(
            "Raw canonical coefficients", axes.coefficients(), coefficient_decimals(moments)
        ),
        Table("Standardized canonical coefficients", axes.coefficients("standardized"), "rate"),
        Table("Structure matrix (pooled within groups)", axes.structure(), "rate"),
        Table("Group centroids", axes.centroids, "rate"),
    ]
