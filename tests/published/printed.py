"""Figures as their sources print them, and the moments or rows that they came from."""

import json
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

_HERE = Path(__file__).parent


@cache
def figures(name):
    return json.loads((_HERE / f"{name}.json").read_text(encoding="utf-8"))


def moments(name):
    """The arguments of `from_moments`, computed by pandas from the rows."""
    known = figures(name)["moments"]
    groups, names, covariances = known["groups"], known["variables"], known["covariances"]
    if isinstance(covariances, dict):
        covariances = {group: pd.DataFrame(own, names, names) for group, own in covariances.items()}
    else:
        covariances = pd.DataFrame(covariances, names, names)
    means = pd.DataFrame(known["means"], groups, names)
    return pd.Series(known["counts"], groups), means, covariances


def rows(name):
    path = _HERE.parents[2] / "shared" / "data" / f"{name}.csv"
    if not path.exists():
        pytest.skip(f"The {name} rows belong to others. To run this, put them in ../shared/data.")
    return pd.read_csv(path)


def assert_printed(values, printed):
    """Each value must round to its printed figure, or lie below a bound such as "<.01"."""
    values, printed = np.asarray(values, float).squeeze(), np.asarray(printed).squeeze()
    assert values.shape == printed.shape
    for value, text in zip(values.flat, map(str, printed.flat), strict=True):
        if text.startswith("<"):
            assert value < float(text[1:])
        else:
            half_unit = 10.0 ** Decimal(text).as_tuple().exponent / 2
            assert abs(value - float(text)) <= half_unit * (1 + 1e-6), f"{value} is not {text}"
