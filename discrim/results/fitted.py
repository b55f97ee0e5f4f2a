"""What was fitted: groups, variables, and what was left out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.method import Fit, Learner
from discrim.samples.training import Training


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """The facts of a fit. Every table is a fresh copy, so changing one changes no result."""

    _training: Training
    _learner: Learner
    _moments: Moments
    _fit: Fit

    @property
    def groups(self) -> pd.Index:
        """The groups' labels: in a Categorical's order, and otherwise sorted."""
        return self._training.groups.copy()

    @property
    def counts(self) -> pd.Series:
        """The number of training cases in each group."""
        return pd.Series(self._moments.counts.astype(np.int64), self.groups, name="count")

    @property
    def priors(self) -> pd.Series:
        """Each group's prior probability."""
        return pd.Series(self._learner.priors, self.groups, name="prior", copy=True)

    @property
    def costs(self) -> pd.DataFrame:
        """The cost of each true group (rows) being predicted as each group (columns)."""
        costs = self._learner.costs
        return true_by_predicted(
            1 - np.eye(len(self.groups)) if costs is None else costs, self.groups
        )

    @property
    def nobs(self) -> int:
        """The number of training cases, counting frequencies."""
        return int(self._moments.n_cases)

    @property
    def n_dropped(self) -> int:
        """The number of cases left out for missing values."""
        return self._training.n_dropped

    @property
    def variables(self) -> list[str]:
        """The columns in the model; after selection, in order of entry."""
        return self._names(self._fit.variables)

    @property
    def means(self) -> pd.DataFrame:
        """Groups × variables."""
        moments = self._fit.moments
        return pd.DataFrame(moments.origin + moments.means, self.groups, self._variable_index())

    @property
    def dropped(self) -> pd.Series:
        """Why each unusable column was left out: "empty", "constant" or "collinear"."""
        return pd.Series(self._dropped, name="reason", dtype=object).rename_axis("variable")

    @property
    def separators(self) -> list[str]:
        """Variables that, alone or with earlier ones, separate groups perfectly."""
        return self._names(self._fit.covariance.separators)

    @cached_property
    def _dropped(self) -> dict[str, str]:
        return {
            **dict.fromkeys(self._training.empty, "empty"),
            **dict.fromkeys(self._names(np.flatnonzero(~self._moments.varies)), "constant"),
            **dict.fromkeys(self._names(np.flatnonzero(self._collinear())), "collinear"),
        }

    def _collinear(self) -> Array:
        collinear = self._moments.varies.copy()
        collinear[self._fit.variables] = False
        return collinear

    @cached_property
    def _unshrunk(self) -> Fit | None:
        """The fit without shrinkage, to which tests and typicalities apply, if there is one."""
        fit = self._fit
        shrinkage = fit.covariance.shrinkage if fit.group_shrinkage is None else fit.group_shrinkage
        if not np.any(shrinkage):
            return fit
        if fit.covariance.too_few:
            return None
        learner = Learner(self._learner.priors, None, quadratic=self._learner.quadratic)
        plain = learner.fit_columns(fit.moments, fit.variables, None)
        return None if plain.singular_groups else plain

    def _names(self, columns: Array) -> list[str]:
        names = self._training.design.names
        return [names[column] for column in columns.tolist()]

    def _variable_index(self, *, intercept: bool = False) -> pd.Index:
        names = self.variables
        if intercept:
            names = ["(Intercept)" if "Intercept" in names else "Intercept", *names]
        return pd.Index(names, name="variable")

    def _sample(self, purpose: str) -> Sample:
        return self._training.sample.require(purpose)

    def _rows(self, purpose: str) -> Rows:
        return self._training.sample.rows(purpose)


def true_by_predicted(table: Array, groups: pd.Index) -> pd.DataFrame:
    """Label a square table whose rows are true groups and whose columns are predictions."""
    return pd.DataFrame(table, groups.rename("True"), groups.rename("Predicted"), copy=True)
