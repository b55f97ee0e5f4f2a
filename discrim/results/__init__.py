"""Labelled, lazy views of a fit. Each file adds one topic to the results of the file below it.

fitted → casewise → validated → descriptive → plotted → base → linear → stepwise
"""
