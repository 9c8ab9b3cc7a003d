"""The candidates of a tuned model, over all the outer folds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.metrics.catalogue import METRICS
from rvalid.metrics.pooling import defined_mean
from rvalid.models.base.trained import Choice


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
    found = [made for made in outermost if made is not None]
    return _on_one_path(found) if len(found) > 1 and found[0].log_axis else found


def _on_one_path(paths: list[Choice]) -> list[Choice]:
    """Each fold has penalties of its own, so all are interpolated onto one falling sequence that spans them."""
    (name,) = paths[0].settings[0]
    heights = [-np.log([each[name] for each in path.settings]) for path in paths]
    shared = np.linspace(min(own[0] for own in heights), max(own[-1] for own in heights), max(map(len, heights)))
    values = np.exp(-shared).tolist()
    moved = []
    for path, own in zip(paths, heights, strict=True):
        old = path.candidates
        assert old is not None
        table = pd.DataFrame({"candidate": [f"{name}={value:.4g}" for value in values], "metric": old.metric[0]})
        for column in ("estimate", "std_error"):
            table[column] = np.interp(shared, own, old[column])
        table["chosen"] = np.arange(len(shared)) == np.abs(shared - own[old.chosen.argmax()]).argmin()
        moved.append(replace(path, candidates=table, settings=[{name: value} for value in values]))
    return moved


def choices(tables: list[pd.DataFrame]) -> Choices:
    """From the table of candidates of each outer fold, or of one fit."""
    inner, errors, chosen = (
        np.array([table[name].to_numpy() for table in tables]) for name in ("estimate", "std_error", "chosen")
    )
    estimate, std_error = (np.array([defined_mean(column) for column in each.T]) for each in (inner, errors))
    return Choices(tables[0]["metric"].iloc[0], inner, estimate, std_error, chosen.sum(axis=0))
