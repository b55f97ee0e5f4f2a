"""Another method, with its posteriors fitted to held-out cases."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.core.moments.likeness import effective_share
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample, by_case
from discrim.core.rules.calibration import (
    Calibration,
    Evidence,
    best_calibrated,
    best_temperature,
    calibrated,
)
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import FoldRules, Method, Stack, Wrapper, read_method
from discrim.core.validation.cross_validation import Validator
from discrim.core.validation.folds import Holdouts
from discrim.core.validation.held_out import fold_scores
from discrim.core.validation.inner_folds import deal_inner, inner_folds
from discrim.core.validation.resamples import Refitter

_FOLDS = 5
_MOST_STACKED = 2000  # degrees of freedom, past which inner folds are merged sooner than reweighted


@dataclass(frozen=True)
class Calibrated(Wrapper):
    """Repeat the method in folds of its own to find a calibration, unless one is `known`."""

    known: Calibration | None = None

    def fit(self, moments: Moments, priors: Array, sample: Sample | None) -> Fit:
        fit = self.then.fit(moments, priors, sample)
        if self.known is not None or not len(fit.variables):
            return fit.calibrated(self.known or Calibration())
        rows = sample.in_memory if sample else None
        assert rows is not None
        holdouts, units = inner_folds(rows, moments, _FOLDS)
        if len(holdouts.sizes) < 2:  # as in a fold that has only one of two clusters
            return fit.calibrated(Calibration())
        folds = Validator(self._repeated(fit.has_pair), np.ones(rows.n_groups), None, moments, fit)
        scores = np.empty((rows.n_groups, len(units)))
        for cases, rule, variables, _ in folds.each_rule(rows, holdouts):
            scores[:, cases] = by_case(rule.log_scores, rows.x[variables[:, None], cases])
        return fit.calibrated(self._best(scores, rows, units))

    def needs_rows(self, n_variables: int, df: float) -> bool:
        return self.known is not None or df > _MOST_STACKED or self.then.needs_rows(n_variables, df)

    def fit_stack(self, stack: Stack, priors: Array) -> Iterator[FoldRules]:
        """Do as `fit` does, with the inner folds of many samples in one stack."""
        fitted, rows = list(self.then.fit_stack(stack, priors)), stack.sample.in_memory
        assert rows is not None
        frequencies = stack.frequencies(rows, 0)
        has_variables, has_pair = np.zeros((2, len(frequencies)), bool)
        for rules in fitted:
            has_variables[rules.folds] = rules.used.any(axis=1)
            has_pair[rules.folds] = rules.has_pair
        found, even = [Calibration()] * len(frequencies), np.ones(rows.n_groups)
        for paired in (False, True):
            samples = np.flatnonzero(has_variables & (has_pair == paired))
            fitter = Refitter(self._repeated(paired), even, rows, stack.whole, stack.regular)
            for part in blocks(len(samples), len(rows.codes) * (rows.n_groups + 10), cells=2**20):
                own = samples[part]
                each = self._calibrations(fitter, frequencies[own], stack.moments.pick(own))
                for sample, calibration in zip(own, each, strict=True):
                    found[sample] = calibration
        for rules in fitted:
            if chosen := [found[fold] for fold in rules.folds]:
                counts = stack.moments.counts[rules.folds]
                yield rules._replace(rule=calibrated(rules.rule, chosen, counts))

    def _calibrations(
        self, fitter: Refitter, frequencies: Array, moments: Moments
    ) -> Iterator[Calibration]:
        folds, units = deal_inner(fitter.rows, frequencies, moments, _FOLDS)
        folds[folds.max(axis=1) < 1] = -1  # a lone cluster cannot be held out
        scores = _held_out_scores(fitter, frequencies, folds)
        for weights, own, dealt in zip(frequencies, scores, folds, strict=True):
            rows = replace(fitter.rows, weights=weights)
            yield self._best(own, rows, units) if dealt.max() > 0 else Calibration()

    def _repeated(self, has_pair: bool) -> Method:
        """Give what the inner folds repeat. They look for pairs only if the fit entered one."""
        return self.then if has_pair else self.then.without_pairs()

    def _best(self, scores: Array, rows: Rows, units: Array) -> Calibration:
        cases = np.flatnonzero(rows.frequencies)
        search = best_temperature if self.then.selects else best_calibrated
        return choose(scores[None, :, cases], rows, cases, units, search)[1]

    def describe(self, fit: Fit) -> str:
        return f"{self.then.describe(fit)}, calibrated"

    def fixed(self, fit: Fit) -> Method:
        return replace(self, then=self.then.fixed(fit), known=fit.calibration)

    def refit(self, moments: Moments, priors: Array) -> Fit:
        return self.then.refit(moments, priors).calibrated(self.known or Calibration())

    def saved_options(self) -> dict[str, Any]:
        known = self.known or Calibration()
        return {"then": self.then.record(), "sharpness": known.sharpness, "tilt": known.tilt}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        known = Calibration(float(options["sharpness"]), float(options["tilt"]))
        return cls(read_method(options["then"]), known)

    @property
    def effort(self) -> float:
        return self.then.effort * (1 if self.known else 1 + _FOLDS)


def _held_out_scores(fitter: Refitter, frequencies: Array, folds: Array) -> Array:
    """Score the cases of several samples (B × J × n), each by the rule of its inner fold."""
    rows = fitter.rows
    scores = np.zeros((len(folds), rows.n_groups, len(rows.codes)))
    samples, numbers = np.nonzero(np.arange(_FOLDS) <= folds.max(axis=1, keepdims=True))
    for batch in fitter.batches(len(samples), growth=1):
        owners = samples[batch]
        is_out = folds[owners] == numbers[batch, None]
        fitted = (refit.rules for refit in fitter.refit(frequencies[owners] * ~is_out))
        for piece in fold_scores(rows, Holdouts.marked(rows, is_out, owners), fitted):
            scores[piece.repeats, :, piece.rows] = piece.log_scores.T
    return scores


def choose(
    scores: Array,
    rows: Rows,
    cases: Array,
    units: Array,
    search: Callable[[Evidence], tuple[int, Calibration]] = best_calibrated,
) -> tuple[int, Calibration]:
    """Pick among rules by their held-out `scores` for these cases, and calibrate the best."""
    # A case says nothing if its fold lacked its group.
    judged = np.isfinite(scores[:, rows.codes[cases], np.arange(len(cases))]).all(axis=0)
    if not judged.any():
        return 0, Calibration()
    cases = cases[judged]
    n_units = len(np.unique(units[cases]))
    if rows.clusters is not None:  # a few large clusters say more than as many cases would
        n_units = max(n_units, int(effective_share(rows) * len(cases)))
    return search(
        Evidence(
            scores[..., judged], rows.codes[cases], rows.frequencies[cases], n_units, rows.counts
        )
    )
