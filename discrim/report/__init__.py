"""Draw labelled tables as text, HTML, LaTeX and Markdown. Nothing here knows any statistics.

The plots are in `discrim.report.plots`, which needs matplotlib and is imported only on request.
"""

from discrim.report.page import Figure, Italic, html_page
from discrim.report.summary import Summary
from discrim.report.table import Table

__all__ = ["Figure", "Italic", "Summary", "Table", "html_page"]
