"""Group sizes, means and scatter: all that a fit needs to know of the cases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal

import numpy as np

from discrim.core.arrays import (
    Array,
    blocks,
    column_squares,
    combine,
    diagonals,
    divide_or_zero,
    indicators,
    transposed,
)
from discrim.core.moments.decimals import error_variances, rounding_residuals
from discrim.core.moments.rows import Rows, Sample, is_everything
from discrim.core.moments.scatter import DowndatedScatter, RowScatter, Scatter, StoredScatter

# How to keep W: as a matrix or as the rows themselves, and with each group's share or without.
Form = Literal["pooled", "by_group", "rows", "rows_by_group"]
AS_ROWS: dict[Form, Form] = {"pooled": "rows", "by_group": "rows_by_group"}

# A stored value may be wrong by this share of its size, after a few sums.
_ROUNDING = 4 * np.finfo(float).eps
# A downdate has cancelled too many digits if it leaves less than this share of a sum of squares
# or of a determinant.
LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Moments:
    """Centred moments of one sample, or of a stack of samples.

    Attributes
    ----------
    counts : (..., J) array
    origin : (..., p) array
        A point among the data. Means are measured from it, so an offset costs no digits.
    means : (..., J, p) array
    within : Scatter
    group_within : (..., J, p, p) array, optional
        Each group's own share of `within`, unless that serves them from the rows.
    printed : (..., p) array, optional
        A bound on what is left of each variable that repeats others up to its printed decimals.
    """

    counts: Array
    origin: Array
    means: Array
    within: Scatter
    group_within: Array | None = None
    printed: Array | None = None

    @cached_property
    def n_cases(self) -> Array:
        """N."""
        return np.asarray(self.counts.sum(axis=-1))

    @cached_property
    def n_groups(self) -> Array:
        """J, counting only groups that have cases."""
        return np.asarray((self.counts > 0).sum(axis=-1))

    @cached_property
    def df(self) -> Array:
        """ν = N − J."""
        return np.asarray(self.n_cases - self.n_groups)

    @property
    def n_variables(self) -> int:
        """The number p."""
        return int(self.means.shape[-1])

    @cached_property
    def grand_mean(self) -> Array:
        """The mean of all cases, measured from the origin."""
        return combine(self.counts / self.n_cases[..., None], self.means)

    @property
    def center(self) -> Array:
        """The mean of all cases, in the data's own units."""
        return np.asarray(self.origin + self.grand_mean)

    @cached_property
    def between(self) -> Array:
        """The J × p matrix H with H′H = B."""
        deviations = self.means - self.grand_mean[..., None, :]
        return np.asarray(deviations * np.sqrt(self.counts)[..., None])

    @cached_property
    def total(self) -> Array:
        """The diagonal of T."""
        return np.asarray(self.within.diagonal + column_squares(self.between))

    @cached_property
    def rounding(self) -> Array:
        """The sum of squares that rounding alone could give each variable."""
        raw_squares = self.total + self.n_cases[..., None] * self.center**2
        return np.asarray(
            _ROUNDING**2 * raw_squares + (0 if self.printed is None else self.printed)
        )

    @cached_property
    def varies(self) -> Array:
        """Which variables are not constant."""
        return np.asarray(self.total > self.rounding)

    @property
    def matrix(self) -> Array:
        """W as a matrix."""
        if isinstance(self.within, StoredScatter):
            return self.within.matrix
        return self.within.block(np.arange(self.n_variables))

    @property
    def has_groups_in_rows(self) -> bool:
        """Whether each group's scatter is served from the rows, which no stack can do."""
        return isinstance(self.within, RowScatter) and self.within.by_group

    @property
    def has_groups(self) -> bool:
        """Whether each group's own scatter is known."""
        return self.group_within is not None or self.has_groups_in_rows

    def subset(self, variables: Array) -> "Moments":
        """Keep some variables: (q,) positions for one problem, or (B, q) for a stack."""
        if variables.ndim == 1 and is_everything(variables, self.n_variables):
            return self
        problem = () if variables.ndim == 1 else (np.arange(len(variables))[:, None],)
        within: Scatter
        group_within = self.group_within
        if isinstance(self.within, RowScatter) and len(variables) > len(self.within.rows.codes):
            within = self.within.take(variables)
        else:
            within = StoredScatter(self.within.block(variables))
        if isinstance(within, StoredScatter) and self.has_groups_in_rows:
            group_within = np.stack([own.within.block(variables) for own in self.each_group()])
        elif group_within is not None:
            group_within = np.take_along_axis(group_within, variables[..., None, :, None], -2)
            group_within = np.take_along_axis(group_within, variables[..., None, None, :], -1)
        means = transposed(transposed(self.means)[*problem, variables])
        origin = self.origin[*problem, variables]
        printed = None if self.printed is None else self.printed[*problem, variables]
        return Moments(self.counts, origin, means, within, group_within, printed)

    def pick(self, problem: int | Array) -> "Moments":
        """Give one problem, or some, of a stack whose scatter is stored."""
        return Moments(
            self.counts[problem],
            self.origin[problem],
            self.means[problem],
            StoredScatter(self.matrix[problem]),
            None if self.group_within is None else self.group_within[problem],
            None if self.printed is None else self.printed[problem],
        )

    def part_of(self, whole: "Moments") -> "Moments":
        """Take over what the whole sample showed to be rounding error."""
        if whole.printed is None:
            return self
        return replace(self, printed=np.broadcast_to(whole.printed, self.origin.shape))

    def group(self, code: int) -> "Moments":
        """Give one group as a sample of its own."""
        own, within = slice(code, code + 1), self.within
        if isinstance(within, RowScatter) and within.by_group:
            return Moments(self.counts[own], self.origin, self.means[own], within.group(code))
        assert self.group_within is not None
        within = StoredScatter(self.group_within[code])
        return Moments(self.counts[own], self.origin, self.means[own], within)

    def each_group(self) -> Iterator["Moments"]:
        """Give every group in turn."""
        return map(self.group, range(len(self.counts)))

    def groups(self, codes: Array) -> "Moments":
        """Give some groups, whose scatter is stored, as a stack of samples."""
        assert self.group_within is not None
        origin = np.tile(self.origin, (len(codes), 1))
        within = StoredScatter(self.group_within[codes])
        return Moments(self.counts[codes, None], origin, self.means[codes, None], within)

    def residuals(self, x: Array, codes: Array) -> Array:
        """Measure cases (p, n) from the means of their groups."""
        residuals: Array = x - self.origin[:, None]
        residuals -= self.means.T @ indicators(codes, len(self.counts))
        return residuals


