"""The metrics of a response with any number of classes, defined as in yardstick."""

from functools import partial
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics import agreement, class_probabilities, losses, ranks, two_by_two
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Measure, Metric, mean_loss, with_influence
from rvalid.metrics.two_by_two import FN, FP, TN, TP


def _every_case(cases: Cases) -> Floats:
    return np.ones(len(cases.actual))


def _proportion(name: str, label: str, loss: Measure, ideal: float) -> Metric:
    settings = {"ideal": ideal, "limits": (0, 1), "interval": "wilson", "among": _every_case}
    return mean_loss(name, label, "classes", "threshold", loss, **settings)


def _of_table(name: str, label: str, statistic: agreement.Statistic, least: float = 0) -> Metric:
    return Metric(
        name=name,
        label=label,
        suits="classes",
        uses="threshold",
        measure=lambda cases: statistic(cases.once(agreement.margins)),
        influence=partial(agreement.influence, statistic),
        ideal=1,
        limits=(least, 1),
    )


def _macro(name: str, label: str, rate: two_by_two.Rate) -> Metric:
    return _of_table(name, label, agreement.macro(rate))


def _ranking(name: str, label: str, **more: Any) -> Metric:
    return Metric(name=name, label=label, suits="classes", uses="ranks", ideal=1, limits=(0, 1), **more)


def _deviance(cases: Cases) -> Floats:
    return 2 * class_probabilities.logarithmic(cases)


METRICS = [
    _proportion("accuracy", "Accuracy", losses.correct, ideal=1),
    _proportion("error_rate", "Error rate", losses.wrong, ideal=0),
    _macro("precision", "Precision", two_by_two.share((TP,), (TP, FP))),
    _macro("recall", "Recall", two_by_two.share((TP,), (TP, FN))),
    _macro("sensitivity", "Sensitivity", two_by_two.share((TP,), (TP, FN))),
    _macro("specificity", "Specificity", two_by_two.share((TN,), (TN, FP))),
    _macro("npv", "NPV", two_by_two.share((TN,), (TN, FN))),
    _macro("f1", "F1", agreement.f1),
    _macro("balanced_accuracy", "Balanced accuracy", two_by_two.balanced_accuracy),
    _of_table("kappa", "Kappa", agreement.kappa, least=-1),
    _of_table("mcc", "MCC", agreement.mcc, least=-1),
    _ranking(
        "auc",
        "AUC",
        compares_pairs=True,
        pooling_scale="logit",
        **with_influence(class_probabilities.hand_till),
    ),
    _ranking(
        "average_precision",
        "Average precision",
        measure=partial(class_probabilities.macro, ranks.average_precision),
        influence=partial(
            class_probabilities.macro_influence, ranks.average_precision, ranks.average_precision_influence
        ),
    ),
    mean_loss(
        "brier", "Brier score", "classes", "probabilities", class_probabilities.brier, limits=(0, 1), proper_name=True
    ),
    mean_loss("log_loss", "Log loss", "classes", "probabilities", class_probabilities.logarithmic, clips=True),
    mean_loss("deviance", "Deviance", "classes", "probabilities", _deviance, clips=True),
    mean_loss("rps", "RPS", "ordered", "probabilities", class_probabilities.ranked_probability, limits=(0, 1)),
    Metric(
        name="weighted_kappa",
        label="Weighted kappa",
        suits="ordered",
        uses="threshold",
        ideal=1,
        limits=(-1, 1),
        **with_influence(agreement.weighted_kappa),
    ),
]
