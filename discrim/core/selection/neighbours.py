"""Bounds on each variable's largest correlation, found in single precision a tile at a time."""

import weakref
from collections.abc import Callable

import numpy as np

from discrim.core.arrays import Array, blocks, column_squares, divide_or_zero
from discrim.core.moments.scatter import RowScatter

# From some rows' places and a correlation for each, to whether it would be large enough to matter.
Matters = Callable[[Array, Array], Array]

_ERROR = 1e-4  # of a correlation in single precision
_TILE = 256  # rows whose correlations are found at a time
_shared: dict[int, Array] = {}


def with_neighbours(units: Array, places: Array, matters: Matters) -> Array:
    """Keep the places of the unit rows whose correlation with some later row could matter."""
    if len(places) >= 4 * _TILE:
        places = _not_cleared_by_half(units, places, matters)
    return np.asarray(places[matters(places, _nearest(units, places)[0])])


def nearest_within(scatter: RowScatter) -> Array:
    """Give each variable's largest within-group correlation; it is kept while `scatter` lives."""
    if id(scatter) not in _shared:
        scale = divide_or_zero(1.0, np.sqrt(scatter.diagonal))
        units = np.empty(scatter.rows.x.shape, np.float32)
        for part in blocks(len(units), len(scatter.rows.codes), least=16):
            units[part] = scatter.residuals(part) * scale[part, None]
        _shared[id(scatter)] = np.maximum(*_nearest(units, np.arange(len(units)), both_ways=True))
        weakref.finalize(scatter, _shared.pop, id(scatter), None)
    return _shared[id(scatter)]


def _not_cleared_by_half(units: Array, places: Array, matters: Matters) -> Array:
    """Drop the rows that need a near copy, if half of the cases show that they have none.

    A pair is at most as correlated as if it agreed wholly in the other half.
    """
    half = np.ascontiguousarray(units[:, ::2])
    share = column_squares(half.T)
    half *= divide_or_zero(1, np.sqrt(share))[:, None]

    def remain(own: Array, in_half: Array | float) -> Array:
        unlike = 1 - np.minimum(in_half, 1) ** 2
        return matters(own, np.sqrt(1 - unlike * share[own] + _ERROR))

    # Among thousands of independent rows, the nearest is about 4 standard errors away.
    kept = remain(places, 4 / np.sqrt(half.shape[1]))
    for hopeful in np.split(np.flatnonzero(~kept), [_TILE // 4]):
        kept[hopeful] = remain(places[hopeful], _nearest(half, places[hopeful])[0])
        if 2 * kept[hopeful].sum() > len(hopeful):  # the rows are too alike for this to pay
            return places
    return np.asarray(places[kept])


def _nearest(units: Array, places: Array, both_ways: bool = False) -> tuple[Array, Array]:
    """Bound the absolute products of the rows at `places` with later ones, and the reverse.

    The few earlier rows in a row's own tile count too, which only loosens the bound.
    """
    later, earlier = np.zeros(len(places)), np.zeros(len(units))
    room = np.empty(len(units) * min(len(places), _TILE), np.float32)
    for part in blocks(len(places), 1, cells=_TILE):
        own, first = places[part], places[part.start]
        products = room[: (len(units) - first) * len(own)].reshape(len(own), -1)
        np.matmul(units[own], units[first:].T, out=products)
        products[np.arange(len(own)), own - first] = 0
        later[part] = np.maximum(products.max(axis=1), -products.min(axis=1))
        if both_ways:
            earlier[first:] = np.maximum(earlier[first:], np.abs(products).max(axis=0))
    return later + _ERROR, earlier + _ERROR
