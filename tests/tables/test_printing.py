import pickle

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE

AUTO = dataset("auto")
LONG = "I(1 / mpg) ~ ns(weight, 3) + year + factor(origin) + acceleration + displacement + horsepower"
TWO = cv([lm("I(1 / mpg) ~ weight"), lm(LONG)], AUTO, k=3, seed=1)
SICK = holdout(glm("sick ~ u", binomial), SAMPLE, 0.5, seed=1)


def printed(**columns):
    from rvalid.tables.result_frame import as_result

    return [line.split() for line in repr(as_result(pd.DataFrame(columns))).splitlines()]


@pytest.mark.parametrize(
    "make",
    [
        lambda: TWO,
        lambda: summary(TWO),
        lambda: compare(TWO),
        lambda: coef(TWO),
        lambda: predictions(TWO),
        lambda: SICK,
        lambda: summary(SICK),
        lambda: roc(SICK),
        lambda: loocv(lm(LONG), AUTO),
        lambda: tidy(lm(LONG, AUTO), conf_int=True),
        lambda: glance(lm(LONG, AUTO)),
        lambda: augment(lm(LONG, AUTO)),
    ],
)
def test_every_table_prints_in_80_columns_with_nothing_elided(make):
    table = make()
    text = repr(table)
    assert max(map(len, text.splitlines())) <= 80
    assert "..." not in text + table._repr_html_()
    may_repeat = ("rep", "fold", "fold_mean", "pooled_difference")
    shown = [name for name in table.columns if table[name].notna().any() and name not in may_repeat]
    assert [name for name in shown if name not in text] == []
    assert type(table.head()) is pd.DataFrame
    assert repr(pickle.loads(pickle.dumps(table))) == text


def test_constants_go_above_and_the_estimate_and_its_interval_come_first():
    lines = printed(
        model="y ~ x",
        metric=["mse", "auc"],
        estimate=[24.231513, 0.927859],
        std_error=[1.86, 0.0125],
        conf_low=[20.58, 0.9034],
        conf_high=[27.88, 0.9523],
        fold_mean=np.nan,
        n=392,
    )
    assert lines == [
        ["model:", "y", "~", "x,", "n:", "392"],
        ["metric", "estimate", "conf_low", "conf_high", "std_error"],
        ["mse", "24.2", "20.6", "27.9", "1.9"],
        ["auc", "0.928", "0.903", "0.952", "0.013"],
    ]


def test_small_estimates_keep_the_digits_that_tell_them_apart():
    table = {
        "model": list("abcd"),
        "metric": "mse",
        "estimate": [0.00412, 0.00463, 0.00398, 0.00441],
        "std_error": 3e-4,
    }
    assert [line[1] for line in printed(**table)[2:]] == ["0.00412", "0.00463", "0.00398", "0.00441"]
    assert "0.00463" in repr(kable(table))
    assert "0.005" in repr(kable(table, digits=3))


def test_a_confusion_table_is_a_square():
    lines = repr(confusion([1, 1, 1, 0, 0, 0], [0.9, 0.8, 0.4, 0.1, 0.2, 0.3])).splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["actual"],
        ["predicted", "1", "0"],
        ["1", "2", "0"],
        ["0", "1", "3"],
    ]


def test_one_test_set_says_nothing_of_folds_and_a_fit_says_that_it_is_in_sample():
    assert "fold" not in repr(SICK) + repr(summary(SICK))
    for verb in (auc, confusion, roc, predictions, residuals, calibration):
        assert "In-sample" in repr(verb(glm("sick ~ u", binomial, SAMPLE)))


def test_a_long_table_says_how_much_is_shown():
    assert "The first 10 of 784 rows" in repr(predictions(TWO))
    with pd.option_context("display.max_rows", None):
        assert len(repr(predictions(TWO)).splitlines()) > 784


def test_a_users_text_stays_text_in_a_notebook():
    assert "<b>" not in summary(holdout({"<b>": lm("y ~ u")}, SAMPLE, seed=1))._repr_html_()


def test_a_tuned_argument_keeps_its_name_in_a_table():
    fit = tune(lm("mpg ~ poly(weight, df)"), {"df": [1, 2]}, data=AUTO, seed=1)
    assert tuning(fit).attrs["settings"] == ["df"]


def test_rows_of_filtered_data_keep_their_labels():
    auto = dataset("auto")
    table = predict(lm("mpg ~ weight", auto), auto.iloc[[7, 250]], interval="confidence")
    assert [line.split()[0] for line in str(table).splitlines()[-2:]] == ["7", "250"]


def test_models_whose_names_would_split_the_table_get_a_block_each():
    lines = str(summary(cv([lm("mpg ~ weight"), lm("mpg ~ weight + year")], AUTO, k=3, seed=1))).splitlines()
    assert [line for line in lines if line.startswith("model")] == ["model: mpg ~ weight", "model: mpg ~ weight + year"]
    assert all(line.split()[-1] == "apparent" for line in lines if line.startswith("metric"))


def test_a_decision_curve_names_its_threshold_first():
    table = decision_curve([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1], thresholds=[0.2, 0.3])
    assert str(table).splitlines()[1].split()[:4] == ["threshold", "net_benefit", "conf_low", "conf_high"]


def test_a_column_that_says_nothing_new_is_not_printed():
    assert "pooled" not in (repr(compare(TWO)) + repr(kable(compare(TWO)))).lower()
    assert "fold" not in repr(residuals(lm("mpg ~ weight", AUTO)))


def test_a_heading_never_breaks_between_a_name_and_its_value():
    for width in range(40, 70):
        table = summary(cv({"m" * width: lm("mpg ~ weight")}, AUTO, k=2, seed=1), interval="naive")
        assert not any(line.endswith(":") for line in repr(table).splitlines())
