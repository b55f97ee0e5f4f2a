"""How the files of format 1 were written. They are kept for good: do not write them again.

Each CSV holds new cases and their posteriors, computed from the training rows by patsy and SciPy.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import patsy
from scipy.special import softmax
from scipy.stats import multivariate_normal

from discrim import LinearDA, QuadraticDA, StepwiseDA, datasets


def write(name, res, cases, x, y, new_x, priors, shrinkage=0.0, pooled=True):
    members = [np.asarray(x, float)[y == group] for group in sorted(set(y))]
    covariances = [np.cov(own.T) for own in members]
    if pooled:
        weights = [len(own) - 1 for own in members]
        covariances = [np.average(covariances, 0, weights)] * len(members)
    scores = []
    for own, matrix, prior in zip(members, covariances, priors, strict=True):
        shrunk = (1 - shrinkage) * matrix + shrinkage * np.diag(matrix.diagonal())
        scores.append(multivariate_normal(own.mean(0), shrunk).logpdf(new_x) + np.log(prior))
    posterior = pd.DataFrame(softmax(scores, axis=0).T, cases.index).add_prefix("posterior")
    path = Path(__file__).with_name(f"format1_{name}.json")
    with path.with_suffix(".csv").open("x") as file:
        cases.join(posterior).to_csv(file, index=False)
    res.save(path)


def stepwise():
    birds = datasets.load_penguins().set_axis(
        ["species", "island", "bill", "depth", "flipper", "mass", "sex", "year"], axis=1
    )
    birds.loc[::9, "depth"] = np.nan
    new, train = birds.iloc[3::12].drop(columns="species"), birds.drop(birds.index[3::12])
    numeric = "center(bill) + standardize(depth) + bs(flipper, df=4)"
    numeric += " + cr(mass, df=3, constraints='center')"
    model = StepwiseDA.from_formula(
        f"species ~ {numeric} + sex + C(island, Sum) + sex:log(year - 2000)",
        train,
        missing="impute",
        priors="equal",
    )
    forced = ["bs(flipper, df=4)", "depth[missing]", "sex[missing]"]
    res = model.fit(alpha=0.5, correction=False, include=forced)
    print(res.variables)

    def filled(frame):
        return frame.fillna({**train.median(numeric_only=True), "sex": "missing"})

    info = patsy.dmatrix(numeric, filled(train)).design_info

    def coded(frame):
        full = filled(frame)
        (x,) = patsy.build_design_matrices([info], full, return_type="dataframe")
        for name in ("bill", "depth", "flipper", "mass"):
            x[f"{name}[missing]"] = frame[name].isna()
        for level in ("female", "male", "missing"):
            x[f"sex[{level}]"] = full["sex"] == level
            x[f"sex[{level}]:log(year - 2000)"] = x[f"sex[{level}]"] * np.log(full["year"] - 2000)
        for level in ("Biscoe", "Dream"):
            is_last = full["island"] == "Torgersen"
            x[f"C(island, Sum)[S.{level}]"] = 1.0 * (full["island"] == level) - is_last
        return x[res.variables].astype(float)

    write("stepwise", res, new, coded(train), train["species"], coded(new), [1 / 3] * 3)


def quadratic():
    x = datasets.load_iris()
    y, new = x.pop("Species"), x[::7] + 0.15
    costs = {"setosa": 1, "versicolor": 2, "virginica": 3}
    res = QuadraticDA(y, x, priors=[0.2, 0.5, 0.3], costs=costs).fit(shrinkage=0.1)
    write("quadratic", res, new, x, y, new, [0.2, 0.5, 0.3], 0.1, pooled=False)


def wide():
    y = np.arange(12) % 3
    x = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 70)).round(3)).add_prefix("v")
    res = LinearDA(y, x[:12]).fit(shrinkage=0.7)
    write("wide", res, x[12:], x[:12], y, x[12:], [1 / 3] * 3, 0.7)


if __name__ == "__main__":
    stepwise()
    quadratic()
    wide()
