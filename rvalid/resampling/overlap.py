"""Test rows that a model has already learned from."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError, warn
from rvalid.frames import unchanged
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.sample import Sample
from rvalid.text import clip, counted

_DEPENDENCE = 20
"""How many times as often as under independence two rows that agree in one column may agree in the others."""
_STANDARD_DEVIATIONS = 5
_DIGITS_COMPARED = 5
"""A copy of a fraction may have been through single precision, or through a file that kept six decimals."""
_DIGITS_RECORDED = 7
"""A value with more was computed or simulated, and two cases do not share it."""
_MOST_REPEATED = 0.06
"""The share of test rows that may repeat a record. Real tables hold a few twice: MASS's birthwt, 5 of 189."""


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
    if not shared.any():
        return
    example = f"such as row {clip(str(test.index[shared][0]))}"
    if _are_repeated_records(training, test, used, shared):
        warn(f"The values of {counted(int(shared.sum()), 'test row')}, {example}, also occur among {source}.")
        return
    count = f"All {len(test):,}" if shared.all() else f"{shared.sum():,} of the {len(test):,}"
    raise RvalidError(
        f"{count} test rows, {example}, are among {source}, so scoring them would flatter the model. Leave them out "
        "of the test rows, or validate the model on one table with cv."
    )


def has_overlap(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str]) -> bool:
    shared = shared_rows(training, test, used)
    return bool(shared.any()) and not _are_repeated_records(training, test, used, shared)


def _are_repeated_records(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str], shared: Mask) -> bool:
    """Whether the shared rows are a few cases that were recorded alike, and not one case put into both tables.

    Tables that were cut from one frame say so by their labels. Once they are renumbered, a slip in slicing or
    appending shows as shared rows at an end of a table.
    """
    if shared.mean() > _MOST_REPEATED:
        return False
    if not test.index.to_flat_index().isin(training.index.to_flat_index()).any():
        return True
    n, names = len(training), [name for name in _common_columns(training, test) if name in used]
    values = _combined([_codes(training[name], test[name]) for name in names], n + len(test))
    labelled = _combined([values, _label_codes(training, test)], n + len(test))
    is_renumbered = all(frame.index.equals(pd.RangeIndex(len(frame))) for frame in (training, test))
    has_same_label = not is_renumbered and np.isin(labelled[n:][shared], labelled[:n]).any()
    is_at_an_end = shared[[0, -1]].any() or np.isin(values[[0, n - 1]], values[n:][shared]).any()
    fractions = test[names][shared].select_dtypes("floating").to_numpy(float, na_value=np.nan)
    is_rounded = np.allclose(_significant(fractions, _DIGITS_RECORDED), fractions, 1e-14, 0, equal_nan=True)
    return is_rounded and not has_same_label and not is_at_an_end


def shared_rows(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str]) -> Mask:
    """The test rows that repeat a training row, unless they are few enough to be equal by chance.

    The model's columns may be too coarse to tell, so rows are also compared with their index labels, and in every
    column that the tables have in common. Among millions of pairs of rows, one may agree in its first digits by
    chance, so a row that stands alone must agree in more.
    """
    shared = _shared_to_digits(training, test, used, _DIGITS_COMPARED)
    return _shared_to_digits(training, test, used, _DIGITS_RECORDED) if shared.sum() == 1 else shared


def _shared_to_digits(training: pd.DataFrame, test: pd.DataFrame, used: Collection[str], digits: int) -> Mask:
    codes = {name: _codes(training[name], test[name], digits) for name in _common_columns(training, test)}
    of_model = [codes[name] for name in used if name in codes]
    if not of_model:
        return np.zeros(len(test), bool)
    n = len(training)
    if all(np.array_equal(each[:n], each[n:]) for each in codes.values()):
        return np.ones(n, bool)
    labels = _label_codes(training, test)
    found = (_beyond_chance(columns, n) for columns in (of_model, [*of_model, labels], [*codes.values()]))
    return max(found, key=np.count_nonzero)


def _common_columns(training: pd.DataFrame, test: pd.DataFrame) -> list[str]:
    first, second = (set(frame.columns[~frame.columns.duplicated(keep=False)]) for frame in (training, test))
    return sorted(first & second)


def _label_codes(training: pd.DataFrame, test: pd.DataFrame) -> Ints:
    return _codes(training.index.to_flat_index().to_series(), test.index.to_flat_index().to_series())


def _significant(values: Floats, digits: int) -> Floats:
    """R's signif, but whole numbers, which may be codes, keep every digit."""
    with np.errstate(all="ignore"):
        scale = 10 ** (digits - 1 - np.floor(np.log10(np.abs(values))))
        return np.where(values == np.rint(values), values, np.rint(values * scale) / scale)


def _codes(training: pd.Series, test: pd.Series, digits: int = _DIGITS_COMPARED) -> Ints:
    """A number for each training row and then each test row, which is the same where their values are."""
    values = pd.concat([training, test], ignore_index=True)
    if pd.api.types.infer_dtype(values) == "mixed":  # Lists and the like cannot be hashed.
        values = values.astype(str)
    elif values.dtype.kind == "f":
        values = pd.Series(_significant(values.to_numpy(float, na_value=np.nan), digits))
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
