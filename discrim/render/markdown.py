"""Markdown, with pipe tables."""

import re

from discrim.render.table import Content, Grid

# An underscore inside a word is inert, so names such as body_mass stay readable in the source.
_MARKUP = re.compile(r"[\\`*\[\]|#$~^@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|^[-+=:])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_PAD = "\ue000"  # Stands in for a figure space, which tabulate would strip.


def render(content: Content) -> str:
    """Write a summary as Markdown."""
    facts = [f"- **{_escape(label)}:** {_escape(value)}" for label, value in content.facts]
    parts = [f"## {_escape(content.title)}", "\n".join(facts)]
    for block in content.blocks:
        parts += _table(block) if isinstance(block, Grid) else [_paragraph(block)]
    parts += [f"*Note.* {_escape(note)}" for note in content.notes]
    return "\n\n".join(filter(None, parts)) + "\n"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.strip()).translate(_ENTITIES)


def _paragraph(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _escape(text))


def _table(grid: Grid) -> list[str]:
    from tabulate import tabulate  # It takes longer to import than the rest of the package.

    columns = grid.stubs + grid.columns
    # A pipe table has one row of headings.
    headings = [": ".join(filter(None, [column.spanner, column.heading])) for column in columns]
    cells = [c.aligned(_PAD) if c.numeric else [*map(_escape, c.cells)] for c in columns]
    body = tabulate(
        list(zip(*cells, strict=True)) or [("",) * len(columns)],
        headers=[_escape(heading) for heading in headings],
        tablefmt="pipe",
        colalign=["right" if column.numeric else "left" for column in columns],
        disable_numparse=True,
    ).replace(_PAD, "\u2007")
    title = f"### {_escape(grid.title)}" if grid.title else ""
    return [title, body, _paragraph(grid.note)]
