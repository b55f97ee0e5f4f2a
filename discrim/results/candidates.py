"""Every variable's tests at any step, by replaying the selection."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from discrim.core import manova
from discrim.core.arrays import Array
from discrim.core.moments import Moments
from discrim.core.search import Search
from discrim.core.selection import Selection, SelectionOptions


def replay(selection: Selection, moments: Moments) -> Iterator[Search]:
    """Yield the search as it stood before each step, and at the end, following W too."""
    search, yes = Search(moments, selection.options.tolerance, True), np.array([True])
    for action, trial, _ in selection.moves:
        if action != "start":
            yield search
        if action == "remove":
            slot = (search.filled & (search.sweep.entered == trial.variable)).argmax(axis=1)
            search.remove(search.removal_trial(search.removals(), slot), slot, yes)
        else:
            changes = search.entries()
            search.candidates &= changes.usable | (action != "enter")
            search.enter(search.entry_trial(changes, trial.variable), yes)
    yield search


def candidate_table(
    search: Search, options: SelectionOptions, removing: bool, names: Sequence[str]
) -> pd.DataFrame:
    """Test every variable that could enter, or every one that could leave; the likeliest first."""
    with np.errstate(all="ignore"):
        if removing:
            slots = np.flatnonzero(search.filled[0])
            variables = search.sweep.entered[0, slots]
            trial = search.removal_trial(search.removals(), slots)
            least = tolerance = (
                search.sweep.unique_parts()[1][0, slots] / search.total[0, variables]
            )
        else:
            variables = np.flatnonzero(search.varies[0] & ~search.model[0])
            trial = search.entry_trial(search.entries(), variables)
            tolerance, least = (each[0, variables] for each in search.tolerances())
        pvalues = np.full(len(variables), np.nan)
        if len(variables) and trial.f_df[1][0] > 0:
            pvalues = options.test("remove" if removing else "enter").pvalue(trial)
        table = pd.DataFrame(
            {
                "change": trial.change(options.criterion),
                "pvalue": pvalues,
                "partial_f": trial.partial_f,
                "partial_r2": 1 - trial.ratio,
                "tolerance": tolerance,
                "min_tolerance": least,
            },
            pd.Index([names[variable] for variable in variables], name="variable"),
        )
    return table.sort_values(
        "change", ascending=(options.criterion == "wilks") != removing, kind="stable"
    )


def step_statistics(searches: Iterator[Search], moments: Moments) -> dict[str, Array]:
    """Give both criteria after each step, with their F tests."""
    states = [(search.size[0], search.pillai[0], search.wilks[0]) for search in searches]
    sizes, pillai, wilks = np.array(states).T
    n_groups, df = len(moments.counts), float(moments.df)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.minimum(wilks[1:] / wilks[:-1], wilks[:-1] / wilks[1:])
        error_df = df - np.minimum(sizes[1:], sizes[:-1])
        partial = manova.f_test(1 / ratio - 1, n_groups - 1, error_df)
        sizes, pillai, wilks = sizes[1:], pillai[1:], wilks[1:]
        multiplier = moments.n_cases - 1 - (sizes + n_groups) / 2
        rao = manova.rao_f(np.log(wilks), sizes, np.array(n_groups - 1), multiplier)
    columns = {
        "n_variables": sizes.astype(np.int64),
        "partial_r2": 1 - ratio,
        "partial_f": partial.F,
    }
    for name, statistic, test in [
        ("wilks", wilks, rao),
        ("pillai", pillai, manova.pillai_f(pillai, sizes, n_groups, df)),
    ]:
        columns |= {name: statistic} | {
            f"{name}_{key.lower()}": value for key, value in test._asdict().items()
        }
    return columns | {"ascc": pillai / (n_groups - 1)}
