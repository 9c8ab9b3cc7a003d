"""What a verb takes as predictions, and what it refuses."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from rvalid import *
from tests.reference import SAMPLE, same

TWO = {"u": glm("sick ~ u", binomial), "uv": glm("sick ~ u + v", binomial)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SAMPLE.y, SAMPLE.u), "needs a binary response"),
        ((SAMPLE.site, SAMPLE.u), "ore than two classes|needs probabilities"),
        ((SAMPLE.sick + 1, SAMPLE.u), "event=2"),
        ((SAMPLE.sick, SAMPLE.u[:5]), "must pair up"),
        ((SAMPLE.sick, SAMPLE.u.sort_values()), "different order"),
        ((SAMPLE.sick, np.ones((70, 2))), "sum to 1"),
        ((SAMPLE.sick, SAMPLE.site), "must be numbers"),
        ((SAMPLE.sick,), "or two vectors"),
        ((SAMPLE,), "no column 'actual'"),
        (([0, 0], [1, 2]), "needs both classes"),
        ((cv(TWO, SAMPLE, seed=1), 0.3), "Pass options by name"),
    ],
    ids=range(11),
)
def test_refusals(arguments, message):
    with pytest.raises(RvalidError, match=message):
        roc(*arguments)


@pytest.mark.parametrize("verb", [calibration, decision_curve, summary])
def test_scores_are_refused_where_probabilities_are_needed(verb):
    with pytest.raises(RvalidError, match="needs probabilities"):
        verb({"actual": SAMPLE.sick, "predicted": SAMPLE.u})


def test_a_fit_is_not_scored_on_its_rows_of_zero_weight():
    data = SAMPLE.assign(w=[0] * 3 + [1] * 67, y=SAMPLE.y.mask(SAMPLE.index < 3, 999))
    found = summary(lm("y ~ u", data, weights="w"), metrics="mse")
    same(found[["estimate", "n"]], summary(lm("y ~ u", SAMPLE[3:]), metrics="mse")[["estimate", "n"]])


def test_a_forests_own_rows_are_scored_out_of_bag():
    forest = random_forest("sick ~ u + v", SAMPLE, ntree=25, seed=1)
    same(predictions(forest).predicted, predict(forest))
    same(summary(forest, metrics="brier").estimate, summary(oob(forest), metrics="brier").estimate)
    assert "in_sample" not in auc(forest).attrs


def test_a_flexible_models_own_rows_are_called_in_sample():
    fit = tune(learner("sick ~ u", KNeighborsClassifier()), {"n_neighbors": [1]}, data=SAMPLE, k=2, metric="brier")
    with pytest.warns(RvalidWarning, match="in-sample"):
        assert confusion(fit).attrs["in_sample"]
