"""Fit a Parquet data set several times larger than the memory of the workers that read it.

    OMP_NUM_THREADS=1 python benchmarks_r/dask_benchmark.py [--times 4] [--limit-mb 600]

The data are written to a temporary folder, which TMPDIR chooses. The report is Markdown.
"""

import argparse
import os
import platform
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from scipy.special import softmax

from discrim import StepwiseDA

WORKERS, PART_ROWS, COLUMNS, INFORMATIVE, GROUPS = 2, 50_000, 50, 25, 5
NAMES = [f"x{at}" for at in range(COLUMNS)]
MEANS = np.random.default_rng(0).normal(0, 0.3, (GROUPS, COLUMNS))
MEANS[:, INFORMATIVE:] = 0


def draw(seed):
    rng = np.random.default_rng([1, seed])
    y = rng.integers(0, GROUPS, PART_ROWS)
    return rng.standard_normal((PART_ROWS, COLUMNS)) + MEANS[y], y


def write_parts(folder, n_parts):
    """Write the files, and return raw sums for an answer that owes nothing to discrim."""
    counts, sums, products, best_hits = 0, 0, 0, 0
    for part in range(n_parts):
        x, y = draw(part)
        frame = pd.DataFrame(x, columns=NAMES).assign(y=y)
        frame.to_parquet(folder / f"{part:05}.parquet", compression=None, use_dictionary=False)
        members = np.eye(GROUPS)[y]
        counts, sums, products = counts + members.sum(0), sums + members.T @ x, products + x.T @ x
        best_hits += ((x @ MEANS.T - (MEANS**2).sum(1) / 2).argmax(1) == y).sum()
    means = sums / counts[:, None]
    return counts, means, (products - sums.T @ means) / (counts.sum() - GROUPS), best_hits


def peak_bytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=float, default=4, help="data size over total memory")
    parser.add_argument("--limit-mb", type=int, default=600, help="memory of each worker")
    args = parser.parse_args()
    limit, part_bytes = args.limit_mb * 10**6, PART_ROWS * COLUMNS * 8
    n_parts = int(np.ceil(args.times * WORKERS * limit / part_bytes))
    seconds = {}

    def timed(name, call):
        start = time.perf_counter()
        answer = call()
        seconds[name] = time.perf_counter() - start
        print(f"{name}: {seconds[name]:.1f} s", file=sys.stderr)
        return answer

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if shutil.disk_usage(folder).free < 1.5 * n_parts * part_bytes:
            sys.exit(f"{folder} is too full for {n_parts * part_bytes / 1e9:.1f} GB. Set TMPDIR.")
        # First, because on Linux a new process inherits its parent's peak memory.
        cluster = LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address=None,
        )
        with cluster, Client(cluster) as client:
            pids = client.run(os.getpid)
            counts, means, covariance, best_hits = write_parts(folder, n_parts)
            size = sum(file.stat().st_size for file in folder.iterdir())
            data = dd.read_parquet(folder)
            model = timed("`from_formula`", lambda: StepwiseDA.from_formula("y ~ .", data))
            res = timed("`fit()`", model.fit)
            hit_rate = timed("Hit rate", lambda: res.resubstitution.hit_rate)
            held_out = timed("`cross_validate(10, 1)`", lambda: res.cross_validate(10, 1).hit_rate)
            peak = max(client.run(peak_bytes).values())
            assert client.run(os.getpid) == pids, "a worker was restarted"

    chosen, (x, _) = [NAMES.index(name) for name in res.variables], draw(n_parts)
    slopes = np.linalg.solve(covariance[np.ix_(chosen, chosen)], means[:, chosen].T)
    intercepts = np.log(counts) - (means[:, chosen] @ slopes).diagonal() / 2
    expected = softmax(x[:, chosen] @ slopes + intercepts, axis=1)
    error = np.abs(res.posterior(pd.DataFrame(x, columns=NAMES)).to_numpy() - expected).max()
    best = best_hits / res.nobs
    assert (res.counts == counts).all()
    assert set(chosen) >= set(range(INFORMATIVE))
    assert error < 1e-9
    assert max(abs(hit_rate - best), abs(held_out - best)) < 1e-3

    rows = {
        "Data": f"{res.nobs:,} rows × {COLUMNS} columns, {GROUPS} groups, {n_parts} files",
        "Size on disk": f"{size / 1e9:.2f} GB, {size / (WORKERS * limit):.1f} times the limit",
        "Memory limit": f"{WORKERS} workers × {args.limit_mb} MB",
        "Peak memory of a worker": f"{peak / 1e6:.0f} MB",
        **{name: f"{taken:.1f} s" for name, taken in seconds.items()},
        "Selected": f"{len(chosen)} variables, with all {INFORMATIVE} informative ones",
        "Hit rates": f"{hit_rate:.5f}; held out {held_out:.5f}; the true rule's {best:.5f}",
        "Posteriors against plain NumPy": f"within {error:.0e}",
        "Run on": f"{os.cpu_count()} {platform.machine()} cores, Dask {dask.__version__}",
    }
    print("| Measure | Result |\n|---|---|")
    print(*(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
