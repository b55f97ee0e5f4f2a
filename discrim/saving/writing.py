"""The saved-rule format: JSON with the design and the group moments, and no training rows.

Moments are sufficient for the rule, so a file does not depend on how a release factors them.
Every key is spelt out here and in `reading`, and the order of keys never matters. To change what
a key means, raise `VERSION`, and go on reading the files in ``tests/saved``.
"""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from discrim.analysis import hit_rates, selection, validation
from discrim.analysis.state import State
from discrim.core.moments.moments import Moments
from discrim.core.moments.scatter import RowScatter
from discrim.errors import DiscrimError, show
from discrim.files import write_text
from discrim.formula.design import Design, Recipe
from discrim.formula.expressions import Expression
from discrim.saving.checks import Record
from discrim.saving.outcomes import write_outcomes
from discrim.saving.safe_terms import vetted
from discrim.saving.selection import write_selection

FORMAT, VERSION = "discrim", 1


def save(state: State, path: str | PathLike[str]) -> None:
    """Write results to a file."""
    training, fit = state.training, state.fit
    groups, response = state.groups.tolist(), training.response
    if odd := [group for group in groups if not isinstance(group, str | int | float)]:
        raise DiscrimError(
            f"The group {show(odd[0])} is neither text nor a number, so it cannot be saved. "
            "Convert the labels with astype(str), and fit again."
        )
    rule = {
        "model": state.method.name,
        "response": {
            "name": response.name,
            "term": None if response.expression is None else _term(response.expression),
            "weights": response.weights,
        },
        "groups": groups,
        "priors": state.priors,
        "costs": state.costs,
        **state.method.fixed(fit).record(),
        "design": _design(state.classifier.design),
        "moments": _moments(fit.moments, from_rows=training.sample.cases is not None),
        "n_dropped": training.n_dropped,
        "dropped": [
            {"name": name, "reason": why} for name, why in selection.dropped(state).items()
        ],
        **write_outcomes(hit_rates.known_resubstitution(state), validation.default(state)),
        "selection": write_selection(selection.log(state))
        if selection.has_selected(state)
        else None,
    }
    plain = _plain(rule)
    file = {"format": FORMAT, "version": VERSION, "sha256": _digest(plain), "rule": plain}
    write_text(path, json.dumps(file, allow_nan=False) + "\n")


def read(path: str | PathLike[str]) -> Any:
    """Read a file's record of a rule, having checked its format, version and checksum."""
    try:
        text = Path(path).expanduser().read_bytes()
    except (OSError, TypeError, ValueError) as error:
        raise DiscrimError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    try:
        file = json.loads(text)
        digest = _digest(file.get("rule")) if isinstance(file, dict) else None
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if digest is None or file.get("format") != FORMAT:
        raise DiscrimError(f"{path} is not a discrim rule. Write one with results.save().")
    if isinstance(version := file.get("version"), int) and version > VERSION:
        raise DiscrimError(
            f"{path} has format version {version}, and this discrim reads up to "
            f"{VERSION}. Upgrade discrim."
        )
    if version != VERSION:
        raise damaged(path, f"its format version is {show(version)}")
    if file.get("sha256") != digest:
        raise damaged(path, "its contents do not match their checksum")
    return file.get("rule")


def damaged(path: object, cause: object) -> DiscrimError:
    """Explain that a file cannot be trusted."""
    return DiscrimError(
        f"{path} is damaged or is not a saved rule ({str(cause)[:200]}). "
        "Get a fresh copy, or save it again."
    )


def _digest(record: Any) -> str:
    """Hash the values, not their layout. This detects damage; it does not prove authorship."""
    canonical = json.dumps(record, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode("ascii")).hexdigest()


def _plain(value: Any) -> Any:
    """Make JSON's types of a record. Numbers that JSON lacks become "nan", "inf" and "-inf"."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _moments(moments: Moments, from_rows: bool) -> Record:
    origin, means, within = moments.origin, moments.means, moments.within
    if from_rows:
        # The fit measures from one of its rows, which must not get into the file.
        origin = moments.center
        means = moments.means + (moments.origin - origin)
    root = None
    if isinstance(within, RowScatter) and len(within.rows.codes) < len(origin):
        root = within.root() if from_rows else within.rows.x
    return {
        "counts": moments.counts.astype(np.int64),
        "origin": origin,
        "means": means,
        "within": moments.matrix if root is None else None,
        "within_root": root,
        "group_within": moments.group_within,
    }


def _design(design: Design) -> Record:
    return {
        "variables": list(map(_variable, design.names, design.recipes)),
        "terms": [_term(each) for each in design.expressions.values()],
        "levels": design.levels,
        "fills": design.fills,
        "array_columns": design.positional,
    }


def _variable(name: str, recipe: Recipe) -> Record | str:
    if isinstance(recipe, str):
        return recipe
    parts = [{"factor": part.factor, "kind": part.kind, "value": part.value} for part in recipe]
    return {"name": name, "product": parts}


def _term(expression: Expression) -> Record:
    advice = (
        "Wrap it in a plain function passed in namespace=, or compute the term as a column, "
        "and fit again."
    )
    expression = vetted(expression, advice)
    return {
        "name": expression.name,
        "code": expression.code,
        "columns": expression.columns,
        "namespace": list(expression.namespace),
        "states": expression.states,
    }
