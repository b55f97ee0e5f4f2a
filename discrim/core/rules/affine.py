"""Linear functions of cases, in one matrix product where that costs no digits."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array

_SMALL_OFFSET = 1e3  # in the functions' units; up to this, skipping the centring costs under 1e-12
# BLAS copies matrices before it multiplies them. For so few functions of so many variables, that
# costs more than reading the cases once for each.
_FEW_FUNCTIONS, _MANY_VARIABLES = 5, 100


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
        values, slopes = np.zeros((*self.constants.shape[:-1], x.shape[-1])), self.slopes
        sloping = values[..., values.shape[-2] - slopes.shape[-2] :, :]
        if slopes.ndim == 2 and len(slopes) <= _FEW_FUNCTIONS and len(x) >= _MANY_VARIABLES:
            slopes, sloping = slopes[:, None], sloping[:, None]
        np.matmul(slopes, x if self.center is None else x - self.center, out=sloping)
        values += self.constants
        return values
