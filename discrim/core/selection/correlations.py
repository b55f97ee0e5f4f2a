"""The correlations of the candidates' residuals, a tile at a time, where they could matter.

Neither member of a pair can gain much from the other unless their residuals are correlated. So
each candidate's largest correlation is found first, and only a few candidates need more.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array, blocks, column_squares, transposed
from discrim.core.moments.scatter import DowndatedScatter, RowScatter, StoredScatter
from discrim.core.selection.cases import Cases
from discrim.core.selection.neighbours import nearest_within, with_neighbours
from discrim.core.selection.subsets import Subsets

_FEW_CANDIDATES = 256  # for which W is formed sooner than each fold's residuals
_UNUSUAL = 0.01  # the share of candidates that a fold has changed too much to share a bound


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


def _could_reach(gain: Array, partners: Array, correlation: Array, bar: Array) -> Array:
    """Bound the weaker member's gain, given the most that a partner gains and is correlated."""
    weaker, stronger = np.sqrt(np.minimum(gain, partners)), np.sqrt(np.maximum(gain, partners))
    return np.asarray((weaker + correlation * stronger) ** 2 >= bar * (1 - correlation**2))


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
            could = _could_reach(gain[:, rows], gain[:, rows], nearest, own.bar[part, None])
            owners, row = np.nonzero(could & (scale[:, rows] > 0))
            if len(owners):
                variables = row + rows.start
                found = found[owners, row] * scale[owners, variables, None]
                lead = gain[owners, variables, None] - gain[owners]
                found[(lead < 0) | ((lead == 0) & (places <= variables[:, None]))] = np.nan
                yield Tile(owners + part.start, variables, places, found)


def _from_rows(subsets: Subsets, cases: Cases, own: Candidates) -> Iterator[Tile]:
    n_rows = cases.counts.shape[1]
    for owner, problem in enumerate(own.problems):
        order, ceiling = _in_order(subsets, own, owner)
        gain, bar = own.gain[owner, order], own.bar[owner]
        partners = _most_from(gain)
        leaders = np.flatnonzero(_could_reach(gain, partners, ceiling, bar))
        if not len(leaders):
            continue
        residuals = _residuals(subsets, cases, problem, own.scale[owner])
        rough = np.empty((len(order), n_rows), np.float32)
        for part in blocks(len(order), n_rows, least=16):
            rough[part] = residuals(order[part])
        leaders = with_neighbours(rough, leaders, partial(_could_reach_at, gain, partners, bar))
        if not len(leaders):
            continue
        exact = residuals(order)
        for part in blocks(len(leaders), len(order), least=32):
            places, first = leaders[part], leaders[part.start]
            products = exact[places] @ exact[first:].T
            is_earlier = np.arange(first, places[-1] + 1) <= places[:, None]
            products[:, : is_earlier.shape[1]][is_earlier] = np.nan
            yield Tile(np.full(len(places), owner), order[places], order[first:], products)


def _could_reach_at(gain: Array, partners: Array, bar: Array, places: Array, rho: Array) -> Array:
    return _could_reach(gain[places], partners[places], rho, bar)


def _residuals(
    subsets: Subsets, cases: Cases, problem: int, scale: Array
) -> Callable[[Array], Array]:
    """Give a function from variables to their unit residuals on one problem's model."""
    rows, sweep = cases.sample.in_memory, subsets.sweep
    assert rows is not None
    centre, root = np.atleast_2d(subsets.moments.center)[problem], np.sqrt(cases.counts[problem])
    model = (rows.x[sweep.entered[problem]] - centre[sweep.entered[problem], None]) * root

    def residuals(variables: Array) -> Array:
        found: Array = rows.x[variables]
        found -= centre[variables, None]
        found *= root
        found += sweep.coefficients[problem][:, variables].T @ model
        found *= scale[variables, None]
        return found

    return residuals


def _in_order(subsets: Subsets, own: Candidates, owner: int) -> tuple[Array, Array]:
    """Rank the usable candidates, and bound each one's correlation with those after it.

    A fold's residual T differs from the whole sample's W by a few outer products, so one search
    of the whole sample bounds the correlations of all its folds.
    """
    within, problem = subsets.moments.within, own.problems[owner]
    usable = np.flatnonzero(own.scale[owner])
    order = usable[np.argsort(-own.gain[owner, usable])]
    if not (isinstance(within, DowndatedScatter) and isinstance(within.whole, RowScatter)):
        return order, np.ones(len(order))
    scale = own.scale[owner, order]
    length = np.sqrt(within.whole.diagonal[order]) * scale
    between = column_squares(subsets.moments.between[problem])[order] * scale**2
    changed = np.sqrt(np.maximum(length**2 + 2 * between - 1, 0))
    is_usual = changed <= np.sort(changed)[int((1 - _UNUSUAL) * len(changed))]
    first = np.argsort(is_usual, kind="stable")
    order, length, changed = order[first], length[first], changed[first]
    nearest = nearest_within(within.whole)[order]
    ceiling = nearest * length * _most_from(length) + changed * _most_from(changed)
    return order, np.minimum(ceiling, 1)


def _most_from(values: Array) -> Array:
    """Give the largest value from each place to the end."""
    return np.maximum.accumulate(values[::-1])[::-1]
