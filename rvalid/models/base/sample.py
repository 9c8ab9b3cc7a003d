"""The rows that one model trains on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.formula.values.columns import Table
from rvalid.responses.response import Response
from rvalid.rng import derive_seed
from rvalid.splits.folds import Splits
from rvalid.splits.units import Structure


@dataclass(frozen=True, eq=False)
class Sample:
    """A model's columns and its response, with what a model that resamples the rows again must respect.

    `source` tells which rows are copies of one another. `context` is the table before any rows were dropped, with
    the positions kept: a plain fit learns its terms from that, as in R. `sampling_weights` are for scoring only.
    With a `prediction_level`, predictions get their intervals.
    """

    table: Table
    response: Response
    seed: int | None = None
    groups: Ints | None = None
    time: Ints | Floats | None = None
    source: Ints | None = None
    context: tuple[Table, Ints] | None = None
    threshold: float | None = None
    method: str = "auto"
    errors: str = "raise"
    sampling_weights: Floats | None = None
    prediction_level: float | None = None

    @property
    def is_resample(self) -> bool:
        return self.source is not None

    @property
    def has_copies(self) -> bool:
        return self.source is not None and len(np.unique(self.source)) < len(self.source)

    def inner_structure(self, own: Mapping[str, Any] | None = None) -> Structure:
        """What folds within these rows must respect: the run's groups and time, unless a model has its `own`.

        Failing both, copies of a row stay together.
        """
        roles = {"groups": self.groups, "time": self.time, **(own or {})}
        if self.has_copies and roles["groups"] is None and roles["time"] is None:
            roles["groups"] = self.source
        return Structure(self.table.n, **roles)

    @property
    def whole_table(self) -> Table:
        """The table that a plain fit learns its terms from."""
        return self.table if self.context is None else self.context[0]

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            response=self.response.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            source=rows if self.source is None else self.source[rows],
            context=None,
            sampling_weights=None if self.sampling_weights is None else self.sampling_weights[rows],
        )

    def of_fold(self, splits: Splits, i: int) -> Self:
        """Fold i's training rows, with a seed of their own."""
        seed = derive_seed(self.seed or 0, int(splits.rep[i]), int(splits.fold[i]))
        return replace(self.take(splits.train_rows(i)), seed=seed, prediction_level=None)
