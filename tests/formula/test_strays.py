import numpy as np
import pandas as pd
import pytest

from rvalid import *

AUTO = dataset("auto")[["name", "mpg", "weight", "year"]]
CARS = AUTO.drop(columns="name")


def with_total(data, **label):
    return pd.concat([data, pd.DataFrame([data.select_dtypes("number").sum().to_dict() | label])], ignore_index=True)


@pytest.mark.parametrize("name", ["Unnamed: 0", "...1", "X", "index", "rownames", "id", "Obs"])
def test_row_numbers_under_the_dot_are_refused(name):
    data = CARS.assign(**{name: np.arange(1, len(CARS) + 1)}).sample(frac=1, random_state=0)
    for call in (lambda: lm("mpg ~ .", data), lambda: cv(step(lm("mpg ~ .")), data)):
        with pytest.raises(RvalidError, match="looks like row numbers"):
            call()
    assert len(coef(lm(f"mpg ~ . - `{name}`", data))) == 3
    assert len(coef(lm(f"mpg ~ . + `{name}`", data))) == 4


def test_an_index_with_gaps_is_row_numbers_but_a_trend_or_a_measured_index_is_not():
    with pytest.raises(RvalidError, match="'index' looks like row numbers"):
        lm("mpg ~ .", CARS[CARS.year > 75].reset_index())
    assert len(coef(lm("mpg ~ .", CARS.assign(t=range(len(CARS)), index=CARS.weight % 7)))) == 5


@pytest.mark.parametrize(
    "data",
    [
        with_total(AUTO, name="Total"),
        with_total(AUTO.head(4), name="Grand total"),
        with_total(AUTO, name="TOTAL").sort_values("name"),
        with_total(CARS),
        with_total(CARS[["mpg", "weight"]]).reindex(range(395)),
        with_total(CARS).sample(frac=1, random_state=0),
    ],
    ids=["labelled", "short", "sorted", "bare", "before blank rows", "shuffled"],
)
def test_a_row_of_totals_is_refused(data):
    model, others = lm("mpg ~ weight"), AUTO.assign(weight=AUTO.weight + 0.5)
    row = np.nanargmax(data.mpg)
    for call in (model.fit, lambda d: external(model.fit(others), d), lambda d: holdout(model, others, test=d)):
        with pytest.raises(RvalidError, match=rf"row of totals.*data.drop\(data.index\[{row}\]\)"):
            call(data)


def test_a_total_that_is_not_used_or_only_looks_like_one_passes():
    assert len(lm("mpg ~ weight", with_total(AUTO, name="Total"), subset="name != 'Total'").rows) == len(AUTO)
    doubling = pd.DataFrame({"x": range(30), "y": 2.0 ** np.arange(30)})
    assert len(lm("y ~ x", doubling).rows) == 30
