import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rvalid
from rvalid import *
from tests.reference.smooths import ANSWERS, CURVED

NEW = CURVED[:8].assign(x=np.linspace(-0.2, 1.2, 8), u=3 * CURVED.u, month=CURVED.month + 3.5)


@pytest.mark.parametrize("case", ANSWERS["gams"], ids=lambda case: f"{case['formula']}, {case['family']}")
def test_a_fit_is_that_of_mgcv(case):
    family = getattr(rvalid, case["family"].replace(".", "_"))(link=case["link"])
    fit = gam(case["formula"], family, CURVED, method=case["method"], weights=case["weights"] or None)
    # mgcv stops its search sooner, which leaves differences of about 1e-4, and more in a nearly straight smooth's edf.
    assert_allclose(fitted(fit)[:12], case["fitted"], atol=1e-3)
    predicted = predict(fit, NEW, se_fit=True)
    assert_allclose(predicted.fit, case["link_new"], atol=2e-3)
    assert_allclose(predicted.se_fit, case["se_new"], rtol=5e-3)
    table, row = tidy(fit), glance(fit).iloc[0]
    for name, tolerance in {"estimate": 1e-4, "std_error": 1e-4, "edf": 0.01, "ref_df": 0.02}.items():
        assert_allclose(table[name].dropna(), case[name], rtol=1e-3, atol=tolerance, err_msg=name)
    assert_allclose(table.p_value[table.edf.notna()], case["p_value"], rtol=0.02, atol=5e-5)
    for name in ("deviance", "dispersion", "adj_r_squared", "deviance_explained"):
        assert row[name] == pytest.approx(case[name], rel=1e-3), name
    if case["family"] in ("gaussian", "binomial", "poisson"):
        # Part of the allowance for REML's choice depends on how a basis is parametrised.
        assert row.aic == pytest.approx(case["aic"], abs=0.5 if case["method"] == "REML" else 0.01)


@pytest.mark.parametrize(("name", "formula"), [("curve", "y ~ s(x)"), ("surface", "y ~ s(x, z, k = 12)")])
def test_many_distinct_values_give_the_knots_of_mgcv(name, formula):
    i = np.arange(1, 2301)
    x, z = i * 0.6180339887 % 1, i * 0.4142135624 % 1 * 2
    fit = gam(formula, data={"x": x, "z": z, "y": np.sin(9 * x) * z + np.cos(i**2)})
    assert_allclose(fitted(fit)[:12], ANSWERS["capped"][name], atol=1e-4)


@pytest.mark.parametrize("bs", ["tp", "cr", "cc"])
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1e3), (0, 1e-20), (5, -1)])
def test_the_units_of_a_covariate_change_nothing(bs, shift, scale):
    model = gam(f"y ~ s(x, bs = '{bs}')", method="REML")
    moved = CURVED.assign(x=shift + scale * CURVED.x)
    assert_allclose(fitted(model.fit(moved)), fitted(model.fit(CURVED)), atol=1e-5)


def test_values_that_differ_by_rounding_do_not_disturb_the_curve():
    close, apart = (gam("y ~ s(x)", data=CURVED.assign(x=CURVED.x + gap * (CURVED.index % 2))) for gap in (2e-16, 1e-9))
    grid = {"x": np.linspace(-0.5, 1.5, 50)}
    assert_allclose(predict(close, grid), predict(apart, grid), atol=1e-6)


def test_without_a_smooth_it_is_a_glm():
    assert_allclose(coef(gam("count ~ x + g", poisson, CURVED)), coef(glm("count ~ x + g", poisson, CURVED)), 1e-7)


def test_a_straight_line_that_a_smooth_already_has_changes_nothing():
    twice, once = (gam(formula, data=CURVED, method="REML") for formula in ("y ~ x + s(x)", "y ~ s(x)"))
    assert_allclose(fitted(twice), fitted(once), atol=1e-6)


def test_an_aliased_column_is_named_and_left_out():
    with pytest.warns(RvalidWarning, match=r"aliased: 'I\(2 \* z\)'"):
        fit = gam("y ~ z + I(2 * z) + s(x)", data=CURVED)
    assert coef(fit).isna().tolist() == [False, False, True]
    assert_allclose(fitted(fit), fitted(gam("y ~ z + s(x)", data=CURVED)), atol=1e-8)


