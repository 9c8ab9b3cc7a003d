"""A user's function f(actual, predicted) as a metric."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric

_WEIGHT_ARGUMENTS = ("sample_weight", "weights")


class OwnMetric(Metric):
    """A class of its own, so that it is pickled whole, where the catalogue's metrics are pickled by name."""


def own_metric(name: str, function: Callable[..., Any]) -> Metric:
    """A metric that suits any response."""
    return OwnMetric(
        name=name,
        label=name,
        suits="",
        uses="values",
        measure=partial(_apply, name, function),
        ideal=None,
        limits=(-np.inf, np.inf),
        interval="none",
        has_units=True,
        is_users=True,
        proper_name=True,
    )


def _apply(name: str, function: Callable[..., Any], cases: Cases) -> Floats:
    """A case with a whole weight is repeated. Other weights are passed to a function that takes them."""
    order = np.argsort(cases.part, kind="stable")
    weights = cases.weight
    if weights is not None and cases.sampling is None and np.array_equal(weights, np.rint(weights)):
        order = np.repeat(order, weights[order].astype(int))
        weights = None
    argument = "" if weights is None else _weight_argument(name, function)
    values = np.full(cases.parts, np.nan)
    for i, rows in enumerate(np.split(order, np.searchsorted(cases.part[order], np.arange(1, cases.parts)))):
        if len(rows) == 0:
            continue
        options = {} if weights is None else {argument: weights[rows]}
        try:
            values[i] = float(function(cases.response.for_own_metric(rows), cases.predicted[rows], **options))
        except Exception as error:
            raise RvalidError(
                f"The metric {name!r} must turn two arrays, actual and predicted, into one number, but it gave "
                f"{type(error).__name__}: {error}"
            ) from error
    return values


def _weight_argument(name: str, function: Callable[..., Any]) -> str:
    with suppress(TypeError, ValueError):  # A function written in C may have no signature.
        for argument in inspect.signature(function).parameters:
            if argument in _WEIGHT_ARGUMENTS:
                return argument
    raise RvalidError(
        f"The cases have weights, so the metric {name!r} must take them. Write it as f(actual, predicted, weights)."
    )
