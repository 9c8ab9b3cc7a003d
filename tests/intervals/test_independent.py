"""No interval has zero width because a sample was small."""

import numpy as np
import pytest
from scipy import stats

from rvalid import *
from tests.reference import metric, same

BOUNDS = ["conf_low", "conf_high"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_perfect_ranking_is_as_certain_as_a_proportion_of_the_rarer_class(sign):
    found = auc([0] * 8 + [1] * 3, sign * np.arange(11))
    same(found[BOUNDS].iloc[0], stats.binomtest(3 * (sign > 0), 3).proportion_ci(method="wilson"))


@pytest.mark.parametrize("name", ["f1", "kappa", "balanced_accuracy"])
def test_a_class_that_is_never_called_leaves_room_that_shrinks_with_the_cases(name):
    few, many = (metric({"actual": [1] * n + [0] * 19 * n, "predicted": [0.05] * 20 * n}, name) for n in (5, 500))
    assert few.conf_high - few.estimate > 0.12
    assert 0 < many.conf_high - many.estimate < 0.02
    assert few.interval == "wilson"


def test_equal_losses_of_no_upper_limit_give_no_bounds():
    row = metric({"actual": [1, 2, 4], "predicted": [2, 3, 5]}, "mae")
    assert (row.estimate, row.interval) == (1, "none")
    assert np.isnan(row.conf_high)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
def test_no_metric_of_a_handful_of_cases_is_certain(seed):
    rng = np.random.default_rng(seed)
    frame = {"actual": [0, 0, 1, 1, *rng.integers(2, size=2)], "predicted": rng.choice([0.2, 0.4, 0.7], 6)}
    names = ["auc", "dxy", "average_precision", "f1", "mcc", "kappa", "recall", "brier", "log_loss", "oe_ratio"]
    table = summary(frame, metrics=names).dropna(subset="conf_low")
    assert len(table) > 6
    assert (table.conf_high - table.conf_low > 0.01).all()
