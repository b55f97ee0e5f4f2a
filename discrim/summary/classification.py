"""The summary of one classification."""

from typing import TYPE_CHECKING, Any

from discrim.errors import listing
from discrim.render import Summary, Table
from discrim.summary.words import p_text

if TYPE_CHECKING:
    from discrim.results.classification import Classification, CrossValidation


def summarize(shown: "Classification") -> Summary:
    """Tabulate the rates and effect sizes, and the classification table."""
    rates = shown.conf_int().set_axis(["Hit rate", "Huberty's I", "Kappa"])
    rates.insert(0, "estimate", [shown.hit_rate, shown.huberty_i, shown.kappa])
    by_group = shown.group_conf_int()
    by_group.insert(0, "hit rate", shown.group_hit_rates)
    headings = ["Estimate", "95% lower", "95% upper"]
    blocks = [
        Table("Accuracy", rates.set_axis(headings, axis=1), "rate"),
        count_table(shown, "Classification table"),
        Table("Hit rate by group", by_group.set_axis(headings, axis=1), "rate"),
    ]
    facts = [
        ("Method", shown.method),
        ("Cases", f"{shown.nobs:,}"),
        ("Chance rate", f"{shown.chance_rate:.3f}"),
        ("Maximum chance rate", f"{shown.max_chance_rate:.3f}"),
        ("Press's Q", f"{shown.press_q:.2f} (p {p_text(shown.press_q_pvalue)})"),
    ]
    return Summary("Classification", facts, blocks, notes(shown))


def summarize_folds(shown: "CrossValidation") -> Summary:
    """Add the spread over repeats, and how often each variable was selected."""
    plain, shares = summarize(shown), shown.selection_frequency
    facts, blocks = list(plain.facts), list(plain.blocks)
    if shown.n_repeats > 1:
        facts.append(("SD over repeats", f"{shown.hit_rate_sd:.4f}"))
    if not shares.isin([0, 1]).all():
        blocks.append(
            Table("Selection frequency", shares[shares > 0].to_frame("Share of folds"), "rate")
        )
    return Summary(plain.title, facts, blocks, plain.notes)


def count_table(shown: "Classification", title: str) -> Table:
    """Give the classification table, with each group's hit rate."""
    is_averaged = len(shown._outcome.hits) > 1
    table, rates = shown.table, shown.group_hit_rates.to_numpy()
    formats = dict.fromkeys(table.columns, "average" if is_averaged else "count")
    heading = "(hit rate)" if "Hit rate" in formats else "Hit rate"
    table.insert(table.shape[1], heading, rates)
    note = "Rows are true groups, and columns predicted ones."
    if is_averaged:
        note += " Counts are averages over the repeats."
    table = table.rename_axis(index=None, columns=None)
    return Table(title, table, {**formats, heading: "rate"}, note)


def notes(shown: "Classification") -> list[str]:
    """Say which cases were left out or could not be right, and what clusters did."""
    notes = []
    if shown.n_dropped:
        notes.append(f"{shown.n_dropped:,} cases with missing values are left out.")
    if (effect := shown.design_effect) > 1:
        notes.append(f"Intervals allow for clusters, whose design effect is {effect:.2f}.")
    if shown._outcome.unfitted:
        notes.append(unfitted_note(shown._outcome.unfitted))
    return notes


def unfitted_note(groups: tuple[Any, ...]) -> str:
    """Explain that some fold had no rule for these groups."""
    return (
        f"Some folds leave too few cases to fit the group {listing(groups)}, so its "
        "held-out cases count as misses. Merge or drop very small groups."
    )
