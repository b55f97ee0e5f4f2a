"""What a summary says of selection."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from discrim.analysis import selection
from discrim.analysis.state import State
from discrim.analysis.steps import SelectionLog, step_frame
from discrim.core.selection.options import SelectionOptions
from discrim.core.selection.stepwise import StopReason
from discrim.errors import listing, plural, show
from discrim.summary.section import Blocks, Drawings, Section, Subject
from discrim.summary.tables import table
from discrim.summary.words import in_words, p_text, setting


class Steps(Section):
    """The standard for entry, the steps, and why they ended."""

    def facts(self, subject: Subject) -> list[tuple[str, str]]:
        log = selection.log(subject.state)
        options = log.options
        direction = "entry and removal" if options.direction == "both" else options.direction
        standard = _standard(options, "alpha {:g}".format, options.criterion.correction_name)
        return [
            ("Variables", _share_kept(subject, log)),
            ("Selection", f"{direction} by {options.criterion.title}, {standard}"),
        ]

    def blocks(self, subject: Subject) -> Blocks:
        log = selection.log(subject.state)
        criterion, steps = log.options.criterion, step_frame(log.steps).rename_axis("Step")
        if (steps["action"] == "enter").all():
            steps = steps.drop(columns="action")
        headings = {"statistic": criterion.title, "change": criterion.change_name.capitalize()}
        shown = [table("Selection steps", steps, **headings)] if len(steps) else []
        return [*shown, f"Selection stopped because {_cause(log)}."]

    def notes(self, subject: Subject) -> list[str]:
        notes, options = [], selection.log(subject.state).options
        if subject.full and subject.results.variables:
            notes.append(
                "The tests of the chosen variables are not adjusted for their selection, "
                "so their p-values are too small."
            )
        if options.threshold == "folda" and "folda" in options.criterion.tests:
            notes.append("folda's threshold holds alpha at the first step only.")
        if options.threshold != "permutation" and (rare := _rare_indicators(subject.state)):
            notes.append(
                f"The smallest group is too small for a rare indicator like {listing(rare)}, "
                'which normal theory admits too easily. Check with threshold="permutation".'
            )
        return notes

    def sentences(self, subject: Subject) -> str:
        log = selection.log(subject.state)
        options, steps = log.options, step_frame(log.steps)
        names = {"forward": "Forward selection", "backward": "Backward elimination"}
        name = names.get(options.direction, "Stepwise entry and removal")
        standard = _standard(
            options, lambda alpha: f"α = {setting(alpha)}", options.criterion.corrector
        )
        if options.max_variables is not None:
            standard += f", at most {plural(options.max_variables, 'variable')}"
        forced = steps["variable"][steps["action"] == "include"].tolist()
        including = f", with {in_words(forced)} entered regardless" if forced else ""
        kept = _share_kept(subject, log)
        return f"{name} by {options.criterion.title} ({standard}) kept {kept}{including}. "

    def figures(self, subject: Subject) -> Drawings:
        return [("Each step of selection against its threshold.", partial(plot, subject.state))]


def plot(state: State, ax: Any = None) -> Any:
    """Plot each step's change against its threshold."""
    from discrim import plots

    log = selection.log(state)
    criterion, steps, refused = log.options.criterion, step_frame(log.steps), None
    changes = ["change", "threshold"]
    steps[changes] = criterion.share(steps[changes])
    if log.refused is not None and log.refused["action"] != "remove":
        refused = pd.Series(
            log.refused | {name: criterion.share(log.refused[name]) for name in changes}
        )
    return plots.steps(steps, refused, change_label=criterion.share_name, ax=ax)


def _share_kept(subject: Subject, log: SelectionLog) -> str:
    return f"{len(subject.results.variables):,} of {plural(log.n_candidates, 'candidate')}"


def _standard(
    options: SelectionOptions, write_alpha: Callable[[float], str], corrector: str
) -> str:
    """Put the threshold and the levels into words."""
    enter, remove = write_alpha(options.alpha), write_alpha(options.alpha_remove)
    if options.f_enter is not None:
        enter, remove = f"F {options.f_enter:g}", f"F {options.f_remove:g}"
    both = f"{enter} to enter, {remove} to stay"
    level = {"forward": enter, "backward": remove, "both": both}[options.direction]
    if options.f_enter is not None:
        return level
    permutes = options.threshold == "permutation"
    correction = ("max-statistic" if permutes else corrector) if options.correction else "no"
    threshold = (
        f"{options.threshold} threshold, " if permutes or len(options.criterion.tests) > 1 else ""
    )
    return f"{threshold}{level}, {correction} correction"


def _cause(log: SelectionLog) -> str:
    match log.stop_reason:
        case StopReason.ALL_SELECTED if log.refused is None:
            return "no candidate is left"
        case StopReason.NOT_SIGNIFICANT:
            if log.refused is None:
                return "no variable is significant"
            return f"the best candidate, {_describe_test(log, log.refused)}"
        case StopReason.PERFECT_SEPARATION:
            return "the groups are separated perfectly"
        case StopReason.LINEAR_DEPENDENCY:
            return "every candidate left follows from the variables in the model"
        case StopReason.WILKS_ZERO:
            if log.separates_all:
                return "Wilks' lambda is zero"
            return (
                "Wilks' lambda is zero. "
                "Some groups are not yet separated, and Pillai's trace would go on"
            )
        case StopReason.TOO_FEW_OBSERVATIONS:
            return "the cases are too few to test another variable"
        case StopReason.MAX_VARIABLES:
            return f"the model has max_variables = {log.options.max_variables}"
        case StopReason.ALL_SIGNIFICANT | StopReason.ALL_SELECTED:
            cause = "every variable left earns its place"
            if log.refused is None:
                return cause
            return f"{cause}; the weakest, {_describe_test(log, log.refused)}"


def _describe_test(log: SelectionLog, step: dict[str, Any]) -> str:
    return (
        f"{show(step['variable'])}, has a {log.options.criterion.change_name} of "
        f"{step['change']:.4g} against a threshold of {step['threshold']:.4g} "
        f"(uncorrected p {p_text(step['pvalue'])})"
    )


def _rare_indicators(state: State) -> list[str]:
    """Name the 0/1 variables whose rarer value the smallest group should hardly have."""
    moments, variables = state.fit.moments, state.fit.variables
    share = moments.center
    is_binary = np.isclose(moments.total / moments.n_cases, share * (1 - share), rtol=1e-9, atol=0)
    is_rare = np.minimum(share, 1 - share) * moments.counts.min() < 2
    return state.names(
        variables[is_binary & is_rare & ~np.isin(variables, state.fit.covariance.separators)]
    )
