"""Time each call that scikit-learn also has, through each interface, beside its fastest way.

    python benchmarks_r/beside_sklearn.py [ROW ...]

ROW is part of a row's name. Needs the sklearn and polars extras.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from benchmark import simulate
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Linear
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tabulate import tabulate

import discrim
from discrim import LinearDA, QuadraticDA
from discrim.sklearn import LinearDAClassifier, QuadraticDAClassifier

SHAPES = [(400, 12, 3, 4), (25_000, 150, 6, 40), (600_000, 35, 4, 12)]


def side_by_side(ours, theirs, prepare=tuple):
    """Median times over alternating runs, so that both meet the same machine."""
    times = ([], [])
    while len(times[0]) < 3 or (sum(map(sum, times)) < 1.5 and len(times[0]) < 300):
        for job, arguments, own in zip((ours, theirs), (prepare(), ()), times, strict=True):
            start = time.perf_counter()
            job(*arguments)
            own.append(time.perf_counter() - start)
    return map(statistics.median, times)


def cell(ours, theirs):
    return f"{theirs / ours:.1f}× ({ours * 1000:,.{2 if ours < 0.01 else 0}f} ms)"


def jobs(data):
    """Yield each row's name, our call and scikit-learn's."""
    frame, y = data.drop(columns="group"), data["group"].to_numpy()
    x, polars = np.ascontiguousarray(frame), pl.from_pandas(frame)
    one, one_frame = x[:1], frame[:1]
    by_name, by_place = LinearDA(y, frame).fit(), LinearDA(y, x).fit()
    named, bare = (Linear(solver="lsqr").fit(each, y) for each in (frame, x))
    with tempfile.TemporaryDirectory() as folder:
        by_place.save(Path(folder) / "rule.json")
        loaded = discrim.load(Path(folder) / "rule.json")
    np.testing.assert_allclose(by_place.posterior(x), bare.predict_proba(x), atol=0.01)

    yield "`posterior`, frame", lambda: by_name.posterior(frame), lambda: named.predict_proba(frame)
    yield "`posterior`, array", lambda: by_place.posterior(x), lambda: bare.predict_proba(x)
    yield (
        "`posterior`, Polars",
        lambda: by_name.posterior(polars),
        lambda: named.predict_proba(polars),
    )
    yield "`posterior`, loaded rule", lambda: loaded.posterior(x), lambda: bare.predict_proba(x)
    yield "`predict`, frame", lambda: by_name.predict(frame), lambda: named.predict(frame)
    yield "`predict`, array", lambda: by_place.predict(x), lambda: bare.predict(x)
    yield "One row, frame", lambda: by_name.predict(one_frame), lambda: named.predict(one_frame)
    yield "One row, array", lambda: by_place.predict(one), lambda: bare.predict(one)
    axes = Linear(solver="eigen").fit(x, y)
    yield "`scores`, array", lambda: by_place.scores(x), lambda: axes.transform(x)
    yield (
        "`evaluate`, array",
        lambda: by_place.evaluate(x, y).table,
        lambda: metrics.confusion_matrix(y, bare.predict(x)),
    )
    yield (
        "`evaluate` and AUC, array",
        lambda: by_place.evaluate(x, y).auc,
        lambda: metrics.roc_auc_score(y, bare.predict_proba(x), multi_class="ovo"),
    )
    yield (
        "`fit`, frame",
        lambda: LinearDA(y, frame).fit(),
        lambda: Linear(solver="lsqr").fit(frame, y),
    )
    yield "`fit`, array", lambda: LinearDA(y, x).fit(), lambda: Linear(solver="lsqr").fit(x, y)
    yield (
        "`fit`, Polars",
        lambda: LinearDA(y, polars).fit(),
        lambda: Linear(solver="lsqr").fit(polars, y),
    )
    yield (
        "`fit`, Ledoit–Wolf",
        lambda: LinearDA(y, x).fit("ledoit-wolf"),
        lambda: Linear(solver="lsqr", shrinkage="auto").fit(x, y),
    )
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    yield (
        "`cross_validate(10, 1)`",
        lambda: LinearDA(y, x).fit().cross_validate(10, 1),
        lambda: cross_val_predict(Linear(solver="lsqr"), x, y, cv=folds),
    )

    adapter = LinearDAClassifier().fit(x, y)
    yield (
        "Adapter `predict_proba`, array",
        lambda: adapter.predict_proba(x),
        lambda: bare.predict_proba(x),
    )
    yield "Adapter `predict`, array", lambda: adapter.predict(x), lambda: bare.predict(x)
    yield "Adapter `transform`, array", lambda: adapter.transform(x), lambda: axes.transform(x)
    yield (
        "Adapter `fit`, array",
        lambda: LinearDAClassifier().fit(x, y),
        lambda: Linear(solver="lsqr").fit(x, y),
    )

    curved, peer = QuadraticDA(y, frame).fit(), Quadratic().fit(frame, y)
    yield (
        "`QuadraticDA` posterior, frame",
        lambda: curved.posterior(frame),
        lambda: peer.predict_proba(frame),
    )
    yield (
        "`QuadraticDA` fit, frame",
        lambda: QuadraticDA(y, frame).fit(),
        lambda: Quadratic().fit(frame, y),
    )
    yield (
        "Quadratic adapter `fit`, array",
        lambda: QuadraticDAClassifier().fit(x, y),
        lambda: Quadratic().fit(x, y),
    )


def main(chosen):
    rows = {}
    for shape in SHAPES:
        for name, *pair in jobs(simulate(*shape)):
            if not chosen or any(part in name for part in chosen):
                row = rows.setdefault(name, {"Call": name})
                row["{:,} × {}".format(*shape)] = cell(*side_by_side(*pair))
    print(tabulate(rows.values(), "keys", "github"))


if __name__ == "__main__":
    main(sys.argv[1:])
