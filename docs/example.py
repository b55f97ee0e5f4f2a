"""The README's example."""

from discrim import StepwiseDA, datasets

res = StepwiseDA.from_formula("species ~ .", datasets.load_penguins()).fit()
print(res.summary())
