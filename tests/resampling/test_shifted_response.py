import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from rvalid import *

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

RNG = np.random.default_rng(5)
Y = pd.Series(50 + np.cumsum(RNG.normal(size=90)))
DATA = pd.DataFrame({"t": range(90), "y": Y})
MODEL = lm("y ~ made")


@pytest.mark.parametrize(
    "made",
    [
        Y.shift(2),
        Y.shift(2).fillna(0),
        np.log(Y).shift(2),
        Y.diff().shift(2),
        Y.rolling(7).mean().shift(2),
        Y.round(1).shift(2),
        Y.rolling(5).max().shift(2),
        Y.rolling(3).median().shift(2),
    ],
    ids=["shift", "filled", "log", "difference", "moving average", "rounded", "moving maximum", "moving median"],
)
def test_a_shifted_response_serves_only_as_far_ahead_as_it_is_shifted(made):
    data = DATA.assign(made=made)
    assert len(rolling_origin(MODEL, data, initial=85, assess=2)) == 4
    with pytest.raises(RvalidError, match=r"'made' is made from 'y' of 2 steps earlier.*lag\(y, 2\)"):
        rolling_origin(MODEL, data, initial=85, assess=1, gap=2)


def test_in_every_scheme_that_moves_forward():
    data = DATA.assign(made=Y.shift(1))
    shuffled = data.sample(frac=1, random_state=0)
    for call in (
        lambda: cv(MODEL, shuffled, time="t"),
        lambda: cv(MODEL, data, folds=TimeSeriesSplit(3)),
        lambda: holdout(MODEL, shuffled, time="t"),
        lambda: holdout(MODEL, data[:70], test=data[70:], time="t"),
        lambda: rolling_origin(step(lm("log(y) ~ t + lag(made)")), data, initial=60, assess=5),
    ):
        with pytest.raises(RvalidError, match="is made from 'y'"):
            call()
    assert len(cv(MODEL, data, seed=1)) == 10


def test_in_a_panel_of_counts():
    panel = pd.DataFrame(
        {"t": np.repeat(np.arange(20), 6), "shop": np.tile(list("abcdef"), 20), "y": RNG.poisson(2, 120)}
    )
    panel = panel.assign(made=panel.groupby("shop").y.shift(1)).sample(frac=1, random_state=0)
    with pytest.raises(RvalidError, match=r"lag\(y, 1, by = shop\)"):
        rolling_origin(glm("y ~ made", poisson), panel, time="t", initial=12, assess=2)


@pytest.mark.parametrize(
    ("y", "made"),
    [
        (np.cumsum(RNG.gamma(2, size=90)), np.arange(90)),
        (2.0 * np.arange(90), np.arange(90)),
        (np.sin(np.arange(90) * np.pi / 6), np.cos(np.arange(90) * np.pi / 6) + RNG.normal(size=90) / 100),
        (Y, Y.shift(1) + RNG.normal(size=90) / 10),
        (RNG.binomial(1, 0.05, 90), RNG.binomial(1, 0.05, 90)),
    ],
    ids=["rising", "straight line", "season", "leading indicator", "rare events"],
)
def test_other_predictors_pass(y, made):
    assert len(rolling_origin(MODEL, DATA.assign(y=y, made=made), initial=78, assess=12)) == 1
