"""What all the folds of one model share, and the results that the shortcuts fill in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.families import Family
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.columns import Table
from rvalid.models.base.fold_results import Want
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False)
class Task:
    """A model and its folds. `design` is learned on all rows, and `tolerance` is R's threshold for aliasing."""

    table: Table
    variables: Variables
    design: Design
    y: Floats
    weights: Floats | None
    family: Family
    tolerance: float
    splits: Splits
    want: Want
    tick: Callable[[int], Any]

    @cached_property
    def offset(self) -> Floats | None:
        return self.design.offset(self.variables, len(self.y))


@dataclass(eq=False)
class Answers:
    """Which folds are solved, with their predictions for the test rows and whatever else is wanted of them."""

    exact: Mask
    predicted: Floats
    everywhere: Floats | None
    coefficients: Floats | None
    eta: Floats | None = None
    """The linear predictor of the fit to all rows."""
    is_separated: bool = False
    """Whether that fit has no maximum."""
    aliased: tuple[str, ...] = ()
    separated: list[int] = field(default_factory=list)

    @classmethod
    def empty(cls, task: Task) -> "Answers":
        folds = len(task.splits)
        return cls(
            np.zeros(folds, bool),
            np.full(len(task.splits.test), np.nan),
            np.full((folds, task.splits.n), np.nan) if task.want == "everywhere" else None,
            np.full((folds, len(task.design.names)), np.nan) if task.want == "coefficients" else None,
        )
