"""How the files of format 2 were written. They are kept for good: do not write them again.

Each CSV holds new cases, and the posteriors that the rule gave them before it was saved.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from discrim import LinearDA, QuadraticDA, StepwiseDA, datasets


def write(name, res, cases):
    posterior = res.posterior(cases).add_prefix("posterior_")
    path = Path(__file__).with_name(f"format2_{name}.json")
    with path.with_suffix(".csv").open("x") as file:
        cases.join(posterior).to_csv(file, index=False)
    res.save(path)


if __name__ == "__main__":
    y = np.arange(24) % 3
    x = np.random.default_rng(2).normal(size=(30, 14))
    x[:24, :2] += 2 * y[:, None]
    x = pd.DataFrame(x.round(3)).add_prefix("v")
    write("tuned", LinearDA(y, x[:24]).fit(n_axes=1), x[24:])
    write("pooled", QuadraticDA(y, x[:24]).fit(), x[24:])
    wide = pd.DataFrame(np.random.default_rng(3).normal(size=(16, 66)).round(2)).add_prefix("v")
    write("wide_quadratic", QuadraticDA(y[:12], wide[:12]).fit(0.9, pooling=0.9), wide[12:])

    iris = datasets.load_iris()[50:].astype({"Species": str})
    labels = {"Petal.Width": "Width of the petal"}
    chosen = StepwiseDA.from_formula("Species ~ .", iris, labels=labels).fit(calibrate=True)
    new = iris.drop(columns="Species")[::15] + 0.15
    write("cutoff", chosen.with_cutoff("virginica", sensitivity=0.9), new)
    write("robust", LinearDA.from_formula("Species ~ .", iris).fit(robust=True), new)
