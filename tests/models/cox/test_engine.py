import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from rvalid.censoring.baseline import BaselineHazard
from rvalid.censoring.risk_sets import RiskSets
from rvalid.models.cox.engine import CoxData, CoxSolution
from tests.reference import digest, same
from tests.reference.survival import HORIZON, PATIENTS, R


def solve(columns, time="time", weight=None, offset=None, strata=False):
    n = len(PATIENTS)
    data = CoxData(
        np.array(columns, float).reshape(-1, n),
        RiskSets.of(PATIENTS[time].to_numpy(float), np.asarray(PATIENTS.site == "west", int), 2 if strata else 1),
        PATIENTS.status.to_numpy(float),
        PATIENTS[weight].to_numpy(float) if weight else np.ones(n),
        PATIENTS[offset].to_numpy(float) if offset else np.zeros(n),
    )
    return CoxSolution(data)


def risks(fit):
    linear = fit.linear(fit.data.columns, fit.data.offset, fit.data.stratum)
    return BaselineHazard.of(fit.likelihood).risk(linear, fit.data.stratum, [HORIZON])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain", {}),
        ("untied", {"time": "exact"}),
        ("strata", {"strata": True}),
        ("counts", {"weight": "copies"}),
        ("weighted", {"weight": "wt", "strata": True}),
        ("offset", {"weight": "wt", "offset": "known"}),
        ("strata_offset", {"weight": "wt", "offset": "known", "strata": True}),
        ("monotone", {}),
    ],
)
def test_a_fit_is_rs(name, options):
    wanted = R["fits"][name]
    fit = solve(PATIENTS[wanted["terms"]].T, **options)
    same(fit.beta, wanted["estimate"], 1e-6)
    same(np.sqrt(np.diag(fit.covariance)), wanted["std_error"], 1e-5)
    same([fit.null_log_lik, fit.log_lik], wanted["log_lik"])
    same([fit.tests()["Wald"], fit.tests()["score"]], [wanted["wald"], wanted["score"]], 1e-6)
    same(risks(fit)[:6], wanted["risk"])
    same(digest(fit.likelihood.martingale_residuals), wanted["martingale"])
    assert fit.is_monotone == (name == "monotone")


def test_the_coefficients_are_those_of_statsmodels():
    columns = PATIENTS[["age", "marker", "known"]]
    theirs = PHReg(PATIENTS.time, columns, PATIENTS.status, strata=PATIENTS.site, ties="efron").fit()
    same(solve(columns.T, strata=True).beta, theirs.params, 1e-6)


def test_constants_twins_and_the_strata_themselves_are_aliased():
    age, west = PATIENTS.age, PATIENTS.site == "west"
    fit = solve([age * 0 + 0.1, age, 2 * age + 1, 0.3 * west, PATIENTS.marker], strata=True)
    assert fit.kept.tolist() == [1, 4]
    same(fit.beta, solve([age, PATIENTS.marker], strata=True).beta)


def test_large_and_small_units_change_nothing():
    plain = solve([PATIENTS.age, PATIENTS.marker])
    same(solve([PATIENTS.age + 1e12, PATIENTS.marker * 1e-9]).beta, plain.beta * [1, 1e9])


def test_a_predictor_that_orders_the_events_perfectly_is_monotone_and_still_predicts():
    fit = solve([-PATIENTS.exact], time="exact")
    assert fit.is_monotone
    assert np.isfinite(risks(fit)).all()


def test_a_model_may_have_no_columns():
    fit = solve([])
    same(fit.log_lik, R["fits"]["plain"]["log_lik"][0])
    assert not fit.is_monotone
