"""`rcs` has the knots, columns and predictions of rms."""

import numpy as np
import pytest

from rvalid import RvalidError, lm, model_matrix, predict
from rvalid.formula.functions.restricted import default_knots
from tests.reference import SAMPLE, answers, same

R = answers("formulas")


@pytest.mark.parametrize("sample", R["knots"])
def test_knots(sample):
    case = R["knots"][sample]
    for number, wanted in enumerate(case["knots"], 3):
        same(default_knots(np.array(case["x"], float), number), wanted)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("side", R["rcs"])
def test_columns(side):
    matrix = model_matrix(f"~ {side}", SAMPLE)
    assert list(matrix) == R["rcs"][side]["names"]
    same(matrix.sum(), R["rcs"][side]["sums"])


def test_new_rows_take_the_training_knots():
    fit = lm("y ~ rcs(u, 4) + rcs(v, 3)", SAMPLE[:50])
    same(predict(fit, SAMPLE[50:].assign(u=1.5 * SAMPLE.u)), R["rcs_predicted"])


@pytest.mark.parametrize(
    ("term", "message"),
    [("rcs(m)", "4 distinct values"), ("rcs(u, 2)", "from 3 to"), ("rcs(u, c(2, 4))", "three or more different")],
)
def test_too_few_knots(term, message):
    with pytest.raises(RvalidError, match=message):
        lm(f"y ~ {term}", SAMPLE)
