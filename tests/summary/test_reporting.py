"""Summaries, plots and reports of real fits."""

import html
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from discrim import DiscrimError, DiscrimWarning, LinearDA, QuadraticDA, StepwiseDA, datasets
from tests.real_data import load

matplotlib.use("agg")
LABELS = ["<b>x</b>", "a|b", "50%_$ $"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def iris():
    return StepwiseDA.from_formula("Species ~ .", datasets.load_iris()).fit()


def printed_rows(text, title, names):
    """Read a table's numbers back from the text of a summary."""
    lines = text[text.index(title) :].splitlines()
    rows = [next(line for line in lines if line.startswith(f"{name} ")) for name in names]
    return np.array(
        [row.removeprefix(name).split() for row, name in zip(rows, names, strict=True)], float
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e12, 0), (1, 1e4)])
def test_printed_functions_reproduce_the_posteriors(scale, offset):
    data = datasets.load_iris()
    data["Petal.Length"] = data["Petal.Length"] * scale + offset
    res = LinearDA.from_formula("Species ~ .", data).fit()
    text = res.summary(cv=False).as_text()
    table = printed_rows(text, "Linear classification functions", ["Intercept", *res.variables])
    scores = table[0] + data[res.variables].to_numpy() @ table[1:]
    by_hand = np.exp(scores - scores.max(axis=1, keepdims=True))
    np.testing.assert_allclose(
        by_hand / by_hand.sum(axis=1, keepdims=True), res.posterior(), atol=1e-3
    )


def test_summary_leads_with_the_honest_rate_and_names_the_refused(iris):
    summary = iris.summary()
    rates = next(iter(summary.tables.values()))
    assert list(rates.index) == ["10-fold x 20 cross-validation", "Resubstitution"]
    assert rates["Hit rate"].iloc[0] == iris.cross_validate(10, 20, seed=0).hit_rate
    assert "the best candidate, 'Sepal.Length'" in summary.as_text()
    assert "Note" not in summary.as_text()
    assert len(summary.as_text().splitlines()) < 60


def test_cv_replaces_or_leaves_out_the_honest_rate(iris):
    def methods(cv):
        return list(iris.summary(cv=cv).tables["Hit rates"].index)

    assert methods(False) == ["Resubstitution"]
    assert methods("loo")[0] == "Leave-one-out"
    assert methods(5)[0] == "5-fold x 20 cross-validation"
    assert methods(iris.evaluate(datasets.load_iris()))[0] == "Hold-out set"


def test_large_data_get_fewer_repeats():
    generator = np.random.default_rng(0)
    res = LinearDA(np.arange(200_000) % 2, generator.normal(size=(200_000, 20))).fit()
    method = res.summary().tables["Hit rates"].index[0]
    assert int(re.fullmatch(r"10-fold(?: x (\d+))? cross-validation", method)[1] or 1) < 20


def test_full_summary_adds_the_descriptive_tables_and_a_caution(iris):
    summary = iris.summary(full=True)
    assert {"Multivariate tests", "Canonical axes", "Group centroids"} <= summary.tables.keys()
    assert "not adjusted for their selection" in summary.as_text()
    assert "Box's M" in summary.as_text()


def test_many_groups_stay_short_and_name_their_separators():
    res = StepwiseDA.from_formula("model ~ .", load("mpg_model")).fit()
    text = res.summary().as_text()
    assert len(text.splitlines()) < 120
    assert "separated perfectly by 'manufacturer[audi]'" in text
    assert max(map(len, res.summary(full=True).as_text().splitlines())) <= 100


def test_an_empty_model_says_so_and_still_reports(tmp_path):
    with pytest.warns(DiscrimWarning, match="priors alone"):
        res = StepwiseDA.from_formula("Species ~ .", datasets.load_iris()).fit(alpha=0)
    assert "priors alone" in res.summary(full=True).as_text()
    res.report(tmp_path / "report.html")
    assert "no predictors" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(DiscrimError, match="no variables"):
        res.plot_scores()


