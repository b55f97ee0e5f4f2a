"""Each variable's largest within-group correlation, in single precision and a strip at a time."""

import weakref

import numpy as np

from discrim.core.arrays import Array, blocks, divide_or_zero
from discrim.core.moments.scatter import RowScatter

_ERROR = 1e-4
_STRIP = 256
_shared: dict[int, Array] = {}


def nearest_within(scatter: RowScatter) -> Array:
    """Bound those correlations. The answer is kept while `scatter` lives, for its folds."""
    if id(scatter) not in _shared:
        scale = divide_or_zero(1.0, np.sqrt(scatter.diagonal))
        units, nearest = np.empty(scatter.rows.x.shape, np.float32), np.zeros(len(scale))
        for part in blocks(len(units), len(scatter.rows.codes), least=16):
            units[part] = scatter.residuals(part) * scale[part, None]
        for strip in blocks(len(units), 1, cells=_STRIP):
            later = slice(strip.start, None)
            sizes = units[later] @ units[strip].T
            np.fill_diagonal(np.abs(sizes, out=sizes), 0)
            nearest[later] = np.maximum(nearest[later], sizes.max(axis=1))
            nearest[strip] = np.maximum(nearest[strip], sizes.max(axis=0))
        _shared[id(scatter)] = nearest + _ERROR
        weakref.finalize(scatter, _shared.pop, id(scatter), None)
    return _shared[id(scatter)]
