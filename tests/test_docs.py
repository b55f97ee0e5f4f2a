"""Run the examples in the README, the manual and the docstrings."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import matplotlib
import pandas as pd
import pyreadstat
import pytest
from matplotlib import pyplot

import discrim
from discrim import datasets

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]
AIRLINE = ROOT.parent / "shared" / "data" / "airline.csv"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
EXAMPLES = {page.name: EXAMPLE.findall(page.read_text(encoding="utf-8")) for page in PAGES}


def download_airline(url, path):
    """Stand in for the network, with the columns and codes that UCLA's file has."""
    data = pd.read_csv(AIRLINE).rename(columns=str.upper)
    data["JOB"] = data["JOB"].map({"customer service": 1, "mechanic": 2, "dispatcher": 3})
    pyreadstat.write_sav(data.assign(JID=data.groupby("JOB").cumcount() + 1).astype(float), path)


def lines_of(text):
    return [line.split() for line in text.splitlines() if line.strip(" -=")]


@pytest.mark.parametrize("page", [name for name, examples in EXAMPLES.items() if examples])
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    if page == "tutorial.md" and not AIRLINE.exists():
        pytest.skip("the airline data belong to UCLA, and are not in ../shared/data")
    monkeypatch.setattr("urllib.request.urlretrieve", download_airline)
    survey = datasets.load_iris().set_axis(["q1", "q2", "q3", "q4", "group"], axis=1)
    pyreadstat.write_sav(survey.astype({"group": object}), tmp_path / "survey.sav")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in EXAMPLES[page]:
        exec(code, names)
        pyplot.close("all")
        printed, expected = lines_of(capsys.readouterr().out), lines_of(shown)
        if ["..."] in expected:
            printed = [line for line in printed if line in expected]
        assert printed == [line for line in expected if line != ["..."]]


def test_the_readme_runs_its_own_example_and_the_checks_run_its_test_command():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert EXAMPLES["README.md"][0][0] in (ROOT / "docs" / "example.py").read_text()
    command = re.search(r"^.*pytest.*$", readme, re.MULTILINE)[0]
    assert command.replace(" && ", "\n") in (ROOT / ".ci" / "run").read_text()


def test_docstring_examples():
    names = (module.name for module in pkgutil.walk_packages(discrim.__path__, "discrim."))
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert not any(result.failed for result in results)
