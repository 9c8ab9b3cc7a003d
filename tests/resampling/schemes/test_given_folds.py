import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from rvalid import *
from tests.reference import SAMPLE, same

LINE = lm("y ~ u + v")


@pytest.mark.parametrize("splitter", [KFold(4), TimeSeriesSplit(3, gap=2), ShuffleSplit(3, random_state=1)], ids=repr)
def test_a_splitter_gives_scikit_learns_scores(splitter):
    from sklearn.linear_model import LinearRegression

    wanted = cross_val_score(LinearRegression(), SAMPLE[["u", "v"]], SAMPLE.y, cv=splitter, scoring="r2")
    same(cv(LINE, SAMPLE, folds=splitter).r_squared, wanted)
    same(cv(LINE, SAMPLE, folds=splitter.split(SAMPLE)).r_squared, wanted)


def test_a_repeated_splitter_makes_repeats_and_takes_the_seed():
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=2)
    result = cv(glm("sick ~ u", binomial), SAMPLE, folds=splitter, seed=4)
    assert result.rep.tolist() == [1, 1, 1, 2, 2, 2]
    assert np.ptp(predictions(result).groupby(["rep", "fold"]).actual.sum()) <= 1
    assert "6 folds from RepeatedStratifiedKFold: 70 rows, seed 4" in repr(result)
    assert result.equals(cv(glm("sick ~ u", binomial), SAMPLE, folds=splitter, seed=4))
    assert splitter.random_state is None


def test_groups_reach_the_splitter_and_are_enforced():
    assert sorted(cv(LINE, SAMPLE, folds=GroupKFold(3), groups="site").n_test) == sorted(SAMPLE.site.value_counts())
    with pytest.raises(RvalidError, match="groups forbids"):
        cv(LINE, SAMPLE, folds=KFold(3), groups="site")
    with pytest.raises(RvalidError, match="GroupKFold failed"):
        cv(LINE, SAMPLE, folds=GroupKFold(3))
    with pytest.raises(RvalidError, match="time forbids"):
        cv(LINE, SAMPLE, folds=TimeSeriesSplit(3), time="day")


@pytest.mark.filterwarnings("ignore:Dropped")
def test_positions_count_the_rows_that_are_dropped_too():
    labels = np.arange(70) % 3
    wanted = predictions(cv(lm("y ~ holes"), SAMPLE, folds=labels))
    pd.testing.assert_frame_equal(predictions(cv(lm("y ~ holes"), SAMPLE, folds=PredefinedSplit(labels))), wanted)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.permutations(range(70)), st.integers(10, 40), st.integers(1, 30))
def test_any_pairs_are_a_loop_of_fits(order, n_train, n_test):
    train, test = order[:n_train] + order[:2], sorted(order[n_train : n_train + n_test])
    result = cv(LINE, SAMPLE, folds=[(train, test), (SAMPLE.u > 2, SAMPLE.u <= 2)])
    table = predictions(result)
    same(table.predicted[table.fold == 1], predict(LINE.fit(SAMPLE.iloc[train]), SAMPLE.iloc[test]))


@pytest.mark.parametrize(
    ("folds", "words"),
    [
        ([(range(30), range(29, 40))], "overlap in 1 row, the first at position 29"),
        ([(range(1, 36), range(36, 71))], "position 70, but the rows count from 0 to 69"),
        ([(range(10**12), [1])], "count from 0"),
        ([(range(30), [-1])], "position -1"),
        ([(range(30), [40, 40])], "more than once"),
        ([(range(30), [])], "no test rows"),
        ([(range(30), [40.5])], "whole numbers"),
        ([range(30), range(30, 40)], "must be a pair"),
        (iter([]), "used up"),
        (KFold, r"KFold\(5\)"),
    ],
)
def test_mistaken_folds_are_refused(folds, words):
    with pytest.raises(RvalidError, match=words):
        cv(LINE, SAMPLE, folds=folds)


def test_index_labels_are_not_taken_for_positions():
    data = SAMPLE[::-1]
    with pytest.raises(RvalidError, match="get_indexer"):
        cv(LINE, data, folds=[(data.index[:30], data.index[30:])])
