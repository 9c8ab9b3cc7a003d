"""Predictions that differ only by a solver's rounding, made equal."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.responses.predicted import Predictions


def restore_ties(predictions: Predictions) -> None:
    """Work in place. Two folds that each fit a cell's rate as 3 in 10 must tie, and 5 in 10 must reach 0.5."""
    for column in predictions.values.T:
        _restore(column, predictions.scale == "probabilities")


def _restore(predicted: Floats, probabilities: bool) -> None:
    if probabilities:
        rounded = np.round(predicted, 3)
        near = (np.abs(predicted - rounded) < 1e-11) & (rounded > 0) & (rounded < 1)
        predicted[near] = rounded[near]
    ordered = np.sort(predicted)
    gaps = np.diff(ordered)
    slack = 4e-11 * np.minimum(ordered[1:], 1 - ordered[1:]) if probabilities else 1e-14 * np.abs(ordered[1:])
    close = np.flatnonzero((gaps > 0) & (gaps <= slack))
    if len(close) == 0:
        return
    higher, lower = ordered[close + 1], ordered[close]
    starts = np.append(True, lower[1:] != higher[:-1])
    chain = np.cumsum(starts) - 1
    lowest = lower[starts][chain]
    # A long chain of close values is real spread, not rounding.
    tied = np.isin(chain, chain[higher - lowest > 3 * slack[close]], invert=True)
    moved = np.flatnonzero(np.isin(predicted, higher[tied]))
    predicted[moved] = lowest[np.searchsorted(higher, predicted[moved])]
