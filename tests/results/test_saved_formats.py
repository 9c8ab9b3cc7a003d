"""The files that users have saved open whole, in every format. Each folder holds samples of one.

Format 1 is that of version 0.1, and format 2 that of version 0.2, each with that version's own summaries. Format 3 is
today's, with summaries by R.
"""

import io
from pathlib import Path

import pandas as pd
import pytest

from rvalid import *
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore:.*of the log loss")
HERE = Path(__file__).parent
OF_THE_INTERVAL = ["std_error", "conf_low", "conf_high", "interval"]


def names(version):
    return sorted({path.stem for path in (HERE / f"format_{version}").glob("*.csv")} - {"summaries"})


def sample(version, name):
    return pd.read_csv(HERE / f"format_{version}" / f"{name}.csv")


def recorded(version, name):
    table = pd.read_csv(HERE / f"format_{version}" / "summaries.csv", keep_default_na=False, na_values=[""])
    assert name in set(table.file)
    return table[table.file == name].drop(columns="file").reset_index(drop=True)


def without_corrected_figures(table, is_one_fit):
    """Blank what the earlier versions got wrong, which other tests hold to R."""
    table = table[table.metric != "calibration_slope"].copy()  # Only a survival time's summary has it.
    if not is_one_fit:
        table = table.drop(columns=OF_THE_INTERVAL, errors="ignore")
        table.loc[table.metric.isin(["auc", "concordance"]), "estimate"] = None  # They paired rows across folds.
    return table


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in (1, 2) for name in names(version)])
def test_an_earlier_versions_file_has_that_versions_summary(version, name):
    saved, wanted = sample(version, name), recorded(version, name)
    found = summary(saved)[wanted.columns]
    is_one_fit = saved.fold.nunique() <= 1
    pd.testing.assert_frame_equal(*(without_corrected_figures(table, is_one_fit) for table in (found, wanted)))
    if not is_one_fit:  # Their standard errors took the rows as independent, as those of any saved table do.
        is_pooled = ~wanted.metric.isin(["auc", "concordance", "calibration_slope"])
        same(found.std_error[is_pooled], wanted.std_error[is_pooled])


@pytest.mark.parametrize("name", names(3))
def test_todays_file_has_rs_summary(name):
    wanted = recorded(3, name).dropna(axis="columns")
    found = summary(sample(3, name), metrics=wanted.metric.unique().tolist())
    keys = wanted.columns.drop("estimate").tolist()
    assert len(found) == len(wanted)
    same(wanted[keys].merge(found, how="left").estimate, wanted.estimate)


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in (1, 2, 3) for name in names(version)])
def test_a_file_that_is_opened_and_saved_again_is_unchanged(version, name):
    saved = sample(version, name)
    again = pd.read_csv(io.StringIO(predictions(saved).to_csv(index=False)))
    users_own = ["sick", "risk", "n", "weight.1"] if name == "stated_roles" else []
    pd.testing.assert_frame_equal(again, saved.drop(columns=users_own))


def test_labels_that_a_reader_takes_for_numbers_or_gaps_come_back_as_text():
    table = predictions(sample(2, "quoted_labels"))
    assert table[["model", "row", "group", "actual"]].iloc[0].tolist() == ["null", "000", "1.1", "1.10"]
    assert (set(table.group), set(table.actual)) == ({"1.1", "1.10", "NA", "007"}, {"01", "1.10", "NA"})


def test_the_event_and_the_threshold_are_those_of_the_run():
    saved = sample(2, "event_and_threshold")
    cells = confusion(saved).set_index(["predicted", "actual"]).n
    assert cells["no", "no"] == sum((saved.predicted > 0.3) & (saved.actual == 1))
    assert cells["no", "Yes"] == sum((saved.predicted > 0.3) & (saved.actual == 0))


def test_forecasts_are_scored_by_steps_ahead():
    saved = sample(3, "forecasts")
    wanted = (saved.actual - saved.predicted).abs().groupby(saved.ahead).mean()
    same(summary(saved, by="ahead", metrics="mae").estimate, wanted)
