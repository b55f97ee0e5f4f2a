"""Quadratic discriminant analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.covariance import Shrinkage
from discrim.core.rules.fit import Fit, QuadraticFit
from discrim.core.rules.method import Method, shares
from discrim.core.validation.leave_one_out import closed_form


@dataclass(frozen=True)
class Quadratic(Method):
    """A covariance for each group, with one amount of shrinkage or an amount for each."""

    shrinkage: Shrinkage | Array = 0.0
    matrix_form = "by_group"

    def fit(self, moments: Moments, priors: Array, sample: Sample | None) -> Fit:
        return QuadraticFit.of(moments, priors, self.shrinkage, sample)

    def describe(self, fit: Fit) -> str:
        assert isinstance(fit, QuadraticFit)
        low, high = f"{fit.shrinkage.min():.3f}", f"{fit.shrinkage.max():.3f}"
        amounts = low if low == high else f"{low} to {high}"
        return f"{self.name}, shrinkage {amounts}" if fit.shrinkage.any() else self.name

    def fixed(self, fit: Fit) -> Method:
        assert isinstance(fit, QuadraticFit)
        return replace(self, shrinkage=fit.shrinkage)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(shares(record["shrinkage"]))

    def needs_rows(self, n_variables: int, df: float) -> bool:
        return isinstance(self.shrinkage, str) or n_variables > df

    def leave_one_out(self, fit: Fit, rows: Rows) -> tuple[Array, Array] | None:
        assert isinstance(fit, QuadraticFit)
        return None if fit.shrinkage.any() else closed_form(fit, rows, partial(_without_case, fit))


def _without_case(
    fit: QuadraticFit, distances: Array, own: tuple[Array, Array], sizes: Array
) -> tuple[Array, Array]:
    stretch, df_ratio = sizes / (sizes - 1), (sizes - 2) / (sizes - 1)
    share = 1 - stretch * distances[own] / (sizes - 1)
    log_det_change = np.log(share) - len(fit.variables) * np.log(df_ratio)
    distances[own] = df_ratio * stretch**2 * distances[own] / share + log_det_change
    return fit.rule.log_scores_at(distances), share
