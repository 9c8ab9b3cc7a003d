"""Every metric by name, with what it needs, which way is better, and how its interval is made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics import losses, ranks, rates, recalibration
from rvalid.metrics.cases import Cases
from rvalid.metrics.rates import FN, FP, TN, TP
from rvalid.text import clip, listing, suggestion

Measure = Callable[[Cases], Floats]


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric.

    `ideal` is its best value, or None where that is unknown. `loss` is present if it is made from the mean of a
    casewise loss, `among` if it is a proportion of those cells, and `influence` if it has an interval.
    """

    name: str
    needs: Literal["numbers", "counts", "scores", "probabilities", "anything"]
    measure: Measure
    ideal: float | None
    influence: Measure | None = None
    interval: str = "delta"
    limits: tuple[float, float] = (0, np.inf)
    loss: Measure | None = None
    form: Literal["mean", "root", "sum"] = "mean"
    among: tuple[int, ...] = ()

    def __call__(self, cases: Cases) -> Floats:
        """The value in each part, with NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return self.measure(cases)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (by_name, (self.name,)) if self.needs != "anything" else super().__reduce_ex__(protocol)

    def from_mean_loss(self, mean: Any, n: float) -> Any:
        """The metric for n cases with this mean loss."""
        return np.sqrt(np.maximum(mean, 0)) if self.form == "root" else mean * n if self.form == "sum" else mean

    def to_mean_loss(self, value: Any, n: float) -> Any:
        return value**2 if self.form == "root" else value / n if self.form == "sum" else value


def _mean_loss(name: str, needs: Any, loss: Measure, most: float = np.inf) -> Metric:
    def influence(cases: Cases) -> Floats:
        values = loss(cases)
        return np.asarray((values - cases.each(cases.mean(values))) / cases.each(cases.size))

    return Metric(name, needs, lambda cases: cases.mean(loss(cases)), 0, influence, "normal", (0, most), loss)


def _rate(name: str, rate: rates.Rate, least: float = 0) -> Metric:
    return Metric(name, "scores", lambda c: rate(*c.table), 1, partial(rates.influence, rate), limits=(least, 1))


def _proportion(name: str, hits: tuple[int, ...], among: tuple[int, ...]) -> Metric:
    return replace(_rate(name, rates.share(hits, among)), interval="wilson", among=among)


def _recalibrated(name: str, fit: Callable[[Cases], tuple[Floats, Floats]], ideal: float) -> Metric:
    return Metric(name, "probabilities", lambda c: fit(c)[0], ideal, lambda c: fit(c)[1], limits=(-np.inf, np.inf))


_MSE = replace(_mean_loss("mse", "numbers", losses.squared), measure=losses.mse)
_ALL = [
    replace(_MSE, name="ssr", measure=lambda cases: cases.ssr, influence=losses.ssr_influence, form="sum"),
    _MSE,
    replace(_MSE, name="rmse", measure=lambda c: np.sqrt(losses.mse(c)), influence=losses.rmse_influence, form="root"),
    _mean_loss("mae", "numbers", losses.absolute),
    Metric("r_squared", "numbers", losses.r_squared, 1, losses.r_squared_influence, limits=(-np.inf, 1)),
    _mean_loss("deviance", "counts", losses.deviance),
    replace(_proportion("accuracy", (TP, TN), (TP, FP, TN, FN)), loss=losses.correct),
    _proportion("precision", (TP,), (TP, FP)),
    _proportion("recall", (TP,), (TP, FN)),
    _proportion("sensitivity", (TP,), (TP, FN)),
    _proportion("specificity", (TN,), (TN, FP)),
    _proportion("npv", (TN,), (TN, FN)),
    _rate("f1", rates.f1),
    _rate("balanced_accuracy", rates.balanced_accuracy),
    _rate("kappa", rates.kappa, -1),
    _rate("mcc", rates.mcc, -1),
    Metric("auc", "scores", ranks.area, 1, ranks.area_influence, "delong", (0, 1)),
    Metric("average_precision", "scores", ranks.average_precision, 1, ranks.average_precision_influence, limits=(0, 1)),
    _mean_loss("brier", "probabilities", losses.squared, 1),
    _mean_loss("log_loss", "probabilities", losses.logarithmic),
    _recalibrated("calibration_intercept", recalibration.intercept, 0),
    _recalibrated("calibration_slope", recalibration.slope, 1),
]
METRICS = {metric.name: metric for metric in _ALL}

_NUMERIC = ("ssr", "mse", "rmse", "mae", "r_squared")
DEFAULTS = {
    "numeric": _NUMERIC,
    "count": (*_NUMERIC, "deviance"),
    "binary": ("accuracy", "precision", "recall", "specificity", "f1", "auc", "brier", "log_loss"),
}
PRIMARY = {"numeric": "mse", "count": "deviance", "binary": "log_loss"}
_TAKEN = ("model", "rep", "fold", "n_train", "n_test", "chosen")


def by_name(name: str) -> Metric:
    """A built-in metric."""
    if name not in METRICS:
        known = suggestion(name, list(METRICS)) or f" The metrics are {listing(METRICS, 30)}."
        raise RvalidError(f"There is no metric {clip(name)!r}.{known}")
    return METRICS[name]


def resolve(metrics: Any, own: tuple[Metric, ...] = ()) -> tuple[Metric, ...]:
    """Metrics from a name, a function f(actual, predicted), a dict of name to function, or a list of those.

    A name may be that of one of a run's `own` metrics.
    """
    found = tuple(_flatten(metrics, {metric.name: metric for metric in own}))
    names = [metric.name for metric in found]
    if not found:
        raise RvalidError("metrics is empty. Name at least one, or leave it out for the defaults.")
    for i, name in enumerate(names):
        if name in names[:i] or name in _TAKEN:
            raise RvalidError(f"The name {name!r} is taken. Name your metrics with a dict, as in {{'mape': f}}.")
    return found


def resolve_one(metric: Any, own: tuple[Metric, ...] = ()) -> Metric:
    """Exactly one metric."""
    found = resolve(metric, own)
    if len(found) > 1:
        raise RvalidError(f"metric must be one metric, not {len(found)}.")
    return found[0]


def _flatten(metrics: Any, own: Mapping[str, Metric]) -> Iterable[Metric]:
    if isinstance(metrics, str | Metric):
        yield (own.get(metrics) or by_name(metrics)) if isinstance(metrics, str) else metrics
    elif callable(metrics):
        yield _custom(getattr(metrics, "__name__", "custom").replace("<lambda>", "custom"), metrics)
    elif isinstance(metrics, Mapping):
        for name, function in metrics.items():
            if not callable(function):
                raise RvalidError(f"A dict of metrics holds functions, but {name!r} is {clip(repr(function))}.")
            yield _custom(str(name), function)
    elif isinstance(metrics, Iterable):
        for item in metrics:
            yield from _flatten(item, own)
    else:
        raise RvalidError(f"A metric is a name or a function f(actual, predicted), not {clip(repr(metrics))}.")


def _custom(name: str, function: Callable[[Any, Any], Any]) -> Metric:
    return Metric(name, "anything", partial(_apply, name, function), None, interval="none", limits=(-np.inf, np.inf))


def _apply(name: str, function: Callable[[Any, Any], Any], cases: Cases) -> Floats:
    order = np.argsort(cases.part, kind="stable")
    if cases.weight is not None:
        order = np.repeat(order, np.rint(cases.weight[order]).astype(int))
    values = np.full(cases.parts, np.nan)
    for i, rows in enumerate(np.split(order, np.searchsorted(cases.part[order], np.arange(1, cases.parts)))):
        try:
            values[i] = float(function(cases.actual[rows], cases.predicted[rows])) if len(rows) else np.nan
        except Exception as error:
            raise RvalidError(
                f"The metric {name!r} must turn two arrays, actual and predicted, into one number, but it gave "
                f"{type(error).__name__}: {error}"
            ) from error
    return values
