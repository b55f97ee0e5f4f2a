"""The record of one selection, as tables and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.selection.entry_tests import join
from discrim.core.selection.stepwise import Action, Move, Selection, SelectionOptions, StopReason
from discrim.errors import show
from discrim.results.headings import p_text

_STEP_TYPES = {
    "statistic": float,
    "change": float,
    "threshold": float,
    "pvalue": float,
    "n_candidates": np.int64,
}


@dataclass(frozen=True)
class SelectionLog:
    """What selection did, in plain values that can be saved.

    Attributes
    ----------
    steps : dict
        The columns of the steps table.
    refused : dict, optional
        The variable, change, threshold and p-value of the test that ended selection.
    """

    options: SelectionOptions
    n_candidates: int
    stop_reason: StopReason
    steps: dict[str, Any]
    refused: dict[str, Any] | None
    separates_all: bool

    @classmethod
    def of(
        cls, selection: Selection, steps: dict[str, Any], names: Sequence[str], separates_all: bool
    ) -> "SelectionLog":
        """Add to the steps how selection ended."""
        options, refused = selection.options, None
        if selection.refused is not None:
            action: Action = "remove" if options.direction == "backward" else "enter"
            last = Move(action, selection.refused, np.array([np.nan]))
            refused = {
                name: values[0] for name, values in step_columns(selection, [last], names).items()
            }
        n_candidates = int(selection.search.n_varying[0])
        return cls(options, n_candidates, selection.stop_reason(), steps, refused, separates_all)

    @property
    def level(self) -> str:
        """The standard for entry or removal, in words."""
        options = self.options
        enter, remove = f"alpha {options.alpha:g}", f"alpha {options.alpha_remove:g}"
        if options.f_enter is not None:
            enter, remove = f"F {options.f_enter:g}", f"F {options.f_remove:g}"
        levels = {
            "forward": enter,
            "backward": remove,
            "both": f"{enter} to enter, {remove} to stay",
        }
        if options.f_enter is not None:
            return levels[options.direction]
        if not options.correction:
            correction = "no"
        elif options.threshold == "permutation":
            correction = "max-statistic"
        else:
            correction = "Sidak" if options.criterion == "pillai" else "Bonferroni"
        return f"{levels[options.direction]}, {correction} correction"

    @property
    def stop_sentence(self) -> str:
        """Why selection ended."""
        return f"Selection stopped because {self._cause()}."

    def _cause(self) -> str:
        match self.stop_reason:
            case StopReason.ALL_SELECTED if self.refused is None:
                return "no candidate is left"
            case StopReason.NOT_SIGNIFICANT:
                if self.refused is None:
                    return "no variable is significant"
                return f"the best candidate, {self._describe_test(self.refused)}"
            case StopReason.PERFECT_SEPARATION:
                return "the groups are separated perfectly"
            case StopReason.LINEAR_DEPENDENCY:
                return "every candidate left follows from the variables in the model"
            case StopReason.WILKS_ZERO:
                if self.separates_all:
                    return "Wilks' lambda is zero"
                return (
                    "Wilks' lambda is zero. "
                    "Some groups are not yet separated, and Pillai's trace would go on"
                )
            case StopReason.TOO_FEW_OBSERVATIONS:
                return "the cases are too few to test another variable"
            case StopReason.MAX_VARIABLES:
                return f"the model has max_variables = {self.options.max_variables}"
            case StopReason.ALL_SIGNIFICANT | StopReason.ALL_SELECTED:
                cause = "every variable left earns its place"
                if self.refused is None:
                    return cause
                return f"{cause}; the weakest, {self._describe_test(self.refused)}"

    def _describe_test(self, step: dict[str, Any]) -> str:
        measure = "gain" if self.options.criterion == "pillai" else "ratio"
        return (
            f"{show(step['variable'])}, has a {measure} of {step['change']:.4g} against a "
            f"threshold of {step['threshold']:.4g} (uncorrected p {p_text(step['pvalue'])})"
        )


def step_columns(selection: Selection, moves: list[Move], names: Sequence[str]) -> dict[str, Any]:
    """Tabulate moves, computing all their thresholds and p-values at once."""
    thresholds, pvalues = np.full((2, len(moves)), np.nan)
    for action, test in selection.tests.items():
        if at := [step for step, move in enumerate(moves) if move.action == action]:
            thresholds[at], pvalues[at] = test.verdict(join([moves[step].trial for step in at]))
    return {
        "action": [move.action for move in moves],
        "variable": [names[move.trial.variable[0]] for move in moves],
        "statistic": [move.statistic[0] for move in moves],
        "change": [move.trial.change(selection.options.criterion)[0] for move in moves],
        "threshold": thresholds,
        "pvalue": pvalues,
        "n_candidates": [move.trial.n_candidates[0] for move in moves],
    }


def step_frame(steps: dict[str, Any]) -> pd.DataFrame:
    """Give the steps table."""
    columns = {
        name: np.array(values, _STEP_TYPES.get(name, object)) for name, values in steps.items()
    }
    index = pd.RangeIndex(1, len(columns["action"]) + 1, name="step")
    return pd.DataFrame(columns, index, copy=False)


def visible_moves(selection: Selection) -> list[Move]:
    """Give the moves that count as steps; backward elimination's full start does not."""
    return [move for move in selection.moves if move.action != "start"]
