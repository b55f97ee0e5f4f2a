"""The record of one selection, in plain values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.selection.entry_tests import join
from discrim.core.selection.options import Action, SelectionOptions
from discrim.core.selection.stepwise import Move, Selection, StopReason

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
        n_candidates = int(selection.subsets.n_varying[0])
        return cls(options, n_candidates, selection.stop_reason(), steps, refused, separates_all)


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
        "change": [selection.criterion.change(move.trial)[0] for move in moves],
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
