"""A method whose options were chosen for the caller, with a word on how."""

from dataclasses import dataclass

from discrim.core.rules.fit import Fit
from discrim.core.rules.method import Transparent


@dataclass(frozen=True)
class Chosen(Transparent):
    """Is `then` in all but its description."""

    how: str

    def describe(self, fit: Fit) -> str:
        return f"{self.then.describe(fit)} ({self.how})"
