"""The results paragraph of a report, in APA style."""

from discrim.analysis.selection import has_selected
from discrim.errors import plural
from discrim.render import Italic
from discrim.summary.header import kind_of_priors, title
from discrim.summary.section import Subject
from discrim.summary.words import decimal, in_words, setting

_SPACE = "\N{NO-BREAK SPACE}"


def results_paragraph(subject: Subject, method: str) -> list[str | Italic]:
    """Describe the sample, priors, variables and hit rate, around the sentences on the `method`."""
    results, state, shown = subject.results, subject.state, subject.leading
    priors = kind_of_priors(state)
    excluded = costs = imputed = ""
    if results.n_dropped:
        excluded = f", after excluding {plural(results.n_dropped, 'case')} with missing values"
    if state.costs is not None:
        costs = ", and each case was assigned to the group of least expected cost"
    if state.training.design.fills is not None:
        imputed = "Any missing predictors were imputed. "
    if priors == "proportional":
        priors = "proportional to group size"
    elif priors == "given":
        priors = f"set to {in_words([setting(prior) for prior in results.priors])}"
    words: list[str | Italic] = [
        f"A {title(state).lower()} was used to predict {results.groups.name} "
        f"({in_words([str(group) for group in results.groups])}; ",
        Italic("N"),
        f"{_SPACE}={_SPACE}{results.nobs:,}{excluded}). {imputed}"
        f"Prior probabilities were {priors}{costs}. "
        f"{method}The model used {in_words(results.variables) or 'no predictors'}.",
    ]
    if shown is None:
        return words
    validation = shown._outcome.source.phrase
    if shown._outcome.n_folds and has_selected(state):
        validation += " and selection redone in every fold"
    lower, upper = shown.conf_int().loc["hit_rate"]
    return [
        *words,
        f" With {validation}, {shown.hit_rate:.1%} of cases were classified "
        f"correctly, 95% CI [{lower:.1%}, {upper:.1%}], against a chance rate of "
        f"{shown.chance_rate:.1%}, Huberty's ",
        Italic("I"),
        f"{_SPACE}={_SPACE}{decimal(shown.huberty_i)}.",
    ]
