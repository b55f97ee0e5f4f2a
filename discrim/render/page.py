"""A whole report as one HTML document that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from discrim.render import html
from discrim.render.strings import printable
from discrim.render.summary import Summary, content

if TYPE_CHECKING:
    import matplotlib.figure

_STYLE = """\
body { font: 15px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; color: #1a1a1a;
  background: white; max-width: 54em; margin: 2.5em auto; padding: 0 1.2em; }
h1 { font-size: 1.7em; line-height: 1.2; }
p.results { font: 1.1em/1.55 Georgia, "Times New Roman", serif; margin-bottom: 1.4em; }
figure { margin: 2.5em 0; break-inside: avoid; }
figcaption { margin-bottom: 0.6em; overflow-wrap: anywhere; }
img { max-width: 100%; }
@page { margin: 18mm; }
@media print {
  body { font-size: 9.5pt; max-width: none; margin: 0; padding: 0; }
  .block, tr { break-inside: avoid; }
  img { max-height: 220mm; object-fit: contain; }
}
"""


@dataclass(frozen=True)
class Italic:
    """Words of a paragraph to set in italics, such as the symbols *N* and *p*."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A matplotlib figure and its caption, which is also its alternative text."""

    caption: str
    figure: "matplotlib.figure.Figure"


def html_page(
    summary: Summary, paragraph: Sequence[str | Italic], figures: Sequence[Figure]
) -> str:
    """Write the results in prose, then the summary, and then the numbered figures."""
    written = content(summary)
    title = escape(written.title)
    prose = "".join(
        f"<i>{escape(printable(p.text))}</i>" if isinstance(p, Italic) else escape(printable(p))
        for p in paragraph
    )
    parts = [f"<h1>{title}</h1>", f'<p class="results">{prose}</p>', html.body(written)]
    parts += [_figure(number, figure) for number, figure in enumerate(figures, 1)]
    main = html.scoped("\n".join(parts))
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{_STYLE}</style>\n</head>\n"
        f"<body>\n{main}\n</body>\n</html>\n"
    )


def _figure(number: int, figure: Figure) -> str:
    # PNG, because its size does not grow with the rows, and word processors accept it.
    png = io.BytesIO()
    figure.figure.savefig(png, format="png", dpi=200, metadata={"Software": None})
    data = base64.b64encode(png.getvalue()).decode()
    caption = escape(printable(figure.caption))
    pixels = round(96 * figure.figure.get_figwidth())
    return (
        f"<figure>\n<figcaption><b>Figure {number}.</b> {caption}</figcaption>\n"
        f'<img alt="{caption}" width="{pixels}" src="data:image/png;base64,{data}">\n</figure>'
    )
