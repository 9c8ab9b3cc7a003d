"""Comparisons of equal values, and rounding of exact halves. The expected values are R's."""

import pandas as pd
import pytest

from rvalid import *

VALUES = pd.DataFrame(
    {
        "x": [1, 2, 3],
        "word": ["a", "b", "c"],
        "dose": pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True),
        "day": pd.date_range("2021-01-01", periods=3),
    }
)
IN_R = {"<": [1, 0, 0], "<=": [1, 1, 0], "==": [0, 1, 0], "!=": [1, 0, 1], ">=": [0, 1, 1], ">": [0, 0, 1]}


def values_of(expression):
    return model_matrix(f"~ 0 + as.numeric({expression})", VALUES).iloc[:, 0].tolist()


@pytest.mark.parametrize("operator", IN_R)
def test_a_comparison_with_the_middle_value(operator):
    for name, middle in {"x": "2", "word": '"b"', "dose": '"mid"', "day": '"2021-01-02"'}.items():
        assert values_of(f"{name} {operator} {middle}") == IN_R[operator], name


@pytest.mark.parametrize(
    ("expression", "in_r"),
    [
        ("round(x - 0.5)", [0, 2, 2]),
        ("round(0.5 - x)", [0, -2, -2]),
        ("signif(10 * x + 5, 1)", [20, 20, 40]),
        ("(-x) %% 2", [1, 0, 1]),
        ("(-x) %/% 2", [-1, -1, -2]),
    ],
)
def test_halves_go_to_the_even_and_quotients_round_down(expression, in_r):
    assert values_of(expression) == in_r