def moments_of(sample: Sample, form: Form) -> Moments:
    """Read a sample once, and mark the variables that only repeat others."""
    if rows := sample.in_memory:
        return _with_printed(accumulate(rows, form), lambda: error_variances(rows.x))

    def read(rows: Rows, _: int) -> tuple[Moments, tuple[int, Array]]:
        return accumulate(rows, form), (len(rows.codes), error_variances(rows.x))

    moments, (_, variances) = sample.reduce(
        read, lambda a, b: (merge(a[0], b[0]), max(a[1], b[1], key=itemgetter(0)))
    )
    return _with_printed(moments, lambda: variances)


def _with_printed(moments: Moments, variances: Callable[[], Array]) -> Moments:
    p, df = moments.n_variables, float(moments.df)
    # With few cases to spare, a close fit says nothing.
    if not isinstance(moments.within, StoredScatter) or not 1 < p <= min(df - 5, df / 1.5, 1500):
        return moments
    varying, printed = np.flatnonzero(moments.varies), np.zeros(p)
    own = moments.subset(varying)
    found = rounding_residuals(own.matrix, own.between, df, lambda: variances()[varying])
    if found is None:
        return moments
    printed[varying] = 2 * found
    return replace(moments, printed=printed)


def accumulate(rows: Rows, form: Form) -> Moments:
    """Compute the moments of cases in memory, centred within groups."""
    counts, by_group = rows.counts, form == "rows_by_group"
    form = "rows" if by_group else form
    anchors = np.zeros((len(rows.x), rows.n_groups))
    if len(rows.codes):
        member = np.zeros(rows.n_groups, np.intp)
        member[rows.codes] = np.arange(len(rows.codes))
        anchors = rows.x[:, member]
    # Sums about one member of each group need only a small correction, unless that member
    # is an outlier; then the first pass has found a better anchor.
    for last_pass in (False, True):
        sums, squares = _sums_about(anchors, rows, form)
        drift = sums / np.maximum(counts, 1)
        excess = sums * drift
        own = squares if form == "rows" else diagonals(squares)
        correction = excess.T if form == "by_group" else excess.sum(axis=1)
        if last_pass or (correction <= 0.99 * own).all():
            break
        anchors = anchors + drift
    origin = anchors[:, counts.argmax()].copy()
    means = ((anchors - origin[:, None]) + drift).T.copy()
    if form == "rows":
        diagonal = np.maximum(squares - excess.sum(axis=1), 0)
        return Moments(counts, origin, means, RowScatter(rows, origin, means, diagonal, by_group))
    spread = (drift * np.sqrt(counts)).T
    if form == "pooled":
        return Moments(counts, origin, means, StoredScatter(squares - spread.T @ spread))
    for own, step in zip(squares, spread, strict=True):
        own -= np.outer(step, step)
    return Moments(counts, origin, means, StoredScatter(squares.sum(axis=0)), squares)


