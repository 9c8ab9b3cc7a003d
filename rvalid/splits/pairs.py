"""Folds in which the AUC and the concordance can compare pairs of rows that one fit scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.responses.response import Response
from rvalid.splits.folds import Splits
from rvalid.splits.partitions import kfold
from rvalid.splits.units import Structure, units_of

_FEWEST_ROWS = 3
"""In smaller folds most rows meet one partner at most, and the estimate is mostly noise."""
_MOST_SINGLE_GROUPS = 20
"""So few groups are centres, each worth its own AUC. More are subjects, who must be ranked against each other."""
_FOLDS = 10
_UNITS_A_FOLD = 4


def hold_pairs(splits: Splits, structure: Structure, response: Response) -> bool:
    """Whether the folds hold enough pairs, as those of leave-one-out do not."""
    if len(splits) == 1:
        return True
    if len(splits.test) < _FEWEST_ROWS * len(splits):
        return False
    folds = int(splits.fold.max())
    if structure.groups is not None and folds > _MOST_SINGLE_GROUPS and folds == units_of(structure).count:
        return False
    if not response.classes or response.trials is not None:
        return True
    actual = response.values[splits.test].astype(np.intp)
    sizes = np.bincount(actual)
    is_rarest = actual == np.argmin(np.where(sizes > 0, sizes, len(actual) + 1))
    of_rarest = np.bincount(splits.owner[is_rarest], minlength=len(splits))
    return bool(2 * of_rarest[of_rarest < splits.n_test].sum() > of_rarest.sum())


def folds_for_pairs(structure: Structure, response: Response) -> Splits:
    """Up to ten folds, stratified by the outcome. They take no seed, since leave-one-out needs none."""
    outcome = response.values if response.events is None else response.events > 0
    stratified = replace(structure, strata=pd.factorize(outcome)[0])
    return kfold(stratified, int(np.clip(units_of(structure).count // _UNITS_A_FOLD, 2, _FOLDS)), seed=1)
