"""Predictions that differ only by a solver's rounding, made equal."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.responses.predicted import Predictions

_AT_ONCE = 1 << 16
_SOLVED = 1e-11  # How far a solver leaves a probability from its true value.
_SOLVED_SHARE = 4e-11  # The same near 0 or 1, as a share of the distance from there.
_ROUNDING = 1e-14  # The relative error of any other prediction.


def restore_ties(predictions: Predictions) -> None:
    """Work in place. Two folds that each fit a cell's rate as 3 in 10 must tie, and 5 in 10 must reach 0.5."""
    if len(predictions):
        for column in predictions.values.T:
            _restore(column, predictions.scale == "probabilities")


def _restore(predicted: Floats, are_probabilities: bool) -> None:
    blocks = np.split(predicted, range(_AT_ONCE, len(predicted), _AT_ONCE))
    if are_probabilities:
        for block in blocks:
            rounded = np.round(block, 3)
            near = (np.abs(block - rounded) < _SOLVED) & (rounded > 0) & (rounded < 1)
            block[near] = rounded[near]
    blurred, lowest = _ties(np.sort(predicted), are_probabilities)
    if len(blurred):
        for block in blocks:
            places = np.minimum(np.searchsorted(blurred, block), len(blurred) - 1)
            moved = blurred[places] == block
            block[moved] = lowest[places[moved]]


def _slack(values: Floats, are_probabilities: bool) -> Floats:
    return _SOLVED_SHARE * np.minimum(values, 1 - values) if are_probabilities else _ROUNDING * np.abs(values)


def _ties(ordered: Floats, are_probabilities: bool) -> tuple[Floats, Floats]:
    """The values that lie just above another, and the lowest that each is tied with."""
    found = []
    for start in range(0, len(ordered), _AT_ONCE):
        block = ordered[start : start + _AT_ONCE + 1]
        gaps = np.diff(block)
        found.append(start + np.flatnonzero((gaps > 0) & (gaps <= _slack(block[1:], are_probabilities))))
    close = np.concatenate(found)
    lower, higher = ordered[close], ordered[close + 1]
    starts = lower != np.append(np.nan, higher[:-1])
    chain = np.cumsum(starts) - 1
    lowest = lower[starts][chain]
    # A long chain of close values is real spread, not rounding.
    tied = np.isin(chain, chain[higher - lowest > 3 * _slack(higher, are_probabilities)], invert=True)
    return higher[tied], lowest[tied]
