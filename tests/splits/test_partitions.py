import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.splits.partitions import kfold
from rvalid.splits.units import Structure
from tests.reference import SAMPLE, STORM, STORMS, R

LINE, FEW = lm("y ~ u"), SAMPLE.head(23)


def folds_of(data=FEW, **options):
    return predictions(cv(LINE, data, **{"k": 4, "seed": 9} | options)).fold.tolist()


def labels(splits):
    return pd.Series(splits.fold[splits.owner], splits.test).sort_index().to_numpy()


def test_seeds_pick_the_folds_of_each_r_package():
    assert folds_of(reps=2) == R["folds"]["cv"]
    assert folds_of(like="boot") == R["folds"]["boot"]
    assert folds_of(like="rsample") == R["folds"]["rsample"]


def test_groups_follow_the_same_rule_in_level_order():
    data = SAMPLE.head(46).assign(team=np.tile(np.arange(23)[::-1], 2))
    assert folds_of(data, groups="team")[:23] == R["folds"]["cv"][:23][::-1]


def test_stratified_folds_are_pinned():
    """The rows of sample(23), sorted by stratum, are dealt out in turn."""
    order = np.array(R["folds"]["shuffle"]) - 1
    dealt = np.empty(23, int)
    dealt[order[np.argsort(FEW.sick.to_numpy()[order], kind="stable")]] = np.arange(23) % 4 + 1
    assert folds_of(strata="sick") == dealt.tolist()


def test_folds_of_groups_that_span_strata_are_pinned():
    assert folds_of(groups=np.arange(23) // 2, strata="sick") == [
        4,
        4,
        1,
        1,
        2,
        2,
        2,
        2,
        4,
        4,
        3,
        3,
        4,
        4,
        1,
        1,
        3,
        3,
        2,
        2,
        1,
        1,
        3,
    ]


def test_a_label_that_boot_never_draws_is_no_fold():
    sizes = [len(kfold(Structure(6), 5, seed, like="boot")) for seed in range(20)]
    assert min(sizes) < 5 == max(sizes)


@pytest.mark.parametrize("seed", range(25))
def test_strata_and_groups_keep_their_promises(seed):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(30, 200)), int(rng.integers(2, 8))
    strata, groups = rng.choice(4, n, p=[0.03, 0.07, 0.3, 0.6]), rng.integers(25, size=n)
    table = pd.crosstab(strata, labels(kfold(Structure(n, strata), k, seed)))
    assert np.ptp(table.to_numpy(), axis=1).max() <= 1
    assert np.ptp(table.sum()) <= 1
    folds = labels(kfold(Structure(n, strata, groups), k, seed))
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    assert len(set(folds)) == k
    rarest = strata == table.sum(axis=1).idxmin()
    assert np.ptp(np.bincount(folds[rarest], minlength=k + 1)[1:]) <= np.bincount(groups[rarest]).max()


def test_a_number_is_stratified_by_its_quartiles():
    table = pd.crosstab(pd.qcut(SAMPLE.y, 4), np.array(folds_of(SAMPLE, strata="y")))
    assert np.ptp(table.to_numpy(), axis=1).max() <= 1


def test_time_never_trains_on_the_future_and_keeps_equal_times_together():
    times = np.random.default_rng(0).permutation(np.repeat(np.arange(10.0), 3))
    splits = kfold(Structure(30, time=times), 3, 1)
    seen = [(set(times[splits.train_rows(i)]), set(times[splits.test_rows(i)])) for i in range(3)]
    assert seen == [(set(range(3)), {3, 4, 5}), (set(range(6)), {6, 7}), (set(range(8)), {8, 9})]
    assert splits.n_train.tolist() == [9, 18, 24]


def test_leave_one_out_takes_rows_groups_or_times_in_order():
    assert folds_of(k="loo") == folds_of(k=23) == list(range(1, 24))
    assert loocv(STORM, STORMS, groups="year").n_test.tolist() == [6] * 68
    assert loocv(lm("temp ~ 1"), STORMS, time="year").n_train.tolist() == list(range(6, 408, 6))


def test_given_folds_are_numbered_in_the_order_of_their_labels():
    assert folds_of(k=10, folds="site") == FEW.site.map({"east": 1, "north": 2, "South": 3}).tolist()


def test_identifiers_too_long_for_a_float_stay_apart():
    assert len(loocv(LINE, FEW, groups=2**60 + np.arange(23) // 2)) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "at least 2, not 1"),
        ({"k": 2.5}, "whole number"),
        ({"k": "ten"}, "or 'loo'"),
        ({"k": 24}, "k=24 is more folds than the 23 rows"),
        ({"groups": "site"}, "than the 3 groups"),
        ({"k": "loo", "reps": 2}, "not random"),
        ({"time": "m"}, "needs 5 distinct times, but there are only 4"),
        ({"time": "site"}, "whose order in time is unknown"),
        ({"time": FEW.day.astype(str)}, "to_datetime"),
        ({"time": "day", "groups": "site"}, "cannot be combined"),
        ({"time": "day", "reps": 2}, "not random"),
        ({"like": "caret"}, "like must be"),
        ({"like": "boot", "strata": "arm"}, "cannot go with strata"),
        ({"strata": "holes"}, "strata is missing in 2 rows"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"folds": "site"}, "cannot be combined with k"),
        ({"k": 10, "folds": [1] * 23}, "at least 2 folds"),
        ({"k": 10, "folds": "site", "groups": "arm"}, "one group in different folds"),
        ({"reps": 10**9}, "reps must be"),
    ],
)
def test_impossible_requests_say_why(options, message):
    with pytest.raises(RvalidError, match=message):
        folds_of(**options)


def test_values_at_a_ceiling_are_a_stratum_of_their_own():
    strata = np.append(np.arange(10.0), np.full(70, 100))
    assert np.bincount(labels(kfold(Structure(80, strata), 5, 2))[:10]).tolist() == [0, 2, 2, 2, 2, 2]
