"""The metrics of a numeric response."""

from typing import Any

import numpy as np

from rvalid.metrics import gains, losses
from rvalid.metrics.metric import Measure, Metric, mean_loss, with_influence


def _error(name: str, label: str, loss: Measure, **more: Any) -> Metric:
    return mean_loss(name, label, "numeric", "values", loss, has_units=True, **more)


METRICS = [
    _error("ssr", "SSR", losses.squared, form="sum", measure=lambda cases: cases.ssr, influence=losses.ssr_influence),
    _error("mse", "MSE", losses.squared, measure=losses.mse),
    _error("rmse", "RMSE", losses.squared, form="root", measure=losses.rmse, influence=losses.rmse_influence),
    _error("mae", "MAE", losses.absolute),
    Metric(
        name="r_squared",
        label="R²",
        suits="numeric",
        uses="values",
        measure=losses.r_squared,
        influence=losses.r_squared_influence,
        ideal=1,
        limits=(-np.inf, 1),
    ),
    mean_loss(
        "deviance",
        "Deviance",
        "count",
        "values",
        losses.deviance,
        by_family=True,
        has_units=True,
        remark=losses.deviance_remark,
    ),
    mean_loss("mape", "MAPE (%)", "numeric", "values", losses.percentage, caution=losses.zeros_caution),
    Metric(
        name="oe_ratio",
        label="O/E ratio",
        suits="numeric",
        uses="values",
        ideal=1,
        ends=gains.on_log_scale,
        pooling_scale="log",
        **with_influence(gains.observed_over_expected),
    ),
]
