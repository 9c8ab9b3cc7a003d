"""The metrics of a binary response."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rvalid.metrics import gains, losses, ranks, recalibration, two_by_two
from rvalid.metrics.metric import Metric, mean_loss, with_influence
from rvalid.metrics.miscalibration import Distance
from rvalid.metrics.two_by_two import FN, FP, TN, TP

_ALL_CELLS = (TP, FP, TN, FN)


def _rate(name: str, label: str, rate: two_by_two.Rate, least: float = 0) -> Metric:
    return Metric(
        name=name,
        label=label,
        suits="binary",
        uses="threshold",
        measure=lambda cases: rate(*cases.table),
        influence=partial(two_by_two.influence, rate),
        ideal=1,
        limits=(least, 1),
    )


def _proportion(name: str, label: str, hits: tuple[int, ...], among: tuple[int, ...], **more: Any) -> Metric:
    rate = _rate(name, label, two_by_two.share(hits, among))
    return replace(rate, interval="wilson", among=lambda cases: np.isin(cases.cell, among) * 1.0, **more)


def _ranking(name: str, label: str, **more: Any) -> Metric:
    return Metric(name=name, label=label, suits="binary", uses="ranks", ideal=1, **{"limits": (0, 1), **more})


def _calibration(name: str, label: str, ideal: float, **more: Any) -> Metric:
    settings: dict[str, Any] = {"limits": (-np.inf, np.inf), **more}
    return Metric(name=name, label=label, suits="binary", uses="probabilities", ideal=ideal, **settings)


def _distance(name: str, label: str, share: float | None) -> Metric:
    distance = Distance(share)
    functions = {"measure": distance.measure, "influence": distance.influence, "ends": distance.ends}
    return _calibration(name, label, 0, limits=(0, np.inf), needs_spread=True, interval="inverted", **functions)


METRICS = [
    _proportion("accuracy", "Accuracy", (TP, TN), _ALL_CELLS, loss=losses.correct),
    _proportion("error_rate", "Error rate", (FP, FN), _ALL_CELLS, loss=losses.wrong, ideal=0),
    _proportion("precision", "Precision", (TP,), (TP, FP)),
    _proportion("recall", "Recall", (TP,), (TP, FN)),
    _proportion("sensitivity", "Sensitivity", (TP,), (TP, FN)),
    _proportion("specificity", "Specificity", (TN,), (TN, FP)),
    _proportion("npv", "NPV", (TN,), (TN, FN)),
    _rate("f1", "F1", two_by_two.f1),
    _rate("balanced_accuracy", "Balanced accuracy", two_by_two.balanced_accuracy),
    _rate("tss", "TSS", two_by_two.true_skill, least=-1),
    _rate("kappa", "Kappa", two_by_two.kappa, least=-1),
    _rate("mcc", "MCC", two_by_two.mcc, least=-1),
    _ranking(
        "auc",
        "AUC",
        measure=ranks.area,
        influence=ranks.area_influence,
        interval="delong",
        by_class=True,
        compares_pairs=True,
        quick=ranks.plain_area,
        pooling_scale="logit",
    ),
    _ranking(
        "average_precision",
        "Average precision",
        measure=ranks.average_precision,
        influence=ranks.average_precision_influence,
    ),
    mean_loss("brier", "Brier score", "binary", "probabilities", losses.squared, limits=(0, 1), proper_name=True),
    mean_loss("log_loss", "Log loss", "binary", "probabilities", losses.logarithmic, clips=True),
    mean_loss("deviance", "Deviance", "binary", "probabilities", losses.deviance, by_family=True, clips=True),
    _calibration(
        "calibration_intercept",
        "Calibration intercept",
        ideal=0,
        caution=recalibration.caution,
        likelihood_error=recalibration.intercept_error,
        **with_influence(recalibration.intercept),
    ),
    _calibration(
        "calibration_slope",
        "Calibration slope",
        ideal=1,
        caution=recalibration.caution,
        likelihood_error=recalibration.slope_error,
        needs_spread=True,
        **with_influence(recalibration.slope),
    ),
    _calibration(
        "oe_ratio",
        "O/E ratio",
        ideal=1,
        limits=(0, np.inf),
        ends=gains.on_log_scale,
        pooling_scale="log",
        **with_influence(gains.observed_over_expected),
    ),
    _distance("ici", "ICI", None),
    _distance("e90", "E90", 0.9),
    replace(_distance("emax", "Emax", 1), proper_name=True),
    _ranking(
        "dxy",
        "Somers' Dxy",
        measure=lambda cases: 2 * ranks.area(cases) - 1,
        influence=lambda cases: 2 * ranks.area_influence(cases),
        limits=(-1, 1),
        interval="delong",
        by_class=True,
        compares_pairs=True,
        proper_name=True,
    ),
    _calibration(
        "scaled_brier",
        "Scaled Brier score",
        ideal=1,
        limits=(-np.inf, 1),
        measure=losses.r_squared,
        influence=losses.r_squared_influence,
    ),
    _calibration(
        "nagelkerke_r2",
        "Nagelkerke's R²",
        ideal=1,
        limits=(-np.inf, 1),
        clips=True,
        proper_name=True,
        **with_influence(gains.nagelkerke),
    ),
]
