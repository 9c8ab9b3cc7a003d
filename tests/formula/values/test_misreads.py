import numpy as np
import pytest

from rvalid import *
from rvalid.formula.values.collation import sort_key
from tests.reference import SAMPLE, R, same

SPELLINGS = {
    r"decimal comma \('.*decimal=','": SAMPLE.u.map("{:.2f}".format).str.replace(".", ","),
    "thousands mark.*thousands=','": SAMPLE["pop"].map("{:,}".format),
    "thousands='.' and decimal=','": SAMPLE["pop"].map("{:_},5".format).str.replace("_", "."),
    "other signs.*%": SAMPLE.u.map("{}%".format),
    "except for 'n.d.'": SAMPLE.u.astype(object).mask(SAMPLE.index == 5, "n.d."),
    "except for '-'": SAMPLE.u.astype(object).mask(SAMPLE.index > 9, "-"),
    "with a unit.*kg": SAMPLE.u.map("{} kg".format),
    "except for 'BDL'": SAMPLE.u.astype(str).mask(SAMPLE.index > 20, "BDL"),
    "decimal comma": SAMPLE.u.map("{:.2f}".format).str.replace(".", ",").astype("category"),
    r"dates \('2021-..'": SAMPLE.day.dt.strftime("%Y-%m"),
    "look like numbers.*to_numeric": SAMPLE.u.astype(str),
    r"dates \('2021-.*to_datetime": SAMPLE.day.astype(str),
    r"dates \('\d\d/.*to_datetime": SAMPLE.day.dt.strftime("%d/%m/%Y"),
    r"dates \('\d\d-[A-Z].*to_datetime": SAMPLE.day.dt.strftime("%d-%b-%y"),
}


@pytest.mark.parametrize("message", SPELLINGS)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ log(x)", "y ~ I(x > 3)", "y ~ .", "x ~ y"])
def test_numbers_and_dates_held_as_text_are_refused(message, formula):
    with pytest.raises(RvalidError, match=f"Column 'x' is text.*{message}"):
        lm(formula, {"y": SAMPLE.y, "x": SPELLINGS[message]})


def test_factor_and_as_numeric_say_what_is_meant():
    data = SAMPLE.assign(code=SAMPLE.m.map("0{}".format))
    same(coef(lm("y ~ factor(code)", data)), coef(lm("y ~ factor(m)", data)))
    same(coef(lm("y ~ as.numeric(code) + I(code == '02')", data)), coef(lm("y ~ m + I(m == 2)", data)))


@pytest.mark.parametrize("twin", ["North", "north ", "\u00a0north"])
def test_levels_that_differ_by_case_or_spaces_are_pointed_out(twin):
    data = SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index < 4, twin))
    with pytest.warns(RvalidWarning, match="'site' has levels that differ only by case or spaces.*'north'"):
        lm("y ~ site", data)
    assert len(coef(lm("y ~ factor(site)", data))) == 4


def test_blank_text_is_missing():
    with pytest.warns(RvalidWarning, match=r"site \(2\)"):
        lm("y ~ site", SAMPLE.assign(site=SAMPLE.site.mask(SAMPLE.index < 2, " ")))


def test_text_sorts_as_in_r():
    assert sorted(sorted(R["collation"]), key=sort_key) == R["collation"]


def test_a_leading_space_that_would_swap_the_event_is_pointed_out():
    with pytest.warns(RvalidWarning, match="spaces around some values"):
        glm("answer ~ u", binomial, SAMPLE.assign(answer=SAMPLE.answer.replace("Yes", " Yes")))


def test_a_few_doses_are_a_factor():
    assert len(coef(lm("y ~ mg", SAMPLE.assign(mg=SAMPLE.m.map("{}0 mg".format))))) == 4


def test_spaces_around_a_value_are_pointed_out_outside_a_formula_too():
    data = SAMPLE.assign(ward=np.resize([" a", "b", "c"], len(SAMPLE)))
    with pytest.warns(RvalidWarning, match="'ward' has spaces around some values"):
        cv(lm("y ~ u"), data, k=3, groups="ward", seed=1)
    result = cv(lm("y ~ u"), data, k=3, seed=1)
    with pytest.warns(RvalidWarning, match="'ward' has spaces around some values"):
        summary(result, by="ward")
    with pytest.raises(RvalidError, match="spaces around some values"):
        confusion(list("abcabc"), ["a", "b", "c", "a", "b", " d"])
