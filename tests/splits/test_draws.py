import numpy as np
import pytest

from rvalid import *
from rvalid.rng import Stream
from rvalid.splits.draws import resamples
from rvalid.splits.units import Structure
from tests.reference import SAMPLE, STORMS, R

FEW = SAMPLE.head(23)


def test_the_holdout_draws_rsamples_rows_in_its_order():
    train, test = initial_split(FEW, seed=9)
    assert (train.index + 1).tolist() == R["folds"]["holdout"]
    assert test.index.tolist() == predictions(holdout(lm("y ~ u"), FEW, seed=9)).row.tolist()


def test_the_bootstrap_draws_rsamples_rows():
    assert resamples(Structure(23), 2, 9).draws.tolist() == R["folds"]["bootstrap"]


def test_a_stratified_holdout_takes_each_stratums_share_of_the_shuffle():
    strata = np.array([0] * 14 + [1] * 6 + [2] * 3)
    shuffle = np.array(R["folds"]["shuffle"]) - 1
    wanted = [row for stratum, share in enumerate([10, 5, 2]) for row in shuffle[strata[shuffle] == stratum][:share]]
    assert sorted(initial_split(FEW, seed=9, strata=strata)[0].index) == sorted(wanted)


def test_a_stratified_bootstrap_draws_stratum_after_stratum():
    stream, strata = Stream(1), np.array([1, 0, 0, 1, 0])
    rows = np.append(
        np.array([1, 2, 4])[stream.with_replacement(3, 3)], np.array([0, 3])[stream.with_replacement(2, 2)]
    )
    assert resamples(Structure(5, strata), 1, 1).draws[0].tolist() == np.bincount(rows, minlength=5).tolist()


def test_groups_stay_whole():
    train, test = initial_split(STORMS, seed=1, groups="year", strata="hurricane")
    assert (train.year.nunique(), test.year.nunique()) == (51, 17)
    draws = resamples(Structure(46, groups=np.repeat(np.arange(23), 2)), 2, 9).draws
    assert draws[:, ::2].tolist() == draws[:, 1::2].tolist() == R["folds"]["bootstrap"]


def test_time_trains_on_the_first_share_of_the_times():
    train, test = initial_split(STORMS.sample(frac=1, random_state=0), time="year")
    assert (train.year.max(), test.year.min()) == (2000, 2001)


@pytest.mark.parametrize(
    ("prop", "message"), [(75, "between 0 and 1"), (1, "between 0 and 1"), (0.01, "nothing to train")]
)
def test_an_impossible_share_is_refused(prop, message):
    with pytest.raises(RvalidError, match=message):
        initial_split(FEW, prop)


def test_too_many_predictions_are_refused_before_drawing():
    with pytest.raises(RvalidError, match="the limit is 500,000,000"):
        resamples(Structure(10**6), 1000, 1)
