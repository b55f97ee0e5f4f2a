"""Residuals of every variable on a changing model, for a stack of problems."""

from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Array, blocks, column_squares, combine, divide_or_zero, transposed
from discrim.core.moments.scatter import Scatter

# Relative error of an entry of W: a few units in the last place.
_PRODUCT_ERROR = 1e-15


class History(NamedTuple):
    """How the model's between-group span was built: Σ sign · h h′ has eigenvalues ρ²."""

    directions: Array  # problems × moves × groups
    signs: Array  # problems × moves: 1 for an entry, −1 for a removal, 0 for neither
    owners: Array | None = None  # where problems share directions, the row that each one has

    def pick(self, chosen: Array | slice) -> "History":
        """Give the histories of some problems, without copying their directions."""
        owners = np.arange(len(self.signs)) if self.owners is None else self.owners
        return History(self.directions, self.signs[chosen], owners[chosen])

    @property
    def own_directions(self) -> Array:
        """The directions, with a row for each problem."""
        return self.directions if self.owners is None else self.directions[self.owners]

    def partial_r2(self, between: Array) -> Array:
        """Give the share that the groups explain of unit residuals, from B × J × k vectors."""
        directions, signs = self.own_directions, self.signs[..., None]
        cosines = directions @ between
        # The ridge serves a model that already separates some groups perfectly.
        left = (1 + 1e-12) * np.eye(signs.shape[1]) - signs * directions @ transposed(directions)
        more = np.einsum(
            "bmk,bmk->bk", cosines, np.linalg.solve(left, signs * directions) @ between
        )
        return np.asarray(column_squares(between) + more)

    def then(self, direction: Array, sign: Array) -> "History":
        """Add one move."""
        return History(
            np.concatenate([self.own_directions, direction[:, None]], axis=1),
            np.concatenate([self.signs, sign[:, None]], axis=1),
        )


