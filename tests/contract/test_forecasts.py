"""No value after an origin can move a forecast that was made there, whatever the model."""

import numpy as np
import pytest

from rvalid import *
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import names_in
from tests.contract import DATA, NUMBER
from tests.contract.runs import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
OF_NUMBERS = [name for name, case in MODELS.items() if case.response == NUMBER and name != "statsmodels"]
ORIGIN, LAST = 59, 66


def with_lags(name):
    model = MODELS[name].model
    outcome = names_in(parse_formula(model.parts()[0].formula).response)[0]
    return update(model, f". ~ . + lag({outcome}) + lag(sqrt({outcome}), 3) + lag(x)"), outcome


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_no_later_value_moves_a_forecast(name):
    model, outcome = with_lags(name)
    wrecked = DATA.copy()
    wrecked.loc[DATA.day > ORIGIN, outcome] = 3 * DATA[outcome] + 7
    wrecked.loc[DATA.day > LAST, ["x", "z", "gappy"]] *= 50
    window = {"initial": ORIGIN + 1, "gap": 1, "assess": LAST - ORIGIN - 1, "skip": len(DATA), "seed": 1}
    before, after = (predictions(rolling_origin(model, data, time="day", **window)) for data in (DATA, wrecked))
    assert before.ahead.tolist() == list(range(2, 8))
    np.testing.assert_array_equal(after.predicted, before.predicted)
    fit = model.fit(DATA[: ORIGIN + 1])
    first, second = (predict(fit, data[ORIGIN + 1 : LAST + 1], type="response") for data in (DATA, wrecked))
    assert first.notna().all()
    np.testing.assert_array_equal(second, first)
