"""The state of a fit: one frozen object, the same whether it was fitted or loaded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar

import pandas as pd

from discrim.analysis.classifier import Classifier
from discrim.analysis.outcome import Influence, Outcome
from discrim.analysis.steps import SelectionLog
from discrim.core.arrays import Array
from discrim.core.inference.typicality import Reference
from discrim.core.moments.moments import Moments
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import Method
from discrim.samples.training import Training

T = TypeVar("T")


@dataclass(frozen=True)
class Findings:
    """What a saved rule keeps of all that was computed from rows and columns that it has not."""

    dropped: dict[str, str]
    last_levels: frozenset[str]
    resubstitution: Outcome | None
    validation: Outcome | str  # or why there is none
    selection: SelectionLog | None
    n_columns: int | None = None
    reference: Reference | None = None
    excluded: pd.Index = field(default_factory=lambda: pd.Index([]))
    influence: Influence | None = None


@dataclass(frozen=True, eq=False)
class State:
    """The data, the method and what it gave. `moments` are those of all the columns."""

    training: Training
    method: Method
    priors: Array
    costs: Array | None
    moments: Moments
    fit: Fit
    saved: Findings | None = None
    labels: dict[str, str] = field(default_factory=dict)
    memory: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def groups(self) -> pd.Index:
        """A copy of the groups' labels."""
        return self.training.groups.copy()

    @cached_property
    def classifier(self) -> Classifier:
        """What applies the rule to frames."""
        known, fit = self.training, self.fit
        return Classifier(
            known.design, fit.variables, known.response, known.groups, fit.rule, self.costs
        )

    @property
    def clusters(self) -> Array | None:
        """Each row's cluster, if the fit was given them."""
        return self.training.sample.clusters

    def names(self, columns: Array) -> list[str]:
        """Name the columns at these positions."""
        names = self.training.design.names
        return [names[column] for column in columns.tolist()]

    def label(self, name: str) -> str:
        """Give the text that stands for a column or the response."""
        return self.labels.get(name, name)

    @property
    def n_columns(self) -> int | None:
        """How many of the caller's columns the design was made from, if that is known."""
        return self.saved.n_columns if self.saved else len(self.training.design.sources)

    def variable_index(self, *, intercept: bool = False) -> pd.Index:
        """Label a table's rows by the model's variables."""
        names = self.names(self.fit.variables)
        if intercept:
            names = ["(Intercept)" if "Intercept" in names else "Intercept", *names]
        return pd.Index(names, name="variable")


def remembered(topic: Callable[[State], T]) -> Callable[[State], T]:
    """Compute a function of a state once for each state."""
    key = f"{topic.__module__}.{topic.__name__}"

    @wraps(topic)
    def recall(state: State) -> T:
        if key not in state.memory:
            state.memory[key] = topic(state)
        answer: T = state.memory[key]
        return answer

    return recall
