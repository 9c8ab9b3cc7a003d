"""An lm or a glm and its folds, as the shortcuts take them."""

from collections.abc import Callable, Container
from dataclasses import dataclass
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

    @cached_property
    def lacking(self) -> dict[str, Mask]:
        """The factors that some fold's training rows lack a level of, each with a mark for those folds."""
        factors = {label: factor for label, factor in self.design.factors.items() if factor.origin != "logical"}
        marks = {label: self.splits.lack_a_level(factor.codes) for label, factor in factors.items()}
        return {label: lacks for label, lacks in marks.items() if lacks.any()}

    def has_every_level(self, but_for: Container[str] = ()) -> Mask:
        """Which folds train on every level of every factor, leaving some factors aside."""
        complete = np.ones(len(self.splits), bool)
        for label, lacks in self.lacking.items():
            if label not in but_for:
                complete &= ~lacks
        return complete
