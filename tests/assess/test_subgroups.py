import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.cohorts import COHORTS, FIT, NEW

RESULT = external(FIT, NEW)


@pytest.mark.parametrize("x", [RESULT, predictions(RESULT).assign(era=NEW.era.to_numpy())])
def test_each_subgroup_is_scored_as_proc_scores_it(x):
    table = summary(x, by="era", metrics="auc")
    assert table.subgroup.tolist() == [23, 24, 25, 26, 27]
    for name, wanted in COHORTS["by_era"].items():
        same(table[name], wanted, 1e-6)


@pytest.mark.parametrize(("metric", "key"), [("auc", "pooled_auc"), ("oe_ratio", "pooled_oe")])
def test_pooling_is_metafors(metric, key):
    same(heterogeneity(RESULT, by="era", metric=metric).iloc[0, 3:], COHORTS[key], 1e-4)


def test_a_centre_that_is_left_out_has_errors_of_its_own():
    result = loocv(FIT.model, NEW, groups="era")
    table = summary(result, by="era", metrics="brier")
    same(table.estimate, result.brier)
    assert (table.std_error > 0).all()
    pd.testing.assert_frame_equal(summary(result, by="group", metrics="brier"), table)


def test_subgroups_follow_the_levels_and_the_unscorable_are_named():
    size = pd.Categorical(np.where(NEW.cylinders == 8, "big", "small"), ["small", "unused", "big"])
    result = external(FIT, NEW.assign(size=pd.Series(size, NEW.index).mask((NEW.cylinders == 8) & (NEW.frugal == 1))))
    with pytest.warns(RvalidWarning) as said:
        table = summary(result, by="size", metrics="auc")
    assert "size is 'big'" in str(said[-1].message)
    assert table.subgroup.tolist() == ["small", "big"]
    assert table.estimate.isna().tolist() == [False, True]


def test_what_cannot_be_divided_or_pooled_is_refused():
    with pytest.raises(RvalidError, match="no column 'centre'"):
        summary(RESULT, by="centre")
    with pytest.raises(RvalidError, match="two or more subgroups"):
        heterogeneity(RESULT, by="rep", metric="auc")
    with pytest.raises(RvalidError, match="into bands"):
        summary({"actual": np.arange(2000.0), "predicted": np.arange(2000.0)}, by="actual")
