import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, answers, same


@pytest.mark.parametrize("case", answers("fits")["rolling"], ids=lambda case: str(case["initial"]))
def test_the_folds_are_rsamples(case):
    arguments = {name: case[name] for name in ("initial", "assess", "skip", "cumulative")}
    result = rolling_origin(lm("y ~ u + v"), SAMPLE, **arguments)
    assert result.n_train.tolist() == case["n_train"]
    same(result.mse, case["mse"])


def test_the_window_counts_distinct_times_in_any_order_of_rows():
    result = rolling_origin(lm("y ~ u"), SAMPLE, time="trials", initial=5, assess=2, gap=1, skip=2, cumulative=False)
    times = sorted(set(SAMPLE.trials))
    tested = predictions(result).query("fold == 2")
    assert set(tested.row) == set(SAMPLE.index[SAMPLE.trials.isin(times[9:11])])
    fit = lm("y ~ u", SAMPLE[SAMPLE.trials.isin(times[3:8])])
    same(tested.predicted, predict(fit, SAMPLE.loc[tested.row]))


def test_inner_folds_keep_the_order_of_the_rows():
    model = tune(lm("y ~ poly(u, d)"), {"d": [1, 2]}, k=3)
    by_rows = rolling_origin(model, SAMPLE, initial=60, assess=10, seed=1)
    by_time = rolling_origin(model, SAMPLE, time=range(70), initial=60, assess=10, seed=2)
    same(tuning(by_rows).estimate, tuning(by_time).estimate)


def test_a_window_longer_than_the_data_is_refused():
    with pytest.raises(RvalidError, match="add up to 71, but the data have only 70 rows"):
        rolling_origin(lm("y ~ u"), SAMPLE, initial=60, assess=10, gap=1)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("time", ["t", None])
def test_windows_count_the_times_of_incomplete_rows(time):
    data = pd.DataFrame({"t": range(16), "y": [1, 3, None, 2, 5, None, 4, 7, 6, None, None, None, 8, 9, 7, None]})
    result = rolling_origin(lm("y ~ t"), data, time=time, initial=6, assess=3, skip=2)
    assert result.n_train.tolist() == [4, 7]
    assert predictions(result)[["row", "ahead"]].to_numpy().T.tolist() == [[6, 7, 8, 12, 13, 14], [1, 2, 3, 1, 2, 3]]
    assert summary(result, by="ahead", metrics="mse").n.tolist() == [2, 2, 2]
    within = rolling_origin(lm("y ~ t", subset="t > 2"), data, time=time, initial=4, assess=2, skip=20)
    assert predictions(within).row.tolist() == [7, 8]
