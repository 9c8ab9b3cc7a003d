"""What a mixed model refuses, and what it warns of."""

import re

import pandas as pd
import pytest

from rvalid import *
from tests.reference import HERE

DATA = pd.read_csv(HERE / "clusters.csv").assign(one=1, late=lambda rows: rows.school > "s06")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x", "has no random effect. Add one, such as (1 | school), or use lm()"),
        ("y ~ x + 1 | school", "every term stands before the bar"),
        ("y ~ x + (1 | one)", "'one' has only one level"),
        ("y ~ x + (1 | row)", "'row' has a level for every row, 240 in all"),
        ("y ~ (1 | schol)", "Did you mean 'school'?"),
        ("y ~ (arm | wt:rater)", "too many for 240 rows"),
        ("y ~ (factor(x) | school)", "the limit is 40"),
        ("y ~ (0 | school)", "has no effects"),
        ("y ~ (. | school)", "A dot cannot stand"),
        ("y ~ (offset(x) | school)", "An offset cannot be random"),
        ("y ~ (0 + I(0 * x) | school)", "is zero in every row"),
        ("y ~ (1 | I(rater + 1e16))", "may have been rounded into one"),
        ("rater ~ x + (1 | rater)", "never varies within a level of 'rater'"),
        ("one ~ x + (1 | school)", "fit the response exactly"),
    ],
)
def test_lmer_refuses(formula, message):
    with pytest.raises(RvalidError, match=re.escape(message)):
        lmer(formula, DATA)


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (gaussian, "Use lmer"),
        (Gamma, "binomial or poisson, not Gamma"),
        (quasipoisson, "a random effect for each row"),
        ("negative.binomial", "a random effect for each row"),
        ("multinomial", "no mixed model of many classes"),
        ("binomal", "Did you mean 'binomial'"),
        (None, "needs a family"),
        (DATA, "needs a family"),
    ],
)
def test_glmer_refuses_other_families(family, message):
    with pytest.raises(RvalidError, match=message):
        glmer("visits ~ x + (1 | school)", family)


def test_a_yes_or_no_cannot_have_an_effect_for_each_row():
    with pytest.raises(RvalidError, match="a level for every row"):
        glmer("passed ~ x + (1 | row)", binomial, DATA)


def test_a_random_design_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("rvalid.models.mixed.effects.MAX_ENTRIES", 400)
    with pytest.raises(RvalidError, match="needs 480 numbers; the limit is 400"):
        lmer("y ~ x + (x | school)", DATA)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lmer("y ~ x + I(2 * x) + (1 | school)"), "aliased: 'I(2 * x)'"),
        (glmer("late ~ x + (1 | school)", binomial), "never varies within a level of 'school'"),
    ],
    ids=repr,
)
def test_a_fit_warns(model, message):
    with pytest.warns(RvalidWarning, match=re.escape(message)):
        model.fit(DATA)


@pytest.mark.parametrize("formula", ["y ~ late + (late | school)", "y ~ school + (1 | school)"])
def test_variances_that_the_data_cannot_determine_are_not_given_silently(formula):
    fit = lmer(formula, DATA)
    assert "cannot determine all the variances" in repr(summary(fit))
    with pytest.warns(RvalidWarning, match="cannot determine all the variances"):
        tidy(fit, effects="ran_pars")


def test_new_rows_that_lack_or_misspell_the_cluster():
    fit = lmer("y ~ x + (1 | school)", DATA)
    with pytest.raises(RvalidError, match=r"no column 'school'.*random_effects=False"):
        predict(fit, {"x": 1})
    with pytest.raises(RvalidError, match="'S01 ' of 'school' differs from the known cluster 's01'"):
        predict(fit, {"x": 1, "school": "S01 "})


@pytest.mark.filterwarnings("ignore:.*differ only by case")
def test_where_case_tells_known_clusters_apart_it_also_marks_a_new_one():
    fit = lmer("y ~ x + (1 | factor(school))", DATA.replace({"school": {"s02": "S01"}}))
    new = {"x": [1], "school": ["S03"]}
    assert predict(fit, new).equals(predict(fit, new, random_effects=False))


def test_a_cluster_that_is_spelt_in_two_ways_is_refused():
    data = DATA.assign(school=DATA.school.mask(DATA.index == DATA.school.eq("s01").idxmax(), "s01 "))
    with pytest.raises(RvalidError, match=r"'school' has levels that differ only by case or spaces.*factor\(school\)"):
        cv(lmer("y ~ x + (1 | school)"), data)
