"""Write a column of numbers, by the kind of quantity that it holds."""

import math
import re
from collections.abc import Callable, Sequence

_DIGITS = 4  # About how many significant digits a number has.
_LARGE = 1e9  # From here up, and below _SMALL, the zeros are too many to count by eye.
_SMALL = 1e-4


def write(values: Sequence[float], kind: str) -> list[str]:
    """Write a column. NaN is blank, and no number has a sign that its digits do not show."""
    cells = iter(KINDS[kind]([x for x in values if math.isfinite(x)]))
    return [next(cells) if math.isfinite(x) else _not_finite(x) for x in values]


def fixed(x: float, decimals: int) -> str:
    """Write a number to a given decimal place, in scientific form if that takes many zeros."""
    if not math.isfinite(x):
        return _not_finite(x)
    if x == 0 or (decimals >= 0 and abs(x) < 1e15 and (decimals <= 9 or abs(x) >= _SMALL)):
        return f"{x:z.{max(decimals, 0)}f}"
    return _scientific(x, min(max(math.floor(math.log10(abs(x))) + 1 + decimals, _DIGITS), 17))


def split(cell: str) -> tuple[str, str]:
    """Split a written number just before its decimal point, or where that would stand."""
    point = re.search(r"(?<!\.)\.(?=\d)|e[+-]|$", cell)
    assert point
    return cell[: point.start()], cell[point.start() :]


def _not_finite(x: float) -> str:
    return "" if math.isnan(x) else str(x)


def _decimals(x: float, digits: int) -> int:
    """Count the decimals that show `digits` significant digits of x, once it is rounded."""
    return max(digits - 1 - int(_scientific(x, digits).partition("e")[2]), 0)


def _scientific(x: float, digits: int) -> str:
    return f"{x:.{digits - 1}e}"


def _number(values: Sequence[float]) -> list[str]:
    """Give the largest value its significant digits, and add a few decimals for the smallest."""
    sizes = [abs(x) for x in values if _SMALL <= abs(x) < _LARGE] or [1.0]
    decimals = max(_decimals(max(sizes), _DIGITS), min(_decimals(min(sizes), _DIGITS - 1), _DIGITS))
    least = max(0.5 * 10.0**-decimals, _SMALL / 2)
    return [
        f"{x:z.{decimals}f}" if x == 0 or least < abs(x) < _LARGE else _scientific(x, _DIGITS)
        for x in values
    ]


def _count(values: Sequence[float]) -> list[str]:
    whole = all(abs(x - round(x)) < 1e-9 for x in values)
    return [str(round(x)) for x in values] if whole else _average(values)


def _average(values: Sequence[float]) -> list[str]:
    return [f"{x:z.1f}" for x in values]


def _rate(values: Sequence[float]) -> list[str]:
    return [f"{x:z.3f}" for x in values]


def _pvalue(values: Sequence[float]) -> list[str]:
    return ["<.0001" if x < 1e-4 else f"{x:.4f}" for x in values]


KINDS: dict[str, Callable[[Sequence[float]], list[str]]] = {
    "number": _number,
    "count": _count,
    "average": _average,
    "rate": _rate,
    "pvalue": _pvalue,
}
