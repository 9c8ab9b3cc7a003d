import numpy as np
import pytest

from rvalid import *
from tests.reference import SAMPLE

TWO = {"u": glm("sick ~ u", binomial), "uv": glm("sick ~ u + v", binomial)}


def test_a_log_loss_driven_by_wrong_certainty_is_remarked_on():
    table = {"actual": [1, *[0, 1] * 50], "predicted": [0, *[0.3, 0.6] * 50]}
    share = 36.04365 / (36.04365 - 50 * np.log(0.7 * 0.6))
    with pytest.warns(RvalidWarning, match=f"{share:.0%} of the log loss .* 1 prediction "):
        summary(table, metrics="log_loss")
    assert summary(table, metrics="brier").estimate.item() > 0


def test_certainty_that_is_right_or_counts_for_little_is_not():
    for first, pairs in ((1, 50), (0, 5000)):
        table = {"actual": [1, *[0, 1] * pairs], "predicted": [first, *[0.3, 0.6] * pairs]}
        assert summary(table, metrics="log_loss").estimate.item() < 0.45


def test_numbers_known_to_mislead_come_with_a_warning():
    with pytest.warns(RvalidWarning, match="Average precision pooled over leave-one-out"):
        summary(loocv(TWO["u"], SAMPLE), metrics="average_precision")
    with pytest.raises(RvalidError, match=r"not probabilities.* Pass threshold="):
        confusion(SAMPLE.sick, SAMPLE.u)


def test_leaving_out_groups_of_one_class_warns_as_leaving_out_rows_does():
    with pytest.warns(RvalidWarning, match="biased downwards"):
        roc(loocv(TWO["u"], SAMPLE, groups=SAMPLE.sick * 10 + SAMPLE.m))
