"""What a table shows: its columns, headings and numbers."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rvalid import RvalidError
from rvalid.tables.table import kable

NAN = np.nan


def shown(frame, **options):
    columns = kable(frame, **options)._layout.columns
    return {column.full_heading: [cell.text for cell in column.cells] for column in columns}


def notes(frame, **options):
    return kable(frame, **options)._layout.notes


def result(level=0.95, **columns):
    frame = pd.DataFrame(columns)
    frame.attrs["level"] = level
    return frame


def summary(**changes):
    columns = {
        "model": "y ~ x",
        "metric": ["auc", "sigma"],
        "estimate": [0.92811, 1.0],
        "conf_low": [0.9024, NAN],
        "conf_high": [0.9532, NAN],
        "interval": ["delong, clustered", "none"],
        "fold_sd": NAN,
        "n": 337,
    }
    return result(**columns | changes)


def confusion(event="Yes", other="no", n=(10, 2, 30, 4), model="y ~ x"):
    outcomes = ["true positive", "false positive", "true negative", "false negative"]
    predicted, actual = [event, event, other, other], [event, other, other, event]
    return pd.DataFrame({"model": model, "predicted": predicted, "actual": actual, "outcome": outcomes, "n": n})


def test_a_summary_reads_as_in_a_journal():
    assert shown(summary()) == {
        "Metric": ["AUC", "sigma"],
        "Estimate (95% CI)": ["0.928 (0.902, 0.953)", "1.000"],
        "n": ["337", "337"],
    }
    assert notes(summary(), notes="Mine.") == ("CI method: DeLong, clustered", "Mine.")


def test_bookkeeping_stays_when_it_varies_or_is_labelled():
    table = shown(summary(model=["a", "b"], metric="auc", interval=["wilson", "delta"]))
    assert (table["Model"], table["CI method"]) == (["a", "b"], ["Wilson", "Delta"])
    assert shown(summary(), labels={"model": "Formula"})["Formula"] == ["y ~ x", "y ~ x"]


@pytest.mark.parametrize(
    ("level", "options", "heading", "cell"),
    [
        (None, {}, "Estimate (CI)", "0.928 (0.902, 0.953)"),
        (0.975, {"decimal": ","}, "Estimate (97,5% CI)", "0,928 (0,902; 0,953)"),
        (0.9, {"labels": {"estimate": "Score"}, "digits": 2}, "Score (90% CI)", "0.93 (0.90, 0.95)"),
        (0.95, {"labels": {"estimate": "Wert (95%-KI)"}}, "Wert (95%-KI)", "0.928 (0.902, 0.953)"),
        (0.95, {"digits": {"estimate": 1, "conf_low": 2}}, "Estimate (95% CI)", "0.9 (0.90, 1.0)"),
        (0.95, {"labels": {"conf_low": "From"}}, "Upper 95% CI", "0.953"),
    ],
)
def test_intervals(level, options, heading, cell):
    assert shown(summary(level=level), **options)[heading][0] == cell


def test_a_fold_table_keeps_its_counts_and_the_decimals_of_a_perfect_score():
    frame = result(model="m", rep=1, fold=[1, 2], n_test=5.0, recall=1.0, auc=NAN, my_loss=[0.5, 2])
    assert shown(frame) == {
        "Fold": ["1", "2"],
        "Test n": ["5", "5"],
        "Recall": ["1.000", "1.000"],
        "AUC": ["", ""],
        "my_loss": ["0.500", "2.000"],
    }


def test_a_comparison_puts_the_interval_on_the_difference():
    frame = result(
        model=["a", "b"],
        reference="a",
        metric="rmse",
        estimate=[2.0, 1.5],
        difference=[0, -0.5],
        conf_low=[NAN, -0.75],
        conf_high=[NAN, -0.25],
        p_value=[NAN, 0.0007],
        method=[None, "paired t"],
    )
    assert shown(frame, digits=3) == {
        "Model": ["a", "b"],
        "RMSE": ["2.000", "1.500"],
        "Difference (95% CI)": ["0.000", "-0.500 (-0.750, -0.250)"],
        "p-value": ["", "<0.001"],
    }
    assert notes(frame) == ("Reference model: a", "Method: Paired t")
    assert shown(frame.drop(columns="difference"), digits=3)["Estimate"] == ["2.000", "1.500"]


def test_a_calibration_puts_the_interval_on_the_observed_rate():
    frame = result(bin=[1], predicted=0.1, actual=0.0, conf_low=-1e-17, conf_high=0.2)
    assert shown(frame) == {"Bin": ["1"], "Mean predicted": ["0.100"], "Observed (95% CI)": ["0.000 (0.000, 0.200)"]}


def test_tuned_arguments_keep_their_names():
    frame = result(candidate=[1, 2], sigma=[None, 3], metric="mse", estimate=[2.0, 1.0], chosen=[False, True])
    frame.attrs["settings"] = ["sigma"]
    assert shown(frame) == {
        "Candidate": ["1", "2"],
        "sigma": ["", "3"],
        "MSE": ["2.000", "1.000"],
        "Chosen": ["", "Yes"],
    }


def test_a_users_data_is_left_as_typed():
    frame = pd.DataFrame({"model": ["Civic"] * 2, "rep": "Ann", "method": "delta", "zip_code": "007", "year": 1999.0})
    assert shown(frame) == {
        "model": ["Civic"] * 2,
        "rep": ["Ann"] * 2,
        "method": ["delta"] * 2,
        "zip_code": ["007"] * 2,
        "year": ["1999"] * 2,
    }


def test_a_users_columns_beside_an_estimate_keep_their_names():
    frame = pd.DataFrame({"estimate": [1.5], "share": 0.5, "low": 1, "high": 2})
    assert list(shown(frame)) == ["Estimate", "share", "low", "high"]


@pytest.mark.parametrize(("event", "other"), [("Yes", "no"), (1, 0), (True, False)])
def test_confusion_is_two_by_two(event, other):
    assert shown(confusion(event, other)) == {
        "Predicted": [str(event), str(other)],
        f"Actual: {event}": ["10", "4"],
        f"Actual: {other}": ["2", "30"],
    }


def test_confusion_of_several_models_with_averaged_counts():
    frame = pd.concat([confusion(model="a"), confusion(model="b", n=(1.5, 2, 3, 4))])
    assert shown(frame, digits={"n": 1}, labels={"actual": "Truth"}) == {
        "Model": ["a", "a", "b", "b"],
        "Predicted": ["Yes", "no", "Yes", "no"],
        "Truth: Yes": ["10.0", "4.0", "1.5", "4.0"],
        "Truth: no": ["2.0", "30.0", "2.0", "3.0"],
    }


def test_part_of_a_confusion_table_stays_long():
    assert shown(confusion().iloc[:3])["n"] == ["10", "2", "30"]
    assert shown(confusion().sort_values("n"))["n"] == ["2", "4", "10", "30"]


@pytest.mark.parametrize(
    ("values", "digits", "expected"),
    [
        ([0.5, -0.0, 0.00042, -3.21e-9], 3, ["0.500", "0.000", "0.00042", "-3.2e-09"]),
        ([0.5, -0.0001], {"x": 3}, ["0.500", "0.000"]),
        ([2.6, -0.3], 0, ["3", "0"]),
        ([np.inf, -np.inf, NAN, 0.5, 1.23456e20], 3, ["Inf", "-Inf", "", "0.500", "1.235e+20"]),
        ([2**63 - 1], 3, ["9223372036854775807"]),
        ([1, 2], {"x": 1}, ["1.0", "2.0"]),
        (pd.array([1, None], dtype="Int64"), 3, ["1", ""]),
        (pd.array([0.25, None], dtype="float32[pyarrow]"), 3, ["0.250", ""]),
        (pd.array([True, None], dtype="boolean"), 3, ["True", ""]),
        (pd.Categorical(["b", None]), 3, ["b", ""]),
        (pd.to_datetime(["2020-01-02", None]), 3, ["2020-01-02", ""]),
        (pd.to_datetime(["2020-01-02 03:04"]), 3, ["2020-01-02 03:04:00"]),
        ([Decimal("1.5"), 3, "sqrt", date(2020, 1, 2), (1, 2)], 2, ["1.50", "3", "sqrt", "2020-01-02", "(1, 2)"]),
    ],
)
def test_values(values, digits, expected):
    assert shown(pd.DataFrame({"x": values}), digits=digits) == {"x": expected}


def test_small_coefficients_show_and_rounding_error_does_not():
    small = result(term=["x"], estimate=0.00123, conf_low=0.00099, conf_high=0.00147)
    assert shown(small, digits=3)["Estimate (95% CI)"] == ["0.0012 (0.0010, 0.0015)"]
    noise = result(metric=["calibration_intercept", "mse"], apparent=-2e-13)
    assert shown(noise)["Apparent"] == ["0.000", "-2.0e-13"]


def test_p_values():
    frame = result(p_value=[0, 0.00099, 0.001, 0.0496])
    assert shown(frame, digits=1)["p-value"] == ["<0.001", "<0.001", "0.001", "0.050"]
    assert shown(frame, digits={"p_value": 2}, decimal=",")["p-value"] == ["<0,01", "<0,01", "<0,01", "0,05"]


def test_indexes_and_nested_columns():
    coef = pd.Series([1.5], pd.Index(["x"], name="term"), name="estimate")
    assert shown(coef) == {"Term": ["x"], "Estimate": ["1.500"]}
    assert shown(pd.Series([7], [2020])) == {"": ["2020"], "Value": ["7"]}
    assert shown(pd.DataFrame({"x": [1, 2, 3]}).iloc[[2, 0]]) == {"x": ["3", "1"]}
    grouped = result(model=["a", "a", "b"], auc=[0.5, 0.7, 0.9]).groupby("model").agg(["min", "max"])
    expected = {"Model": ["a", "b"], "AUC: min": ["0.500", "0.900"], "AUC: top": ["0.700", "0.900"]}
    assert shown(grouped, labels={("auc", "max"): "top"}) == expected
    assert shown(grouped.reset_index(), labels={("auc", "max"): "top"}) == expected
    crossed = pd.crosstab(pd.Series(["a", "b"], name="p"), pd.Series([0, 1], name="q"))
    assert shown(crossed) == {"p": ["a", "b"], "q: 0": ["1", "0"], "q: 1": ["0", "1"]}


def test_other_kinds_of_table():
    class Subclass(pd.DataFrame):
        pass

    class Convertible:
        def to_frame(self):
            return pd.DataFrame({"x": [1]})

    for table in (Subclass({"x": [1]}), Convertible(), {"x": [1]}, pl.DataFrame({"x": [1]}), pl.Series("x", [1])):
        assert shown(table) == {"x": ["1"]}


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ([1, 2], {}, "DataFrame or a Series, not list"),
        ({"x": 1}, {}, "dict is not a table"),
        (pd.Series(range(5001)), {}, "at most 5,000 rows .* has 5,001 rows"),
        (pd.DataFrame(np.zeros((1, 61))), {}, "has 1 row and 61 columns"),
        (summary(), {"labels": {"estimat": "E"}}, "labels names 'estimat'.* Did you mean 'estimate'"),
        (summary(), {"digits": {"zzz": 1}}, "digits names 'zzz'.* The columns are 'model', 'metric'"),
        (summary(), {"labels": ["a"]}, "labels must be a dict"),
        (summary(), {"digits": 2.5}, "digits must be a whole number"),
        (summary(), {"digits": {"n": -1}}, r"digits\['n'\] must be a whole number"),
        (summary(), {"caption": 1}, "caption must be text"),
        (summary(), {"notes": ["a", None]}, "notes must be text"),
        (summary(), {"decimal": ";"}, "decimal must be '.' or ','"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(RvalidError, match=message):
        kable(frame, **options)


def test_confusion_of_three_classes_is_square():
    frame = pd.DataFrame({"model": "m", "predicted": list("cccaaabbb"), "actual": list("cabcabcab"), "n": range(9)})
    assert shown(frame) == {
        "Predicted": ["c", "a", "b"],
        "Actual: c": ["0", "3", "6"],
        "Actual: a": ["1", "4", "7"],
        "Actual: b": ["2", "5", "8"],
    }


def test_a_result_says_what_its_estimates_are():
    frame = result(term=["x"], estimate=2.0, conf_low=1.0, conf_high=4.0)
    frame.attrs |= {"estimate": "Odds ratio", "in_sample": True, "notes": ["Profile intervals."]}
    assert list(shown(frame)) == ["Term", "Odds ratio (95% CI)"]
    assert [note[:10] for note in notes(frame, notes="Mine.")] == ["In-sample:", "Profile in", "Mine."]


def test_the_attrs_of_a_users_frame_are_not_read():
    frame = pd.DataFrame({"x": [1]})
    frame.attrs["notes"] = ["Private."]
    assert notes(frame) == ()


def test_a_row_of_sums_says_what_each_is_over():
    frame = result(metric=["ssr"], estimate=100.0, fold_mean=10.0, fold_sd=1.0)
    assert "the folds' values over one fold each" in notes(frame)[0]
    assert notes(frame.assign(metric="mse")) == ()


def test_a_computed_grid_is_rounded_no_further_than_tells_it_apart():
    def grid(*alphas):
        names = [f"alpha={alpha}" for alpha in alphas]
        frame = result(candidate=names, alpha=alphas, metric="mse", estimate=1.0)
        frame.attrs["settings"] = ["alpha"]
        return shown(frame)

    table = grid(1.873817422860385, 0.000123456789)
    assert (table["Candidate"], table["alpha"]) == (["alpha=1.874", "alpha=0.0001235"], ["1.874", "0.0001235"])
    assert grid(1.000012345, 1.000023456)["alpha"] == ["1.00001", "1.00002"]
