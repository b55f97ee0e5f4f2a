"""The results paragraph of a report, in APA style."""

from discrim.render import Italic
from discrim.results.classification import RESUBSTITUTION, Classification, CrossValidation
from discrim.results.fitted import Fitted
from discrim.results.headings import decimal, in_words, plural, setting

_SPACE = "\N{NO-BREAK SPACE}"


def results_paragraph(
    results: Fitted, analysis: str, priors: str, method: str, shown: Classification | None
) -> list[str | Italic]:
    """Describe the method, priors, variables and hit rate.

    `priors` is "equal", "proportional" or "given", and `method` has any sentences on the model.
    """
    excluded = costs = imputed = ""
    if results.n_dropped:
        excluded = f", after excluding {plural(results.n_dropped, 'case')} with missing values"
    if results._learner.costs is not None:
        costs = ", and each case was assigned to the group of least expected cost"
    if results._training.design.fills is not None:
        imputed = "Any missing predictors were imputed. "
    if priors == "proportional":
        priors = "proportional to group size"
    elif priors == "given":
        priors = f"set to {in_words([setting(prior) for prior in results.priors])}"
    words: list[str | Italic] = [
        f"A {analysis.lower()} was used to predict {results.groups.name} "
        f"({in_words([str(group) for group in results.groups])}; ",
        Italic("N"),
        f"{_SPACE}={_SPACE}{results.nobs:,}{excluded}). {imputed}"
        f"Prior probabilities were {priors}{costs}. "
        f"{method}The model used {in_words(results.variables) or 'no predictors'}.",
    ]
    if shown is None:
        return words
    validation = _validation(shown, selects=analysis.startswith("Stepwise"))
    lower, upper = shown.conf_int().loc["hit_rate"]
    return [
        *words,
        f" With {validation}, {shown.hit_rate:.1%} of cases were classified "
        f"correctly, 95% CI [{lower:.1%}, {upper:.1%}], against a chance rate of "
        f"{shown.chance_rate:.1%}, Huberty's ",
        Italic("I"),
        f"{_SPACE}={_SPACE}{decimal(shown.huberty_i)}.",
    ]


def _validation(shown: Classification, selects: bool) -> str:
    if not isinstance(shown, CrossValidation):
        is_training = shown.method == RESUBSTITUTION
        return "resubstitution, which is optimistic" if is_training else "a hold-out set"
    name = shown.method.lower().replace(f" x {shown.n_repeats}", "")
    if name.startswith("leave"):
        name += " cross-validation"
    if shown.n_repeats > 1:
        name += f" repeated {shown.n_repeats} times"
    return f"{name} and selection redone in every fold" if selects else name
