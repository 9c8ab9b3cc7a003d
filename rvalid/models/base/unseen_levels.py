"""Which predictions are for a level that their training rows lack, and so rest on the mean of those rows' coding."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Mask
from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Fit, Model
from rvalid.splits.folds import Splits
from rvalid.text import counted, quoted


@dataclass(frozen=True, eq=False)
class UnseenLevels:
    """`affected` has an entry for each prediction, and `factors` names those whose levels were lacking."""

    affected: Mask
    factors: tuple[str, ...]

    def sentence(self) -> str:
        """What a result says of them, or nothing if there are none."""
        if not self.factors:
            return ""
        return (
            f"In {self.affected.sum():,} of {counted(len(self.affected), 'prediction')}, a level of "
            f"{quoted(self.factors, 4, last='or')} that the training rows lack was coded as their mean."
        )


def unseen_in_folds(model: Model, table: Table, splits: Splits, target: Table | None = None) -> UnseenLevels:
    """For each entry of `splits.test`, which are rows of `target` if there is one, and else of the training `table`."""
    affected = np.zeros(len(splits.test), bool)
    factors = []
    if model.earlier_fits():  # Their coding was settled before these folds were made.
        return UnseenLevels(affected, ())
    for part in model.parts():
        in_target = {} if target is None else part.coded_factors(target)
        for label, factor in part.coded_factors(table).items():
            if target is None:
                lacking = splits.tests_unseen_level(factor.codes)
            else:
                used = factor.used()
                lacking = in_target[label].recode(used, keep_others=True).codes[splits.test] >= len(used)
            if lacking.any():
                affected |= lacking
                factors.append(label)
    return UnseenLevels(affected, tuple(dict.fromkeys(factors)))


def unseen_in_new_rows(fit: Fit, table: Table) -> UnseenLevels:
    """For each of some new rows, as read by the fit. An unexpected level raises `UnseenLevelError`."""
    design = fit.trained.final.design
    affected = np.zeros(table.n, bool)
    factors = []
    for label, factor in design.factors_in(fit.trained.inputs(table)).items() if design.factors else ():
        if factor.shares is not None:
            affected |= factor.codes == len(factor.levels)
            factors.append(label)
    return UnseenLevels(affected, tuple(factors))
