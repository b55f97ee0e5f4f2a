"""Priors, costs, frequencies, imputation and other options."""

import html

import numpy as np
import pandas as pd
import pytest

from discrim import DiscrimWarning, Impute, LinearDA, StepwiseDA
from tests.small_samples import (
    POINT,
    close,
    every_entry,
    every_model,
    fit,
    from_rows,
    linear_models,
    mixed,
    p3,
    refused,
    t3,
    textbook,
)


@every_model
@every_entry
def test_bad_priors(kind, enter):
    for priors, words in [
        ({"a": 1, "b": 1, "c": 1, "d": 1}, ["'d'", "not a group", "Give one entry"]),
        ({"a": 1, "b": 1}, ["nothing for 'c'", "Give one entry"]),
        ([1, -1, 1], ["-1", "not negative"]),
        ([1, np.nan, 1], ["nan", "must be given"]),
        ([0, 0, 0], ["all zero", "must be positive"]),
        ([1, 1], ["one number for each of 'a', 'b', 'c'"]),
        ("uniform", ["'uniform'", "'equal'"]),
    ]:
        with refused("priors", *words):
            enter(kind, t3(), priors=priors)


@every_model
@every_entry
@pytest.mark.parametrize(
    "priors", [{"c": 3, "a": 0, "b": 1}, pd.Series([3, 1, 0], list("cba")), [0, 1, 3]]
)
def test_one_zero_prior(kind, enter, priors):
    expected = np.array(p3(kind)) / [4, 4, 5] * [0, 1, 3]
    close(enter(kind, t3(), priors=priors).posterior(POINT), expected / expected.sum(), 1e-5)


@every_model
@every_entry
def test_bad_costs(kind, enter):
    for costs, words in [
        (np.eye(3) - 1, ["-1", "not negative"]),
        (np.where(np.eye(3), 0, np.nan), ["nan", "must be given"]),
        (1 - np.eye(2), ["(2, 2)", "row (true)"]),
        ({"a": 1, "b": 2}, ["nothing for 'c'"]),
        (pd.DataFrame(1 - np.eye(3), list("abd"), list("abc")), ["'d'"]),
        (np.zeros((3, 3)), ["the same"]),
    ]:
        with refused("costs", *words):
            enter(kind, t3(), costs=costs)


@every_model
@every_entry
def test_costs_are_matched_by_label(kind, enter):
    frame = mixed().drop(columns="g")
    costs = pd.DataFrame([[0, 1, 9], [2, 0, 1], [1, 5, 0]], list("abc"), list("abc"))
    risks = textbook(kind, frame[["x", "z"]], frame.y) @ costs.to_numpy()
    res = enter(kind, frame, costs=costs.iloc[[2, 0, 1], [1, 0, 2]])
    assert list(res.predict(frame)) == list(costs.columns[risks.argmin(axis=1)])


def test_alpha():
    model = StepwiseDA.from_formula("y ~ .", mixed().assign(g=np.cos(np.arange(90))))
    with pytest.warns(DiscrimWarning, match="No variable was selected"):
        res = model.fit(alpha=0)
    assert res.variables == []
    close(res.posterior(mixed()), 1 / 3)
    assert sorted(model.fit(alpha=1).variables) == ["g", "x", "z"]
    for alpha in (-0.1, 1.1, np.nan, "0.1", None, 10**400):
        with refused("alpha is", "from 0 to 1"):
            model.fit(alpha=alpha)


@linear_models
def test_clusters_keep_the_hit_rate_near_chance(kind):
    rng, subject, rates = np.random.default_rng(0), np.arange(96) // 8, []
    for _ in range(12):
        x = rng.normal(size=(12, 5))[subject] + 0.3 * rng.normal(size=(96, 5))
        frame = pd.DataFrame(x).assign(y=subject % 2, subject=subject)
        res = fit(kind, frame, "y ~ . - subject")
        rates.append([res.cross_validate(6, 1, clusters=own).hit_rate for own in ("subject", None)])
    honest, flattering = np.mean(rates, axis=0)
    assert honest < 0.58
    assert flattering > 0.7


