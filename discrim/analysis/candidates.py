"""Every variable's tests at any step, by replaying the selection."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.inference import manova
from discrim.core.moments.moments import Moments
from discrim.core.selection.options import SelectionOptions
from discrim.core.selection.stepwise import Move, Selection
from discrim.core.selection.subsets import Subsets


class Replay(Subsets):
    """A model that repeats a selection's moves, following W too, and notes what each step did."""

    def __init__(self, moments: Moments, tolerance: float) -> None:
        super().__init__(moments, tolerance, follow_within=True)
        self.steps: list[list[Array]] = []

    def repeat(self, move: Move) -> None:
        """Make one move."""
        yes = np.array([True])
        if move.action == "remove":
            slot = (self.filled & (self.sweep.entered == move.trial.variable)).argmax(axis=1)
            trial = self.removal_trial(self.removals(), slot)
            self.remove(trial, slot, yes)
        else:
            changes = self.entries()
            if move.action == "enter":
                self.candidates &= changes.usable
            trial = self.entry_trial(changes, move.trial.variable)
            self.enter(trial, yes)
        if move.action != "start":
            self.steps.append([trial.ratio, trial.partial_f, self.size, self.pillai, self.wilks])


def replay(selection: Selection, moments: Moments) -> Iterator[Replay]:
    """Yield the model as it stood before each step, and at the end."""
    subsets = Replay(moments, selection.options.tolerance)
    for move in selection.moves:
        if move.action != "start":
            yield subsets
        subsets.repeat(move)
    yield subsets


def candidate_table(
    subsets: Subsets, options: SelectionOptions, removing: bool, names: Sequence[str]
) -> pd.DataFrame:
    """Test every variable that could enter, or every one that could leave; the likeliest first."""
    with np.errstate(all="ignore"):
        if removing:
            slots = np.flatnonzero(subsets.filled[0])
            variables = subsets.sweep.entered[0, slots]
            trial = subsets.removal_trial(subsets.removals(), slots)
            _, residuals = subsets.sweep.unique_parts()
            least = tolerance = residuals[0, slots] / subsets.total[0, variables]
        else:
            variables = np.flatnonzero(subsets.varies[0] & ~subsets.model[0])
            trial = subsets.entry_trial(subsets.entries(), variables)
            tolerance, least = (each[0, variables] for each in subsets.tolerances())
        pvalues = np.full(len(variables), np.nan)
        if len(variables) and trial.f_df[1][0] > 0:
            pvalues = options.test("remove" if removing else "enter").pvalue(trial)
        table = pd.DataFrame(
            {
                "change": options.criterion.change(trial),
                "pvalue": pvalues,
                "partial_f": trial.partial_f,
                "partial_r2": 1 - trial.ratio,
                "tolerance": tolerance,
                "min_tolerance": least,
            },
            pd.Index([names[variable] for variable in variables], name="variable"),
        )
    return table.sort_values(
        "change", ascending=(options.criterion.sign < 0) != removing, kind="stable"
    )


def step_statistics(replayed: Iterator[Replay], moments: Moments) -> dict[str, Array]:
    """Give both criteria after each step, with their F tests."""
    *_, finished = replayed
    steps: Array = np.reshape(finished.steps, (-1, 5))
    ratio, partial_f, sizes, pillai, wilks = steps.T
    n_groups, df = len(moments.counts), float(moments.df)
    with np.errstate(divide="ignore", invalid="ignore"):
        multiplier = manova.bartlett_multiplier(float(moments.n_cases), sizes, n_groups)
        rao = manova.rao_f(np.log(wilks), sizes, np.array(n_groups - 1), multiplier)
    columns = {
        "n_variables": sizes.astype(np.int64),
        "partial_r2": 1 - ratio,
        "partial_f": partial_f,
    }
    for name, statistic, test in [
        ("wilks", wilks, rao),
        ("pillai", pillai, manova.pillai_f(pillai, sizes, n_groups, df)),
    ]:
        columns[name] = statistic
        columns |= {f"{name}_{key.lower()}": value for key, value in test._asdict().items()}
    return columns | {"ascc": pillai / (n_groups - 1)}
