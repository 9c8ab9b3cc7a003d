import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

GENERATOR = np.random.default_rng(3)
DATA = pd.DataFrame(GENERATOR.normal(size=(1500, 4)), columns=["a", "b", "idle", "noise"]).eval("y = 2 * a + b + noise")


@pytest.mark.parametrize("scheme", [cv, holdout])
def test_a_slope_adds_twice_its_variance_to_the_mse(scheme):
    table = importance(scheme(lm("y ~ idle + poly(b, 2) + a"), DATA, seed=1))
    assert table.variable.tolist() == ["a", "b", "idle"]
    assert np.all(np.abs(table.importance - [8, 2, 0]) < 3 * table.std_error + 0.01)
    assert np.all(table.std_error[:2] < 0.15 * table.importance[:2])


def test_worse_is_positive_whichever_way_the_metric_runs():
    def gain(actual, predicted):
        return -np.mean((actual - predicted) ** 2)

    result = cv(lm("y ~ u"), SAMPLE, k=3, seed=1)
    by_mse = importance(result, times=1)
    same(importance(result, metric="r_squared", times=1).importance * SAMPLE.y.var(ddof=0), by_mse.importance)
    own = importance(result, metric=gain, times=1)
    same(own.importance, by_mse.importance)
    same(own.std_error, by_mse.std_error, 0.15)


def test_folds_of_one_row_and_a_forests_trees_can_be_permuted():
    assert importance(loocv(lm("y ~ u + wt"), SAMPLE[:30])).importance[0] > 0.3
    assert importance(oob(random_forest("y ~ wt + u", ntree=20), SAMPLE, seed=1), times=2).variable[0] == "u"


def test_a_fit_has_no_held_out_rows():
    with pytest.raises(RvalidError, match="needs the result of cv"):
        importance(lm("y ~ u", SAMPLE))
