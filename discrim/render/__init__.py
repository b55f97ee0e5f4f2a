"""Draw labelled tables as text, HTML, LaTeX and Markdown. Nothing here knows any statistics.

The plots are in `discrim.plots`, which needs matplotlib and is imported only on request.
"""

from discrim.render.page import Figure, Italic, html_page
from discrim.render.summary import Summary
from discrim.render.table import Table

__all__ = ["Figure", "Italic", "Summary", "Table", "html_page"]
