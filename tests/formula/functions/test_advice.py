"""A name that is well known in R gets advice, and not the function that happens to be spelt like it."""

import re

import pytest

from rvalid import RvalidError, lm
from tests.reference import SAMPLE


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("diff(u)", "x - lag(x)"),
        ("stats::lag(u)", "lag(x, k)"),
        ("s(u)", "ns("),
        ("lo(u, span = 0.5)", "ns("),
        ("te(u, v)", "smooth surface"),
        ("pol(u, 2)", "raw = TRUE"),
        ("strat(site)", "strata()"),
        ("cluster(site)", "groups="),
        ("foo(u)", "env={'foo'"),
    ],
)
def test_advice_in_place_of_the_nearest_name(term, words):
    with pytest.raises(RvalidError, match=re.escape(words)) as caught:
        lm(f"y ~ {term}", SAMPLE)
    assert "Did you mean" not in str(caught.value)


@pytest.mark.parametrize(("typed", "meant"), [("fator", "factor"), ("NS", "ns"), ("surv", "Surv")])
def test_a_slip_gets_the_nearest_name(typed, meant):
    with pytest.raises(RvalidError, match=f"Did you mean '{meant}'"):
        lm(f"y ~ {typed}(u)", SAMPLE)


@pytest.mark.parametrize(
    "formula",
    ["d$y ~ log(d$u) + d$`two words`", """d['y'] ~ log(d[["u"]]) + my.data['two words']"""],
)
def test_a_formula_that_names_its_table_is_rewritten(formula):
    with pytest.raises(RvalidError, match=re.escape("Write 'y ~ log(u) + `two words`', and pass the table as data=")):
        lm(formula, SAMPLE)
