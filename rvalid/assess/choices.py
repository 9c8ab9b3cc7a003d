"""The candidates of a tuned model, over all the outer folds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.metrics.catalogue import METRICS
from rvalid.metrics.intervals import defined_mean
from rvalid.models.trained import Choice


class Choices(NamedTuple):
    """`inner` has a row for each outer fold. `estimate` and `std_error` are means over those, and `times` a count."""

    metric: str
    inner: Floats
    estimate: Floats
    std_error: Floats
    times: Ints

    def best(self, maximize: bool | None) -> int | None:
        """The best candidate, if it is known which way is better."""
        ideal = METRICS[self.metric].ideal if self.metric in METRICS else None
        if maximize is not None:
            return int(np.nanargmin(-self.estimate if maximize else self.estimate))
        return None if ideal is None else int(np.nanargmin(np.abs(self.estimate - ideal)))

    def shortlist(self, most: int) -> Ints:
        """The candidates chosen most often, and then those that scored nearest to the favourite, in their order."""
        gaps = np.abs(self.estimate - self.estimate[self.times.argmax()])
        return np.sort(np.lexsort((gaps, -self.times))[:most])


def among_candidates(by_fold: Iterable[Sequence[Choice]]) -> list[Choice]:
    """Each fold's outermost choice that has a table of candidates."""
    outermost = (next((made for made in each if made.candidates is not None), None) for each in by_fold)
    return [made for made in outermost if made is not None]


def choices(tables: list[pd.DataFrame]) -> Choices:
    """From the table of candidates of each outer fold, or of one fit."""
    inner, errors, chosen = (
        np.array([table[name].to_numpy() for table in tables]) for name in ("estimate", "std_error", "chosen")
    )
    estimate, std_error = (np.array([defined_mean(column) for column in each.T]) for each in (inner, errors))
    return Choices(tables[0]["metric"].iloc[0], inner, estimate, std_error, chosen.sum(axis=0))
