"""A selection's part of a saved rule."""

from typing import Any

from discrim.analysis.steps import SelectionLog
from discrim.core.selection.options import SelectionOptions
from discrim.core.selection.stepwise import StopReason
from discrim.saving.checks import Record

# The columns of a selection's steps, with their types.
STEP: dict[str, Any] = {
    "action": str,
    "variable": str,
    "statistic": float,
    "change": float,
    "threshold": float,
    "pvalue": float,
    "n_candidates": int,
}


def write_selection(log: SelectionLog) -> Record:
    """Give the steps and their end in plain values."""
    steps = zip(*(log.steps[key] for key in STEP), strict=True)
    return {
        "options": log.options.record(),
        "n_candidates": log.n_candidates,
        "steps": [dict(zip(STEP, step, strict=True)) for step in steps],
        "refused": None if log.refused is None else {key: log.refused[key] for key in STEP},
        "stop_reason": log.stop_reason.value,
        "separates_all": log.separates_all,
    }


def read_selection(record: Record) -> SelectionLog:
    """Undo `write_selection`."""
    if (refused := record["refused"]) is not None:
        refused = {key: kind(refused[key]) for key, kind in STEP.items()}
    return SelectionLog(
        options=SelectionOptions.from_record(record["options"]),
        n_candidates=int(record["n_candidates"]),
        stop_reason=StopReason(record["stop_reason"]),
        steps={key: [kind(s[key]) for s in record["steps"]] for key, kind in STEP.items()},
        refused=refused,
        separates_all=bool(record["separates_all"]),
    )
