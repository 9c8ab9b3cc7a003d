import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.cohorts import COHORTS, FIT, NEW, OLD


def test_a_fit_is_scored_as_it_is():
    result = external(FIT, NEW)
    same(predictions(result).predicted, COHORTS["predicted"], 1e-6)
    assert result[["n_train", "n_test"]].to_numpy().tolist() == [[196, 196]]
    assert final_fit(result) is FIT
    same(summary(result).apparent, summary(FIT, metrics=summary(result).metric).estimate)


@pytest.mark.parametrize("name", COHORTS["metrics"])
def test_the_metrics_are_rs_and_have_intervals(name):
    row = summary(external(FIT, NEW), metrics=name).iloc[0]
    same(row.estimate, COHORTS["metrics"][name], 1e-6)
    assert row.conf_low < row.estimate < row.conf_high


def test_mape_is_a_percentage_and_undefined_at_zero():
    same(summary(external(lm("mpg ~ cylinders", OLD), NEW), metrics="mape").estimate, [COHORTS["mape"]])
    with pytest.warns(RvalidWarning, match="actual values are 0"):
        assert summary({"actual": [0, 2.5, 3], "predicted": [1, 2, 3]}, metrics="mape").estimate.isna().all()


def test_fits_from_different_data_share_the_new_rows():
    gaps = NEW.assign(weight=NEW.weight.mask(NEW.index < 10))
    with pytest.warns(RvalidWarning, match="Dropped 5 of 196 rows"):
        result = external({"a": lm("mpg ~ year", OLD[:150]), "b": lm("mpg ~ weight", OLD)}, gaps, groups="year")
    assert (result.n_train.tolist(), result.n_test.tolist()) == ([150, 196], [191, 191])
    assert compare(result).method[1] == "paired t, clustered"


def test_the_response_is_coded_as_in_development():
    fit = glm("I(mpg > median(mpg)) ~ weight", binomial, OLD[:100], event=False)
    same(predictions(external(fit, NEW)).actual, NEW.mpg <= OLD[:100].mpg.median())
    same(predictions(external(FIT, NEW[NEW.frugal == 1])).actual, np.ones(NEW.frugal.sum()))


def test_a_tuned_fit_needs_only_the_winners_columns():
    fit = tune([lm("mpg ~ acceleration"), lm("mpg ~ weight")], data=OLD, seed=1)
    same(predictions(external(fit, NEW[["mpg", "weight"]])).predicted, predict(fit, NEW))


def test_an_unseen_level_is_refused_or_skipped():
    other = NEW.assign(origin=NEW.origin.mask(NEW.index < 6, 9))
    with pytest.raises(RvalidError, match="level '9'"):
        external(FIT, other)
    with pytest.warns(RvalidWarning, match="3 of 196 predictions were skipped"):
        assert external(FIT, other, errors="skip").n_test.item() == 193


@pytest.mark.parametrize(
    ("fit", "data", "message"),
    [
        (FIT.model, NEW, "already fitted"),
        (FIT, NEW.drop(columns="acceleration"), "no column 'acceleration'"),
        (FIT, NEW.drop(columns="frugal"), "no column 'frugal'"),
        (FIT, NEW.assign(frugal=NEW.frugal + 1), "level '2'"),
        (FIT, pd.DataFrame(), "no rows"),
    ],
)
def test_what_cannot_be_scored_is_refused(fit, data, message):
    with pytest.raises(RvalidError, match=message):
        external(fit, data)


def test_the_development_rows_are_not_external():
    with pytest.raises(RvalidError, match="All 196 test rows"):
        external(FIT, OLD)


def test_a_risk_model_is_judged_on_its_calibration_unless_metrics_are_named():
    table = summary(external(FIT, NEW)).set_index("metric")
    assert list(table.index[-2:]) == ["oe_ratio", "calibration_slope"]
    same(table.estimate["oe_ratio"], COHORTS["metrics"]["oe_ratio"], 1e-6)
    assert summary(external(FIT, NEW, metrics="auc")).metric.tolist() == ["auc"]
    assert "oe_ratio" not in external(lm("mpg ~ weight", OLD), NEW)


def test_nothing_is_called_held_out_or_a_fold():
    result = external(lm("mpg ~ weight", OLD), NEW)
    figures = [plot(result) for plot in (plot_fit, plot_residuals)]
    words = [ax.get_ylabel() + str(ax.get_legend_handles_labels()[1]) for ax in figures]
    words += [str(result), str(summary(result)), str(kable(summary(result)))]
    assert not any("held" in text.lower() or "fold" in text.lower() for text in words)
