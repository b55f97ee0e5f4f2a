"""Classify each fold's held-out cases by that fold's rule, and count the outcome."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.core.moments.rows import Rows
from discrim.core.rules.method import FoldRules
from discrim.core.rules.rules import assign, confusion, normalize
from discrim.core.validation.folds import Holdouts
from discrim.errors import DiscrimError


class Tally(NamedTuple):
    """Held-out results. All but the tables are summed over repeats."""

    tables: Array  # repeats × true × predicted
    times_used: Array  # for each column, by how many folds
    unfitted: Array  # for each group, whether some fold could not predict it
    posterior: Array  # groups × rows
    hits: Array  # for each row

    def then(self, later: "Tally") -> "Tally":
        """Add further repeats."""
        sums = (mine + theirs for mine, theirs in zip(self[1:], later[1:], strict=True))
        return Tally(np.concatenate([self.tables, later.tables]), *sums)

    def beside(self, other: "Tally") -> "Tally":
        """Add the totals of another partition."""
        return self._replace(
            tables=self.tables + other.tables, unfitted=self.unfitted | other.unfitted
        )

    def totals(self) -> "Tally":
        """Forget the individual rows."""
        return self._replace(posterior=np.zeros(0), hits=np.zeros(0))

    def by_row(self, rows: Rows) -> "Tally":
        """Average over the copies of each row, if its frequency was written out."""
        if len(self.hits) == len(rows.codes):
            return self
        posterior, hits = (
            rows.summed(each) / rows.frequencies for each in (self.posterior, self.hits)
        )
        return self._replace(posterior=posterior, hits=hits)


def tally(
    priors: Array,
    costs: Array | None,
    rows: Rows,
    holdouts: Holdouts,
    fitted: Iterable[FoldRules],
    known: Array | None = None,
) -> Tally:
    """Score and count; `known` has the log scores of any rows that no fold holds out."""
    shape = (holdouts.repeats.max(initial=0) + 1, rows.n_groups, len(rows.codes))
    scores = np.empty(shape) if known is None else known[None]
    times_used = np.zeros(len(rows.x))
    for folds, variables, used, rule, _ in fitted:
        stands_for = np.broadcast_to(holdouts.multiplicities[folds, None], used.shape)
        times_used += np.bincount(variables[used], stands_for[used], len(rows.x))
        cases, copies = holdouts.padded(folds)
        for part in blocks(cases.shape[1], variables.size + rows.n_groups, least=16, cells=2**18):
            x = rows.x[variables[:, :, None], cases[:, None, part]]
            own = rule.log_scores(x) if rule.log_priors.ndim > 1 else rule.log_scores(x[0])[None]
            fold, place = np.nonzero(copies[:, part])
            repeat, case = holdouts.repeats[folds[fold]], cases[:, part][fold, place]
            scores[repeat, :, case] = own[fold, :, place]

    impossible = np.isneginf(scores)
    if impossible.all(axis=1).any():
        raise DiscrimError(
            "Some fold leaves too few cases to fit any group. Use more folds, or fewer variables."
        )
    predicted = assign(scores, costs)
    return Tally(
        np.array([confusion(rows.codes, each, rows.weights, rows.n_groups) for each in predicted]),
        times_used,
        impossible.any(axis=(0, 2)) & (priors > 0),
        normalize(scores[0]) if len(scores) == 1 else normalize(scores).sum(axis=0),
        (predicted == rows.codes).sum(axis=0),
    )
