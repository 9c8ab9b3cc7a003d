"""A report counts each row once, however often it was predicted, and its events out of all its trials."""

import pytest

from rvalid import *
from tests.reference import SAMPLE

SICK = glm("sick ~ u", binomial)
RESULTS = {
    "repeats": lambda: cv(SICK, SAMPLE, k=2, reps=3, seed=1),
    "resamples": lambda: bootstrap(SICK, SAMPLE, 20, seed=1),
    "two models": lambda: cv([SICK, glm("sick ~ v", binomial)], SAMPLE, k=2, seed=1),
}


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("name", RESULTS)
def test_a_row_that_is_predicted_again_is_counted_once(name, is_saved, read):
    result = RESULTS[name]()
    text, _ = read(predictions(result) if is_saved else result, metrics="brier")
    assert f" 70 rows with {SAMPLE.sick.sum()} events." in text


def test_the_share_of_events_is_of_the_trials(read):
    result = cv(glm("cbind(wins, trials - wins) ~ u", binomial), SAMPLE, k=2, seed=1)
    _, (table, *_) = read(result, metrics="brier")
    wins, trials = SAMPLE.wins.sum(), SAMPLE.trials.sum()
    assert table[1:3] == [["Trials", f"{trials:,}"], ["Events", f"{wins} ({wins / trials:.0%})"]]
