"""A method whose options were chosen for the caller, with a word on how."""

from collections.abc import Iterator
from dataclasses import dataclass

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import FoldRules, Stack, Wrapper


@dataclass(frozen=True)
class Chosen(Wrapper):
    """Is `then` in all but its description."""

    how: str

    def fit(self, moments: Moments, priors: Array, sample: Sample | None) -> Fit:
        return self.then.fit(moments, priors, sample)

    def describe(self, fit: Fit) -> str:
        return f"{self.then.describe(fit)} ({self.how})"

    def needs_rows(self, n_variables: int, df: float) -> bool:
        return self.then.needs_rows(n_variables, df)

    def fit_stack(self, stack: Stack, priors: Array) -> Iterator[FoldRules]:
        return self.then.fit_stack(stack, priors)

    def leave_one_out(self, fit: Fit, rows: Rows) -> tuple[Array, Array] | None:
        return self.then.leave_one_out(fit, rows)
