"""Results from a saved rule. A checksum proves little, so nothing in a file is taken on trust."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array, diagonals
from discrim.core.moments.moments import Moments
from discrim.core.moments.scatter import RowScatter, Scatter, StoredScatter
from discrim.core.rules.method import Learner
from discrim.core.selection.stepwise import SelectionOptions, StopReason
from discrim.data.arguments import check_namespace
from discrim.data.categories import Categories
from discrim.errors import DiscrimError, listing, show
from discrim.formula.design import Design, Part, Recipe
from discrim.formula.expressions import Expression
from discrim.formula.response import Response
from discrim.limits import LARGEST_VALUE, MAX_GROUPS
from discrim.results.base import Results
from discrim.results.classification import RESUBSTITUTION, Classification, CrossValidation
from discrim.results.linear import LinearResults
from discrim.results.quadratic import QuadraticResults
from discrim.results.steps import SelectionLog
from discrim.results.stepwise import StepwiseResults
from discrim.samples.training import Training
from discrim.saving import writing as storage
from discrim.saving.safe_terms import vetted
from discrim.saving.writing import Record

_KINDS = {"linear": LinearResults, "quadratic": QuadraticResults, "stepwise": StepwiseResults}
_MOST_CASES, _LARGEST_SQUARES = 2.0**62, 2.0**62 * LARGEST_VALUE**2


def load(path: str | PathLike[str], *, namespace: Mapping[str, Any] | None = None) -> Results:
    """Read a rule that `Results.save` wrote.

    A colleague's file is safe to load. Its formula can use only columns, constants, arithmetic,
    a fixed list of functions, and what you pass in `namespace`.

    Parameters
    ----------
    path : path-like
        The saved file.
    namespace : mapping, optional
        The extra names that the formula was fitted with. The file may call any of them, and
        their public attributes, with any arguments: pass single functions, not whole modules.

    Returns
    -------
    Results
        Of the kind that was saved. They classify new cases and print their summary; what
        needs the training rows raises a `DiscrimError`.
    """
    if namespace is not None:
        check_namespace(namespace)
    record = storage.read(path)
    try:
        with np.errstate(all="ignore"):
            return _results(record, namespace or {})
    except DiscrimError as error:
        raise DiscrimError(f"Cannot load {path}. {error}") from error
    except Exception as error:  # a file that is valid JSON can still hold anything
        raise storage.damaged(path, f"{type(error).__name__}: {error}") from error


def _results(record: Record, namespace: Mapping[str, Any]) -> Results:
    kind, response = _KINDS[record["model"]], _response(record["response"], namespace)
    groups = pd.Index(_distinct(record["groups"], str | int | float, "groups"), name=response.name)
    _require(2 <= len(groups) <= MAX_GROUPS, "groups")
    design = _design(record["design"], namespace)
    n_dropped = int(_array(record, "n_dropped", (), 0, _MOST_CASES))
    training = Training(design, response, groups, n_dropped=n_dropped)

    each, square, quadratic = groups.shape, groups.shape * 2, kind is QuadraticResults
    priors = _array(record, "priors", each, 0, 1)
    _require(np.isclose(priors.sum(), 1), "priors")
    costs = None if record["costs"] is None else _array(record, "costs", square, 0, 1e300)
    shrinkage = _array(record, "shrinkage", each if quadratic else (), 0, 1)
    moments = _moments(record["moments"], len(groups), len(design.names))
    learner = Learner(priors, costs, 0.0 if quadratic else float(shrinkage), quadratic=quadratic)
    fit = learner.fit_columns(moments, np.arange(moments.n_variables), None, shrinkage)
    _require(len(fit.variables) == len(design.names) and not fit.singular_groups, "moments")
    _require(np.isfinite(fit.rule.distances((moments.origin + moments.means).T)).all(), "moments")

    results: Results = kind(training, learner, moments, fit)
    # What was computed from the rows goes straight into the results' caches.
    known = vars(results)
    known["_dropped"] = {str(one["name"]): str(one["reason"]) for one in record["dropped"]}
    if record["resubstitution"] is not None:
        table = _tables(record, "resubstitution", moments.counts)
        known["resubstitution"] = Classification(table, groups, priors, RESUBSTITUTION)
    if not isinstance(saved := record["validation"], str):
        saved = CrossValidation(
            _tables(saved, "tables", moments.counts),
            groups,
            priors,
            str(saved["method"]),
            n_folds=int(saved["n_folds"]),
            unfitted=tuple(saved["unfitted"]),
        )
    known["_default_validation"] = saved
    if kind is StepwiseResults:
        known["_log"] = _selection(record["selection"])
        known["_steps"] = known["_log"].steps
    results.summary()  # so that a damaged file fails now, not later
    return results


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"impossible {what}")


def _distinct(values: Any, kind: Any, what: str) -> tuple[Any, ...]:
    _require(isinstance(values, list) and all(isinstance(one, kind) for one in values), what)
    _require(len(set(values)) == len(values), what)
    return tuple(values)


def _array(
    record: Record, key: str, shape: tuple[int, ...], low: float | None, high: float
) -> Array:
    """Read numbers from `low`, or by default from `-high`, to `high`."""
    array = np.array(record[key], dtype=float).reshape(shape)
    _require(((array >= (-high if low is None else low)) & (array <= high)).all(), key)
    return array


def _tables(record: Record, key: str, counts: Array) -> Array:
    tables = _array(record, key, (-1, *counts.shape * 2), 0, _MOST_CASES)
    _require(len(tables) and np.allclose(tables.sum(axis=2), counts), key)
    return tables


def _moments(record: Record, n_groups: int, p: int) -> Moments:
    counts = _array(record, "counts", (n_groups,), 1, _MOST_CASES / n_groups)
    _require((counts == counts.round()).all() and counts.sum() > n_groups, "counts")
    within: Scatter
    if record["within_root"] is None:
        within = StoredScatter(_scatter(record, "within", (p, p)))
    else:
        root = _array(record, "within_root", (p, -1), None, _LARGEST_SQUARES**0.5)
        # Other shapes come from no fit, and would let a small file ask for huge matrices.
        _require(min(p, counts.sum() - n_groups) - n_groups <= root.shape[1] < p, "within_root")
        within = RowScatter.from_root(root)
    by_group = record["group_within"]
    return Moments(
        counts,
        _array(record, "origin", (p,), None, 2 * LARGEST_VALUE),
        _array(record, "means", (n_groups, p), None, 2 * LARGEST_VALUE),
        within,
        None if by_group is None else _scatter(record, "group_within", (n_groups, p, p)),
    )


def _scatter(record: Record, key: str, shape: tuple[int, ...]) -> Array:
    matrix = _array(record, key, shape, None, _LARGEST_SQUARES)
    scale = np.sqrt(np.abs(diagonals(matrix)))
    asymmetry = np.abs(matrix - matrix.swapaxes(-1, -2))
    _require((asymmetry <= 1e-6 * scale[..., None] * scale[..., None, :]).all(), key)
    return matrix


def _response(record: Record, namespace: Mapping[str, Any]) -> Response:
    name, weights = record["name"], record["weights"]
    term = None if record["term"] is None else _term(record["term"], namespace)
    _require(isinstance(name, str) and isinstance(weights, str | None), "response")
    _require(term is None or not term.states, "response")
    return Response(name, term, weights)


def _design(record: Record, namespace: Mapping[str, Any]) -> Design:
    levels = {
        name: _distinct(own, str | int | float, "levels") for name, own in record["levels"].items()
    }
    terms = {each["name"]: _term(each, namespace) for each in record["terms"]}
    widths = {name: _width(term, levels) for name, term in terms.items()}
    variables, fills, columns = record["variables"], record["fills"], record["array_columns"]
    names = [each if isinstance(each, str) else each["name"] for each in variables]
    design = Design(
        _distinct(names, str, "variables"),
        tuple(_recipe(each, levels, widths) for each in variables),
        terms,
        levels,
        None if fills is None else dict(fills),
        None if columns is None else _distinct(columns, str, "array_columns"),
    )
    _require(set(design.factors) >= set(terms), "terms")
    if fills is not None:
        for name in design.sources:
            is_number = name not in levels and abs(fills[name]) <= LARGEST_VALUE
            _require(is_number or fills[name] in levels[name], "fills")
    return design


def _recipe(record: Record | str, levels: Mapping[str, Any], widths: Mapping[str, int]) -> Recipe:
    if isinstance(record, str):
        _require(record not in levels and record not in widths, "variables")
        return record
    parts = []
    for part in record["product"]:
        factor, kind, value = part["factor"], part["kind"], part["value"]
        if kind == "contrast":
            value = tuple(_array(part, "value", (len(levels[factor]),), None, LARGEST_VALUE))
        else:
            if factor in levels:
                sizes = {"flag": 1, "level": len(levels[factor])}
            else:
                sizes = {"flag": 1, "number": widths.get(factor, 1)}
            _require(type(value) is int and 0 <= value < sizes[kind], "product")
        _require(isinstance(factor, str), "product")
        parts.append(Part(factor, kind, value))
    _require(parts, "product")
    return tuple(parts)


def _term(record: Record, namespace: Mapping[str, Any]) -> Expression:
    name, names = str(record["name"]), _distinct(record["namespace"], str, "namespace")
    if needed := [each for each in names if each not in namespace]:
        raise DiscrimError(
            f"The term {show(name)} uses {listing(needed)}, which the file does not hold. "
            "If you trust it, pass what it was fitted with: load(path, namespace={...})."
        )
    columns, own = _distinct(record["columns"], str, "columns"), {n: namespace[n] for n in names}
    term = Expression(name, record["code"], columns, own, tuple(record["states"]))
    return vetted(term, "The file was not written by discrim; ask its author for the original.")


def _width(term: Expression, levels: Mapping[str, tuple[Any, ...]]) -> int:
    """Count a term's columns by trying it on one row, unless that would run the caller's code."""
    if term.namespace:
        return np.iinfo(np.intp).max
    row = [
        Categories(np.zeros(1, np.intp), levels[name]).series()
        if name in levels
        else pd.Series([1.0])
        for name in term.columns
    ]
    return int(np.prod(getattr(term.evaluate(row), "shape", ())[1:]))


def _selection(record: Record) -> SelectionLog:
    given: Record = dict(record["options"])
    for key, kind in storage.OPTIONS.items():
        if given[key] is not None or key not in ("f_enter", "f_remove", "max_variables"):
            given[key] = kind(given[key])
    if (refused := record["refused"]) is not None:
        refused = {key: kind(refused[key]) for key, kind in storage.STEP.items()}
    return SelectionLog(
        options=SelectionOptions(**given, include=()),
        n_candidates=int(record["n_candidates"]),
        stop_reason=StopReason(record["stop_reason"]),
        steps={key: [kind(s[key]) for s in record["steps"]] for key, kind in storage.STEP.items()},
        refused=refused,
        separates_all=bool(record["separates_all"]),
    )
