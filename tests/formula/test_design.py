"""What terms learn on the training rows, they replay on new rows."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, R, same

FAR = SAMPLE.head(4).assign(u=[-2, 0.5, 4, 12])


@pytest.mark.parametrize("case", R["replays"], ids=lambda case: case["formula"])
@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_bases_extend_beyond_the_training_range_as_in_r(case, interval):
    same(predict(lm(case["formula"], SAMPLE), FAR, interval=interval), case[interval])


@pytest.mark.parametrize(
    "terms",
    [
        "poly(u, 3)", "poly(u, v, degree = 2)", "I(u - mean(u))", "cut(u, 3)", "scale(u)", "as.numeric(dose)",
        "as.numeric(factor(site))", "relevel(factor(site), 'north')", "factor(m, labels = c('a', 'b', 'c', 'd'))",
        "I(dose > 'low')", "ordered(m)", "interaction(site, arm)", "flag", "cut(u, quantile(u), include.lowest = T)",
    ],
)  # fmt: skip
def test_one_row_of_plain_values_is_predicted_as_it_was_fitted(terms):
    fit = lm(f"y ~ {terms}", SAMPLE)
    singly = [predict(fit, [row]).item() for row in SAMPLE.head(5).to_dict("records")]
    assert singly == predict(fit).head(5).tolist()


def test_the_outer_intervals_of_cut_take_values_beyond_the_range():
    fit = lm("y ~ cut(u, 3)", SAMPLE)
    assert predict(fit, {"u": [-50, 50]}).tolist() == predict(fit, {"u": [1.5, 7.5]}).tolist()


def test_a_missing_predictor_gives_nan_in_its_own_row():
    new = pd.DataFrame({"u": [1, None, 3, 4], "site": ["east", "east", None, "north"]}, index=list("abcd"))
    assert predict(lm("y ~ ns(u, 2) + site", SAMPLE), new).dropna().index.tolist() == ["a", "d"]


@pytest.mark.parametrize(
    ("terms", "new", "message"),
    [
        ("site", {"site": ["west"]}, "'site' has level 'west', which the training rows lack"),
        ("as.numeric(factor(m))", {"m": [9]}, "level '9'"),
        ("u", {"u": ["high"]}, "'u' was numeric"),
        ("site", {"site": [1]}, "'site' was text"),
        ("day", {"day": [3]}, "'day' was date"),
        ("u", {"U": [1]}, "Did you mean 'U'"),
    ],
)
def test_new_rows_that_do_not_fit_the_design_are_refused(terms, new, message):
    with pytest.raises(RvalidError, match=message):
        predict(lm(f"y ~ {terms}", SAMPLE), new)


def test_a_users_summary_keeps_its_training_value():
    own = lm("y ~ I(u - middle(u))", SAMPLE, env={"middle": np.median})
    same(predict(own, FAR), predict(lm("y ~ u", SAMPLE), FAR))


def test_a_users_function_that_looks_across_rows_is_not_replayed():
    fit = lm("y ~ centre(u)", SAMPLE, env={"centre": lambda x: x - x.mean()})
    same(predict(fit), predict(lm("y ~ u", SAMPLE)))
    with pytest.raises(RvalidError, match="depends on the other rows"):
        predict(fit, FAR)


def test_a_function_whose_halves_agree_is_still_caught():
    with pytest.raises(RvalidError, match="depends on the other rows"):
        loocv(lm("y ~ f(m)", env={"f": lambda x: x - x.min()}), SAMPLE)


def test_env_is_copied_checked_for_order_and_not_mistaken_for_columns():
    breaks = np.array([0, 3, 5, 9.0])
    fit = lm("y ~ cut(u, k)", {"u": [1, 4, 6, 7], "y": [1, 2, 3, 5]}, env={"k": breaks})
    breaks[1] = 0.5
    same(predict(fit, {"u": [1]}), [1])
    with pytest.raises(RvalidError, match="different order"):
        lm("y ~ X", SAMPLE.sort_values("y"), env={"X": SAMPLE[["u", "v"]]})
    with pytest.raises(RvalidError, match="must be numeric"):
        lm("y ~ X", SAMPLE, env={"X": SAMPLE[["u", "site"]]})


def test_a_round_number_is_one_level_as_an_integer_or_a_float():
    data = {"x": [50_000, 100_000] * 2, "y": [1, 2, 1, 4]}
    assert coef(lm("y ~ factor(x, levels = c(100000, 50000))", data)).iloc[0] == pytest.approx(3)
    same(predict(lm("y ~ factor(x)", data), {"x": [1e5, 0.5e5, np.nan]}), [3, 1, np.nan])


def test_a_combination_that_was_never_seen_is_refused():
    data = SAMPLE.query("site != 'north' or arm != 'trt'")
    with pytest.warns(RvalidWarning, match="aliased"):
        fit = lm("y ~ site * arm", data)
    predict(fit, data)
    with pytest.raises(RvalidError, match=f"{70 - len(data)} .*aliased"):
        predict(fit, SAMPLE)
