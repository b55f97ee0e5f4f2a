"""Time what follows a fit beside the same analysis in scikit-learn, SciPy, pandas or statsmodels.

    python benchmarks_r/after_the_fit.py [ROW ...]

ROW is part of a row's name. Needs the sklearn extra, and statsmodels.
"""

import sys

import numpy as np
from benchmark import simulate
from beside_sklearn import cell, side_by_side
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.covariance import MinCovDet
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Linear
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from sklearn.feature_selection import f_classif
from sklearn.model_selection import (
    TunedThresholdClassifierCV,
    cross_val_predict,
    permutation_test_score,
)
from sklearn.utils import resample
from statsmodels.multivariate.manova import MANOVA
from tabulate import tabulate

from discrim import LinearDA, QuadraticDA, compare

SHAPES = [(400, 12, 3, 4), (8_000, 100, 6, 30), (100_000, 20, 4, 8)]
RESAMPLES = 20


def of_cases(frame, y):
    """Each row has a name, a peer, our call on a fresh linear fit, and the peer's call."""
    x = frame.to_numpy()
    peer = Linear(solver="lsqr").fit(frame, y)
    precision = np.linalg.inv(peer.covariance_)

    def distances():
        return cdist(x, peer.means_, "mahalanobis", VI=precision) ** 2

    yield "`distances`", "SciPy `cdist`", lambda res: res.distances(frame), distances
    yield (
        '`typicality`, `"chi2"`',
        "the same and `chi2.sf`",
        lambda res: res.typicality(frame, "chi2"),
        lambda: stats.chi2.sf(distances(), x.shape[1]),
    )
    yield (
        "`evaluate`, `by_group`",
        "`classification_report`",
        lambda res: res.evaluate(frame, y).by_group,
        lambda: metrics.classification_report(y, peer.predict(frame), output_dict=True),
    )
    yield (
        "`evaluate`, `log_loss`",
        "`log_loss`",
        lambda res: res.evaluate(frame, y).log_loss,
        lambda: metrics.log_loss(y, peer.predict_proba(frame)),
    )
    yield (
        "`evaluate`, `roc`",
        "`roc_curve`",
        lambda res: res.evaluate(frame, y).roc(0),
        lambda: metrics.roc_curve(y == 0, peer.predict_proba(frame)[:, 0]),
    )
    yield (
        "`evaluate`, `calibration`",
        "`calibration_curve`",
        lambda res: res.evaluate(frame, y).calibration(0),
        lambda: calibration_curve(y == 0, peer.predict_proba(frame)[:, 0], n_bins=10),
    )


def of_groups(frame, y):
    x, design = frame.to_numpy(), np.eye(y.max() + 1)[y]
    contrasts = [("groups", np.diff(np.eye(design.shape[1]), axis=0))]
    yield (
        "`describe`",
        "pandas `groupby`",
        lambda res: res.describe(),
        lambda: (groups := frame.groupby(y), groups.size(), groups.mean(), groups.std()),
    )
    yield (
        "`correlation`, total",
        "NumPy `corrcoef`",
        lambda res: res.correlation("total"),
        lambda: np.corrcoef(x, rowvar=False),
    )
    yield "`univariate`", "`f_classif`", lambda res: res.univariate(), lambda: f_classif(x, y)
    yield (
        "`manova`",
        "statsmodels `MANOVA`",
        lambda res: res.manova(),
        lambda: MANOVA(x, design).mv_test(contrasts),
    )


def of_refits(frame, y):
    """These include our first fit, as the peers' include theirs."""
    x, linear = frame.to_numpy(), Linear(solver="lsqr")

    def fit(kind=LinearDA, y=y, **options):
        return kind(y, x).fit(**options)

    yield (
        "Quadratic `cross_validate(10, 1)`",
        "`cross_val_predict`",
        lambda _: fit(QuadraticDA).cross_validate(10, 1),
        lambda: cross_val_predict(Quadratic(), x, y, cv=10),
    )
    yield (
        "`compare`, linear and quadratic",
        "the same, twice",
        lambda _: compare({1: fit(), 2: fit(QuadraticDA)}, repeats=1).table,
        lambda: [cross_val_predict(each, x, y, cv=10) for each in (linear, Quadratic())],
    )
    yield (
        "`permutation_test(4)`",
        "`permutation_test_score`",
        lambda _: fit().permutation_test(4, folds=10),
        lambda: permutation_test_score(linear, x, y, cv=10, n_permutations=4),
    )
    yield (
        f"`bootstrap({RESAMPLES})`",
        "a loop of `resample` and `fit`",
        lambda _: fit().bootstrap(RESAMPLES),
        lambda: [linear.fit(*resample(x, y)) for _ in range(RESAMPLES)],
    )
    yield (
        "`fit(calibrate=True)`",
        "`CalibratedClassifierCV`",
        lambda _: fit(calibrate=True).calibration,
        lambda: CalibratedClassifierCV(linear, method="temperature", ensemble=False).fit(x, y),
    )
    yield (
        "`with_cutoff(sensitivity=0.9)`",
        "`TunedThresholdClassifierCV`",
        lambda _: fit(y=y % 2).with_cutoff(1, sensitivity=0.9),
        lambda: TunedThresholdClassifierCV(linear).fit(x, y % 2),
    )
    if x.size < 10_000:  # On more, the peer takes minutes.
        yield (
            "`fit(robust=True)`",
            "`MinCovDet` in each group",
            lambda _: fit(robust=True),
            lambda: [MinCovDet(random_state=0).fit(x[y == group]) for group in np.unique(y)],
        )


def main(chosen):
    rows = {}
    for shape in SHAPES:
        frame = simulate(*shape)
        y = frame.pop("group").to_numpy()
        model = LinearDA(y, frame)
        for jobs in (of_cases, of_groups, of_refits):
            for name, peer, ours, theirs in jobs(frame, y):
                if not chosen or any(part in name for part in chosen):
                    # Results remember their answers, so each run needs its own.
                    times = side_by_side(ours, theirs, lambda model=model: [model.fit()])
                    row = rows.setdefault(name, {"Call": name, "Peer": peer})
                    row["{:,} × {}".format(*shape)] = cell(*times)
    print(tabulate(rows.values(), "keys", "github"))


if __name__ == "__main__":
    main(sys.argv[1:])
