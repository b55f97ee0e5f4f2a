"""Results of stepwise selection followed by a linear rule."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd

from discrim.core.arrays import Array
from discrim.core.rules.covariance import SEPARATING_VARIANCE
from discrim.core.selection.stepwise import Selection, StopReason
from discrim.data.arguments import choice, whole_number
from discrim.errors import DiscrimError, listing
from discrim.render import Table
from discrim.results.candidates import candidate_table, replay, step_statistics
from discrim.results.classification import Classification
from discrim.results.headings import in_words, plural, setting, table
from discrim.results.linear import LinearResults
from discrim.results.steps import SelectionLog, step_columns, step_frame, visible_moves

_CRITERIA = {"pillai": "Pillai's trace", "wilks": "Wilks' lambda"}


@dataclass(frozen=True, repr=False, eq=False)
class StepwiseResults(LinearResults):
    """The results of `StepwiseDA.fit`: `LinearResults`, and how the variables were chosen."""

    _title = "Stepwise discriminant analysis"

    @property
    def steps(self) -> pd.DataFrame:
        """A row for each step, numbered from 1.

        The columns are ``action`` ("enter", "remove" or "include"), ``variable``, the criterion's
        ``statistic`` after the step, the variable's ``change`` to it (a gain in Pillai's trace, or
        a ratio of Wilks' lambdas), the ``threshold`` for that change, its uncorrected ``pvalue``,
        and ``n_candidates``.
        """
        return step_frame(self._steps)

    @property
    def stop_reason(self) -> StopReason:
        """Why selection ended."""
        return self._log.stop_reason

    def candidates(
        self, step: int | None = None, action: Literal["enter", "remove"] | None = None
    ) -> pd.DataFrame:
        """Test every candidate as it stood at one step, the likeliest to move first.

        Parameters
        ----------
        step : int, optional
            Counting from 1. By default the end, where the first row is the best one refused.
        action : {"enter", "remove"}, optional
            Test the variables outside the model, or those in it. By default, whichever that
            step did.

        Returns
        -------
        DataFrame
            Columns ``change``, ``pvalue`` (by normal theory, uncorrected), ``partial_f``,
            ``partial_r2``, ``tolerance`` (the share of total variance that the other variables
            leave unexplained) and ``min_tolerance`` (SAS's: the least in the model if it
            entered). A collinear candidate has only its tolerances.
        """
        moves = visible_moves(self._selection)
        step = len(moves) + 1 if step is None else whole_number("step", step, 1, len(moves) + 1)
        if action is None:
            removed = step <= len(moves) and moves[step - 1].action == "remove"
            action = "remove" if removed else "enter"
        choice("action", action, "enter", "remove")
        search = next(islice(replay(self._selection, self._moments), step - 1, None))
        return candidate_table(
            search, self._selection.options, action == "remove", self._training.design.names
        )

    def step_statistics(self) -> pd.DataFrame:
        """Give SAS's selection summary: after each step, both criteria with their F tests.

        ``ascc`` is the average squared canonical correlation. No p-value here is adjusted for
        selection.
        """
        statistics = step_statistics(replay(self._selection, self._moments), self._moments)
        return self.steps[["action", "variable"]].assign(**statistics)

    def plot_steps(self, *, ax: Any = None) -> Any:
        """Plot each step's change against its threshold, and the candidate that was refused.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure.
        """
        from discrim import plots

        steps, log = self.steps, self._log
        refused = None
        if log.refused is not None and log.refused["action"] != "remove":
            refused = pd.Series(log.refused)
        if log.options.criterion == "pillai":
            return plots.steps(steps, refused, change_label="Gain in Pillai's trace", ax=ax)
        ratios = ["change", "threshold"]
        steps[ratios] = 1 - steps[ratios]
        if refused is not None:
            refused[ratios] = 1 - refused[ratios]
        return plots.steps(steps, refused, change_label="Partial R²", ax=ax)

    @property
    def _selection(self) -> Selection:
        if self._fit.selection is None:
            raise DiscrimError(
                "A saved rule keeps its steps, but not the other candidates. Fit it again."
            )
        return self._fit.selection

    @cached_property
    def _steps(self) -> dict[str, Any]:
        return step_columns(
            self._selection, visible_moves(self._selection), self._training.design.names
        )

    @cached_property
    def _log(self) -> SelectionLog:
        separates_all = bool(len(self._fit.covariance.separators)) and self._separates_all()
        return SelectionLog.of(
            self._selection, self._steps, self._training.design.names, separates_all
        )

    def _separates_all(self) -> bool:
        gaps = self._linear_rule(self._fit).gaps
        # Groups that differ in a separating direction lie about 1/SEPARATING_VARIANCE apart.
        return bool(np.count_nonzero(gaps < SEPARATING_VARIANCE**-0.5) == len(gaps))

    def _selection_record(self) -> SelectionLog:
        return self._log

    def _collinear(self) -> Array:
        search = self._selection.search
        collinear: Array = search.collinear()[0] & (search.size[0] < self._moments.df)
        chosen = search.model[0].copy()
        chosen[self._fit.variables] = False
        return np.asarray(collinear | chosen)

    def _is_notable(self, dropped: str) -> bool:
        # The last level of a factor always follows from the others.
        factor, bracket, _ = dropped.partition("[")
        is_level = bracket and any(name.startswith(factor + bracket) for name in self.variables)
        return not (is_level and self._dropped[dropped] == "collinear")

    def _describe_variables(self) -> str:
        return f"{len(self.variables):,} of {plural(self._log.n_candidates, 'candidate')}"

    @property
    def _standard(self) -> str:
        """The threshold and level in words."""
        options = self._log.options
        has_choice = options.criterion == "pillai" or options.threshold == "permutation"
        if has_choice and options.f_enter is None:
            return f"{options.threshold} threshold, {self._log.level}"
        return self._log.level

    def _facts(self) -> list[tuple[str, str]]:
        options = self._log.options
        direction = "entry and removal" if options.direction == "both" else options.direction
        selection = f"{direction} by {_CRITERIA[options.criterion]}, {self._standard}"
        return [*super()._facts(), ("Selection", selection)]

    def _model_blocks(self, full: bool) -> list[Table | str]:
        criterion, steps = self._log.options.criterion, self.steps.rename_axis("Step")
        if (steps["action"] == "enter").all():
            steps = steps.drop(columns="action")
        change = "Gain" if criterion == "pillai" else "Ratio"
        shown = table("Selection steps", steps, statistic=_CRITERIA[criterion], change=change)
        blocks: list[Table | str] = [shown, self._log.stop_sentence, *super()._model_blocks(full)]
        return blocks if len(steps) else blocks[1:]

    def _notes(self, honest: Classification | None, full: bool) -> list[str]:
        notes, options = super()._notes(honest, full), self._log.options
        if full and self.variables:
            notes.append(
                "The tests of the chosen variables are not adjusted for their selection, "
                "so their p-values are too small."
            )
        by_folda = options.threshold == "folda" and options.criterion == "pillai"
        if by_folda and options.f_enter is None:
            notes.append("folda's threshold holds alpha at the first step only.")
        if options.threshold != "permutation" and (rare := self._rare_indicators()):
            notes.append(
                f"The smallest group is too small for a rare indicator like {listing(rare)}, "
                'which normal theory admits too easily. Check with threshold="permutation".'
            )
        return notes

    @property
    def _is_crowded(self) -> bool:
        return False  # selection is already the remedy, and takes no shrinkage

    def _rare_indicators(self) -> list[str]:
        """Name the 0/1 variables whose rarer value the smallest group should hardly have."""
        moments = self._fit.moments
        share = moments.center
        is_binary = np.isclose(moments.total / self.nobs, share * (1 - share), rtol=1e-9, atol=0)
        is_rare = np.minimum(share, 1 - share) * moments.counts.min() < 2
        names = self._names(self._fit.variables[is_binary & is_rare])
        return [name for name in names if name not in self.separators]

    def _figures(self, honest: Classification | None) -> list[tuple[str, Any]]:
        return [
            ("Each step of selection against its threshold.", self.plot_steps),
            *super()._figures(honest),
        ]

    def _method_sentences(self) -> str:
        options = self._log.options
        names = {"forward": "Forward selection", "backward": "Backward elimination"}
        standard = re.sub(
            r"alpha ([^, ]+)", lambda found: f"α = {setting(float(found[1]))}", self._standard
        )
        name = names.get(options.direction, "Stepwise entry and removal")
        if options.max_variables is not None:
            standard += f", at most {plural(options.max_variables, 'variable')}"
        forced = self.steps.query("action == 'include'")["variable"].tolist()
        including = f", with {in_words(forced)} entered regardless" if forced else ""
        return (
            f"{name} by {_CRITERIA[options.criterion]} ({standard.replace('Sidak', 'Šidák')}) "
            f"kept {self._describe_variables()}{including}. "
        )
