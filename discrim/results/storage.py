"""The saved-rule format: JSON with the design and the group moments, and no training rows.

Moments are sufficient for the rule, so a file does not depend on how a release factors them.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from discrim.core.scatter import RowScatter
from discrim.design.expressions import Expression
from discrim.errors import DiscrimError, listing, show
from discrim.files import write_text
from discrim.results.classification import CrossValidation
from discrim.results.reported import Reported
from discrim.results.steps import SelectionLog

FORMAT, VERSION = "discrim", 1
Record = dict[str, Any]


def save(results: Reported, path: str | PathLike[str], log: SelectionLog | None) -> None:
    """Write results to a file."""
    training, fit, learner = results._training, results._fit, results._learner
    design, moments, groups = results._classifier.design, fit.moments, results.groups.tolist()
    if odd := [group for group in groups if not isinstance(group, str | int | float)]:
        raise DiscrimError(
            f"The group {show(odd[0])} is neither text nor a number, so it cannot be saved. "
            "Convert the labels with astype(str), and fit again."
        )
    response, validation = training.response, results._default_validation
    resubstitution = results._known_resubstitution()
    within = moments.within
    rule = {
        "response": {
            **vars(response),
            "expression": response.expression and _expression(response.expression),
        },
        "groups": groups,
        "priors": learner.priors,
        "costs": learner.costs,
        "shrinkage": fit.covariance.shrinkage,
        "group_shrinkage": fit.group_shrinkage,
        "design": {
            **vars(design),
            "expressions": {n: _expression(e) for n, e in design.expressions.items()},
        },
        "moments": {
            "counts": moments.counts,
            "origin": moments.origin,
            "means": moments.means,
            **(
                {"within_root": within.root()}
                if isinstance(within, RowScatter)
                else {"within": moments.matrix}
            ),
            "group_within": moments.group_within,
        },
        "n_dropped": training.n_dropped,
        "dropped": results._dropped,
        "resubstitution": resubstitution and resubstitution._tables,
        "validation": validation if isinstance(validation, str) else _validation(validation),
        "selection": log and asdict(log),
    }
    plain = _plain(rule)
    file = {"format": FORMAT, "version": VERSION, "sha256": _digest(plain), "rule": plain}
    write_text(path, json.dumps(file, allow_nan=False) + "\n")


def read(path: str | PathLike[str]) -> Record:
    """Read a file's record of a rule, having checked its format, version and checksum."""
    try:
        file = json.loads(Path(path).expanduser().read_bytes())
    except (OSError, TypeError) as error:
        raise DiscrimError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if not isinstance(file, dict) or file.get("format") != FORMAT:
        raise DiscrimError(f"{path} is not a discrim rule. Write one with results.save().")
    if isinstance(version := file.get("version"), int) and version > VERSION:
        raise DiscrimError(
            f"{path} has format version {version}, and this discrim reads up to "
            f"{VERSION}. Upgrade discrim."
        )
    if version != VERSION or file.get("sha256") != _digest(file.get("rule")):
        raise damaged(path, "its contents do not match their checksum")
    return dict(file["rule"])


def damaged(path: object, cause: object) -> DiscrimError:
    """Explain that a file cannot be trusted."""
    return DiscrimError(
        f"{path} is damaged or is not a saved rule ({cause}). Get a fresh copy, or save it again."
    )


def _digest(record: Any) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Make JSON's types of a record. Numbers that JSON lacks become null."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _expression(expression: Expression) -> Record:
    outside = list(expression.outside_names())
    if outside or any("object" in state for state in expression.states):
        fault = f"uses {listing(outside)}" if outside else "has a stateful transform of its own"
        raise DiscrimError(
            f"The term {show(expression.name)} {fault}, which a saved rule may not run. Wrap it in "
            "a plain function passed in namespace=, or compute the term as a column, and fit again."
        )
    return {**vars(expression), "namespace": list(expression.namespace)}


def _validation(validation: CrossValidation) -> Record:
    return {
        "tables": validation._tables,
        "method": validation.method,
        "n_folds": validation.n_folds,
        "unfitted": validation.unfitted,
    }
