"""Results of a quadratic rule."""

from dataclasses import dataclass

import pandas as pd

from discrim.core.rules.rules import QuadraticRule
from discrim.render import Table
from discrim.results.base import Results


@dataclass(frozen=True, repr=False, eq=False)
class QuadraticResults(Results):
    """The results of `QuadraticDA.fit`. Distances and typicalities use each group's covariance."""

    _title = "Quadratic discriminant analysis"

    @property
    def covariances(self) -> pd.DataFrame:
        """Each group's covariance before any shrinkage, stacked as by ``groupby().cov()``."""
        moments, names = self._fit.moments, self._variable_index()
        assert moments.group_within is not None
        matrices = moments.group_within / (moments.counts - 1)[:, None, None]
        rows = pd.MultiIndex.from_product([self.groups, names])
        return pd.DataFrame(matrices.reshape(len(rows), len(names)), rows, names)

    @property
    def shrinkage(self) -> pd.Series:
        """The share by which each group's correlations were moved toward zero."""
        return pd.Series(self._fit.group_shrinkage, self.groups, name="shrinkage", copy=True)

    def generalized_distances(self) -> pd.DataFrame:
        """Give each group mean's (rows) squared distance to each group, plus its log determinant.

        This is SAS's "generalized squared distance" under equal priors.
        """
        rule = self._rule
        distances = rule.distances((rule.origin + rule.means).T).T + rule.log_dets
        return pd.DataFrame(distances, self.groups.rename("from"), self.groups.rename("to"))

    @property
    def _rule(self) -> QuadraticRule:
        assert isinstance(self._fit.rule, QuadraticRule)
        return self._fit.rule

    def _describe_rule(self) -> str:
        low, high = (f"{amount:.3f}" for amount in (self.shrinkage.min(), self.shrinkage.max()))
        amounts = low if low == high else f"{low} to {high}"
        return f"quadratic, shrinkage {amounts}" if self.shrinkage.any() else "quadratic"

    def _model_blocks(self, full: bool) -> list[Table | str]:
        groups = {
            "Cases": self.counts,
            "Prior": self.priors,
            "Log determinant": self._rule.log_dets,
        }
        return [
            Table("Group covariances", pd.DataFrame(groups), "rate"),
            *super()._model_blocks(full),
        ]

    def _method_sentences(self) -> str:
        shrunk = ", with correlations shrunk toward zero" if self.shrinkage.any() else ""
        return f"Each group had its own covariance matrix{shrunk}. "