def test_rows_of_zero_weight_do_not_count_as_evidence():
    doubled = pd.concat([CURVED.assign(w=1), CURVED.assign(w=0, y=99)], ignore_index=True)
    padded, plain = gam("y ~ s(x)", data=doubled, weights="w"), gam("y ~ s(x)", data=CURVED)
    assert_allclose(predict(padded, NEW, se_fit=True), predict(plain, NEW, se_fit=True), atol=1e-6)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
@pytest.mark.parametrize("slope", [0, 2])
def test_a_response_with_no_noise_is_fitted_exactly(method, slope):
    exact = CURVED.assign(y=1 + slope * CURVED.x)
    assert_allclose(fitted(gam("y ~ s(x) + s(z)", data=exact, method=method)), exact.y, atol=1e-8)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_separation_is_reported(method):
    with pytest.warns(RvalidWarning, match="separate the response"):
        gam("x > 0.5 ~ s(x)", binomial, CURVED, method=method)


def test_a_row_with_a_gap_is_predicted_as_missing():
    fit = gam("y ~ g + s(x, by = g) + s(z, u, k = 8)", data=CURVED)
    new = NEW[:4].assign(x=[np.nan, 0.5, 0.5, 0.5], u=[1, np.nan, 1, 1], g=["a", "a", None, "a"])
    assert predict(fit, new, se_fit=True).isna().to_numpy().tolist() == [[True, True]] * 3 + [[False, False]]


def test_tune_can_vary_the_size_and_the_basis():
    grid = {"size": [3, 8], "kind": ["cr"]}
    fit = tune(gam("y ~ s(x, k = size, bs = kind)"), grid, k=3, seed=1, data=CURVED)
    assert_allclose(fitted(fit), fitted(gam("y ~ s(x, k = 8, bs = 'cr')", data=CURVED)))


def test_step_keeps_the_smooths():
    fit = step(gam("y ~ s(x) + z + v"), data=CURVED)
    assert tidy(fit).term.tolist() == ["(Intercept)", "z", "s(x)"]


def test_the_summary_has_the_smooths():
    text = repr(summary(gam("sick ~ s(x) + z", binomial, CURVED)))
    edf = ANSWERS["gams"][8]["edf"][0]
    assert f"s(x) {edf:.3f}" in text
    assert "Chi.sq" in text


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ te(x, z)", r"tensor products such as te\(x, z\)"),
        ("y ~ s(x, bs = 'ps')", "basis bs = 'ps'"),
        ("y ~ s(g, bs = 're')", "lmer"),
        ("y ~ s(x, bs = cr)", "needs quotes"),
        ("y ~ s(x, z, bs = 'cr')", "for one variable"),
        ("y ~ s(x, fx = TRUE)", r"does not take fx.*ns\(x, 4\)"),
        ("y ~ s(x, 4)", r"s\(x, k = 5\)"),
        ("y ~ s(x, z, u)", "one variable or two"),
        ("y ~ s(x):g", "by = g"),
        ("y ~ log(s(x))", "term of its own"),
        ("y ~ s(g)", "g is a factor"),
        ("y ~ s(poly(x, 2))", "several columns"),
        ("y ~ s(trials)", "only 7 distinct values.*k = 7"),
        ("y ~ s(x, k = 2)", "from 3"),
        ("y ~ s(x, I(2 * x))", "one line"),
        ("y ~ s(x) + s(x, k = 5)", r"s\(x\) twice"),
        ("y ~ g + s(x, by = g, k = 60)", "180 coefficients, and only 150 rows"),
        ("y ~ lo(x)", r"gam\('y ~ s\(x\)'\)"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(formula, message):
    with pytest.raises(RvalidError, match=message):
        gam(formula, data=CURVED)


@pytest.mark.parametrize("term", ["s(x)", "loess(x)", "smooth.spline(x)"])
def test_a_smoother_in_another_model_points_to_gam(term):
    with pytest.raises(RvalidError, match=r"gam\("):
        lm(f"y ~ {term}", CURVED)


def test_pooled_imputations_do_not_call_a_smooth_aliased():
    gappy = CURVED.assign(z=CURVED.z.mask(CURVED.index % 5 == 0))
    fit = impute(gam("y ~ s(x) + z"), m=2, seed=1, data=gappy)
    assert tidy(fit).edf.notna().tolist() == [False, False, True]
    assert "singularities" not in repr(summary(fit))
