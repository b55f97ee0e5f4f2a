"""Another method, with its posteriors fitted to held-out cases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from discrim.core.arrays import Array
from discrim.core.moments.likeness import effective_share
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows, Sample, by_case
from discrim.core.rules.calibration import Calibration, Evidence, best_calibrated, best_temperature
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import Method, Wrapper, read_method
from discrim.core.validation.cross_validation import Validator
from discrim.core.validation.inner_folds import inner_folds

_FOLDS = 5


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
        folds = Validator(
            self.then.for_calibration(fit), np.ones(rows.n_groups), None, moments, fit
        )
        scores = np.empty((1, rows.n_groups, len(units)))
        for cases, rule, variables, _ in folds.each_rule(rows, holdouts):
            scores[0][:, cases] = by_case(rule.log_scores, rows.x[variables[:, None], cases])
        search = best_temperature if self.then.selects else best_calibrated
        return fit.calibrated(choose(scores, rows, np.arange(len(units)), units, search)[1])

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
