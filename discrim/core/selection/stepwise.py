"""Stepwise selection: one routine for every direction, criterion and stack of problems."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows
from discrim.core.moments.scatter import TOLERANCE
from discrim.core.selection.entry_tests import (
    Criterion,
    EntryTest,
    ExactPillai,
    FixedF,
    FoldaPillai,
    PartialWilks,
    Trial,
)
from discrim.core.selection.permutation import PermutationTest
from discrim.core.selection.subsets import Subsets, first_best
from discrim.progress import progress

Threshold = Literal["exact", "folda", "permutation"]
Direction = Literal["forward", "backward", "both"]
Action = Literal["start", "include", "enter", "remove"]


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


@dataclass(frozen=True)
class SelectionOptions:
    """The checked arguments of `StepwiseDA.fit`, with `include` as column positions."""

    criterion: Criterion
    alpha: float
    correction: bool
    threshold: Threshold
    direction: Direction
    alpha_remove: float
    f_enter: float | None
    f_remove: float | None
    include: tuple[int, ...]
    max_variables: int | None
    tolerance: float
    seed: int
    n_permutations: int

    def test(self, action: Action, rows: Rows | None = None) -> EntryTest:
        """Give the test for an entry or a removal; by permutation only if given the rows."""
        removing = action == "remove"
        least_f = self.f_remove if removing else self.f_enter
        alpha = self.alpha_remove if removing else self.alpha
        if least_f is not None:
            return FixedF(least_f, self.criterion)
        if self.threshold == "permutation" and rows is not None:
            return PermutationTest(
                rows, self.criterion, alpha, self.correction, self.n_permutations, self.seed
            )
        if self.criterion == "wilks":
            return PartialWilks(alpha, self.correction)
        if self.threshold == "folda":
            return FoldaPillai(alpha, self.correction)
        return ExactPillai(alpha, self.correction)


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
    search : Subsets
        The final models.
    moves : list of Move
    tests : dict
        The test behind "enter" and "remove".
    refused : Trial or None
        For a single problem, the trial that ended selection.
    """

    def __init__(self, moments: Moments, options: SelectionOptions, rows: Rows | None) -> None:
        self.options = options
        by_f = options.f_enter is not None
        self.search = Subsets(moments, options.tolerance, options.criterion == "wilks" or by_f)
        self.tests = {action: options.test(action, rows) for action in ("enter", "remove")}
        self.moves: list[Move] = []
        self.refused: Trial | None = None
        self._df = self.search.n_cases - self.search.n_groups
        self._most = np.minimum(self._df, options.max_variables or np.inf)
        self._separated = self.search.n_groups - 1 - TOLERANCE
        self._best_of_size: dict[int, Array] = {}
        self._wilks_is_zero = np.zeros(len(self._df), bool)
        # Finished problems stay in the stack, where their arithmetic is undefined but unused.
        with np.errstate(all="ignore"), progress("Selecting variables") as advance:
            self._force(options.include, "include")
            if options.direction == "backward":
                self._force(tuple(range(moments.n_variables)), "start")
            active = self.search.n_groups > 1
            while active.any():
                active = self._round(active & ~self._wilks_is_zero)
                advance(1)

    def variables(self) -> tuple[Array, Array]:
        """Give each model's variables in order of entry, padded, and which are not padding."""
        order = np.argsort(~self.search.filled, axis=1, kind="stable")[:, : self.search.size.max()]
        at = (self.search.problems[:, None], order)
        return self.search.sweep.entered[at], self.search.filled[at]

    def stop_reason(self) -> StopReason:
        """Say why a single problem stopped."""
        search, options = self.search, self.options
        size = search.size[0]
        backward = options.direction == "backward"
        removed = any(move.action == "remove" for move in self.moves)
        conditions = {
            StopReason.WILKS_ZERO: self._wilks_is_zero[0],
            StopReason.ALL_SELECTED: not (removed if backward else search.candidates.any()),
            StopReason.ALL_SIGNIFICANT: backward and size and size != options.max_variables,
            StopReason.TOO_FEW_OBSERVATIONS: size >= self._df[0],
            StopReason.PERFECT_SEPARATION: not backward and self._is_separated()[0],
            StopReason.MAX_VARIABLES: size == options.max_variables,
            StopReason.NOT_SIGNIFICANT: search.entries().usable.any(),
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
        search = self.search
        for variable in variables:
            changes = search.entries()
            acting = changes.usable[:, variable] & (search.size < self._df)
            if acting.any():
                trial = search.entry_trial(changes, np.full(len(acting), variable))
                self._enter(action, trial, acting)

    def _try_entry(self, active: Array) -> Array:
        search = self.search
        changes = search.entries()
        active = np.asarray(active & changes.usable.any(axis=1) & (search.size < self._most))
        active &= ~self._is_separated()
        if not active.any():
            return active
        trial = search.entry_trial(changes, first_best(changes, self.options.criterion))
        acting = self.tests["enter"].passes(trial, active, search.model)
        if acting.any():
            # A collinear variable counts as a candidate at the step that finds it, not after.
            search.candidates &= changes.usable | ~acting[:, None]
            self._enter("enter", trial, acting)
        else:
            self.refused = trial
        return acting

    def _try_removal(self, active: Array) -> Array:
        search, options = self.search, self.options
        changes = search.removals()
        optional = changes.usable & ~np.isin(search.sweep.entered, options.include)
        active = active & optional.any(axis=1)
        if not active.any():
            return active
        slot = first_best(changes._replace(usable=optional), options.criterion, weakest=True)
        trial = search.removal_trial(changes, slot)
        if options.direction == "both":
            # Leaving must give the best model of its size so far, so the search cannot cycle.
            without = trial.pillai if options.criterion == "pillai" else -search.wilks / trial.ratio
            record = np.full(len(active), -np.inf)
            for size in np.unique(trial.size[active]):
                record = np.where(trial.size == size, self._best_of_size[size], record)
            active = active & (without > record + 1e-12 * np.abs(record))
        stays = self.tests["remove"].passes(trial, active, search.model)
        acting: Array = active & (~stays | (search.size > self._most))
        if acting.any():
            self._keep_records(acting)
            search.remove(trial, slot, acting)
            self.moves.append(Move("remove", trial, self._statistic()))
        elif options.direction == "backward":
            self.refused = trial
        return acting

    def _enter(self, action: Action, trial: Trial, acting: Array) -> None:
        self._keep_records(acting)
        self.search.enter(trial, acting)
        self.moves.append(Move(action, trial, self._statistic()))
        if self.options.criterion == "wilks":
            self._wilks_is_zero |= acting & (trial.ratio == 0)

    def _keep_records(self, leaving: Array) -> None:
        """Note the criterion of models about to be left, by their size."""
        if self.options.direction == "both":
            merit = self.search.pillai if self.options.criterion == "pillai" else -self.search.wilks
            for size in np.unique(self.search.size[leaving]):
                seen = np.where(leaving & (self.search.size == size), merit, -np.inf)
                self._best_of_size[size] = np.maximum(self._best_of_size.get(size, seen), seen)

    def _statistic(self) -> Array:
        return self.search.pillai if self.options.criterion == "pillai" else self.search.wilks

    def _is_separated(self) -> Array:
        by_pillai = self.options.criterion == "pillai"
        return np.asarray(by_pillai & (self.search.pillai >= self._separated))
