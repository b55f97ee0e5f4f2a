"""What a summary says of how often the rule is right."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from discrim.render import Table
from discrim.summary import classification
from discrim.summary.section import MOST_GROUPS_ON_SCREEN, Blocks, Drawings, Section, Subject

if TYPE_CHECKING:
    from discrim.results.classification import Classification


class HitRates(Section):
    """The held-out rate beside resubstitution's."""

    def blocks(self, subject: Subject) -> Blocks:
        shown = [each for each in (subject.honest, subject.resubstitution) if each is not None]
        rows = [
            [each.hit_rate, *each.conf_int().loc["hit_rate"], each.chance_rate, each.huberty_i]
            for each in shown
        ]
        headings = ["Hit rate", "95% lower", "95% upper", "Chance", "Huberty's I"]
        rates = pd.DataFrame(rows, [each.method for each in shown], headings)
        note = (
            "" if subject.honest else "Resubstitution flatters a rule; cross_validate() does not."
        )
        return [Table("Hit rates", rates, "rate", note)] if shown else []

    def notes(self, subject: Subject) -> list[str]:
        honest, state = subject.honest, subject.state
        if honest is None:
            return [subject.why_not] if subject.why_not else []
        notes = classification.notes(honest)
        # Only priors that follow the group sizes aim at the raw hit rate.
        rival, rate = "chance", honest.chance_rate
        if np.allclose(state.priors, state.moments.counts / state.moments.n_cases):
            rival, rate = "always naming the largest group", honest.max_chance_rate
        if len(state.fit.variables) and state.costs is None and honest.hit_rate <= rate:
            notes.append(f"On held-out cases the rule does no better than {rival} ({rate:.3f}).")
        return notes


class Outcomes(Section):
    """Where the cases went."""

    def blocks(self, subject: Subject) -> Blocks:
        return [_outcomes(subject.leading, subject.full)] if subject.leading else []

    def figures(self, subject: Subject) -> Drawings:
        res, shown = subject.results, subject.leading
        return [
            ("The training cases' canonical discriminant scores.", res.plot_scores),
            ("The region assigned to each group.", res.plot_regions),
            *([("True against predicted groups.", shown.plot)] if shown else []),
        ]


def _outcomes(shown: "Classification", full: bool) -> Table:
    """Give the classification table or, if it would not fit a screen, each group's chief error."""
    counts, title = shown.table, f"Classification table ({shown.method.lower()})"
    if full or len(counts) <= MOST_GROUPS_ON_SCREEN:
        return classification.count_table(shown, title)
    errors = counts.to_numpy() * (1 - np.eye(len(counts)))
    outcomes = {
        "Cases": counts.sum(axis=1).round().astype(int),
        "Hit rate": shown.group_hit_rates.to_numpy(),
        "Most often taken for": [
            str(counts.columns[row.argmax()]) if row.any() else "" for row in errors
        ],
    }
    note = "The counts are in summary(full=True)."
    return Table(title, pd.DataFrame(outcomes).rename_axis(None), "rate", note)