def _sums_about(anchors: Array, rows: Rows, form: Form) -> tuple[Array, Array]:
    """Sum the deviations from each group's anchor, and their squares or products."""
    (n_variables, n_cases), n_groups = rows.x.shape, rows.n_groups
    square = (n_variables, n_variables)
    sums = np.zeros((n_variables, n_groups))
    shapes = {"rows": (n_variables,), "pooled": square, "by_group": (n_groups, *square)}
    squares = np.zeros(shapes[form])
    # BLAS shares a product among its threads only if the block is large.
    width, least = max(n_variables + n_groups, 128), min(8 * n_variables, 2048)
    for cases in blocks(n_cases, width, least=least, cells=2**20):
        codes = rows.codes[cases]
        members = indicators(codes, n_groups)
        root_weights = None if rows.weights is None else np.sqrt(rows.weights[cases])
        weighted_members = members if root_weights is None else members * root_weights
        for part in blocks(n_variables, len(codes)) if form == "rows" else [slice(None)]:
            deviations = anchors[part] @ members
            np.subtract(rows.x[part, cases], deviations, out=deviations)
            if root_weights is not None:
                deviations *= root_weights
            sums[part] += deviations @ weighted_members.T
            if form == "rows":
                squares[part] += column_squares(deviations.T)
            elif form == "pooled":
                squares += deviations @ deviations.T
            else:
                for code in np.unique(codes):
                    own = deviations.compress(codes == code, axis=1)
                    squares[code] += own @ own.T
    return sums, squares


def merge(first: Moments, second: Moments) -> Moments:
    """Give the moments of two samples together."""
    if second.n_cases > first.n_cases:
        first, second = second, first
    counts = first.counts + second.counts
    share = divide_or_zero(second.counts, counts)
    gap = (second.means + (second.origin - first.origin)) - first.means
    spread = gap * np.sqrt(first.counts * share)[:, None]
    within = StoredScatter(first.matrix + second.matrix + spread.T @ spread)
    group_within = None
    if first.group_within is not None:
        group_within = first.group_within + second.group_within
        group_within += spread[:, :, None] * spread[:, None, :]
    return Moments(counts, first.origin, first.means + gap * share[:, None], within, group_within)


def stack(samples: Sequence[Moments]) -> Moments:
    """Make one stack of several samples' moments."""
    by_group = [each.group_within for each in samples if each.group_within is not None]
    return Moments(
        np.stack([each.counts for each in samples]),
        np.stack([each.origin for each in samples]),
        np.stack([each.means for each in samples]),
        StoredScatter(np.stack([each.matrix for each in samples])),
        np.stack(by_group) if by_group else None,
    )


def downdate(whole: Moments, rows: Rows, cases: Array, copies: Array) -> tuple[Moments, Array]:
    """Take held-out cases away from the whole sample's moments, for a stack of folds.

    Parameters
    ----------
    whole : Moments
        The moments of `rows`.
    cases, copies : (B, m) arrays
        The rows that each fold holds out, and how many copies of each (0 for padding).

    Returns
    -------
    Moments
        The stack of training samples.
    (B,) array
        Which of them can be trusted. Taking away a gross outlier cancels most digits.
    """
    codes = rows.codes[cases]
    members = indicators(codes, rows.n_groups)
    counts = whole.counts - (members @ copies[..., None])[..., 0]
    removed = np.empty((len(cases), cases.shape[1] + rows.n_groups, whole.n_variables))
    residuals = np.subtract(rows.x.T[cases], whole.origin, out=removed[:, : cases.shape[1]])
    residuals -= transposed(members) @ whole.means
    shift = divide_or_zero((members * copies[:, None]) @ residuals, counts[..., None])
    residuals *= np.sqrt(copies)[..., None]
    removed[:, cases.shape[1] :] = shift * np.sqrt(counts)[..., None]
    within: Scatter = DowndatedScatter(whole.within, removed)
    trusted: Any = (within.diagonal >= LEAST_SHARE * whole.within.diagonal).all(axis=1)
    if isinstance(whole.within, StoredScatter) and whole.n_variables <= removed.shape[1]:
        within = StoredScatter(whole.within.matrix - transposed(removed) @ removed)
    group_within = None
    if whole.group_within is not None:
        each_group = np.broadcast_to(np.eye(rows.n_groups), (*counts.shape, rows.n_groups))
        own = removed[:, None] * np.concatenate([members, each_group], axis=2)[..., None]
        group_within = whole.group_within - transposed(own) @ own
        least = LEAST_SHARE * diagonals(whole.group_within)
        trusted &= (diagonals(group_within) >= least).all(axis=(1, 2))
        # Rounding must not make a group that is now too small look regular.
        trusted &= ((counts > whole.n_variables) | (whole.counts <= whole.n_variables)).all(axis=1)
    origin = np.broadcast_to(whole.origin, (len(cases), whole.n_variables))
    training = Moments(counts, origin, whole.means - shift, within, group_within)
    return training.part_of(whole), trusted
