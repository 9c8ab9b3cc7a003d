"""`fit.statsmodels` must serve wherever statsmodels' own fit would."""

import pickle

import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from rvalid import *
from tests.reference import answers, same

R = answers("linear")
DATA = pd.DataFrame(R["data"]).assign(event=lambda data: (data.y > 0) * 1, rest=lambda data: data.mild)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_anova_lm(kind):
    ours = sm.stats.anova_lm(lm("y ~ g * x", DATA).statsmodels, typ=kind)
    pd.testing.assert_frame_equal(ours, sm.stats.anova_lm(smf.ols("y ~ g * x", DATA).fit(), typ=kind))


def test_anova_lm_of_a_weighted_fit_is_rs_even_after_pickling():
    results = pickle.loads(pickle.dumps(lm("y ~ poly(x, 2) * g", DATA, weights="w").statsmodels))
    same(sm.stats.anova_lm(results).sum_sq, R["weighted_anova"])


def test_anova_lm_of_nested_fits():
    ours = sm.stats.anova_lm(*(lm(formula, DATA).statsmodels for formula in ("y ~ x", "y ~ x + g")))
    same(ours.F[1], sm.stats.anova_lm(smf.ols("y ~ x", DATA).fit(), smf.ols("y ~ x + g", DATA).fit()).F[1])


def test_marginal_effects():
    ours = glm("event ~ g + x", binomial, DATA).statsmodels.get_margeff().summary_frame()
    same(ours, smf.logit("event ~ g + x", DATA).fit(disp=0).get_margeff().summary_frame(), 1e-3)


def test_successes_and_failures_keep_their_trials():
    ours = glm("cbind(visits, rest) ~ x", binomial, DATA).statsmodels
    theirs = smf.glm("visits + rest ~ x", DATA, family=sm.families.Binomial()).fit()
    for name in ("aic", "deviance", "null_deviance", "pearson_chi2", "resid_deviance", "resid_pearson"):
        same(getattr(ours, name), getattr(theirs, name), 1e-6)
    assert "Binomial" in str(ours.summary())
