"""Test rows that a model has already learned from."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Ints, Mask
from rvalid.errors import RvalidError
from rvalid.frames import unchanged
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.sample import Sample
from rvalid.text import clip

_DEPENDENCE = 20
"""How many times as often as under independence two rows that agree in one column may agree in the others."""
_STANDARD_DEVIATIONS = 5


def refuse_fitted_rows(fits: Iterable[Fit], frame: pd.DataFrame, rows: Ints) -> None:
    """Refuse to score those rows of a frame if one of the fits was made on some of them."""
    for fit in fits:
        if not fit.model.traits.is_fixed and len(fit.rows):
            source = f"the rows that {clip(repr(fit.model.label))} was fitted to"
            refuse_overlap(
                unchanged(fit.frame).take(fit.rows), frame.take(rows), columns_read(fit.model, fit.sample), source
            )


def columns_read(model: Model, sample: Sample) -> list[str]:
    """The names by which a model reads its sample from a frame."""
    return [*sample.table.columns, *(part.weights for part in model.parts() if isinstance(part.weights, str))]


def refuse_overlap(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str], source: str) -> None:
    """`used` names the columns that the model reads, and `source` the training rows."""
    shared = shared_rows(training, test, used)
    if shared.any():
        count = f"All {len(test):,}" if shared.all() else f"{shared.sum():,} of the {len(test):,}"
        raise RvalidError(
            f"{count} test rows, such as row {clip(str(test.index[shared][0]))}, are among {source}, so scoring them "
            "would flatter the model. Leave them out of the test rows, or validate the model on one table with cv."
        )


def shared_rows(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str]) -> Mask:
    """The test rows that repeat a training row, unless they are few enough to be equal by chance.

    The model's columns may be too coarse to tell, so rows are also compared with their index labels, and in every
    column that the tables have in common.
    """
    single = [set(frame.columns[~frame.columns.duplicated(keep=False)]) for frame in (training, test)]
    codes = {name: _codes(training[name], test[name]) for name in sorted(single[0] & single[1])}
    of_model = [codes[name] for name in used if name in codes]
    if not of_model:
        return np.zeros(len(test), bool)
    n = len(training)
    if all(np.array_equal(each[:n], each[n:]) for each in codes.values()):
        return np.ones(n, bool)
    labels = _codes(training.index.to_flat_index().to_series(), test.index.to_flat_index().to_series())
    found = (_beyond_chance(columns, n) for columns in (of_model, [*of_model, labels], [*codes.values()]))
    return max(found, key=np.count_nonzero)


def _codes(training: pd.Series, test: pd.Series) -> Ints:
    """A number for each training row and then each test row, which is the same where their values are."""
    values = pd.concat([training, test], ignore_index=True)
    if pd.api.types.infer_dtype(values) == "mixed":  # Lists and the like cannot be hashed.
        values = values.astype(str)
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _combined(columns: Sequence[Ints], n: int) -> Ints:
    """Codes for the distinct rows."""
    codes = np.zeros(n, np.int64)
    for column in columns:
        codes = pd.factorize(codes * (column.max() + 1) + column)[0]
    return codes


def _beyond_chance(columns: Sequence[Ints], n: int) -> Mask:
    """The test rows that equal one of the first n rows, or none if chance could explain that many.

    There are two kinds of chance. A new row repeats an old one about as often as the old ones repeat each other
    (Good 1953, Biometrika 40). And both tables may run through the same values of their finest column, such as a
    dose or a row number, so that only the columns that can differ at one such value are left to agree.
    """
    finest, *others = sorted(columns, key=lambda codes: -codes[:n].max())
    whole = _combined(columns, len(finest))
    equal: Mask = np.isin(whole[n:], whole[:n])
    if not equal.any():
        return equal
    by_repetition = len(equal) * np.mean(np.bincount(whole[:n])[whole[:n]] > 1)
    varying = [codes for codes in others if _combined([finest, codes], len(finest)).max() > finest.max()]
    agreement = _agreement(_combined(varying or others, len(finest))[:n])
    near_misses = np.count_nonzero(np.isin(finest[n:], finest[:n]) & ~equal)
    expected = by_repetition + (equal.sum() + _DEPENDENCE * (near_misses + 1)) * agreement
    return equal & bool(equal.sum() > expected + _STANDARD_DEVIATIONS * np.sqrt(expected))


def _agreement(codes: Ints) -> float:
    """The chance that two rows have the same code: any two, or neighbours, as in a sorted table. It is never 0."""
    counts = np.bincount(codes).astype(float)
    any_two = (counts @ (counts - 1) + 2) / (len(codes) * (len(codes) - 1) + 2)
    return float(max(any_two, np.count_nonzero(codes[1:] == codes[:-1]) / len(codes)))
