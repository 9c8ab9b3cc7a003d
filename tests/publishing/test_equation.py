import re

import numpy as np
import pandas as pd
import pytest

import rvalid as rv
from rvalid import RvalidError, binomial, coxph, equation, glm, lm, model_matrix, predict
from tests.publishing import fits
from tests.publishing.fits import NEW, OLD, fit_of

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")


def evaluated(line, rows):
    """Inside I(), where the rows that have no value are dropped."""
    return model_matrix(f"~ 0 + I({line})", rows, {"squash": fits.squash}).iloc[:, 0].reindex(rows.index)


@pytest.mark.parametrize("name", [name for name in fits.MAKERS if name not in fits.WITHOUT_EQUATION])
def test_the_line_gives_the_predictions_of_new_rows(name):
    rows = NEW.dropna() if name in fits.FOR_COMPLETE_ROWS else NEW
    wanted = fits.expected(name, rows).dropna()
    found = equation(fit_of(name))
    lines = [found] if isinstance(found, str) else list(found.values())
    assert len(wanted) > 10
    assert all("\n" not in line for line in lines)
    assert isinstance(found, str) or list(found) == list(wanted.columns)
    if name != "1":  # A constant makes no column.
        values = np.column_stack([evaluated(line, rows)[wanted.index] for line in lines])
        np.testing.assert_allclose(values, wanted, rtol=fits.tolerance(name), atol=fits.tolerance(name))


def test_a_line_reads_as_a_paper_would_print_it():
    rows = pd.DataFrame({"x": [0.0, 1, 2, 3, 4, 5], "arm": list("ababab")})
    rows["y"] = 2 - 0.5 * rows.x + 3 * (rows.arm == "b")
    assert equation(lm("y ~ x + arm", rows), digits=6) == '2 - 0.5 * x + 3 * (arm == "b")'
    paper = rv.published("Surv(time, status) ~ I(age - 60)", {"I(age - 60)": 0.03}, baseline_survival=0.9, horizon=5)
    assert equation(paper) == "1 - 0.9^exp(0.03 * (age - 60))"
    spline = equation(glm("sick ~ rcs(age, c(50, 60, 70))", binomial, OLD))
    assert spline.startswith("plogis(")
    assert [part.split(",")[0] for part in spline.split("pmax(")[1:]] == ["age - 50", "age - 60", "age - 70"]


@pytest.mark.parametrize("name", ["ns(x, 4) + bs(z, df = 6) + rcs(age, 4)", "cox", "log y"])
def test_digits_keep_the_predictions_right_to_that_many(name):
    wanted, short = fits.expected(name, OLD).iloc[:, 0], equation(fit_of(name), digits=4)
    assert len(short) < len(equation(fit_of(name)))
    np.testing.assert_allclose(evaluated(short, OLD), wanted, atol=1e-4 * wanted.max())


def test_a_gap_that_the_line_cannot_fill_leaves_it_missing():
    values = evaluated(equation(fit_of("regression")), NEW)
    assert values.isna().equals(NEW[["gappy", "group", "level", "flag"]].isna().any(axis=1))


@pytest.mark.parametrize("name", ["lmer", "mixed log y", "multiple mixed"])
def test_the_fixed_part_names_no_cluster(name):
    line, rows = equation(fit_of(name), random_effects=False), NEW.dropna()
    assert "site" not in line
    np.testing.assert_allclose(evaluated(line, rows), predict(fit_of(name), rows, "response", random_effects=False))


def test_a_lag_stays_a_lag():
    fit = lm("y ~ lag(x, k)", OLD, env={"k": 2})
    np.testing.assert_allclose(evaluated(equation(fit), OLD), predict(fit))


def test_the_line_of_a_lag_is_rounded_too():
    fit = lm("y ~ lag(y) + x", OLD)
    assert not re.search(r"\d{8}", equation(fit, digits=4))
    np.testing.assert_allclose(evaluated(equation(fit, digits=4), OLD), predict(fit), atol=2e-3)


def test_a_stratum_whose_follow_up_is_too_short_has_no_risk():
    fit = coxph("Surv(time, status) ~ x + strata(kind)", OLD[(OLD.kind != "a") | (OLD.time < 0.5)], horizon=1)
    values, known = evaluated(equation(fit), NEW), NEW[NEW.kind != "a"]
    assert values.isna().equals(NEW.kind == "a")
    np.testing.assert_allclose(values[known.index], predict(fit, known, "response"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: rv.random_forest("y ~ x", OLD, ntree=2, seed=1), "Only rvalid's own regressions.*glm"),
        (lambda: rv.impute(rv.random_forest("y ~ gappy", ntree=2, seed=1), m=2, data=OLD), "own regressions"),
        (lambda: fit_of("competing"), "competing risks.*write_model"),
        (lambda: rv.gam("y ~ s(x, z, k = 6)", data=OLD), r"s\(x,z\) is a sum over the points"),
        (lambda: lm("y ~ I(stage %in% count) + I(x %in% count)", OLD), "among those of the training rows"),
        (lambda: rv.original_scale(lm("I(dose^2) ~ x", OLD)), "needs every residual"),
        (lambda: lm("y ~ `a\\b`", OLD.rename(columns={"x": "a\\b"})), "backslash"),
        (lambda: lm("y ~ x"), "needs a fit"),
    ],
)
def test_what_no_line_can_say_is_refused_by_name(make, cause):
    with pytest.raises(RvalidError, match=cause):
        equation(make())
