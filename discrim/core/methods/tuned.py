"""A linear or quadratic method, with its regularization chosen on held-out cases."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array
from discrim.core.methods.calibrated import Calibrated, choose
from discrim.core.methods.chosen import Chosen
from discrim.core.methods.linear import Linear
from discrim.core.methods.quadratic import Quadratic
from discrim.core.moments.accumulation import accumulate
from discrim.core.moments.moments import Form, Moments
from discrim.core.moments.rows import Rows, Sample
from discrim.core.rules import ridge
from discrim.core.rules.covariance import usable
from discrim.core.rules.fit import Fit
from discrim.core.rules.method import Method, Wrapper
from discrim.core.validation.inner_folds import inner_folds

# Simpler rules come first, and so win a tie.
_ODDS = 10.0 ** np.arange(3, -6.1, -0.5)
_EMPHASES = np.array([0.0, 2.0])
_POOLINGS = np.array([1.0, 0.9, 0.6, 0.3, 0.1, 0.01])
_FOLDS = 10
# No more folds are tried once this many cases, and this many of each group, have been held out.
_ENOUGH_CASES, _ENOUGH_IN_GROUP = 150, 10
_MOST_SCORES = 1e7  # for one fold


@dataclass(frozen=True)
class Tuned(Wrapper):
    """Chooses the options of `then` by held-out log loss."""

    calibrate: bool = True

    @abstractmethod
    def candidates(self) -> list[Method]:
        """List the methods to choose from."""

    @abstractmethod
    def scores(self, training: Rows, x: Array) -> Array:
        """Give each one's log likelihoods for new cases."""

    def fit(self, moments: Moments, priors: Array, sample: Sample | None) -> Fit:
        rows = sample.in_memory if sample else None
        assert rows is not None
        candidates = self.candidates()
        holdouts, units = inner_folds(rows, moments, _FOLDS)
        kept = rows.only(usable(moments, shrinks=True).kept)
        stride = int(np.ceil(len(candidates) * rows.n_groups * holdouts.sizes.max() / _MOST_SCORES))
        seen, scores = [np.zeros(0, np.intp)], [np.zeros((len(candidates), rows.n_groups, 0))]
        for fold in range(len(holdouts.sizes)):
            cases = holdouts.of(fold)
            training = kept.without(cases, holdouts.copies[cases])
            counts = training.counts
            if len(kept.x) and counts.sum() > np.count_nonzero(counts):
                seen.append(cases[::stride])
                scores.append(self.scores(training, kept.x[:, seen[-1]]))
                scores[-1][:, counts == 0] = -np.inf
            if _is_enough(rows, units, holdouts.cases[: holdouts.starts[fold] + len(cases)]):
                break
        best, calibration = choose(
            np.concatenate(scores, axis=2), rows, np.concatenate(seen), units
        )
        fit = candidates[best].fit(moments, priors, sample)
        return fit.calibrated(calibration) if self.calibrate else fit

    def describe(self, fit: Fit) -> str:
        return self.fixed(fit).describe(fit)

    def fixed(self, fit: Fit) -> Method:
        chosen = Chosen(self.then.fixed(fit), "tuned on held-out cases")
        return Calibrated(chosen, fit.calibration) if self.calibrate else chosen

    @property
    def effort(self) -> float:
        return 2 * _FOLDS


@dataclass(frozen=True)
class TunedLinear(Tuned):
    """Tunes the shrinkage, and whether it spares the variables that differ most."""

    def candidates(self) -> list[Method]:
        return [Linear(odds / (1 + odds), emphasis) for emphasis in _EMPHASES for odds in _ODDS]

    def scores(self, training: Rows, x: Array) -> Array:
        return ridge.linear_scores(_moments(training, "pooled"), x, _ODDS, _EMPHASES)


@dataclass(frozen=True)
class TunedQuadratic(Tuned):
    """Tunes the shrinkage, the pooling or both: whichever is None."""

    shrinkage: float | None = None
    pooling: float | None = None

    def candidates(self) -> list[Method]:
        amounts = self._odds / (1 + self._odds) if self.shrinkage is None else [self.shrinkage]
        return [Quadratic(amount, pooling) for pooling in self._poolings for amount in amounts]

    def scores(self, training: Rows, x: Array) -> Array:
        moments = _moments(training, "by_group")
        return ridge.quadratic_scores(moments, training.codes, x, self._odds, self._poolings)

    @property
    def effort(self) -> float:
        return len(self._poolings) * _FOLDS

    @property
    def _odds(self) -> Array:
        if self.shrinkage is None:
            return _ODDS
        return np.array([max(self.shrinkage, 1e-9) / max(1 - self.shrinkage, 1e-9)])

    @property
    def _poolings(self) -> Array:
        return _POOLINGS if self.pooling is None else np.array([self.pooling])


def _moments(training: Rows, form: Form) -> Moments:
    return accumulate(training, "rows" if len(training.x) > len(training.codes) else form)


def _is_enough(rows: Rows, units: Array, seen: Array) -> bool:
    in_group = np.bincount(rows.codes[seen], rows.frequencies[seen], rows.n_groups)
    has_groups = (in_group >= np.minimum(rows.counts, _ENOUGH_IN_GROUP)).all()
    return bool(has_groups and len(np.unique(units[seen])) >= _ENOUGH_CASES)
