import pytest

from rvalid import *
from tests.reference import SAMPLE, same
from tests.reference.cohorts import COHORTS, FORMULA, NEW

CARS = NEW.assign(make=NEW.origin.map({1: "usa", 2: "europe", 3: "japan"}))


def test_a_papers_coefficients_give_its_predictions():
    score = published(FORMULA, COHORTS["coefficients"], binomial)
    result = external(score, NEW)
    same(predictions(result).predicted, COHORTS["predicted"])
    assert summary(result).apparent.isna().all()
    same(predict(score, NEW[:1], type="response"), COHORTS["predicted"][:1])


@pytest.mark.parametrize(
    "formula",
    [
        "mpg ~ make * weight",
        "mpg ~ make:weight + 0",
        "mpg ~ I(year > 75) + offset(cylinders)",
        "mpg ~ rcs(weight, c(2000, 3000, 4000)) + poly(year, 2, raw = TRUE)",
        "mpg ~ relevel(factor(make), 'usa') + cut(year, c(0, 74, 78, 99))",
    ],
)
def test_a_fits_coefficients_give_its_predictions_on_any_rows(formula):
    fit = lm(formula, CARS)
    for rows in (CARS, CARS[:2]):
        same(predict(published(formula, coef(fit)), rows), predict(fit, rows))


def test_an_ordered_factor_may_have_either_coding():
    fit = lm("y ~ dose", SAMPLE)
    same(predict(published("y ~ dose", coef(fit)), SAMPLE), predict(fit))
    by_level = published("y ~ dose", {"(Intercept)": 0, "dosemid": 1, "dosehigh": 2})
    same(predict(by_level, SAMPLE), SAMPLE.dose.cat.codes)


def test_the_reference_is_the_level_without_a_coefficient():
    score = published("mpg ~ make", {"(Intercept)": 20, "makeeurope": 7, "makejapan": 10})
    assert predict(score, {"make": ["usa", "japan", "europe"]}).tolist() == [20, 30, 27]


@pytest.mark.parametrize(
    ("formula", "coefficients", "message"),
    [
        ("mpg ~ year + weight", {"year": 1}, "lack 'weight'"),
        ("mpg ~ year", {"year": 1, "weight": 2}, "no column 'weight'"),
        ("mpg ~ year", {"year": 1, "year2": 2}, "no column 'year2'"),
        ("mpg ~ year + 0", {"year": 1}, r"no column '\(Intercept\)'"),
        ("mpg ~ make", {"makejapan": 1}, "lack 'makeeurope' or 'makeusa'"),
        ("mpg ~ make", {"make": 1}, "Every level"),
        ("mpg ~ make", {"makeJapan": 1, "makeeurope": 2}, "makejapan"),
        ("mpg ~ make * year", {"makejapan": 1, "makeusa": 1, "year": 1, "makeusa:year": 1}, "lack 'makejapan:year'"),
        ("mpg ~ scale(year)", {"scale(year)": 1}, "learns from the data"),
        ("mpg ~ I(year - mean(year))", {"I(year - mean(year))": 1}, "learns from the data"),
        ("mpg ~ year", {"year": "1,5"}, "must be a number"),
    ],
)
def test_coefficients_that_do_not_match_the_formula_are_refused(formula, coefficients, message):
    with pytest.raises(RvalidError, match=message):
        external(published(formula, {"(Intercept)": 0, **coefficients}), CARS)


def test_a_level_that_no_row_has_is_remarked():
    score = published("mpg ~ make", {"(Intercept)": 0, "makejapan": 1, "makeusa": 1, "makekorea": 1})
    with pytest.warns(RvalidWarning, match="makekorea"):
        external(score, CARS)


@pytest.mark.parametrize("verb", [predict, summary, residuals])
def test_it_has_no_rows_of_its_own(verb):
    with pytest.raises(RvalidError, match="no rows of its own"):
        verb(published("mpg ~ year", {"(Intercept)": 0, "year": 1}))


def test_an_equation_for_a_logarithm_is_scored_on_the_original_scale():
    score = published("log10(mpg) ~ weight", {"(Intercept)": 1.8, "weight": -0.00015})
    table = predictions(external(original_scale(score, smearing=False), NEW))
    same(table.predicted, 10 ** (1.8 - 0.00015 * NEW.weight.to_numpy()))
    same(table.actual, NEW.mpg.to_numpy())
    with pytest.raises(RvalidError, match="no residuals to smear over"):
        original_scale(score)
    with pytest.raises(RvalidError, match="no rows for impute to learn from"):
        impute(score)
