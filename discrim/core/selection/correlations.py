"""The correlations of the candidates' residuals, a tile at a time, where they could matter.

Neither member of a pair can gain much from the other unless their residuals are correlated. So
each candidate's largest correlation is found first, and only a few candidates need more.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array, blocks, divide_or_zero, transposed
from discrim.core.moments.scatter import DowndatedScatter, RowScatter, StoredScatter
from discrim.core.selection.cases import Cases
from discrim.core.selection.neighbours import nearest_within
from discrim.core.selection.sketches import suspects
from discrim.core.selection.subsets import Subsets

_SMALL_OFFSET = 1e3  # of a mean, in standard deviations of the residual
_FEW_CANDIDATES = 256  # for which W is formed sooner than each fold's residuals


class Candidates(NamedTuple):
    """The candidates (B × p) of some problems. One that is not usable has a scale of zero."""

    problems: Array
    scale: Array  # that gives its residual unit length
    gain: Array
    bar: Array  # B: less than this gain, given the partner, is of no interest


class Tile(NamedTuple):
    """Correlations of some candidates with some partners, or NaN where a pair has another place."""

    owners: Array  # positions among the problems
    variables: Array
    partners: Array
    correlations: Array


def tiles(subsets: Subsets, cases: Cases | None, own: Candidates) -> Iterator[Tile]:
    """Yield every pair that could reach its bar, once, among others that cannot."""
    within = subsets.moments.within
    whole = within.whole if isinstance(within, DowndatedScatter) else within
    if isinstance(whole, StoredScatter):
        return _from_matrix(subsets, whole.matrix, own)
    if isinstance(whole, RowScatter) and (p := own.gain.shape[1]) <= _FEW_CANDIDATES:
        return _from_matrix(subsets, whole.block(np.arange(p)), own)
    assert cases is not None
    return _from_rows(subsets, cases, own)


def _needed(gain: Array, partners: Array, bar: Array) -> Array:
    """Give the correlation below which neither of two gains can lift the other to the bar.

    The weaker one, w, rises to at most (√w + ρ√s)² / (1 − ρ²) beside the stronger one, s.
    """
    weaker, stronger = np.minimum(gain, partners), np.maximum(gain, partners)
    root = np.sqrt(bar * (bar + stronger - weaker)) - np.sqrt(weaker * stronger)
    return divide_or_zero(root, stronger + bar)


def _from_matrix(subsets: Subsets, matrix: Array, own: Candidates) -> Iterator[Tile]:
    sweep, within, p = subsets.sweep, subsets.moments.within, own.gain.shape[1]
    matrices, places = matrix.reshape(-1, p, p), np.arange(p)
    for part in blocks(len(own.problems), p * p):
        at, scale, gain = own.problems[part], own.scale[part], own.gain[part]
        which, entered = at % len(matrices), sweep.entered[at]
        coefficients, between = sweep.coefficients[at], sweep.between[at]
        products, removed = matrices[which[:, None], entered], between[:, :0]
        if isinstance(within, DowndatedScatter):
            removed = within.removed[at]
            products -= np.take_along_axis(transposed(removed), entered[..., None], 1) @ removed
        # The residual T is W + A′C + C′A and the between-group part, which are kept apart so that
        # distant groups cancel no digits. C has the coefficients, and A = W[model] + W[both] C/2.
        products += np.take_along_axis(products, entered[:, None], 2) @ coefficients / 2
        left = transposed(np.concatenate([products, coefficients, between, -removed], axis=1))
        right = np.concatenate([coefficients, products, between, removed], axis=1)
        for rows in blocks(p, len(at) * p, least=64):
            found = left[:, rows] @ right
            found += matrices[which, rows]
            found *= scale[:, None]
            found[:, np.arange(found.shape[1]), places[rows]] = 0
            nearest = np.abs(found).max(axis=2) * scale[:, rows]
            could = nearest >= _needed(gain[:, rows], gain[:, rows], own.bar[part, None])
            owners, row = np.nonzero(could & (scale[:, rows] > 0))
            if len(owners):
                variables = row + rows.start
                found = found[owners, row] * scale[owners, variables, None]
                lead = gain[owners, variables, None] - gain[owners]
                found[(lead < 0) | ((lead == 0) & (places <= variables[:, None]))] = np.nan
                yield Tile(owners + part.start, variables, places, found)


def _from_rows(subsets: Subsets, cases: Cases, own: Candidates) -> Iterator[Tile]:
    for owner, problem in enumerate(own.problems):
        order = _hopeful(subsets, own, owner)
        if len(order) < 2:
            continue
        units = _Units(subsets, cases, problem, order, own.scale[owner, order])
        between = subsets.sweep.between[problem].T[order] * units.scale[:, None]
        gain, bar = own.gain[owner, order], own.bar[owner]
        for leaders, partners in suspects(units.along, units.n_rows, between / np.sqrt(bar)):
            products = units.along(units.at(leaders).T, partners).T
            n_early = np.searchsorted(partners, leaders[-1], "right")
            products[:, :n_early][partners[:n_early] <= leaders[:, None]] = np.nan
            nearest = np.fmax(np.fmax.reduce(products, axis=1), -np.fmin.reduce(products, axis=1))
            kept = np.flatnonzero(nearest >= _needed(gain[leaders], gain[leaders], bar))
            if len(kept):
                owners = np.full(len(kept), owner)
                yield Tile(owners, order[leaders[kept]], order[partners], products[kept])


class _Units:
    """The unit residuals of some variables on one problem's model, which are seldom formed."""

    def __init__(
        self, subsets: Subsets, cases: Cases, problem: int, variables: Array, scale: Array
    ) -> None:
        rows, entered = cases.sample.in_memory, subsets.sweep.entered[problem]
        assert rows is not None
        self._x, self._variables, self.scale = rows.x, variables, scale
        self._centre = np.atleast_2d(subsets.moments.center)[problem]
        self._root, self.n_rows = np.sqrt(cases.counts[problem]), len(rows.codes)
        self._coefficients = subsets.sweep.coefficients[problem].take(variables, axis=1)
        self._model = self._centred(entered)

    def at(self, places: Array) -> Array:
        """Give some of them."""
        found = self._centred(self._variables[places])
        found += self._coefficients[:, places].T @ self._model
        return np.asarray(found * self._root * self.scale[places, None])

    def along(self, directions: Array, places: Array | slice = slice(None)) -> Array:
        """Multiply them by some vectors (n × k)."""
        variables, scale = self._variables[places], self.scale[places]
        directions, centre = directions.T * self._root, self._centre[variables]
        shares, model = self._coefficients[:, places], directions @ self._model.T
        # Most of the columns are multiplied sooner where they lie, if no offset forbids it.
        offset = np.abs(centre * scale).max() * np.linalg.norm(self._root)
        if 2 * len(variables) > len(self._x) and offset < _SMALL_OFFSET:
            found = (self._x @ directions.T).take(variables, axis=0)
            shares = np.vstack([shares, centre])
            model = np.column_stack([model, -directions.sum(axis=1)])
        else:
            parts = blocks(len(variables), self.n_rows, least=256, cells=2**20)
            found = np.vstack([self._centred(variables[part]) @ directions.T for part in parts])
        found += shares.T @ model.T
        found *= scale[:, None]
        return np.asarray(found)

    def _centred(self, variables: Array) -> Array:
        values: Array = self._x[variables]
        values -= self._centre[variables, None]
        return values


