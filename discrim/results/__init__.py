"""Labelled, lazy views of a fit.

The results classes are a chain, in which each file adds one topic to the class before it:

    fitted → casewise → validated → descriptive → plotted → reported → base

`linear` and `quadratic` both extend `base`, and `stepwise` extends `linear`. The other files hold
what the chain returns (`assumptions`, `canonical`, `classification`), what it works with
(`candidates`, `classifier`, `headings`, `paragraph`, `steps`), and saved rules (`storage`,
`loading`, `vetting`).
"""
