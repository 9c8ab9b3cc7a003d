"""An offset is a known part of the response, and a row of weight zero is no row, in the models of a number."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.contract import DATA
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
NOISE = np.random.default_rng(5).normal(size=(2, len(DATA)))
ROWS = DATA.assign(
    noise=NOISE[0], known=3 * NOISE[0] + DATA.x / 2, w=np.where(DATA.day % 5 == 0, 0, np.exp(NOISE[1] / 2))
)
MODELS = {
    "lm": lm,
    "glm": glm,
    "step": lambda formula, **given: step(lm(formula, **given)),
    "regsubsets": regsubsets,
    "lasso": partial(glmnet, s=0.1),
    "gam": lambda formula, **given: gam(formula.replace("z", "s(z, k = 4)"), **given),
    "lmer": lambda formula, **given: lmer(f"{formula} + (1 | site)", **given),
}


def assert_same_fit(found, wanted):
    pd.testing.assert_series_equal(coef(found), coef(wanted), rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_an_offset_is_taken_from_the_response_and_added_to_the_prediction(name):
    found = MODELS[name]("y ~ x + z + noise + offset(known)").fit(ROWS.assign(y=ROWS.y + ROWS.known))
    wanted = MODELS[name]("y ~ x + z + noise").fit(ROWS)
    assert_same_fit(found, wanted)
    same(predict(found, ROWS), predict(wanted, ROWS) + ROWS.known, 1e-5)


# R's step counts such rows in its n, and mgcv centres a smooth on them too.
@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("step", "gam")])
def test_rows_of_weight_zero_might_as_well_be_absent(name):
    model = MODELS[name]("y ~ x + z + noise", weights="w")
    found, wanted = model.fit(ROWS.assign(y=ROWS.y + 50 * (ROWS.w == 0))), model.fit(ROWS[ROWS.w > 0])
    assert_same_fit(found, wanted)
    if name == "regsubsets":
        pd.testing.assert_frame_equal(tuning(found), tuning(wanted))
    if name in ("lm", "glm", "lmer"):
        same(tidy(found).std_error.dropna(), tidy(wanted).std_error.dropna(), 1e-4)
