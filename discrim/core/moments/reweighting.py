"""The moments of the same rows under many sets of frequencies, such as bootstrap resamples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discrim.core.arrays import (
    Array,
    blocks,
    column_squares,
    combine,
    diagonals,
    divide_or_zero,
    transposed,
)
from discrim.core.moments.accumulation import accumulate
from discrim.core.moments.downdating import LEAST_SHARE
from discrim.core.moments.moments import Form, Moments, stack
from discrim.core.moments.rows import Rows
from discrim.core.moments.scatter import Scatter, StoredScatter

# Past this many variables, forming every W costs more than serving the columns that are asked for.
MOST_STORED = 32
_MOST_CELLS = 2**22  # of a stack that is read one problem at a time


@dataclass(frozen=True)
class ReweightedScatter:
    """A stack of R F R′ − H′H, for shared residuals R and each problem's frequencies F.

    H has a row for each group, which allows for the move of that group's mean.
    """

    residuals: Array
    frequencies: Array
    moves: Array

    @cached_property
    def diagonal(self) -> Array:
        squares = self.frequencies @ np.square(self.residuals).T
        return np.asarray(np.maximum(squares - column_squares(self.moves), 0))

    def times(self, variables: Array, coefficients: Array) -> Array:
        by_case = combine(coefficients, self.residuals[variables]) * self.frequencies
        lost = combine(combine(coefficients, self._moves_at(variables)), self.moves)
        return np.asarray(by_case @ self.residuals.T - lost)

    def block(self, variables: Array) -> Array:
        residuals, moves = self.residuals[variables], self._moves_at(variables)
        squares = (residuals * self.frequencies[:, None]) @ transposed(residuals)
        return np.asarray(squares - moves @ transposed(moves))

    def _moves_at(self, variables: Array) -> Array:
        return np.asarray(self.moves[np.arange(len(self.moves))[:, None], :, variables])


def reweight(whole: Moments, rows: Rows, frequencies: Array) -> tuple[Moments, Array]:
    """Give the moments of `rows` under each set of `frequencies` (B × n).

    Returns
    -------
    Moments
        A stack. `whole` has the rows' own moments.
    (B,) array
        Which of them can be trusted. Doing without a gross outlier cancels most digits.
    """
    n_problems, by_group = len(frequencies), whole.group_within is not None
    # So few problems, as many rows allow at a time, cannot repay the products that they share.
    fits = isinstance(whole.within, StoredScatter) and n_problems * whole.matrix.size <= _MOST_CELLS
    if 2 * n_problems < whole.n_variables and (by_group or fits):
        form: Form = "by_group" if by_group else "pooled"
        each = [accumulate(replace(rows, weights=own), form) for own in frequencies]
        return stack(each), np.ones(n_problems, bool)
    residuals = whole.residuals(rows.x, rows.codes)
    members = [np.flatnonzero(rows.codes == code) for code in range(rows.n_groups)]
    parts = [(residuals[:, own], frequencies[:, own]) for own in members]
    counts = np.stack([weights.sum(axis=1) for _, weights in parts], axis=1)
    sums = np.stack([weights @ own.T for own, weights in parts], axis=1)
    shift = divide_or_zero(sums, counts[..., None])
    moves = shift * np.sqrt(counts)[..., None]

    within: Scatter = ReweightedScatter(residuals, frequencies, moves)
    trusted = np.asarray((within.diagonal >= LEAST_SHARE * whole.within.diagonal).all(axis=1))
    group_within = None
    if whole.group_within is not None:
        group_within = np.stack([_products(*part) for part in parts], axis=1)
        group_within -= moves[..., None] * moves[..., None, :]
        least = LEAST_SHARE * diagonals(whole.group_within)
        trusted &= (diagonals(group_within) >= least).all(axis=(1, 2))
        within = StoredScatter(group_within.sum(axis=1))
    elif whole.n_variables <= MOST_STORED:
        within = StoredScatter(_products(residuals, frequencies) - transposed(moves) @ moves)
    origin = np.broadcast_to(whole.origin, (n_problems, whole.n_variables))
    return Moments(counts, origin, whole.means + shift, within, group_within), trusted


def pick(moments: Moments, problems: Array) -> Moments:
    """Give some problems of a stack that `reweight` made."""
    within = moments.within
    if not isinstance(within, ReweightedScatter):
        return moments.pick(problems)
    own = ReweightedScatter(within.residuals, within.frequencies[problems], within.moves[problems])
    return Moments(moments.counts[problems], moments.origin[problems], moments.means[problems], own)


def _products(residuals: Array, frequencies: Array) -> Array:
    """Give R F R′ for each F, a variable at a time, so that one product serves all problems."""
    products = np.zeros((len(frequencies), len(residuals), len(residuals)))
    for cases in blocks(*residuals.shape[::-1], least=1024):
        for at, own in enumerate(residuals[:, cases]):
            products[:, at, : at + 1] += (
                frequencies[:, cases] @ (residuals[: at + 1, cases] * own).T
            )
    return np.asarray(products + transposed(np.tril(products, -1)))
