"""Results from a saved rule."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.learner import Learner
from discrim.core.moments import Moments
from discrim.core.scatter import RowScatter, Scatter, StoredScatter
from discrim.core.selection import SelectionOptions, StopReason
from discrim.design.design import Design, Part
from discrim.design.expressions import Expression
from discrim.design.response import Response
from discrim.design.training import Training
from discrim.errors import DiscrimError, listing, show
from discrim.results import storage
from discrim.results.base import Results
from discrim.results.classification import Classification, CrossValidation
from discrim.results.linear import LinearResults
from discrim.results.quadratic import QuadraticResults
from discrim.results.steps import SelectionLog
from discrim.results.stepwise import StepwiseResults
from discrim.results.storage import Record


def load(path: str | PathLike[str], *, namespace: Mapping[str, Any] | None = None) -> Results:
    """Read a rule that `Results.save` wrote.

    A file from anyone is safe to load. Its formula can use only columns, constants, arithmetic,
    a fixed list of functions, and what you pass in `namespace`.

    Parameters
    ----------
    path : path-like
    namespace : mapping, optional
        The extra names that the formula was fitted with.

    Returns
    -------
    Results
        Of the kind that was saved. They classify new cases and print their summary; what
        needs the training rows raises a `DiscrimError`.
    """
    record = storage.read(path)
    try:
        return _results(record, namespace or {})
    except DiscrimError:
        raise
    except Exception as error:  # a file that is valid JSON can still hold anything
        raise storage.damaged(path, repr(error)) from error


def _results(record: Record, namespace: Mapping[str, Any]) -> Results:
    given = record["response"]
    expression = given["expression"] and _expression(given["expression"], namespace)
    response = Response(given["name"], expression, given["weights"])
    groups = pd.Index(record["groups"], name=response.name)
    design = _design(record["design"], namespace)
    training = Training(design, response, groups, n_dropped=record["n_dropped"])

    n_groups, square = len(groups), (len(groups), len(groups))
    priors = _array(record["priors"], n_groups)
    costs = record["costs"] and _array(record["costs"], *square)
    by_group = record["group_shrinkage"] and _array(record["group_shrinkage"], n_groups)
    moments = _moments(record["moments"], n_groups, len(design.names))
    learner = Learner(priors, costs, float(record["shrinkage"]), quadratic=by_group is not None)
    fit = learner.fit_columns(moments, np.arange(moments.n_variables), None, by_group)

    log = record["selection"]
    kind = QuadraticResults if learner.quadratic else StepwiseResults if log else LinearResults
    results = kind(training, learner, moments, fit)
    # What was computed from the rows goes straight into the results' caches.
    known = vars(results)
    known["_dropped"], known["_default_validation"] = dict(record["dropped"]), record["validation"]
    if tables := record["resubstitution"]:
        known["resubstitution"] = Classification(
            _array(tables, 1, *square), groups, priors, "Resubstitution"
        )
    if isinstance(saved := record["validation"], dict):
        tables = _array(saved["tables"], -1, *square)
        known["_default_validation"] = CrossValidation(
            tables,
            groups,
            priors,
            saved["method"],
            n_folds=saved["n_folds"],
            unfitted=tuple(saved["unfitted"]),
        )
    if log:
        options, reason = SelectionOptions(**log["options"]), StopReason(log["stop_reason"])
        known["_log"] = SelectionLog(**{**log, "options": options, "stop_reason": reason})
    results.summary()  # so that a damaged file fails now, not later
    return results


def _array(values: Any, *shape: int) -> Array:
    array = np.array(values, dtype=float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _moments(record: Record, n_groups: int, p: int) -> Moments:
    within: Scatter
    if "within_root" in record:
        within = RowScatter.from_root(_array(record["within_root"], p, -1))
    else:
        within = StoredScatter(_array(record["within"], p, p))
    by_group = record["group_within"]
    return Moments(
        _array(record["counts"], n_groups),
        _array(record["origin"], p),
        _array(record["means"], n_groups, p),
        within,
        None if by_group is None else _array(by_group, n_groups, p, p),
    )


def _design(record: Record, namespace: Mapping[str, Any]) -> Design:
    return Design(
        tuple(record["names"]),
        tuple(
            r if isinstance(r, str) else tuple(Part(*part) for part in r) for r in record["recipes"]
        ),
        {name: _expression(each, namespace) for name, each in record["expressions"].items()},
        {name: tuple(levels) for name, levels in record["levels"].items()},
        record["fills"],
        record["positional"] and tuple(record["positional"]),
    )


def _expression(record: Record, namespace: Mapping[str, Any]) -> Expression:
    if needed := [name for name in record["namespace"] if name not in namespace]:
        raise DiscrimError(
            f"The term {show(record['name'])} uses {listing(needed)}, which "
            "the file does not hold. "
            "If you trust it, pass what it was fitted with: load(path, namespace={...})."
        )
    own = {name: namespace[name] for name in record["namespace"]}
    expression = Expression(
        record["name"], record["code"], tuple(record["columns"]), own, tuple(record["states"])
    )
    if outside := list(expression.outside_names()):
        raise DiscrimError(
            f"The term {show(expression.name)} uses {listing(outside)}, which a saved rule may not "
            "run. The file was not written by discrim; ask its author for the original."
        )
    return expression
