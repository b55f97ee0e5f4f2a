"""The folds that a fit makes for itself: to tune, to calibrate, and to judge typicality.

They take no seed, and do not depend on the order, units or labels of the data. Identical rows are
held out together, since a case that meets its own copy is not new.
"""

import numpy as np

from discrim.core.arrays import Array, blocks, divide_or_zero
from discrim.core.moments.likeness import numbered
from discrim.core.moments.moments import Moments
from discrim.core.moments.rows import Rows
from discrim.core.validation.folds import Clustered, Holdouts


def inner_folds(rows: Rows, moments: Moments, n_folds: int) -> tuple[Holdouts, Array]:
    """Deal each group's clusters in turn, from the most central; also give each row's cluster."""
    remoteness = _remoteness(rows.x, moments)
    units = _units(rows, remoteness)
    order = np.argsort(remoteness.astype(np.float32), kind="stable")
    # A cluster is placed by its most central row, and a group by its most central cluster.
    leaders = order[np.sort(np.unique(units[order], return_index=True)[1])]
    _, first, group = np.unique(rows.codes[leaders], return_index=True, return_inverse=True)
    leaders = leaders[np.argsort(first[group], kind="stable")]
    folds = np.empty(len(leaders), np.intp)
    folds[units[leaders]] = np.arange(len(leaders)) % n_folds
    scheme = Clustered.of(rows, min(n_folds, len(leaders)), 1, 0, folds[units])
    return Holdouts.dealt(scheme, rows, 0, [0]), units


def can_hold_out(rows: Rows, moments: Moments) -> bool:
    """Tell whether inner folds would leave something to learn from, in two groups or more."""
    # Rows that differ in a few variables differ, and a few usually show it.
    for variables in (np.arange(min(len(rows.x), 8)), np.arange(len(rows.x))):
        some = rows.only(variables)
        units = _units(some, _remoteness(some.x, moments.subset(variables)))
        in_group = np.bincount(np.unique(units * rows.n_groups + rows.codes) % rows.n_groups)
        if np.count_nonzero(in_group > 1) > 1 and in_group.sum() - np.count_nonzero(in_group) > 3:
            return True
    return False


def _remoteness(x: Array, moments: Moments) -> Array:
    """Give each row's squared standardized distance from the mean."""
    precision, lengths = divide_or_zero(moments.varies, moments.total), np.zeros(x.shape[1])
    for part in blocks(*x.shape):
        deviations = x[part] - moments.origin[part, None]
        deviations -= moments.grand_mean[part, None]
        lengths += precision[part] @ np.square(deviations, out=deviations)
    return lengths


def _units(rows: Rows, remoteness: Array) -> Array:
    units = _distinct(rows.x, remoteness) if rows.clusters is None else rows.clusters
    return np.unique(units, return_inverse=True)[1].ravel()


def _distinct(x: Array, remoteness: Array) -> Array:
    """Number the rows so that only identical ones share a number."""
    order = np.argsort(remoteness)
    close = np.diff(remoteness[order]) <= 1e-12 * remoteness[order[1:]]
    suspects = order[np.append(close, False) | np.append(False, close)]
    units = np.arange(len(order))
    if len(suspects):
        units[suspects] = len(units) + numbered(x[:, suspects])
    return units
