"""Formulas written from terms mean what the terms did, and `update_formula` is R's."""

import pytest

from rvalid.formula.terms import droppable, expand
from rvalid.formula.writing import update_formula, write_formula
from tests.reference import SAMPLE, R, answers


@pytest.mark.parametrize("case", answers("formulas")["update"], ids=lambda case: f"{case['old']}, {case['new']}")
def test_update_is_rs(case):
    assert update_formula(case["old"], case["new"]) == case["result"]


def test_a_dot_in_the_old_formula_waits_for_the_data():
    assert update_formula("y ~ .", ". ~ . - b") == "y ~ . - b"
    assert update_formula("y ~ . - a", "~ .^2") == "y ~ (. - a)^2"
    assert update_formula("y ~ .", "log(a) ~ . - b", ("y", "a", "b", "c")) == "log(a) ~ a + c"


def test_a_comparison_stays_one_variable():
    assert update_formula("y ~ (x > 2):a", ". ~ . + (!b)") == "y ~ (!b) + (x > 2):a"


def test_written_terms_expand_to_themselves():
    header = tuple(SAMPLE.columns)
    for case in R["matrices"]:
        terms = expand(case["formula"], header)
        again = expand(write_formula(terms, terms.terms), ())
        assert list(map(set, again.terms)) == list(map(set, terms.terms))
        assert (again.intercept, again.offsets) == (terms.intercept, terms.offsets)


def test_what_is_set_apart_is_kept():
    terms = expand("Surv(t, s) ~ offset(w) + (a || g) + strata(h) + a * b", (), ("Surv", "strata", "|"))
    assert write_formula(terms, [("b",)]) == "Surv(t, s) ~ b + strata(h) + (a || g) + offset(w)"


def test_only_terms_within_no_other_are_droppable():
    assert droppable(expand("y ~ a * b + c + b:d", ()).terms) == [("c",), ("a", "b"), ("b", "d")]