class Sweep:
    """Beaton's sweep of T = W + H′H, keeping only the rows of variables that have entered.

    Entering or removing a variable is one rank-one update. Each residual's within-group and
    between-group parts are kept apart, so groups that lie far apart cancel no digits of W.
    With no rows in `between`, this sweeps W alone.

    Attributes
    ----------
    entered : (B, slots) array
        The variable that each slot was opened for.
    total, within, explained : (B, p) arrays
        Each variable's residual sum of squares, and its two parts.
    noise : (B, p) array
        How much of that sum could be rounding error.
    """

    def __init__(self, scatter: Scatter, between: Array, rounding: Array) -> None:
        n_problems, self._n_groups, n_variables = between.shape
        self._scatter, self._between = scatter, between
        self._problems = np.arange(n_problems)
        # Column j is variable j's residual: its between-group vector, then its coefficient
        # on the variable in each slot.
        self._residuals = between.copy()
        self._entries: list[tuple[Array, Array]] = []
        self._moves: list[tuple[Array, Array]] = []
        self._inverse = np.zeros((n_problems, 0, 0))
        self.entered = np.zeros((n_problems, 0), np.intp)
        self.within = scatter.diagonal + np.zeros((n_problems, n_variables))
        self.explained = column_squares(between)
        self.total: Array = np.maximum(self.within, 0) + self.explained
        self._inflation = np.zeros(n_problems)
        self.noise = self._own_noise = rounding + _PRODUCT_ERROR * self.within

    @property
    def between(self) -> Array:
        """The between-group vector (B, J, p) of each variable's residual."""
        return self._residuals[:, : self._n_groups]

    @property
    def coefficients(self) -> Array:
        """Minus the coefficients (B, slots, p) of each variable's regression on the model."""
        return self._residuals[:, self._n_groups : self._n_groups + self.entered.shape[1]]

    @property
    def inverse(self) -> Array:
        """The inverse of the model's block of T, by slot; brought up to date only when asked."""
        for coefficients, weight in self._entries:
            inverse = coefficients[:, :, None] * (coefficients * weight[:, None])[:, None, :]
            inverse[:, :-1, :-1] += self._inverse
            self._inverse = inverse
        self._entries.clear()
        return self._inverse

    @property
    def _slot_noise(self) -> Array:
        return np.asarray(self._own_noise[self._problems[:, None], self.entered])

    def basis(self) -> Array:
        """Give the coefficients of the unit residual behind each move (B, moves, slots)."""
        basis = np.zeros((len(self._problems), len(self._moves) + 1, self.entered.shape[1]))
        for move, (coefficients, weight) in enumerate(self._moves, 1):
            basis[:, move, : coefficients.shape[1]] = coefficients * np.sqrt(weight)[:, None]
        return basis

    def unique_parts(self) -> tuple[Array, Array]:
        """Give each slot's residual on the other slots: between vector and sum of squares."""
        squares = divide_or_zero(1.0, self.inverse.diagonal(axis1=1, axis2=2))
        between = self._between[self._problems[:, None], :, self.entered]
        return transposed(between) @ self.inverse * squares[:, None, :], squares

    def enter(self, variable: Array, acting: Array) -> Array:
        """Open a slot, and enter `variable` where `acting`. Give its unit between vector."""
        used = self._n_groups + self.entered.shape[1] + 1
        if used > self._residuals.shape[1]:
            room = np.zeros((len(variable), max(12, used // 4), self.within.shape[1]))
            self._residuals = np.concatenate([self._residuals, room], axis=1)
        self.entered = np.concatenate([self.entered, variable[:, None]], axis=1)
        direction = self._residuals[self._problems, :used, variable]
        direction[:, -1] = 1
        between, coefficients = direction[:, : self._n_groups], direction[:, self._n_groups :]
        products, own_within = self._within_products(coefficients)
        total = products + combine(between, self._residuals[:, : self._n_groups])
        weight = acting / np.where(acting, total[self._problems, variable], 1)
        self._subtract(direction, total * weight[:, None], products, own_within)
        self._entries.append((coefficients, weight))
        self._moves.append((coefficients, weight))
        inherited = (coefficients**2 * self._slot_noise).sum(axis=1)
        self._inflation += weight * inherited
        self._track_noise()
        return np.asarray(between * np.sqrt(weight)[:, None])

    def remove(self, slot: Array, acting: Array) -> Array:
        """Remove the variable in `slot` where `acting`. Give its unit between vector."""
        all_between, all_squares = self.unique_parts()
        between = all_between[self._problems, :, slot]
        squares = all_squares[self._problems, slot]
        column = self._inverse[self._problems, slot] * acting[:, None]
        coefficients = column * squares[:, None]
        multiples = self.coefficients[self._problems, slot] * acting[:, None]
        direction = np.concatenate([between, coefficients], axis=1)
        self._subtract(direction, multiples, *self._within_products(coefficients))
        self._moves.append((coefficients, divide_or_zero(1.0, squares)))
        self._inverse = self._inverse - column[:, :, None] * coefficients[:, None, :]
        self._inverse[acting, slot[acting]] = self._inverse[acting, :, slot[acting]] = 0
        self.coefficients[acting, slot[acting]] = 0
        self._track_noise()
        return divide_or_zero(between, np.sqrt(squares)[:, None])

    def _within_products(self, coefficients: Array) -> tuple[Array, Array]:
        """Multiply a combination of the slots by every residual, and by itself, within groups."""
        products = self._scatter.times(self.entered, coefficients)
        at_slots = products[self._problems[:, None], self.entered]
        products += combine(at_slots, self.coefficients)
        return products, combine(at_slots, coefficients[:, :, None])

    def _subtract(self, direction: Array, multiples: Array, products: Array, own: Array) -> None:
        """Take a multiple of one direction from each variable's residual."""
        self.within = self.within - multiples * (2 * products - own * multiples)
        for rows in blocks(direction.shape[1], multiples.size):
            self._residuals[:, rows] -= direction[:, rows, None] * multiples[:, None, :]
        self.explained = column_squares(self._residuals[:, : self._n_groups])
        self.total = np.maximum(self.within, 0) + self.explained

    def _track_noise(self) -> None:
        """Add the rounding errors that a residual inherits from the model's variables."""
        # By Cauchy–Schwarz, they are at most this share of any variable's sum of squares.
        if self._inflation.max() < 1e-12:
            return
        slot_noise, self.noise = self._slot_noise, self._own_noise
        for slots in blocks(slot_noise.shape[1], self.noise.size):
            squares = np.square(self.coefficients[:, slots])
            self.noise = self.noise + combine(slot_noise[:, slots], squares)
