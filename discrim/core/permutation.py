"""A test to enter that takes its threshold from permutations, not from normal theory."""

from dataclasses import dataclass, field

import numpy as np

from discrim.core.arrays import Array, blocks, column_squares, indicators
from discrim.core.entry_tests import Criterion, Trial
from discrim.core.rows import Rows


@dataclass(frozen=True)
class PermutationTest:
    """Shuffle the candidates' residuals on the model, against the labels and the model.

    Shuffling the labels alone would break their link with the variables already entered, and
    so would hold the level at the first step only. Serves one problem, not a stack.
    """

    rows: Rows
    criterion: Criterion
    alpha: float
    correction: bool
    n_permutations: int
    seed: int
    _verdicts: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict)

    def passes(self, trial: Trial, active: Array, model: Array) -> Array:
        """See `EntryTest`."""
        if not active[0]:
            return active
        variable = int(trial.variable[0])
        others = model[0].copy()
        others[variable] = False
        own, best = self._shuffled_changes(others, variable)
        observed = trial.gain[0] if self.criterion == "pillai" else 1 - trial.ratio[0]
        # Discrete variables tie with their shuffles, and a tie counts against entry.
        observed *= 1 - 1e-9
        allowed = int(self.alpha * (self.n_permutations + 1) + 1e-9)
        threshold = np.concatenate([[1], np.sort(best if self.correction else own)[::-1], [0]])
        pvalue = (1 + np.count_nonzero(own >= observed)) / (self.n_permutations + 1)
        self._verdicts[self._keys(trial)[0]] = (threshold[allowed], pvalue)
        return np.array([self.alpha == 1 or observed > threshold[allowed]])

    def verdict(self, trial: Trial) -> tuple[Array, Array]:
        """See `EntryTest`; answers for trials already decided."""
        threshold, pvalue = np.array([self._verdicts[key] for key in self._keys(trial)]).T
        return threshold if self.criterion == "pillai" else 1 - threshold, pvalue

    def pvalue(self, trial: Trial) -> Array:
        """See `EntryTest`; answers for trials already decided."""
        return self.verdict(trial)[1]

    @staticmethod
    def _keys(trial: Trial) -> list[tuple[int, int]]:
        moves = np.count_nonzero(trial.history.signs, axis=1)
        return list(zip(moves.tolist(), trial.variable.tolist(), strict=True))

    def _shuffled_changes(self, model: Array, variable: int) -> tuple[Array, Array]:
        """Give, for each shuffle, the gain or partial R² of `variable` and of the best."""
        rows = self.rows.repeated()
        n_cases, size = len(rows.codes), int(model.sum())
        x = rows.x - rows.x[:, :1]
        x -= x.mean(axis=1, keepdims=True)
        basis = np.linalg.qr(x[model].T)[0].T
        labels = indicators(rows.codes, rows.n_groups)[rows.counts > 0]
        labels -= labels.mean(axis=1, keepdims=True)
        labels /= np.sqrt(rows.counts[rows.counts > 0])[:, None]
        labels -= labels @ basis.T @ basis
        _, lengths, axes = np.linalg.svd(labels, full_matrices=False)
        scale = lengths if self.criterion == "pillai" else np.ones_like(lengths)
        labels = (axes * scale[:, None])[lengths > 1e-7]

        others = np.flatnonzero(~model & self.correction)
        candidates = x[np.concatenate([[variable], others[others != variable]])]
        total = column_squares(candidates.T)
        candidates -= candidates @ basis.T @ basis
        squares = column_squares(candidates.T)
        usable = squares > 1e-10 * total
        usable[0] = True
        candidates = (candidates[usable] / np.sqrt(squares[usable])[:, None]).T

        # A shuffled residual has a part in the model's span again. When the model is small
        # beside the sample, that part is as good as its mean, and need not be computed.
        exact = 50 * size > n_cases
        shuffled = np.concatenate([labels, basis]) if exact else labels
        generator = np.random.default_rng([self.seed, size])
        own, best = np.empty((2, self.n_permutations))
        width = len(shuffled) * (n_cases + candidates.shape[1]) + n_cases
        for part in blocks(self.n_permutations, width, cells=2**20):
            orders = np.tile(np.arange(n_cases), (part.stop - part.start, 1))
            moved = shuffled.take(generator.permuted(orders, axis=1), axis=1)
            squared = np.square(moved.reshape(-1, n_cases) @ candidates)
            squared = squared.reshape(*moved.shape[:2], candidates.shape[1])
            spanned = squared[len(labels) :].sum(axis=0) if exact else size / (n_cases - 1)
            changes = squared[: len(labels)].sum(axis=0) / np.maximum(1 - spanned, 1e-10)
            own[part], best[part] = changes[:, 0], changes.max(axis=1)
        return own, best
