import pytest

from rvalid import *
from rvalid.results.scarcity import scarcity
from rvalid.results.validation import runs_of
from tests.reference import SAMPLE, STORM, STORMS

THIRTY = SAMPLE.assign(sick=[1] * 30 + [0] * 40)


@pytest.mark.parametrize(
    ("model", "wanted"),
    [
        (lm("y ~ u + site"), ""),
        (lm("y ~ u + v + site"), "17 rows for each coefficient"),
        ({"a": lm("y ~ u"), "b": lm("y ~ poly(u, 5)")}, "14 rows for each coefficient"),
        (tune(lm("y ~ poly(u, d)"), {"d": [1, 7]}, k=2), "10 rows for each coefficient"),
        (glm("sick ~ u", binomial), ""),
        (glm("sick ~ u + v", binomial), "15 events for each coefficient"),
        (glm("sick ~ u + v", binomial, event=0), "15 non-events for each coefficient"),
        (random_forest("sick ~ u + v", ntree=2), "15 events for each predictor"),
    ],
    ids=range(8),
)
def test_it_counts_what_limits_the_neediest_model(model, wanted):
    assert scarcity(runs_of(cv(model, THIRTY, k=2, seed=1), "")) == wanted


def test_a_holdout_and_the_headline_call_have_enough():
    assert scarcity(runs_of(holdout(lm("y ~ u * v * site"), SAMPLE, seed=1), "")) == ""
    assert scarcity(runs_of(cv(STORM, STORMS, k=4), "")) == ""
