"""Metrics that are functions of the four cells of the confusion table."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases

Rate = Callable[[Any, Any, Any, Any], Any]
TP, FP, TN, FN = range(4)
IMAGINARY_STEP = 1e-20
"""A step along the imaginary axis gives a derivative to full precision (Squire and Trapp 1998)."""


def f1(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return 2 * tp / (2 * tp + fp + fn)


def balanced_accuracy(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return (tp / (tp + fn) + tn / (tn + fp)) / 2


def true_skill(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return tp / (tp + fn) + tn / (tn + fp) - 1


def kappa(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def mcc(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def share(hits: tuple[int, ...], among: tuple[int, ...]) -> Rate:
    """The proportion that some cells make of others."""
    return lambda *cells: sum(cells[i] for i in hits) / sum(cells[i] for i in among)


def influence(rate: Rate, cases: Cases) -> Floats:
    steps = 1j * IMAGINARY_STEP * np.eye(4)
    slopes = np.array([rate(*(cases.table + step[:, None])).imag / IMAGINARY_STEP for step in steps])
    return np.asarray(slopes[cases.cell, cases.part])
