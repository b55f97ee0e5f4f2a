"""Cross-validation that repeats the whole method, selection included, in every fold.

Small folds are taken away from the whole sample's moments, many at a time. Large folds, and
partitioned samples, are each read once and merged. Either way equals refitting.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate as running

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.core.moments.moments import Moments, accumulate, downdate, merge, stack
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules.method import Fit, FoldRules, Learner
from discrim.core.validation import leave_one_out as shortcut
from discrim.core.validation.folds import Holdouts, Scheme, Stratified, shuffle_labels
from discrim.core.validation.held_out import Tally, tally
from discrim.limits import MAX_GROUP_MATRIX_CELLS, refuse_above
from discrim.progress import progress

_BATCH_CELLS = 2**20  # numbers held at once for a stack of folds
_LARGE_FOLD = 500  # rows, past which a fold is merged and not downdated

Advance = Callable[[int], None]


@dataclass(frozen=True)
class Validator:
    """A method, with its moments and its fit on the whole sample."""

    learner: Learner
    moments: Moments
    fit: Fit

    def leave_one_out(self, rows: Rows) -> Tally:
        """Hold out each case in turn."""
        known, refit = None, np.arange(len(rows.codes))
        if shortcut.has_closed_form(self.fit, int(self.moments.varies.sum())):
            known, refit = shortcut.closed_form(self.fit, rows)
        holdouts = Holdouts.singly(rows, refit)
        with progress("Leaving one out", len(refit)) as advance:
            rules = self._downdated_rules(rows, holdouts, advance)
            result = tally(self.learner, rows, holdouts, rules, known)
        n_in_closed_form = self.moments.n_cases - holdouts.multiplicities.sum()
        result.times_used[self.fit.variables] += n_in_closed_form
        return result

    def k_fold(self, rows: Rows, scheme: Scheme) -> Tally:
        """Hold out each fold of each repeat, for cases in memory."""
        cases = rows.repeated() if isinstance(scheme, Stratified) else rows
        with progress("Cross-validating", scheme.n_folds * scheme.n_repeats) as advance:
            return reduce(Tally.then, self._tallies(cases, scheme, advance)).by_row(rows)

    def k_fold_in_partitions(
        self, sample: Sample, scheme: Stratified
    ) -> tuple[Tally, Callable[[Rows, int], Tally]]:
        """Do the same in two passes. Also give the function that tallies one partition."""
        refuse_above(
            scheme.n_folds * scheme.n_repeats * self._matrix_cells,
            MAX_GROUP_MATRIX_CELLS,
            "cells to hold the moments of every fold",
            "Ask for fewer folds or repeats.",
        )
        folds = sample.reduce(
            partial(_partition_moments, self.learner, scheme),
            lambda first, second: list(map(merge, first, second)),
        )
        repeats = blocks(len(folds), 1, cells=scheme.n_folds)
        rules = [list(self._merged_rules(folds[repeat])) for repeat in repeats]
        tally_one = partial(_partition_tally, self.learner, scheme, rules)
        return sample.reduce(lambda rows, at: tally_one(rows, at).totals(), Tally.beside), tally_one

    def shuffled(
        self, rows: Rows, clusters: Array | None, seed: list[int]
    ) -> tuple["Validator", Rows]:
        """Give the same method on the same rows, with their labels permuted."""
        codes = shuffle_labels(rows.codes, clusters, np.random.default_rng(seed))
        rows = replace(rows, codes=codes)
        moments = accumulate(rows, self.learner.form(rows, len(rows.x)))
        # Of a selection, the folds borrow only its size, to plan their batches.
        fit = self.fit if self.learner.selection else self.learner.fit(moments, rows)
        return Validator(self.learner, moments, fit), rows

    def seconds_per_repeat(self, n_folds: int) -> float:
        """Foresee the cost of k-fold from sizes alone, so that every machine agrees on it."""
        n, p, q = float(self.moments.n_cases), self.moments.n_variables, len(self.fit.variables)
        n_groups, options = len(self.moments.counts), self.learner.selection
        # The constants are rough times in nanoseconds.
        reading = n * (p * (15 + min(n, p, 1500) / 30) + 60 * n_groups)
        fitting = min(n, q) ** 3 / 5
        if self.learner.quadratic:
            fitting += n_groups * (fitting + 1e5 + n / n_folds * q * (q / 10 + 3))
        if self.learner.needs_rows or self.fit.covariance.too_few:
            fitting += reading + 1e6
        if options is not None and self.fit.selection is not None:
            n_moves = len(self.fit.selection.moves) + 1
            fitting += n_moves * p * (3 * n_moves + 10 * n_groups + min(n, p) / 4)
            if options.threshold == "permutation":
                fitting += n_moves * options.n_permutations * n * (30 + p * (n_groups + q) / 20)
        return (reading + n_folds * fitting) * 1e-9

    @property
    def _matrix_cells(self) -> int:
        n_matrices = 1 + len(self.moments.counts) if self.learner.quadratic else 1
        return n_matrices * self.moments.n_variables**2

    def _tallies(self, rows: Rows, scheme: Scheme, advance: Advance) -> Iterator[Tally]:
        """Tally the repeats, as many at a time as fit in a batch."""
        fold_size = len(rows.codes) / scheme.n_folds
        merging = fold_size > max(_LARGE_FOLD, len(rows.x)) and not self.learner.needs_rows
        cells = 0 if merging else _BATCH_CELLS
        for part in blocks(scheme.n_repeats, len(rows.codes) * rows.n_groups, cells=cells):
            holdouts = Holdouts.dealt(scheme, rows, 0, range(part.start, part.stop))
            if merging:
                rules = self._merged_rules(_fold_moments(self.learner, rows, holdouts))
            else:
                rules = self._downdated_rules(rows, holdouts, advance)
            yield tally(self.learner, rows, holdouts, rules)
            advance(scheme.n_folds if merging else 0)

    def _merged_rules(self, folds: list[Moments]) -> Iterator[FoldRules]:
        """Fit each fold's complement: the folds before it merged with the folds after it."""
        before = list(running(folds[:-1], merge))
        after = list(running(folds[:0:-1], merge))[::-1]
        training = [after[0], *map(merge, before[:-1], after[1:]), before[-1]]
        # A gross outlier can make columns look collinear that are not so without it.
        return self.learner.fit_stack(stack(training), np.flatnonzero(self.moments.varies))

    def _downdated_rules(
        self, rows: Rows, holdouts: Holdouts, advance: Advance
    ) -> Iterator[FoldRules]:
        learner, moments = self.learner, self.moments
        largest = int(holdouts.sizes.max(initial=0))
        # With too few cases for all its variables, a fold is best served from its own rows.
        too_few = moments.varies.sum() > moments.df - largest * holdouts.copies.max(initial=1)
        one_by_one = learner.needs_rows or (too_few and learner.selection is None)
        width = (largest + 2 * rows.n_groups + len(self.fit.variables) + 16) * moments.n_variables
        if learner.quadratic:
            width += self._matrix_cells + rows.n_groups * width
        for part in blocks(len(holdouts.sizes), width, cells=0 if one_by_one else _BATCH_CELLS):
            folds = np.arange(part.start, part.stop)
            trusted = np.zeros(len(folds), bool)
            if not one_by_one:
                training, trusted = downdate(moments, rows, *holdouts.padded(folds))
                if trusted.any() and not trusted.all():
                    training, _ = downdate(moments, rows, *holdouts.padded(folds[trusted]))
            if trusted.any():
                for rules in learner.fit_stack(training, self.fit.variables):
                    yield rules._replace(folds=folds[trusted][rules.folds])
            for fold in folds[~trusted]:
                cases = holdouts.of(fold)
                left = rows.without(cases, holdouts.copies[cases])
                refit = learner.fit(accumulate(left, learner.form(left, len(left.x))), left)
                yield FoldRules.of(fold, refit)
            advance(len(folds))


def _fold_moments(learner: Learner, rows: Rows, holdouts: Holdouts) -> list[Moments]:
    held_out = map(holdouts.of, range(len(holdouts.sizes)))
    return [accumulate(rows.take(cases), learner.matrix_form) for cases in held_out]


def _partition_moments(learner: Learner, scheme: Scheme, rows: Rows, at: int) -> list[Moments]:
    cases = rows.repeated()
    repeats = (Holdouts.dealt(scheme, cases, at, [each]) for each in range(scheme.n_repeats))
    return [fold for holdouts in repeats for fold in _fold_moments(learner, cases, holdouts)]


def _partition_tally(
    learner: Learner, scheme: Scheme, rules: list[list[FoldRules]], rows: Rows, at: int
) -> Tally:
    cases = rows.repeated()
    tallies = (
        tally(learner, cases, Holdouts.dealt(scheme, cases, at, [repeat]), own_rules)
        for repeat, own_rules in enumerate(rules)
    )
    return reduce(Tally.then, tallies).by_row(rows)