@pytest.mark.parametrize("model", [StepwiseDA, LinearDA, QuadraticDA])
def test_report_is_self_contained_and_labels_stay_text(model, tmp_path):
    data = datasets.load_iris().rename(columns={"Petal.Width": "<i>$w$</i>"})
    data["Species"] = np.repeat(LABELS, 50)
    res = model.from_formula("Species ~ .", data).fit()
    res.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/") == (6 if model is StepwiseDA else 5)
    assert not re.search(r"https?://|<script|<b>x|<i>\$w", page)
    assert not pyplot.get_fignums()
    words = html.unescape(page)
    assert all(label in words for label in LABELS)
    assert f"{res.cross_validate().hit_rate:.1%} of cases" in words
    assert "chance rate of 33.3%" in words


@pytest.mark.parametrize(
    "name", ["scores", "regions", "steps", "log_determinants", "classification"]
)
def test_plots_draw_on_the_given_axes_and_leave_the_style(iris, name):
    style = dict(matplotlib.rcParams)
    _, ax = pyplot.subplots()
    assert getattr(iris, f"plot_{name}")(ax=ax) is ax
    assert ax.has_data()
    assert dict(matplotlib.rcParams) == style


def test_qq_plot_shows_each_groups_own_distances(iris):
    setosa = datasets.load_iris()[iris.variables][:50]
    deviations = (setosa - setosa.mean()).to_numpy()
    expected = np.sum(deviations @ np.linalg.inv(setosa.cov()) * deviations, axis=1)
    np.testing.assert_allclose(iris.plot_qq()[0].lines[-1].get_xdata(), np.sort(expected))


def test_one_axis_is_drawn_with_the_equations_cutoff():
    data = pd.DataFrame({"g": list("aaabbbbb"), "x": [0, 1, 2, 1, 3, 5, 7, 9]})
    res = LinearDA.from_formula("g ~ x", data, costs={"a": 1, "b": 3}).fit()
    dashed = [
        line.get_xdata()[0] for line in res.plot_scores().lines if line.get_linestyle() == "--"
    ]
    assert dashed == [pytest.approx(res.equation().cutoff)]


def test_every_result_has_a_short_repr(iris):
    results = [
        iris,
        iris.canonical,
        iris.resubstitution,
        iris.cross_validate(),
        iris.assumptions().box_m,
    ]
    for result in [*results, iris.permutation_test(9)]:
        assert repr(result).startswith(f"<{type(result).__name__}")
        assert len(repr(result)) < 130


def test_a_table_of_huge_frequencies_is_validated_without_writing_out_its_rows():
    data = datasets.load_iris().assign(n=10**7)
    rates = LinearDA.from_formula("Species ~ .", data, freq_weights="n").fit().summary().tables
    assert list(rates["Hit rates"].index) == ["Leave-one-out", "Resubstitution"]


def test_qq_plot_draws_the_named_groups(iris):
    assert [ax.get_title() for ax in iris.plot_qq(["virginica"])] == ["virginica"]
    with pytest.raises(DiscrimError, match="setosa"):
        iris.plot_qq(["rose"])


def test_report_keeps_the_zero_of_a_large_negative_effect(tmp_path):
    # These costs send every case to the rare group, so I = −(88 − 4) / (2 · 4).
    model = LinearDA(["a"] * 88 + ["b"] * 4, np.arange(92) % 4, costs={"a": 1, "b": 1000})
    model.fit().report(tmp_path / "report.html", cv=False)
    assert "<i>I</i>\u00a0=\u00a0−10.50" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_new_cases_are_plotted_at_their_scores(iris):
    new = datasets.load_iris().drop(columns="Species")[::30]
    drawn = [line.get_xydata() for line in iris.plot_scores(new).lines]
    assert any(xy.shape == (5, 2) and np.allclose(xy, iris.scores(new)) for xy in drawn)
    assert iris.plot_regions(data=new).has_data()
