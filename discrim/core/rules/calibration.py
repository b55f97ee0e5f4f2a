"""Posteriors fitted to held-out cases, by two numbers that keep a linear rule linear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from discrim.core.arrays import Array, blocks, divide_or_zero
from discrim.core.rules.rules import LinearRule, Rule, log

# The log odds, in powers of ten, that a typical case of the hardest group may be given.
_ODDS = np.arange(-2.0, 1.6, 0.5)
_TILTS = np.array([0.0, -1.0])
_LUCK = 3.0  # the lead in log loss at which a signal is as likely as not
_STENCIL = np.array([0.0, -1.0, 1.0])


@dataclass(frozen=True)
class Calibration:
    """Log posterior = log prior + `sharpness` × log likelihood + `tilt` × log group size.

    The tilt is there because a small group's mean is noisy, and so lies farther from every case.
    """

    sharpness: float = 1.0
    tilt: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.sharpness < np.inf and abs(self.tilt) < 100):
            raise ValueError("impossible calibration")


@dataclass(eq=False)
class Calibrator:
    """The calibration of a rule, or of each of a stack, which is found when first wanted.

    Finding it takes several more fits, and much that is asked of a rule needs no posterior.
    """

    find: Callable[[], Sequence[Calibration]]
    sizes: Array  # of the groups, for the tilt

    @classmethod
    def of(cls, known: Sequence[Calibration], sizes: Array) -> "Calibrator":
        """Hold calibrations that are already known."""
        return cls(partial(tuple, known), sizes)

    @cached_property
    def found(self) -> Sequence[Calibration]:
        """One for each rule."""
        found = self.find()
        self.find = partial(tuple, found)  # and let go of all that the search needed
        return found

    def __call__(self, rule: Rule) -> Rule:
        sharpness, tilts = np.array([(each.sharpness, each.tilt) for each in self.found]).T
        shares = np.maximum(self.sizes, 1) / self.sizes.mean(axis=-1, keepdims=True)
        offsets = tilts[:, None] * np.log(shares)
        if isinstance(rule, LinearRule) and rule.log_priors.ndim > 1:
            return replace(rule, log_priors=rule.log_priors + offsets, sharpness=sharpness)
        return replace(rule, log_priors=rule.log_priors + offsets[0], sharpness=sharpness.item())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.found, self.sizes)


class Evidence(NamedTuple):
    """Held-out log likelihoods (rules × J × n), and whose they are.

    `n_units` counts the independent cases or clusters among them, and `counts` is each group's
    size in the whole sample.
    """

    scores: Array
    codes: Array
    frequencies: Array
    n_units: int
    counts: Array


def best_calibrated(evidence: Evidence) -> tuple[int, Calibration]:
    """Find the rule whose log loss is least once calibrated, and its calibration."""
    scores = (
        evidence.scores
        - evidence.scores[:, evidence.codes, np.arange(len(evidence.codes))][:, None]
    )
    typical = _typical_margins(scores, evidence.codes, evidence.frequencies)
    evidence = evidence._replace(scores=scores / typical[:, None, None])
    odds, tilts = (np.tile(each.ravel(), (len(scores), 1)) for each in np.meshgrid(_ODDS, _TILTS))
    rules = np.arange(len(scores))
    # Search on ever finer grids, with ever fewer rules.
    for step, n_kept in [(0.25, 12), (0.125, 6), (0.0625, 3), (0.03, 1), (0.015, 1), (0, 1)]:
        losses = _losses(evidence._replace(scores=evidence.scores[rules]), odds, tilts).round(9)
        kept = np.argsort(losses.min(axis=1), kind="stable")[:n_kept]
        rules, best = rules[kept], (kept, losses[kept].argmin(axis=1))
        odds = odds[best][:, None] + step * np.tile(_STENCIL, 3)
        tilts = tilts[best][:, None] + 2 * step * _STENCIL.repeat(3)
    # The best of many rules beats the priors by a little even on noise, which earns no trust.
    nothing = evidence._replace(scores=np.zeros_like(scores[:1]))
    lead = _losses(nothing, *np.zeros((2, 1, 1)))[0, 0] - losses.min()
    trust = max(round(float(expit(lead - _LUCK)), 3), 0.01)
    sharpness = 10 ** odds[0, 0] / typical[rules[0]]
    return int(rules[0]), Calibration(trust * float(sharpness), trust * float(tilts[0, 0]))


def best_temperature(evidence: Evidence) -> tuple[int, Calibration]:
    """Soften one rule's posteriors, and leave its decisions under proportional priors alone.

    That suits selection, whose folds are smaller than the sample and so often find less or nothing.
    A free calibration would take them at their word, and send most cases to the largest group.
    """
    own = evidence.scores[:, evidence.codes, np.arange(len(evidence.codes))][:, None]
    odds = np.linspace(-2, 0, 81)[None]
    losses = _losses(evidence._replace(scores=evidence.scores - own), odds, 10**odds - 1)
    sharpness = float(10 ** odds[0, losses.round(9).argmin()])
    return 0, Calibration(sharpness, sharpness - 1)


def _typical_margins(scores: Array, codes: Array, frequencies: Array) -> Array:
    """Give each rule's mean distance from a tie, in the group that comes closest to one."""
    rivals = scores.copy()
    rivals[:, codes, np.arange(len(codes))] = -np.inf
    margins = np.abs(rivals.max(axis=1))
    known = np.isfinite(margins) & (margins > 1e-9)
    members = (codes[:, None] == np.unique(codes)) * frequencies[:, None]
    logs, sizes = np.log(np.where(known, margins, 1)), known @ members
    means = np.where(sizes > 0, divide_or_zero(logs @ members, sizes), np.inf).min(axis=1)
    # Folds that found no variable say nothing, and a rule that only the whole sample finds is weak.
    means = np.where(np.isfinite(means), means, np.log(4))
    return np.asarray(np.exp(means.round(2)))  # so that rounding errors change no calibration


def _losses(evidence: Evidence, odds: Array, tilts: Array) -> Array:
    """Give the penalized log loss of each rule (rows) at each of its calibrations (columns)."""
    # Platt's smoothed target keeps the sharpness finite when no case is missed. The floor keeps
    # one wild case, or one distant group, from blunting the rule for all the others.
    doubt = 1 / (evidence.n_units + 2)
    weights = evidence.frequencies * (evidence.n_units / evidence.frequencies.sum())
    log_sizes = log(np.maximum(evidence.counts, 1))
    leads = log_sizes[:, None] - log_sizes[evidence.codes]
    losses = (tilts**2 + odds**2) / 2
    for part in blocks(len(weights), odds.size * len(log_sizes), least=16):
        exponents = evidence.scores[:, None, :, part] * 10.0 ** odds[..., None, None]
        exponents += (1 + tilts[..., None, None]) * leads[:, part]
        right = 1 / np.exp(exponents.clip(-50, 50, out=exponents), out=exponents).sum(axis=2)
        each = (1 - doubt) * np.log(right + doubt**2) + doubt * np.log(1 - right + doubt**2)
        losses -= each @ weights[part]
    return np.asarray(losses)
