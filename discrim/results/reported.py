"""The summary and the HTML report. Each kind of results adds its own facts, tables and notes."""

from os import PathLike
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, listing, show
from discrim.files import write_text
from discrim.report import Figure, Italic, Summary, Table, html_page
from discrim.results.classification import Classification, CrossValidation
from discrim.results.headings import decimal, in_words, plural, table
from discrim.results.plotted import Plotted
from discrim.results.validated import REPEATS

Validation = Classification | bool | int | Literal["loo"] | None


class Reported(Plotted):
    """Results in words and tables."""

    _title: ClassVar[str]

    def summary(self, *, full: bool = False, cv: Validation = True) -> Summary:
        """Report the fit in about one screen.

        Parameters
        ----------
        full : bool
            Add the descriptive analysis and the assumption checks.
        cv : bool, int, "loo" or Classification
            The honest hit rate to lead with. By default it comes from 10 folds × 20 repeats with
            seed 0, and fewer repeats for large data. Give a number of folds, "loo", or the result
            of `cross_validate` or `evaluate` to replace it, or False to leave it out.

        Returns
        -------
        Summary
            It prints as text, and has HTML, LaTeX and Markdown forms.
        """
        honest, why_not = self._honest(cv)
        shown = [each for each in (honest, self._known_resubstitution()) if each is not None]
        blocks: list[Table | str] = [_hit_rates(shown)] if shown else []
        blocks += self._model_blocks()
        if shown:
            blocks.append(
                shown[0]._count_table(f"Classification table ({shown[0].method.lower()})")
            )
        if full:
            blocks += self._descriptive_blocks()
        notes = [*why_not, *(honest._notes() if honest else []), *self._notes(honest, full)]
        return Summary(self._title, self._facts(), blocks, notes)

    def report(self, path: str | PathLike[str], *, cv: Validation = True) -> None:
        """Write one self-contained HTML file: a results paragraph, all tables and the plots.

        Parameters
        ----------
        path : path-like
        cv : bool, int, "loo" or Classification
            As for `summary`.
        """
        from discrim.report import plots

        honest, _ = self._honest(cv)
        figures = []
        with plots.detached():
            for caption, draw in self._figures(honest):
                try:
                    figures.append(Figure(caption, np.ravel(draw())[0].figure))
                except DiscrimError:
                    continue  # The tables say why, as when a model has no variables.
        summary = self.summary(full=True, cv=honest or cv)
        write_text(path, html_page(summary, self._paragraph(honest), figures))

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {plural(len(self.groups), 'group')} of "
            f"{show(self._training.response.name)}, {plural(self.nobs, 'case')}, "
            f"{plural(len(self.variables), 'variable')}; see .summary()>"
        )

    def _honest(self, cv: Validation) -> tuple[Classification | None, list[str]]:
        """Give the held-out classification that `cv` asks for, or why there is none."""
        if cv is True:
            found = self._default_validation
            return (None, [found]) if isinstance(found, str) else (found, [])
        if cv is None or cv is False:
            return None, []
        if not isinstance(cv, Classification):
            return self._validate(self._plan(cv, REPEATS, 0, None)), []
        if not cv.table.index.equals(self.groups):
            raise DiscrimError(
                "cv classifies other groups. Pass a Classification from these results."
            )
        return cv, []

    def _known_resubstitution(self) -> Classification | None:
        is_known = self._training.sample is not None or "resubstitution" in vars(self)
        return self.resubstitution if is_known else None

    def _facts(self) -> list[tuple[str, str]]:
        dropped = f" ({self.n_dropped:,} dropped for missing values)" * bool(self.n_dropped)
        sizes = [f"{group} ({size:,})" for group, size in self.counts.items()]
        more = f" and {len(sizes) - 8} more" * (len(sizes) > 8)
        return [
            ("Response", self._training.response.name),
            ("Cases", f"{self.nobs:,}{dropped}"),
            ("Variables", self._describe_variables()),
            (
                "Rule",
                self._describe_rule() + ", least expected cost" * (self._learner.costs is not None),
            ),
            ("Groups", ", ".join(sizes[:8]) + more),
            ("Priors", self._describe_priors()),
        ]

    def _describe_variables(self) -> str:
        return f"{len(self.variables):,}"

    def _describe_rule(self) -> str:
        raise NotImplementedError

    def _describe_priors(self) -> str:
        priors, counts = self._learner.priors, self._moments.counts
        if np.ptp(priors) < 1e-12:
            return "equal"
        values = ", ".join(f"{prior:.3g}" for prior in priors[:8]) + ", ..." * (len(priors) > 8)
        is_proportional = np.allclose(priors, counts / counts.sum(), rtol=1e-12)
        return f"{'proportional' if is_proportional else 'given'} ({values})"

    def _model_blocks(self) -> list[Table | str]:
        if self._learner.costs is None:
            return []
        return [Table("Costs of misclassification", self.costs)]

    def _descriptive_blocks(self) -> list[Table | str]:
        if not self.variables:
            return []
        return [
            Table("Group means", self.means.T, "coefficient"),
            table("Univariate tests", self.univariate()),
            table("Multivariate tests", self.manova()),
            *self.canonical._tables(),
            table("Distances between groups", self.group_distances()),
            *self.assumptions()._blocks(),
        ]

    def _notes(self, honest: Classification | None, full: bool) -> list[str]:
        notes = []
        if not self.variables:
            notes.append("The model has no variables, so it classifies by the priors alone.")
        elif honest is not None and honest.hit_rate <= honest.max_chance_rate:
            notes.append(
                "On held-out cases the rule does no better than always naming the largest group "
                f"({honest.max_chance_rate:.3f})."
            )
        reasons = {"empty": "having no values", "constant": "being constant"}
        reasons["collinear"] = "following from other variables"
        for reason, words in reasons.items():
            if names := [
                n for n, why in self._dropped.items() if why == reason and self._is_notable(n)
            ]:
                notes.append(f"Left out for {words}: {listing(names)}.")
        if self._training.design.fills is not None:
            notes.append(
                "Missing predictors are imputed, with values learnt from the training rows."
            )
        if self.separators:
            notes.append(
                f"Some groups are separated perfectly by {listing(self.separators)}, alone or with "
                "earlier variables. The rule gives such a direction almost no variance, so its "
                "coefficients are huge and it decides every case that differs on it."
            )
        return notes

    def _is_notable(self, dropped: str) -> bool:
        return True

    def _figures(self, honest: Classification | None) -> list[tuple[str, Any]]:
        shown = honest or self._known_resubstitution()
        return [
            ("The training cases' canonical discriminant scores.", self.plot_scores),
            ("The region assigned to each group.", self.plot_regions),
            *([("True against predicted groups.", shown.plot)] if shown else []),
            (
                "Squared Mahalanobis distances in each group. Normal data follow the line.",
                self.plot_qq,
            ),
            *(
                [
                    (
                        "Log determinants of the covariances, with 95% intervals.",
                        self.plot_log_determinants,
                    )
                ]
                if not np.isnan(self.assumptions().pooled_log_det)
                else []
            ),
        ]

    def _paragraph(self, honest: Classification | None) -> list[str | Italic]:
        """Write the results in APA style."""
        priors, names = self._describe_priors().split()[0], self.variables
        if priors != "equal":
            values = [decimal(prior) for prior in self._learner.priors]
            priors = (
                "proportional to group size"
                if priors == "proportional"
                else f"set to {in_words(values)}"
            )
        words: list[str | Italic] = [
            f"A {self._title.lower()} was used to predict {self._training.response.name} "
            f"({in_words([str(group) for group in self.groups])}; ",
            Italic("N"),
            f" = {self.nobs:,}"
            + f", after excluding {plural(self.n_dropped, 'case')} with missing values"
            * bool(self.n_dropped)
            + f"). Prior probabilities were {priors}"
            + ", and each case was assigned to the group of least expected cost"
            * (self._learner.costs is not None)
            + ". ",
            *self._method_sentences(),
            f"The model used {in_words(names) if names else 'no predictors'}. ",
        ]
        if (shown := honest or self._known_resubstitution()) is not None:
            lower, upper = shown.conf_int().loc["hit_rate"]
            words += [
                f"With {self._describe_validation(shown)}, {shown.hit_rate:.1%} of "
                "cases were classified "
                f"correctly, 95% CI [{lower:.1%}, {upper:.1%}], against a chance rate of "
                f"{shown.chance_rate:.1%}, Huberty's ",
                Italic("I"),
                f" = {decimal(shown.huberty_i)}.",
            ]
        return words

    def _method_sentences(self) -> list[str | Italic]:
        return []

    def _describe_validation(self, shown: Classification) -> str:
        if not isinstance(shown, CrossValidation):
            return (
                "resubstitution, which is optimistic"
                if shown.method == "Resubstitution"
                else "a hold-out set"
            )
        name = shown.method.lower().replace(f" x {shown.n_repeats}", "")
        name += " cross-validation" * ("cross-validation" not in name and "given" not in name)
        return name + f" repeated {shown.n_repeats} times" * (shown.n_repeats > 1)


def _hit_rates(shown: list[Classification]) -> Table:
    rows = [
        [each.hit_rate, *each.conf_int().loc["hit_rate"], each.chance_rate, each.huberty_i]
        for each in shown
    ]
    headings = ["Hit rate", "95% lower", "95% upper", "Chance", "Huberty's I"]
    rates = pd.DataFrame(rows, [each.method for each in shown], headings)
    note = "" if len(shown) > 1 else "Resubstitution flatters a rule; cross_validate() does not."
    return Table("Hit rates", rates, "rate", note if shown[0].method == "Resubstitution" else "")
