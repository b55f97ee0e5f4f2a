"""The results that every model gives."""

from os import PathLike

from discrim.results.reported import Reported
from discrim.results.steps import SelectionLog
from discrim.saving import writing as storage


class Results(Reported):
    """An immutable fit, whose statistics are computed when first asked for.

    Results pickle, with their training rows. To share a rule without the rows, use `save`.
    """

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted rule as versioned JSON, for `discrim.load`.

        The file has the design, the group moments and the summary's tables, but no training rows.
        Moments still say much about a tiny group: the mean of a group of one is that case. The
        summary's cross-validation is run now, unless a summary has run it already.

        Parameters
        ----------
        path : path-like
            Replaced only once the new file is complete.
        """
        storage.save(self, path, self._selection_record())

    def _selection_record(self) -> SelectionLog | None:
        return None
