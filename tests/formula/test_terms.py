"""Random effects are set apart for the models that fit them, and refused by the others."""

import pytest

from rvalid import RvalidError, lm
from rvalid.formula.syntax import deparse
from rvalid.formula.terms import expand
from tests.reference import SAMPLE


def test_bars_are_set_apart():
    terms = expand("y ~ (0 + x || a/b) + x * z + (1 | g)", (), ("|",))
    assert terms.terms == (("x",), ("z",), ("x", "z"))
    assert terms.intercept
    assert list(terms.variables) == ["x", "z"]
    bars = [(deparse(bar.effects), deparse(bar.group), bar.correlated) for bar in terms.bars]
    assert bars == [("0 + x", "a/b", False), ("1", "g", True)]


@pytest.mark.parametrize(
    ("formula", "message"), [("y ~ x * (1 | g)", "part of an interaction"), ("y ~ (1 | a | b)", "more than one bar")]
)
def test_misplaced_bars_are_refused(formula, message):
    with pytest.raises(RvalidError, match=message):
        expand(formula, (), ("|",))


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ u + (1 | site)", "lmer"), ("y ~ (u || site)", "lmer"), ("y ~ I(flag || sick)", r"use \| between")],
)
def test_a_plain_model_says_what_to_use(formula, message):
    with pytest.raises(RvalidError, match=message):
        lm(formula, SAMPLE)
