"""The summary and the HTML report. Each kind of results adds its own facts, tables and notes."""

from os import PathLike
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from discrim.errors import DiscrimError, listing, show
from discrim.files import write_text
from discrim.render import Figure, Summary, Table, html_page
from discrim.results.classification import RESUBSTITUTION, Classification
from discrim.results.headings import by_variable, mean_decimals, plural, table
from discrim.results.paragraph import results_paragraph
from discrim.results.plotted import Plotted
from discrim.results.validated import REPEATS

MOST_GROUPS_ON_SCREEN = 10
_DROPPED_FOR = {
    "empty": "having no values",
    "constant": "being constant",
    "collinear": "being collinear with other variables",
}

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
        blocks += self._model_blocks(full)
        if shown:
            blocks.append(_outcomes(shown[0], full))
        if full:
            blocks += self._descriptive_blocks()
        notes = [*why_not, *(honest._notes() if honest else []), *self._notes(honest, full)]
        return Summary(self._title, self._facts(), blocks, notes)

    def report(self, path: str | PathLike[str], *, cv: Validation = True) -> None:
        """Write one self-contained HTML file: a results paragraph, all tables and the plots.

        Parameters
        ----------
        path : path-like
            Replaced only once the new file is complete.
        cv : bool, int, "loo" or Classification
            As for `summary`.
        """
        from discrim import plots

        honest, _ = self._honest(cv)
        figures = []
        with plots.detached():
            for caption, draw in self._figures(honest):
                try:
                    figures.append(Figure(caption, np.ravel(draw())[0].figure))
                except DiscrimError:
                    continue  # The tables say why, as when a model has no variables.
        summary = self.summary(full=True, cv=honest or cv)
        paragraph = results_paragraph(
            self,
            self._title,
            self._kind_of_priors(),
            self._method_sentences(),
            honest or self._known_resubstitution(),
        )
        write_text(path, html_page(summary, paragraph, figures))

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
        is_known = self._training.sample.cases is not None or "resubstitution" in vars(self)
        return self.resubstitution if is_known else None

    def _facts(self) -> list[tuple[str, str]]:
        dropped = f" ({self.n_dropped:,} dropped for missing values)" if self.n_dropped else ""
        costs = "" if self._learner.costs is None else ", least expected cost"
        sizes = [f"{group} ({size:,})" for group, size in self.counts.items()]
        return [
            ("Response", self._training.response.name),
            ("Cases", f"{self.nobs:,}{dropped}"),
            ("Variables", self._describe_variables()),
            ("Rule", self._describe_rule() + costs),
            ("Groups", _shortened(sizes)),
            ("Priors", self._describe_priors()),
        ]

    def _describe_variables(self) -> str:
        return f"{len(self.variables):,}"

    def _describe_rule(self) -> str:
        raise NotImplementedError

    def _kind_of_priors(self) -> str:
        priors, counts = self._learner.priors, self._moments.counts
        if np.ptp(priors) < 1e-12:
            return "equal"
        return "proportional" if np.allclose(priors, counts / counts.sum(), rtol=1e-12) else "given"

    def _describe_priors(self) -> str:
        kind = self._kind_of_priors()
        values = _shortened([f"{prior:.3g}" for prior in self._learner.priors])
        return kind if kind == "equal" else f"{kind} ({values})"

    def _model_blocks(self, full: bool) -> list[Table | str]:
        if self._learner.costs is None:
            return []
        kind = "number" if (self._learner.costs % 1).any() else "count"
        return [Table("Costs of misclassification", self.costs, kind)]

    def _descriptive_blocks(self) -> list[Table | str]:
        if not self.variables:
            return []
        return [
            by_variable("Group means", self.means.T, mean_decimals(self._fit.moments)),
            table("Univariate tests", self.univariate()),
            table("Multivariate tests", self.manova()),
            *self.canonical._tables(),
            table("Distances between groups", self.group_distances()),
            *self.assumptions()._blocks(),
        ]

    def _notes(self, honest: Classification | None, full: bool) -> list[str]:
        notes = []
        if not self.variables:
            basis = "priors" if self._learner.costs is None else "priors and costs"
            notes.append(f"The model has no variables, so it classifies by the {basis} alone.")
        elif honest is not None and self._learner.costs is None:
            notes += self._if_no_better(honest)
        for reason, words in _DROPPED_FOR.items():
            dropped = (name for name, why in self._dropped.items() if why == reason)
            if names := [name for name in dropped if self._is_notable(name)]:
                notes.append(f"Left out for {words}: {listing(names)}.")
        if self._training.design.fills is not None:
            notes.append(
                "Any missing predictors are imputed, with values learnt from the training rows."
            )
        if self.separators:
            notes.append(
                f"Some groups are separated perfectly by {listing(self.separators)}, alone or with "
                "earlier variables. The rule gives such a direction almost no variance, so its "
                "coefficients are huge and it decides every case that differs on it."
            )
        return notes

    def _if_no_better(self, honest: Classification) -> list[str]:
        # Only priors that follow the group sizes aim at the raw hit rate.
        rival, rate = "chance", honest.chance_rate
        if np.allclose(self._learner.priors, self._moments.counts / self.nobs):
            rival, rate = "always naming the largest group", honest.max_chance_rate
        note = f"On held-out cases the rule does no better than {rival} ({rate:.3f})."
        return [note] if honest.hit_rate <= rate else []

    def _is_notable(self, dropped: str) -> bool:
        return True

    def _figures(self, honest: Classification | None) -> list[tuple[str, Any]]:
        return [
            ("The training cases' canonical discriminant scores.", self.plot_scores),
            ("The region assigned to each group.", self.plot_regions),
            (
                "True against predicted groups.",
                lambda: self.plot_classification(honest or self.resubstitution),
            ),
            (
                "Squared Mahalanobis distances in each group. Normal data follow the line.",
                self.plot_qq,
            ),
            (
                "Log determinants of the covariances, with 95% intervals.",
                self.plot_log_determinants,
            ),
        ]

    def _method_sentences(self) -> str:
        """Say, for the results paragraph, what is particular to this kind of model."""
        return ""


def _shortened(items: list[str]) -> str:
    if len(items) <= MOST_GROUPS_ON_SCREEN:
        return ", ".join(items)
    return f"{', '.join(items[:5])} and {len(items) - 5:,} more"


def _outcomes(shown: Classification, full: bool) -> Table:
    """Give the classification table or, if it would not fit a screen, each group's chief error."""
    counts, title = shown.table, f"Classification table ({shown.method.lower()})"
    if full or len(counts) <= MOST_GROUPS_ON_SCREEN:
        return shown._count_table(title)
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


def _hit_rates(shown: list[Classification]) -> Table:
    rows = [
        [each.hit_rate, *each.conf_int().loc["hit_rate"], each.chance_rate, each.huberty_i]
        for each in shown
    ]
    headings = ["Hit rate", "95% lower", "95% upper", "Chance", "Huberty's I"]
    rates = pd.DataFrame(rows, [each.method for each in shown], headings)
    note = ""
    if len(shown) == 1 and shown[0].method == RESUBSTITUTION:
        note = "Resubstitution flatters a rule; cross_validate() does not."
    return Table("Hit rates", rates, "rate", note)
