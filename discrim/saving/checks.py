"""Reading numbers out of a record, none of which is taken on trust."""

from typing import Any

import numpy as np

from discrim.core.arrays import Array

Record = dict[str, Any]
MOST_CASES = 2.0**62


def require(condition: Any, what: str) -> None:
    """Refuse a record in which this does not hold."""
    if not condition:
        raise ValueError(f"impossible {what}")


def distinct(values: Any, kind: Any, what: str) -> tuple[Any, ...]:
    """Read a list of different values of one kind."""
    require(isinstance(values, list) and all(isinstance(one, kind) for one in values), what)
    require(len(set(values)) == len(values), what)
    return tuple(values)


def numbers(
    record: Record, key: str, shape: tuple[int, ...], low: float | None, high: float
) -> Array:
    """Read numbers from `low`, or by default from `-high`, to `high`."""
    array = np.array(record[key], dtype=float).reshape(shape)
    require(((array >= (-high if low is None else low)) & (array <= high)).all(), key)
    return array
