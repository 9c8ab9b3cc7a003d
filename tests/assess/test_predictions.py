import pytest

from rvalid import *
from tests.reference import SAMPLE, same


def test_the_row_is_the_index_label_or_the_position_where_labels_repeat():
    model = lm("y ~ u")
    assert predictions(cv(model, SAMPLE.set_axis(range(170, 100, -1)))).row.tolist() == list(range(170, 100, -1))
    assert predictions(cv(model, SAMPLE.set_axis([0] * 70))).row.tolist() == list(range(70))
    assert predictions(cv(model, SAMPLE.set_index(["site", SAMPLE.index]))).row[1] == (SAMPLE.site[1], 1)


def test_saved_predictions_keep_their_deviance_or_refuse():
    result = cv(glm("I(visits + 1) ~ u", Gamma("log")), SAMPLE, seed=1)
    assert residuals(predictions(result), "deviance").equals(residuals(result, "deviance"))
    same(
        summary(predictions(result), metrics="deviance").estimate,
        [(residuals(result, "deviance").residual ** 2).mean()],
    )
    with pytest.raises(RvalidError, match="needs the model's family"):
        residuals({"actual": SAMPLE.visits, "predicted": SAMPLE.visits + 1}, "deviance")
