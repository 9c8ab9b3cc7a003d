"""An lm or a glm and its folds, as the shortcuts take them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.columns import Table
from rvalid.models.base.fold_results import Want
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False)
class FoldProblem:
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
        return self.design.offset(self.variables, len(self.y)) if self.design.terms.offsets else None