@every_model
def test_labels_print_as_typed(kind):
    labels = ["001", "1e3", "a|b", "<b>x</b>", "50%_$"]
    summary = fit(kind, mixed().assign(y=labels * 18)).summary(full=True, cv=False)
    for label in labels:
        assert label in summary.as_text()
        assert html.escape(label) in summary.as_html()
    assert "<b>x" not in summary.as_html()
    assert "a\\|b" in summary.as_markdown()
    assert "<b>x" not in summary.as_markdown().replace("\\<", "")
    assert "50\\%\\_\\$" in summary.as_latex()


@every_model
@from_rows
def test_frequencies(kind, enter):
    frame = t3().assign(n=[2, 1, 0, 3, *[1, 2, 3] * 3])
    repeated = frame.loc[frame.index.repeat(frame.n)]
    expected = textbook(kind, repeated[["x", "z"]], repeated.y, [4, 5])
    close(enter(kind, frame, freq_weights="n").posterior(POINT), expected)
    close(enter(kind, frame.rename(columns={"n": 7}), freq_weights=7).posterior(POINT), expected)
    close(enter(kind, t3(), freq_weights=frame.n).posterior(POINT), expected)
    for value, fault in [(0.5, "whole"), (-1, "negative"), (np.nan, "row 0"), (np.inf, "finite")]:
        with refused("freq_weights", fault):
            enter(kind, t3(), freq_weights=[value, *[1] * 12])


def with_gaps():
    frame = mixed()
    frame.loc[::7, "x"] = frame.loc[::5, "g"] = np.nan
    return frame


@every_model
@pytest.mark.parametrize("numeric", ["median", "mean"])
@pytest.mark.parametrize("categorical", ["level", "mode"])
@pytest.mark.parametrize("flags", [True, False, "numeric", "categorical"])
@pytest.mark.parametrize("weighted", [False, True])
def test_imputation(kind, numeric, categorical, flags, weighted):
    frame = with_gaps()
    counts = np.random.default_rng(0).integers(0, 5, 90) if weighted else np.ones(90, int)
    full = frame.loc[frame.index.repeat(counts)]
    level = "other" if categorical == "level" else full.g.mode()[0]
    coded = pd.get_dummies(frame.g.fillna(level), drop_first=True)
    coded = coded.assign(x=frame.x.fillna(full.x.agg(numeric)), z=frame.z)
    if flags in (True, "numeric"):
        coded["x flag"] = frame.x.isna()
    if flags in (True, "categorical") and categorical == "mode":
        coded["g flag"] = frame.g.isna()
    rule = Impute(numeric, categorical, flags)
    res = fit(kind, frame, missing=rule, freq_weights=counts if weighted else None)
    expected = textbook(kind, coded.loc[full.index], full.y, coded)
    close(res.posterior(frame), expected)
    close(res.posterior(), expected[counts > 0])


@pytest.mark.parametrize("rule", [Impute(), Impute("mean", "mode", False)])
def test_numbers_in_c_are_imputed_as_levels(rule):
    text = with_gaps()
    numbers = text.assign(g=text.g.map({"u": 1, "v": 2, "w": 7}))
    res = fit(LinearDA, numbers, "y ~ x + z + C(g)", missing=rule)
    close(res.posterior(numbers), fit(LinearDA, text, missing=rule).posterior())
    assert {"C(g)[2]", "C(g)[7]"} < set(res.variables)


def test_a_level_called_missing_is_not_a_gap():
    frame = with_gaps()
    renamed = fit(LinearDA, frame.replace({"g": {"w": "missing"}}), missing="impute")
    close(renamed.posterior(), fit(LinearDA, frame, missing="impute").posterior())
