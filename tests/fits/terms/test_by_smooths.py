import pytest

from rvalid import *
from tests.reference import same
from tests.reference.smooths import ANSWERS, CURVED


@pytest.mark.parametrize(
    ("name", "family", "formulas"),
    [
        ("gaussian_anova", gaussian, ["y ~ x", "y ~ s(x)", "y ~ s(x) + s(u)"]),
        ("binomial_anova", binomial, ["sick ~ x + z", "sick ~ s(x) + z"]),
    ],
)
@pytest.mark.parametrize("first", [gam, glm])
def test_nested_fits_are_compared_as_in_mgcv(name, family, formulas, first):
    table = anova(first(formulas[0], family, CURVED), *(gam(formula, family, CURVED) for formula in formulas[1:]))
    same(table.df_residual, ANSWERS[name]["df_residual"], 1e-4)
    same(table.residual_deviance, ANSWERS[name]["deviance"], 1e-4)
    assert table.p_value[1:].tolist() == pytest.approx(ANSWERS[name]["p_value"][1:], rel=0.01)


def test_each_term_of_one_fit_is_tested_given_the_others():
    table = anova(gam("y ~ g + z + s(x)", data=CURVED, method="REML"))
    assert table.term.tolist() == ["g", "z", "s(x)"]
    for name, wanted in ANSWERS["by_term"].items():
        assert table[name][:2].tolist() == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (gam("y ~ s(z) + x"), "not nested"),
        (lm("y ~ x + z"), "not nested"),
        (gam("y ~ s(x) + z", weights="w"), "same response, weights"),
        (gam("cost ~ s(x) + z"), "same response"),
    ],
)
def test_fits_that_no_test_can_compare_are_refused(other, message):
    with pytest.raises(RvalidError, match=message):
        anova(gam("y ~ s(x)", data=CURVED), other.fit(CURVED))
