import numpy as np
import pandas as pd
import pytest

from rvalid import *

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

RNG = np.random.default_rng(2)
PANEL = pd.DataFrame({"site": RNG.choice(list("abc"), 60), "x": RNG.gamma(3, size=60), "y": RNG.normal(size=60)})
PANEL["kind"] = RNG.choice(["p", "q"], 60)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("lag(x)", PANEL.x.shift(1)),
        ("dplyr::lag(x, n = 3)", PANEL.x.shift(3)),
        ("lag(lag(x), 2)", PANEL.x.shift(3)),
        ("lag(log(x), k = 2)", np.log(PANEL.x).shift(2)),
        ("I(x - lag(x))", PANEL.x.diff()),
        ("lag(x, by = site)", PANEL.groupby("site").x.shift(1)),
        ('lag(x, 2, by = "site")', PANEL.groupby("site").x.shift(2)),
        ("lag(x, by = interaction(site, kind))", PANEL.groupby(["site", "kind"]).x.shift(1)),
    ],
)
def test_lags_are_pandas_shifts_under_rs_names(term, expected):
    pd.testing.assert_series_equal(model_matrix(f"~ {term}", PANEL)[term], expected.dropna(), check_names=False)
    made = lm("y ~ made", PANEL.assign(made=expected))
    assert coef(lm(f"y ~ {term}", PANEL)).to_dict() == pytest.approx(coef(made).rename({"made": term}).to_dict())


def test_a_lag_is_taken_before_rows_are_dropped_or_split():
    data = PANEL.assign(y=PANEL.y.mask(PANEL.index % 7 == 3), before=PANEL.x.shift(1), was=PANEL.kind.shift(1))
    lagged, made = lm("y ~ ns(lag(x), 2) * lag(kind)", subset="x < 5"), lm("y ~ ns(before, 2) * was", subset="x < 5")
    assert coef(lagged.fit(data)).index[3] == "lag(kind)q"
    assert predict(lagged.fit(data)).tolist() == pytest.approx(predict(made.fit(data)).tolist(), nan_ok=True)
    assert cv(lagged, data, seed=1).mse.tolist() == pytest.approx(cv(made, data, seed=1).mse.tolist())


def test_the_number_of_steps_can_be_tuned():
    data = PANEL.assign(y=PANEL.x.shift(2) + PANEL.y / 10)
    assert tuning(tune(lm("y ~ lag(x, k)"), {"k": [1, 2, 3]}, data=data, seed=1)).query("chosen").k.item() == 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lm("y ~ lag(x, -1)", PANEL), "k must be a whole number from 1"),
        (lambda: lm("y ~ lag(x, site)", PANEL), "for a panel write by = site"),
        (lambda: lm("y ~ lag(x, default = 0)", PANEL), "cannot take the argument 'default'"),
        (lambda: lm("y ~ lag(z)", PANEL), "no column 'z'"),
        (lambda: lm("y ~ lag(x, 60)", PANEL), "No rows are left"),
        (lambda: lm("y ~ lag(scale(x))", PANEL), "Put the lag innermost"),
        (lambda: lm("y ~ x", PANEL, weights="lag(x)"), "belongs in the formula"),
        (lambda: cv(lm("y ~ lag(x)"), PANEL, time=np.arange(60) // 3), "some rows share a time.*by = site"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(RvalidError, match=words):
        call()
