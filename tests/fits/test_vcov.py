import numpy as np
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.smooths import ANSWERS, CURVED

GAPPY = CURVED.assign(z=CURVED.z.mask(CURVED.index % 3 == 0))


def test_an_aliased_coefficient_has_missing_covariances():
    with pytest.warns(RvalidWarning, match="aliased"):
        fit = glm("count ~ x + I(2 * x) + z", poisson, CURVED)
    assert list(vcov(fit).index) == list(vcov(fit).columns) == list(coef(fit).index)
    same(vcov(fit), ANSWERS["vcov"]["aliased"], 1e-6)


def test_a_gam_gives_its_parametric_part():
    same(vcov(gam("y ~ g + s(x)", data=CURVED, method="REML")), ANSWERS["vcov"]["gam"], 1e-4)


@pytest.mark.parametrize(
    "model", [polr("ordered(g) ~ x + z"), multinom("g ~ x"), lmer("y ~ x + (1 | month)")], ids=repr
)
def test_the_diagonal_has_the_squares_of_the_standard_errors(model):
    fit = model.fit(CURVED)
    same(vcov(fit).to_numpy().diagonal(), tidy(fit).std_error ** 2)


def test_imputations_are_pooled_by_rubins_rules():
    fit = impute(lm("y ~ x + z"), m=4, seed=1, data=GAPPY)
    each = [imputed.final for imputed in fit.trained.fits]
    within = np.mean([one.covariance() for one in each], axis=0)
    between = np.cov([one.coefficients() for one in each], rowvar=False)
    same(vcov(fit), within + 1.25 * between)
    same(vcov(fit).to_numpy().diagonal(), tidy(fit).std_error ** 2)


def test_selected_terms_have_no_covariances():
    with pytest.raises(RvalidError, match="vcov has no covariances"):
        vcov(step(lm("y ~ x + z + v"), data=CURVED))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("lm", lm("y ~ x + g", weights="w")),
        ("poisson", glm("count ~ x + z", poisson)),
        ("Gamma", glm("cost ~ x + z", Gamma)),
        ("glm_nb", glm_nb("count ~ x + z")),
    ],
)
def test_studentised_residuals_are_those_of_r(name, model):
    same(residuals(model.fit(CURVED), type="rstudent").residual[:8], ANSWERS["rstudent"][name], 1e-4)
