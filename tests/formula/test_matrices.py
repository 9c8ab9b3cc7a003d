import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, R, digest, same


@pytest.mark.filterwarnings("ignore:Dropped", "ignore:The response also")
@pytest.mark.parametrize("case", R["matrices"], ids=lambda case: case["formula"])
def test_names_and_columns_are_rs(case):
    matrix = model_matrix(case["formula"], SAMPLE)
    assert list(matrix) == case["names"]
    assert len(matrix) == case["rows"]
    same(digest(matrix), case["digests"])


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("C(m) + np.log(u) + I(v**2)", "factor(m) + log(u) + I(v^2)"),
        ('Q("two words") + np.maximum(v, 0)', "`two words` + pmax(v, 0)"),
        ("C(site, Treatment(reference='north'))", "relevel(factor(site), 'north')"),
        ("C(site, Sum)", "C(factor(site), contr.sum)"),
        ("poly(u, 2, raw=True)", "u + I(u^2)"),
        ("u + # a comment\n v", "u + v"),
    ],
)
def test_other_spellings(python, r):
    assert np.array_equal(model_matrix(f"~ {python}", SAMPLE), model_matrix(f"~ {r}", SAMPLE))


def test_the_dot_leaves_out_the_response_and_what_is_subtracted():
    data = SAMPLE[["y", "u", "holes", "arm"]].assign(note=[[1]] * 70)
    matrix = model_matrix("log(y) ~ . - holes - note", data)
    assert (list(matrix), len(matrix)) == (["(Intercept)", "u", "armtrt"], 70)


def test_a_misspelt_subtracted_column_is_refused():
    with pytest.raises(RvalidError, match="Did you mean 'pop'"):
        model_matrix("y ~ . - Pop", SAMPLE[["y", "u", "pop"]])


def test_env_supplies_constants_functions_and_vectors_but_the_data_come_first():
    env = {"d": 2, "f": np.tanh, "extra": SAMPLE.wt.to_numpy(), "u": 0, "knots": [3, 5]}
    got = model_matrix("~ poly(u, d) + f(v) + extra + ns(pop / 1e4 - 3, knots = knots)", SAMPLE, env)
    same(got, model_matrix("~ poly(u, 2) + tanh(v) + wt + ns(pop / 1e4 - 3, knots = c(3, 5))", SAMPLE))


def test_levels_that_look_like_missing_values_are_levels():
    data = pd.DataFrame({"g": ["Nan", "None", "NA", "b"]})
    assert list(model_matrix("~ g", data)) == ["(Intercept)", "gNA", "gNan", "gNone"]


def test_missing_rows_are_dropped_with_one_warning_that_counts_them():
    with pytest.warns(
        RvalidWarning, match=r"Dropped 4 of 70 rows with missing values: holes \(3\) and y \(1\)"
    ) as said:
        matrix = model_matrix("y ~ holes", SAMPLE.assign(y=SAMPLE.y.mask(SAMPLE.index == 0)))
    assert len(said) == 1
    assert said[0].filename == __file__
    assert matrix.index[:3].tolist() == [1, 3, 4]