def _hopeful(subsets: Subsets, own: Candidates, owner: int) -> Array:
    """Rank the usable candidates by their gains, less those of a fold that no partner could help.

    A fold's residual T differs from the whole sample's W by a few outer products, so one search
    of the whole sample bounds the correlations of all its folds.
    """
    within, problem = subsets.moments.within, own.problems[owner]
    usable = np.flatnonzero(own.scale[owner])
    order = usable[np.argsort(-own.gain[owner, usable])]
    if not (isinstance(within, DowndatedScatter) and isinstance(within.whole, RowScatter)):
        return order
    scale, gain = own.scale[owner, order], own.gain[owner, order]
    length = np.sqrt(within.whole.diagonal[order]) * scale
    between = subsets.sweep.between[problem].take(order, axis=1) * scale
    explained = subsets.history.pick(np.array([problem])).partial_r2(between)[0]
    changed = np.sqrt(np.maximum(length**2 + 2 * explained.clip(0, 1) - 1, 0))
    # Every partner is outdone by one of the few that exceed all those that gain more.
    longest, most_changed = np.maximum.accumulate([length, changed], axis=1)
    best = np.flatnonzero(np.diff(longest + most_changed, prepend=0))[:, None]
    ceiling = nearest_within(within.whole)[order] * length * longest[best]
    ceiling += changed * most_changed[best]
    return np.asarray(order[(ceiling >= _needed(gain, gain[best], own.bar[owner])).any(axis=0)])
