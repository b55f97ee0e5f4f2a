"""The record of one selection, as tables and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.entry_tests import join
from discrim.core.selection import Move, Selection, SelectionOptions, StopReason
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
    def of(cls, selection: Selection, names: Sequence[str], separates_all: bool) -> "SelectionLog":
        """Compute every step's threshold and p-value, all at once."""
        options = selection.options
        moves = visible_moves(selection)
        actions, trials = [move.action for move in moves], [move.trial for move in moves]
        if selection.refused is not None:
            actions.append("remove" if options.direction == "backward" else "enter")
            trials.append(selection.refused)
        thresholds, pvalues = np.full((2, len(trials)), np.nan)
        for action, test in selection.tests.items():
            if at := [step for step, own in enumerate(actions) if own == action]:
                together = join([trials[step] for step in at])
                thresholds[at], pvalues[at] = test.verdict(together)
        columns = {
            "action": actions,
            "variable": [names[trial.variable[0]] for trial in trials],
            "statistic": [move.statistic[0] for move in moves] + [np.nan],
            "change": [trial.change(options.criterion)[0] for trial in trials],
            "threshold": thresholds,
            "pvalue": pvalues,
            "n_candidates": [trial.n_candidates[0] for trial in trials],
        }
        steps = {name: values[: len(moves)] for name, values in columns.items()}
        refused = (
            {name: values[-1] for name, values in columns.items()} if selection.refused else None
        )
        n_candidates = int(selection.search.n_varying[0])
        return cls(options, n_candidates, selection.stop_reason(), steps, refused, separates_all)

    def frame(self) -> pd.DataFrame:
        """Give the steps table."""
        columns = {
            name: np.array(values, _STEP_TYPES.get(name, object))
            for name, values in self.steps.items()
        }
        return pd.DataFrame(
            columns, pd.RangeIndex(1, len(columns["action"]) + 1, name="step"), copy=False
        )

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
        correction = "Sidak" if options.criterion == "pillai" else "Bonferroni"
        correction = "max-statistic" if options.threshold == "permutation" else correction
        corrected = f", {correction} correction" if options.correction else ", no correction"
        return levels[options.direction] + corrected * (options.f_enter is None)

    @property
    def stop_sentence(self) -> str:
        """Why selection ended."""
        tested = ""
        if (refused := self.refused) is not None:
            measure = "gain" if self.options.criterion == "pillai" else "ratio"
            tested = (
                f"{show(refused['variable'])}, has a {measure} of "
                f"{refused['change']:.4g} against a "
                f"threshold of {refused['threshold']:.4g} (uncorrected p "
                f"{p_text(refused['pvalue'])})"
            )
        unseparated = " Some groups are not yet separated, and Pillai's trace would go on."
        return (
            "Selection stopped because "
            + {
                StopReason.ALL_SELECTED: "no candidate is left outside the model.",
                StopReason.NOT_SIGNIFICANT: f"the best candidate, {tested}."
                if tested
                else "no variable is significant.",
                StopReason.PERFECT_SEPARATION: "the groups are separated perfectly.",
                StopReason.LINEAR_DEPENDENCY: (
                    "every candidate left follows from the variables in the model."
                ),
                StopReason.WILKS_ZERO: "Wilks' lambda is zero."
                + unseparated * (not self.separates_all),
                StopReason.TOO_FEW_OBSERVATIONS: "the cases are too few to test another variable.",
                StopReason.MAX_VARIABLES: (
                    f"the model has max_variables = {self.options.max_variables}."
                ),
                StopReason.ALL_SIGNIFICANT: "every variable left earns its place"
                + (f"; the weakest, {tested}." if tested else "."),
            }[self.stop_reason]
        )


def visible_moves(selection: Selection) -> list[Move]:
    """Give the moves that count as steps; backward elimination's full start does not."""
    return [move for move in selection.moves if move.action != "start"]
