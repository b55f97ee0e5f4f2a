"""Stepwise selection: one routine for every direction, criterion and stack of problems."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows
from discrim.core.selection.entry_tests import Trial
from discrim.core.selection.options import Action, SelectionOptions
from discrim.core.selection.subsets import Subsets
from discrim.progress import progress


class StopReason(StrEnum):
    """Why selection ended.

    Attributes
    ----------
    ALL_SELECTED
        No candidate is left.
    NOT_SIGNIFICANT
        The best candidate misses its threshold.
    PERFECT_SEPARATION
        Pillai's trace has reached its maximum, the number of groups less one.
    LINEAR_DEPENDENCY
        Every candidate left is collinear with the model.
    WILKS_ZERO
        Wilks' lambda is zero, and can rank no more candidates.
    TOO_FEW_OBSERVATIONS
        The model has as many variables as there are within-group degrees of freedom.
    MAX_VARIABLES
        The model has reached `max_variables`.
    ALL_SIGNIFICANT
        Backward elimination found that every variable left earns its place.
    """

    ALL_SELECTED = "all_selected"
    NOT_SIGNIFICANT = "not_significant"
    PERFECT_SEPARATION = "perfect_separation"
    LINEAR_DEPENDENCY = "linear_dependency"
    WILKS_ZERO = "wilks_zero"
    TOO_FEW_OBSERVATIONS = "too_few_observations"
    MAX_VARIABLES = "max_variables"
    ALL_SIGNIFICANT = "all_significant"


class Move(NamedTuple):
    """An action taken by some problems of a stack, and the criterion after it."""

    action: Action
    trial: Trial
    statistic: Array


class Selection:
    """Run selection to its end, for one problem or a stack.

    Each round, every unfinished problem tries a removal and, failing that, an entry.

    Attributes
    ----------
    subsets : Subsets
        The final models.
    moves : list of Move
    tests : dict
        The test behind "enter" and "remove".
    refused : Trial or None
        For a single problem, the trial that ended selection.
    """

    def __init__(self, moments: Moments, options: SelectionOptions, rows: Rows | None) -> None:
        self.options, self.criterion = options, options.criterion
        follow_within = self.criterion.follows_within or options.f_enter is not None
        self.subsets = Subsets(moments, options.tolerance, follow_within)
        self.tests = {action: options.test(action, rows) for action in ("enter", "remove")}
        self.moves: list[Move] = []
        self.refused: Trial | None = None
        self._df = self.subsets.n_cases - self.subsets.n_groups
        self._most = np.minimum(self._df, options.max_variables or np.inf)
        self._best_of_size: dict[int, Array] = {}
        self._blinded = np.zeros(len(self._df), bool)
        # Finished problems stay in the stack, where their arithmetic is undefined but unused.
        with np.errstate(all="ignore"), progress("Selecting variables") as advance:
            self._force(options.include, "include")
            if options.direction == "backward":
                self._force(tuple(range(moments.n_variables)), "start")
            active = self.subsets.n_groups > 1
            while active.any():
                active = self._round(active & ~self._blinded)
                advance(1)

    def variables(self) -> tuple[Array, Array]:
        """Give each model's variables in order of entry, padded, and which are not padding."""
        order = np.argsort(~self.subsets.filled, axis=1, kind="stable")[
            :, : self.subsets.size.max()
        ]
        at = (self.subsets.problems[:, None], order)
        return self.subsets.sweep.entered[at], self.subsets.filled[at]

    def stop_reason(self) -> StopReason:
        """Say why a single problem stopped."""
        subsets, options = self.subsets, self.options
        size = subsets.size[0]
        backward = options.direction == "backward"
        removed = any(move.action == "remove" for move in self.moves)
        conditions = {
            StopReason.WILKS_ZERO: self._blinded[0],
            StopReason.ALL_SELECTED: not (removed if backward else subsets.candidates.any()),
            StopReason.ALL_SIGNIFICANT: backward and size and size != options.max_variables,
            StopReason.TOO_FEW_OBSERVATIONS: size >= self._df[0],
            StopReason.PERFECT_SEPARATION: not backward and self.criterion.is_complete(subsets)[0],
            StopReason.MAX_VARIABLES: size == options.max_variables,
            StopReason.NOT_SIGNIFICANT: subsets.entries().usable.any(),
        }
        met = (reason for reason, holds in conditions.items() if holds)
        return next(met, StopReason.LINEAR_DEPENDENCY)

    def _round(self, active: Array) -> Array:
        """Make one move in each active problem, and give those that could move."""
        self.refused = None
        if self.options.direction == "forward":
            return self._try_entry(active)
        removed = self._try_removal(active)
        if self.options.direction == "backward":
            return removed
        return np.asarray(removed | self._try_entry(active & ~removed))

    def _force(self, variables: tuple[int, ...], action: Action) -> None:
        subsets = self.subsets
        for variable in variables:
            changes = subsets.entries()
            acting = changes.usable[:, variable] & (subsets.size < self._df)
            if acting.any():
                trial = subsets.entry_trial(changes, np.full(len(acting), variable))
                self._enter(action, trial, acting)

    def _try_entry(self, active: Array) -> Array:
        subsets = self.subsets
        changes = subsets.entries()
        active = np.asarray(active & changes.usable.any(axis=1) & (subsets.size < self._most))
        active &= ~self.criterion.is_complete(subsets)
        if not active.any():
            return active
        trial = subsets.entry_trial(changes, self.criterion.first_best(changes))
        acting = self.tests["enter"].passes(trial, active, subsets.model)
        if acting.any():
            # A collinear variable counts as a candidate at the step that finds it, not after.
            subsets.candidates &= changes.usable | ~acting[:, None]
            self._enter("enter", trial, acting)
        else:
            self.refused = trial
        return acting

    def _try_removal(self, active: Array) -> Array:
        subsets, options = self.subsets, self.options
        changes = subsets.removals()
        optional = changes.usable & ~np.isin(subsets.sweep.entered, options.include)
        active = active & optional.any(axis=1)
        if not active.any():
            return active
        slot = self.criterion.first_best(changes._replace(usable=optional), weakest=True)
        trial = subsets.removal_trial(changes, slot)
        if options.direction == "both":
            # Leaving must give the best model of its size so far, so the search cannot cycle.
            without = self.criterion.sign * self.criterion.without(subsets, trial)
            record = np.full(len(active), -np.inf)
            for size in np.unique(trial.size[active]):
                record = np.where(trial.size == size, self._best_of_size[size], record)
            active = active & (without > record + 1e-12 * np.abs(record))
        stays = self.tests["remove"].passes(trial, active, subsets.model)
        acting: Array = active & (~stays | (subsets.size > self._most))
        if acting.any():
            self._keep_records(acting)
            subsets.remove(trial, slot, acting)
            self.moves.append(Move("remove", trial, self.criterion.statistic(self.subsets)))
        elif options.direction == "backward":
            self.refused = trial
        return acting

    def _enter(self, action: Action, trial: Trial, acting: Array) -> None:
        self._keep_records(acting)
        self.subsets.enter(trial, acting)
        self.moves.append(Move(action, trial, self.criterion.statistic(self.subsets)))
        self._blinded |= acting & self.criterion.is_blinded(trial)

    def _keep_records(self, leaving: Array) -> None:
        """Note the criterion of models about to be left, by their size."""
        if self.options.direction == "both":
            merit = self.criterion.sign * self.criterion.statistic(self.subsets)
            for size in np.unique(self.subsets.size[leaving]):
                seen = np.where(leaving & (self.subsets.size == size), merit, -np.inf)
                self._best_of_size[size] = np.maximum(self._best_of_size.get(size, seen), seen)
