"""The short ways to a no-information value give what scoring every pair at once gives."""

import numpy as np
import pytest

from rvalid import *
from rvalid.intervals import no_information
from rvalid.metrics.catalogue import resolve, suited
from rvalid.metrics.pooling import over_n_cases, population
from rvalid.results.sources import held_out_of
from tests.reference import SAMPLE, same

FOR_CLASSES = ["auc", "brier", "log_loss", "accuracy", "f1", "kappa", "average_precision", "calibration_slope"]


def cost(actual, predicted, weights=None):
    return np.average(np.abs(actual - predicted), weights=weights)


@pytest.mark.parametrize(
    ("model", "names", "weights"),
    [
        (glm("sick ~ u + v", binomial), [*FOR_CLASSES, cost], None),
        (glm("sick ~ u + v", binomial), [*FOR_CLASSES, cost], "trials"),
        (glm("cbind(wins, trials - wins) ~ u", binomial), FOR_CLASSES, "trials"),
        (lm("y ~ u"), ["ssr", "rmse", "mae", "r_squared", cost], None),
        (lm("y ~ u"), ["ssr", "rmse", "mae"], "trials"),
    ],
)
def test_it_is_the_value_over_all_pairs(model, names, weights, monkeypatch):
    monkeypatch.setattr(no_information, "_PAIRS_AT_ONCE", 1000)
    cases = held_out_of(bootstrap(model, SAMPLE, 2, seed=1, sampling_weights=weights))[0].apparent.pooled()
    metrics = tuple(suited(metric, cases.response, "optimism") for metric in resolve(names))
    n = len(cases.actual)
    pairs = no_information._paired(cases, np.repeat(np.arange(n), n), np.tile(np.arange(n), n))
    wanted = [over_n_cases(metric, pairs, population(cases))[0] for metric in metrics]
    same(no_information.no_information_values(metrics, cases), wanted)
