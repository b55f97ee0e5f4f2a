"""Serial numbers, known by their values. They would predict the groups of any sorted file."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Array, blocks
from discrim.data.categories import Categories

_MANY_VALUES = 13  # more than the months of a year
_MANY_WITH_GAPS = 30
_MOST_SLIPS = 4  # repeats, or rows out of order
_LEAST_FILL = 0.9  # of the numbers in a run
_RESIDUES = 1024


@dataclass(frozen=True)
class Counting:
    """How a column of whole numbers moves, in a size that does not grow with the rows.

    Attributes
    ----------
    steps : (2, 3) array
        The rises, falls and steps of one: through the file, and within the groups.
    ends : dict
        The first and last value of each group, and under None of the file.
    residues : array
        How many values leave each remainder. A run of numbers spreads them evenly, in any order.
    """

    steps: Array
    ends: dict[object, tuple[float, float]]
    residues: Array
    low: float
    high: float

    @classmethod
    def of(cls, values: Array, groups: Categories) -> "Counting":
        """Follow a column through the rows."""
        members = {level: values[groups.codes == at] for at, level in enumerate(groups.levels)}
        ends = {key: (v[0], v[-1]) for key, v in {None: values, **members}.items() if len(v)}
        known = values[~np.isnan(values)]
        residues = np.bincount((known % _RESIDUES).astype(np.intp), minlength=_RESIDUES)
        low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
        return cls(_steps(values, groups.codes), ends, residues, low, high)

    def __add__(self, later: "Counting") -> "Counting":
        steps, ends = self.steps + later.steps, self.ends | later.ends
        for group in self.ends.keys() & later.ends.keys():
            (first, left), (right, last) = self.ends[group], later.ends[group]
            steps[int(group is not None)] += _kinds(np.array([right - left]))
            ends[group] = first, last
        low, high = min(self.low, later.low), max(self.high, later.high)
        return Counting(steps, ends, self.residues + later.residues, low, high)

    def pattern(self) -> str | None:
        """Say what makes this a serial number, if it is one."""
        span, n_known = self.high - self.low + 1, self.residues.sum()
        if span < _MANY_VALUES:
            return None
        for where, (rises, falls, ones) in zip(["the file", "each group"], self.steps, strict=True):
            onward, back = max(rises, falls), min(rises, falls)
            # A short list of measurements is often typed in order, but seldom rises by ones.
            least = _MANY_VALUES if 2 * ones > onward else _MANY_WITH_GAPS
            if onward + 1 >= least and back <= _slips(onward):
                return f"only counts {'up' if rises > falls else 'down'} through {where}"
        in_run = np.ceil((span - (np.arange(_RESIDUES) - self.low) % _RESIDUES) / _RESIDUES)
        repeats = np.maximum(self.residues - in_run, 0).sum()
        is_run = repeats <= _slips(n_known) and n_known - repeats >= _LEAST_FILL * span
        return "is a run of consecutive numbers" if is_run else None


def suspects(numbers: Array, codes: Array, is_whole: bool) -> Array:
    """Find the variables that may be serial numbers: in these rows or, unless whole, with more."""
    # The first few rows clear nearly every measurement, at a cost that no fit would notice.
    at = np.flatnonzero(_are_whole(numbers[:, :2]))
    if not len(at):
        return at
    longest = len(codes) / _LEAST_FILL if is_whole else np.inf
    for n in sorted({min(n, len(codes)) for n in (64, 4096, len(codes))} - {0}):
        kept = np.ones(len(at), bool)
        for part in blocks(len(at), n):
            values = numbers[at[part], :n]
            span = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1) + 1
            kept[part] = _are_whole(values)
            if is_whole and n == len(codes):
                kept[part] &= span >= _MANY_VALUES
            values, span = values[kept[part]], span[kept[part]]
            if len(values):
                in_order = _steps(values, codes[:n])[:, :2].min(axis=(0, 1)) <= _MOST_SLIPS
                repeats = (np.diff(np.sort(values)) == 0).sum(axis=1)
                kept[part][kept[part]] = in_order | ((repeats <= _MOST_SLIPS) & (span <= longest))
        at = at[kept]
    return at


def _are_whole(values: Array) -> Array:
    return np.asarray(~(values > np.floor(values)).any(axis=1))


def _slips(n_values: int) -> int:
    return min(1 + n_values // 25, _MOST_SLIPS)


def _steps(values: Array, codes: Array) -> Array:
    order = np.argsort(codes, kind="stable")
    in_group = (np.diff(codes[order]) == 0) & (codes[order[1:]] >= 0)
    return np.array([_kinds(np.diff(values)), _kinds(np.diff(values[..., order])[..., in_group])])


def _kinds(steps: Array) -> Array:
    """Count rises, falls and steps of one. A step to or from a blank is none of them."""
    return np.array([kind.sum(axis=-1) for kind in (steps > 0, steps < 0, np.abs(steps) == 1)])
