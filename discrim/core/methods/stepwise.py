"""Selection, followed by another method on the variables that it chose."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from discrim.core.arrays import Array
from discrim.core.methods.linear import Linear
from discrim.core.moments.moments import Form, Moments
from discrim.core.moments.rows import Sample
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import FoldRules, Method, Stack
from discrim.core.selection.options import SelectionOptions
from discrim.core.selection.stepwise import Selection

# Past this many candidates, forming W costs more than serving its columns from the rows.
_MOST_STORED_CANDIDATES = 1500


@dataclass(frozen=True)
class Stepwise(Method):
    """Select by these `options`, and `then` fit."""

    then: Method
    options: SelectionOptions
    selects = True

    def fit(self, moments: Moments, priors: Array, sample: Sample | None) -> Fit:
        selection = Selection(moments, self.options, sample.in_memory if sample else None)
        chosen = selection.variables()[0][0]
        fit = self.then.fit(moments.subset(chosen), priors, None).among(chosen)
        return replace(fit, selection=selection)

    def describe(self, fit: Fit) -> str:
        return self.then.describe(fit)

    def fixed(self, fit: Fit) -> Method:
        return replace(self, then=self.then.fixed(fit))

    def refit(self, moments: Moments, priors: Array) -> Fit:
        return self.then.refit(moments, priors)

    def record(self) -> dict[str, Any]:
        return self.then.record()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        options = SelectionOptions.from_record(record["selection"]["options"])
        return cls(Linear.from_record(record), options)

    def form(self, sample: Sample, n_variables: int) -> Form:
        is_many = sample.in_memory and n_variables > _MOST_STORED_CANDIDATES
        return "rows" if is_many else super().form(sample, n_variables)

    @property
    def effort(self) -> float:
        return self.options.n_permutations / 5

    def needs_rows(self, n_variables: int, df: float) -> bool:
        return self.options.threshold == "permutation"

    def fit_stack(self, stack: Stack, priors: Array) -> Iterator[FoldRules]:
        variables, used = Selection(stack.moments, self.options, None).variables()
        return self.then.fit_stack(replace(stack, variables=variables, used=used), priors)
