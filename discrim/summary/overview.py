"""The summary and the report, put together from their sections."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from discrim.errors import DiscrimError
from discrim.files import write_text
from discrim.render import Figure, Summary, html_page
from discrim.summary.descriptive import Description
from discrim.summary.header import Costs, Header, title
from discrim.summary.hit_rates import HitRates, Outcomes
from discrim.summary.paragraph import results_paragraph
from discrim.summary.section import Section, Subject


def summarize(subject: Subject, own: Sequence[Section]) -> Summary:
    """Give the summary, with the `own` sections of one kind of results among the common ones."""
    sections = _among_common(own)
    facts = dict(fact for each in sections for fact in each.facts(subject))
    blocks = [block for each in sections for block in each.blocks(subject)]
    notes = [note for each in sections for note in each.notes(subject)]
    return Summary(title(subject.state), list(facts.items()), blocks, notes)


def write_report(subject: Subject, own: Sequence[Section], path: str | PathLike[str]) -> None:
    """Write the paragraph, the summary and the figures as one page."""
    from discrim import plots

    sections, figures = _among_common(own), []
    with plots.detached():
        for caption, draw in (figure for each in sections for figure in each.figures(subject)):
            try:
                figures.append(Figure(caption, np.ravel(draw())[0].figure))
            except DiscrimError:
                continue  # The tables say why, as when a model has no variables.
    paragraph = results_paragraph(subject, "".join(each.sentences(subject) for each in sections))
    write_text(path, html_page(summarize(subject, own), paragraph, figures))


def _among_common(own: Sequence[Section]) -> list[Section]:
    return [HitRates(), Header(), *own, Costs(), Outcomes(), Description()]
