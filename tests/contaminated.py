"""Seeded samples in which some cases are outliers, and clean new cases to judge a rule by.

``python -m tests.contaminated FOLDER`` writes them as CSV for ``benchmarks_r/decisions.R``.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

RUNS = 20
# The groups' sizes, the variables, the share of outliers, their distance, and their spread.
DESIGNS = {
    "clean": ((50, 50), 4, 0.0, 0, 1),
    "clean_small": ((20, 20, 20), 6, 0.0, 0, 1),
    "far": ((50, 50), 4, 0.2, 12, 1),
    "near": ((100, 100), 4, 0.2, 5, 1),
    "tight": ((60, 60, 60), 6, 0.15, 8, 0.25),
    "scattered": ((50, 50), 4, 0.3, 0, 10),
    "unequal": ((150, 30), 5, 0.3, 10, 1),
}


def _draw(rng, sizes, p, share=0.0, distance=0, spread=1):
    y = np.repeat(np.arange(len(sizes)), sizes)
    z = rng.normal(size=(len(y), p))
    is_wild = np.concatenate([np.arange(size) < share * size for size in sizes])
    # Each group's outliers lie on the far side of the next group.
    axes = np.eye(p)[: len(sizes)]
    toward = (np.roll(axes, -1, axis=0) - axes) / np.sqrt(2)
    z[is_wild] = z[is_wild] * spread + distance * toward[y[is_wild]]
    return (z + 2 * axes[y]) @ np.linalg.cholesky(0.5 * np.eye(p) + 0.5).T, y


def samples(name):
    """Give the new cases, and then each run's training cases."""
    sizes, p, *outliers = DESIGNS[name]
    rng = np.random.default_rng(list(DESIGNS).index(name))
    new = _draw(rng, [20 * size for size in sizes], p)
    return new, [_draw(rng, sizes, p, *outliers) for _ in range(RUNS)]


if __name__ == "__main__":
    for name in DESIGNS:
        new, runs = samples(name)
        frames = [
            pd.DataFrame(x).add_prefix("x").assign(y=y, run=run)
            for run, (x, y) in enumerate([new, *runs], -1)
        ]
        pd.concat(frames).to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
