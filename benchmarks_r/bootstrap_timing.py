"""Time 1,000 resamples of the penguins' default stepwise fit, against a loop of fits.

python benchmarks_r/bootstrap_timing.py
"""

import time
import timeit

import numpy as np

from discrim import StepwiseDA, datasets

N = 1000
PENGUINS = datasets.load_penguins().dropna()


def fit(data):
    return StepwiseDA.from_formula("species ~ .", data).fit()


def batched():
    return fit(PENGUINS).bootstrap(N).conf_int()


def looped():
    generator, groups = np.random.default_rng(0), PENGUINS.groupby("species").indices.values()
    for _ in range(N):
        rows = np.concatenate([generator.choice(group, len(group)) for group in groups])
        fit(PENGUINS.take(rows)).canonical.coefficients("standardized")


if __name__ == "__main__":
    fast, slow = (
        min(timeit.repeat(job, timer=time.process_time, number=1, repeat=times))
        for job, times in ((batched, 5), (looped, 1))
    )
    print(f"bootstrap() {fast:.3f} s; a loop {slow:.1f} s; {slow / fast:.0f} times as long")
