"""What a summary or report says is true of the fit at hand."""

import html

import numpy as np
import pytest

from discrim import LinearDA, StepwiseDA, datasets


@pytest.fixture
def iris():
    return datasets.load_iris()


def words(summary):
    return " ".join(summary.as_text().split())


def test_folds_do_not_shrink_when_the_fit_did_not():
    def sample(size):
        labels = np.arange(size) % 2
        return labels, generator.normal(size=(size, 92)) + np.outer(labels, np.arange(92) < 10)

    generator = np.random.default_rng(0)
    model, (labels, x) = LinearDA(*sample(100)), sample(4000)
    res = model.fit()
    assert res.shrinkage == 0
    estimate = res.cross_validate(repeats=3).hit_rate
    assert estimate == model.fit(shrinkage=0).cross_validate(repeats=3).hit_rate
    truth, if_shrunk = (
        each.evaluate(x, labels).hit_rate for each in (res, model.fit("ledoit-wolf"))
    )
    assert abs(estimate - truth) < abs(estimate - if_shrunk)
    assert 'shrinkage="ledoit-wolf"' in words(res.summary(cv=False))


def test_the_paragraph_gives_the_callers_settings_in_full(iris, tmp_path):
    model = StepwiseDA.from_formula("Species ~ .", iris, priors=[0.015, 0.085, 0.9])
    model.fit(alpha=0.025, include="Sepal.Length", max_variables=2).report(tmp_path / "r.html")
    page = html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
    for phrase in [
        "α = .025",
        ".015, .085, and .90",
        "at most 2",
        "Sepal.Length entered regardless",
    ]:
        assert phrase in page


@pytest.mark.parametrize(("codes", "unseparated"), [([0, 1, 2], False), ([0, 1, 1], True)])
def test_wilks_zero_says_whether_groups_remain_unseparated(iris, codes, unseparated):
    res = StepwiseDA.from_formula("Species ~ .", iris.assign(code=np.repeat(codes, 50))).fit(
        "wilks"
    )
    assert ("not yet separated" in words(res.summary(cv=False))) == unseparated


def test_backward_elimination_that_removes_nothing_names_the_weakest(iris):
    res = StepwiseDA.from_formula("Species ~ .", iris).fit("wilks", direction="backward")
    assert "the weakest, 'Sepal.Length'" in words(res.summary(cv=False))


def test_equal_priors_are_not_judged_against_the_largest_group():
    labels = np.arange(1000) < 30
    x = np.random.default_rng(0).normal(size=1000) + 2 * labels
    res = LinearDA(labels, x, priors="equal").fit()
    assert res.resubstitution.chance_rate < res.resubstitution.hit_rate < 0.97
    assert "no better" not in words(res.summary())


def test_a_rule_below_chance_is_not_significant():
    cv = LinearDA(np.arange(40) % 2, np.sqrt(np.arange(40) // 2)).fit().cross_validate("loo")
    assert (cv.hit_rate, cv.press_q, cv.press_q_pvalue) == (0, 40, 1)
