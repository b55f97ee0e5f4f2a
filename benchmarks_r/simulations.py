"""Error rates by simulation, and accuracy against mpmath, as Markdown tables.

Run ``python benchmarks_r/simulations.py``. Everything but the timings is seeded.
"""

import time
import warnings
from functools import partial

import mpmath
import numpy as np
from tabulate import tabulate

from discrim import DiscrimWarning, LinearDA, QuadraticDA, StepwiseDA

ALPHA = 0.1
NOISE = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "2% dummies": lambda rng, shape: 1.0 * (rng.random(shape) < 0.02),
}


def labels(counts):
    return np.repeat(np.arange(len(counts)), counts)


def select(y, x, **options):
    """Give the positions of the chosen columns."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DiscrimWarning)
        res = StepwiseDA(y, x).fit(alpha=ALPHA, **options)
    return {int(name[1:]) - 1 for name in res.variables}


# Each design has group sizes, the informative variables' group means, and a count of noise.
DESIGNS = {
    "N = 60, J = 30; 10 informative and 8 noise": (
        [2] * 30,
        3 * np.random.default_rng(0).normal(size=(30, 10)),
        8,
    ),
    "N = 200, J = 2; one 10 SD apart and 1 noise": ([100, 100], np.array([[0], [10]]), 1),
    "N = 60, J = 2; 6 and 4 SD apart and 32 noise": ([30, 30], np.array([[0, 0], [6, 4]]), 32),
    "N = 150, J = 3; 128 noise": ([50] * 3, np.zeros((3, 0)), 128),
}


def normal_entry(design, threshold, runs):
    """Give the shares of runs in which some noise enters, and every informative variable does."""
    counts, means, n_noise = DESIGNS[design]
    rng, y, n_real = np.random.default_rng(1), labels(counts), means.shape[1]
    outcomes = []
    for _ in range(runs):
        x = rng.normal(size=(len(y), n_real + n_noise))
        x[:, :n_real] += means[y]
        chosen, real = select(y, x, threshold=threshold), set(range(n_real))
        outcomes.append((bool(chosen - real), real <= chosen))
    return np.mean(outcomes, axis=0)


def members_flagged(kind, n, p, runs, level=0.05):
    """Give the shares of new and of training members flagged: by χ², then by the exact law."""
    rng, y, shares = np.random.default_rng(2), np.arange(n) % 3, []
    for _ in range(runs):
        x, new = rng.normal(size=(2, n, p)) + y[:, None]
        res = kind(y, x).fit()
        tables = [res.typicality(data, by) for data in (new, None) for by in ("chi2", "exact")]
        shares.append([np.mean(each.to_numpy()[np.arange(n), y] < level) for each in tables])
    return np.mean(shares, axis=0)


# Group sizes, variables in the model, and how far apart those put the groups.
STAGES = {
    "N = 200, step 1": ([95, 95, 10], 0, 0),
    "N = 200, 3 in": ([95, 95, 10], 3, 1),
    "N = 200, 3 strong in": ([95, 95, 10], 3, 5),
    "N = 60, 20 in": ([27, 27, 6], 20, 1),
    "N = 60, 20 strong in": ([27, 27, 6], 20, 5),
}


def next_entry(stage, noise, runs, *, shift=0.0, n_noise=128, **options):
    """Give the share of runs in which a candidate enters next, and the seconds for a fit.

    With a `shift` of the second group on the first candidate, only that candidate counts.
    """
    counts, n_in, spread = STAGES[stage]
    rng, y, entries, seconds = np.random.default_rng(3), labels(counts), 0, 0.0
    include = [f"x{column + 1}" for column in range(n_in)]
    for run in range(runs):
        means = spread * rng.normal(size=(3, n_in)) / np.sqrt(n_in or 1)
        real = rng.normal(size=(len(y), n_in)) + means[y]
        candidates = NOISE[noise](rng, (len(y), n_noise))
        candidates[:, 0] += shift * candidates.std() * (y == 1)
        x, start = np.hstack([real, candidates]), time.process_time()
        chosen = select(y, x, include=include, max_variables=n_in + 1, seed=run, **options)
        seconds += time.process_time() - start
        entries += n_in in chosen if shift else len(chosen) > n_in
    return entries / runs, seconds / runs


def conditioned(condition, seed):
    """Give overlapping groups whose within-group correlations have about this condition number."""
    rng, y = np.random.default_rng(seed), labels([20, 20, 20])
    rotation = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    x = rng.normal(size=(60, 5)) + 0.6 * rng.normal(size=(3, 5))[y]
    return x * np.geomspace(1, condition**-0.5, 5) @ rotation, y


def separated(gap, seed):
    """Give two overlapping groups, and a third that is `gap` standard deviations from them."""
    x, y = conditioned(1, seed)
    return x + gap * (y == 2)[:, None] / np.sqrt(5), y


def errors(x, y):
    """Give the largest absolute error in a posterior, and relative error in Λ and in a gain."""
    linear, stepwise = LinearDA(y, x).fit(), StepwiseDA(y, x).fit(alpha=1)
    order = [int(name[1:]) - 1 for name in stepwise.variables]
    assert len(linear.variables) == len(order) == x.shape[1]
    with mpmath.workdps(60):
        exact = np.frompyfunc(mpmath.mpf, 1, 1)(x)
        means = np.array([exact[y == group].mean(axis=0) for group in range(3)])
        within, total = (each.T @ each for each in (exact - means[y], exact - exact.mean(axis=0)))
        inverse = np.array((mpmath.matrix(within.tolist()) ** -1).tolist()) * (len(y) - 3)
        distances = np.array([((exact - m) @ inverse * (exact - m)).sum(axis=1) for m in means])
        densities = np.frompyfunc(mpmath.exp, 1, 1)(-distances / 2)
        posterior = (densities / densities.sum(axis=0)).T.astype(float)
        traces = [0]
        for size in range(1, len(order) + 1):
            at = np.ix_(order[:size], order[:size])
            ratio = mpmath.matrix(total[at].tolist()) ** -1 * mpmath.matrix(within[at].tolist())
            traces.append(size - sum(ratio[each, each] for each in range(size)))
        gains, wilks = np.diff(traces).astype(float), float(mpmath.det(ratio))
    return (
        np.abs(linear.posterior().to_numpy() - posterior).max(),
        abs(linear.manova().loc["Wilks' lambda", "statistic"] / wilks - 1),
        np.abs(stepwise.steps["change"].to_numpy() / gains - 1).max(),
    )


def show(title, note, headers, rows):
    table = tabulate(rows, headers, "github", disable_numparse=True)
    print(f"## {title}\n\n{note}\n\n{table}\n", flush=True)


def show_normal_entry(runs=2000):
    rules, rows = ("exact", "folda"), []
    for design, (_, means, _) in DESIGNS.items():
        noise, found = np.transpose([normal_entry(design, by, runs) for by in rules])
        rows.append([design, *(f"{share:.3f}" for share in noise)])
        rows[-1] += [f"{share:.3f}" if means.size else "" for share in found]
    headers = [f"{what}, {by}" for what in ("Noise enters", "All found") for by in rules]
    note = f"Share of {runs:,} runs at alpha = {ALPHA}. All variables are normal."
    show("Pillai's thresholds", note, ["Design", *headers], rows)


def show_typicality(runs=1000):
    sizes = [(LinearDA, 30, 8), (LinearDA, 90, 8), (LinearDA, 600, 8), (QuadraticDA, 45, 4)]
    rows = [
        [kind.__name__, n, p, *(f"{share:.3f}" for share in members_flagged(kind, n, p, runs))]
        for kind, n, p in sizes
    ]
    headers = [f"{who}, {by}" for who in ("New", "Training") for by in ("chi2", "exact")]
    note = f"Share of true members with typicality below 0.05, in three groups; {runs:,} runs."
    show("Typicality", note, ["Model", "N", "p", *headers], rows)


def show_permutation(runs=1000):
    rules = ("exact", "permutation")
    rows = [
        [stage, noise, *(f"{next_entry(stage, noise, runs, threshold=by)[0]:.3f}" for by in rules)]
        for stage in STAGES
        for noise in list(NOISE)[1:]
    ]
    note = (
        f"Share of {runs:,} runs in which one of 128 noise columns enters next, at alpha = {ALPHA}."
        " Groups have 95, 95 and 10 cases, or 27, 27 and 6."
    )
    show("Noise that is not normal", note, ["Stage", "Noise", *rules], rows)

    rows = []
    for noise in NOISE:
        run = partial(next_entry, "N = 200, 3 in", noise, runs // 2, shift=0.6)
        powers, seconds = np.transpose([run(threshold=by) for by in rules])
        rows.append([noise, *(f"{each:.3f}" for each in powers)])
        rows[-1] += [f"{1000 * each:.1f}" for each in seconds]
    headers = [f"{what}, {by}" for what in ("Power", "ms") for by in rules]
    note = (
        f"Over {runs // 2} runs at N = 200 with 3 in, one candidate is shifted by 0.6 SD in a large"
        " group: how often it enters next, and the time for a fit with 999 permutations."
    )
    show("Power and cost of the permutation threshold", note, ["Candidates", *headers], rows)


def show_accuracy(runs=10):
    cases = [(f"Condition number 1e{k}", partial(conditioned, 10.0**k)) for k in (0, 2, 4, 6, 8, 9)]
    cases += [(f"One group 1e{k} SD away", partial(separated, 10.0**k)) for k in (1, 3, 6)]
    rows = []
    for name, make in cases:
        worst = np.max([errors(*make(seed)) for seed in range(runs)], axis=0)
        rows.append([name, *(f"{each:.0e}" for each in worst)])
    headers = ["Data", "Posterior (absolute)", "Wilks' lambda (relative)", "Gain (relative)"]
    note = f"The largest error against 60 digits, over {runs} samples of 60 cases and 5 variables."
    show("Accuracy", note, headers, rows)


if __name__ == "__main__":
    show_normal_entry()
    show_typicality()
    show_permutation()
    show_accuracy()
