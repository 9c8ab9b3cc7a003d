import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import *
from tests.reference import answers, same

R = answers("linear")
DATA = pd.DataFrame(R["data"])
ERRORS = ["mse", "mae", "rmse", "ssr"]


def test_leaving_one_out_of_least_squares_needs_no_further_predictions(monkeypatch):
    monkeypatch.setattr(rvalid.assess.bias_adjustment, "_MOST_PREDICTIONS", 0)
    result = loocv(lm("y ~ x + g + offset(years / 10)", weights="w"), DATA)
    same(
        summary(result, adjust=True).set_index("metric").adjusted[["mse", "mae"]],
        [R["adjusted"][name] for name in ("mse", "mae")],
    )


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("formula", ["y ~ x + I(x^2) + g + I(2 * z) + z", "I(round(y)) ~ 0 + I(round(z))"])
def test_the_closed_forms_agree_with_refitting(formula, seed, monkeypatch):
    """The rows have high leverage, outliers, zero weights and, with rounding, residuals of zero."""
    monkeypatch.setattr(rvalid.models.linear.shortcuts.bias_adjustment, "_FOLDS_AT_ONCE", 4)
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_t(2, (25, 3)), columns=["x", "y", "z"]).assign(g=np.resize(list("abc"), 25))
    model = lm(formula, weights=rng.integers(0, 6, 25) if seed % 2 else None)
    options = {"sampling_weights": rng.integers(1, 5, 25) / 2} if seed > 1 else {}
    quick, slow = (loocv(model, data, method=method, **options) for method in ("auto", "refit"))
    wanted = summary(slow, metrics=ERRORS, adjust=True).adjusted
    monkeypatch.setattr(rvalid.assess.bias_adjustment, "_MOST_PREDICTIONS", 0)
    same(summary(quick, metrics=ERRORS, adjust=True).adjusted, wanted)


def test_a_cost_function_is_adjusted_as_cv_glm_adjusts_it():
    result = loocv(glm("I(y > 0) ~ x", binomial), DATA, metrics={"cost": lambda y, p: np.mean(np.abs(y - p) > 0.5)})
    same(summary(result, adjust=True).adjusted.item(), R["adjusted"]["cost"])


def test_a_cost_that_is_no_mean_is_averaged_over_the_folds_as_in_r():
    result = cv(lm("y ~ x"), DATA, k=7, seed=1, like="boot", metrics={"cost": lambda y, p: np.median(np.abs(y - p))})
    same(summary(result, adjust=True).adjusted.item(), R["adjusted"]["median"])
