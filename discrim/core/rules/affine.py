"""Linear functions of cases, in one matrix product where that costs no digits."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array, blocks

_SMALL_OFFSET = 1e3  # in the functions' units; up to this, skipping the centring costs under 1e-12
# With many variables, a product with few rows spends its time on copying the cases. Up to three
# rows go faster one at a time, over blocks that stay in the cache. Five to seven go faster as
# eight, which is what BLAS's kernels take at once.
_MANY_VARIABLES, _SINGLY, _CACHED_CELLS, _AT_ONCE = 100, 3, 2**20, 8


@dataclass(frozen=True)
class Affine:
    """`constants` + `slopes` (x − `center`), for one problem or a stack; None is the point zero.

    If there are more constants than rows of slopes, the first functions are constant.
    """

    slopes: Array
    center: Array | None
    constants: Array

    @classmethod
    def of(cls, slopes: Array, center: Array, at_center: Array) -> "Affine":
        """Take slopes (..., k, p), a point among the data (..., p), and the values there."""
        slopes, center = np.ascontiguousarray(slopes), center[..., None]
        constants = at_center[..., None].copy()
        if (np.abs(slopes) @ np.abs(center)).max(initial=0) > _SMALL_OFFSET:
            return cls(slopes, center, constants)
        constants[..., constants.shape[-2] - slopes.shape[-2] :, :] -= slopes @ center
        return cls(slopes, None, constants)

    def __call__(self, x: Array) -> Array:
        x = x if self.center is None else x - self.center
        values = _product(self.slopes, x, self.constants.shape[-2])
        values += self.constants
        return values


def _product(slopes: Array, x: Array, n_rows: int) -> Array:
    """Multiply, and put rows of zeros first to make up `n_rows`."""
    *stack, n_slopes, n_variables = slopes.shape
    is_long = not stack and n_variables >= _MANY_VARIABLES
    if is_long and _AT_ONCE // 2 < n_slopes < _AT_ONCE and n_rows <= _AT_ONCE:
        padded = np.concatenate([np.zeros((_AT_ONCE - n_slopes, n_variables)), slopes])
        return np.asarray(padded @ x)[-n_rows:]
    values, first = np.empty((*stack, n_rows, x.shape[-1])), n_rows - n_slopes
    values[..., :first, :] = 0
    if is_long and n_slopes <= _SINGLY and min(x.strides) == x.itemsize:
        for cases in blocks(x.shape[1], n_variables, cells=_CACHED_CELLS):
            np.matmul(slopes[:, None], x[:, cases], out=values[first:, None, cases])
    else:
        np.matmul(slopes, x, out=values[..., first:, :])
    return values
