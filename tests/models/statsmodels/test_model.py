import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from rvalid import *
from tests.reference import SAMPLE, same

DATA = SAMPLE.assign(grade=pd.Categorical(SAMPLE.m), share=SAMPLE.wins / SAMPLE.trials)
FAMILIES = sm.families


def halved(x):
    return x / 2


FITS = {
    "ols": lambda d: smf.ols("np.log(y) ~ halved(u) + I(v ** 2) + C(site, Treatment('north')) + flag", d).fit(),
    "odd names": lambda d: smf.ols("Q('two words') ~ center(u) * Q('Petal.Width') + C(grade, Treatment(2))", d).fit(),
    "wls": lambda d: smf.wls("y ~ u + dose", d, weights=1 / d.wt).fit(),
    "text": lambda d: smf.glm("answer ~ u", d, family=FAMILIES.Binomial(FAMILIES.links.Probit())).fit(),
    "counts": lambda d: smf.glm("wins + I(trials - wins) ~ u", d, family=FAMILIES.Binomial()).fit(),
    "shares": lambda d: smf.glm("share ~ u", d, family=FAMILIES.Binomial(), var_weights=d.trials).fit(),
    "logit": lambda d: smf.logit("sick ~ u + v", d).fit(disp=0),
    "negative binomial": lambda d: smf.negativebinomial("visits ~ u", d).fit(disp=0),
    "robust": lambda d: smf.rlm("y ~ u", d, M=sm.robust.norms.TukeyBiweight()).fit(),
    "quantile": lambda d: smf.quantreg("y ~ u", d).fit(0.8),
}


@pytest.mark.parametrize("name", FITS)
def test_a_fold_is_what_statsmodels_gives_by_hand(name):
    tested = DATA.index % 3 == 0
    table = predictions(cv(FITS[name](DATA), folds=[(~tested, tested)]))
    same(table.predicted, FITS[name](DATA[~tested]).predict(DATA[tested]), 1e-4)


def test_the_event_of_text_is_the_one_that_statsmodels_models():
    assert cv(FITS["text"](DATA), k=2, seed=1).event == "Yes"
    assert cv(smf.glm("flag ~ u", DATA, family=FAMILIES.Binomial()).fit(), k=2, seed=1).event is False


@pytest.mark.parametrize("shift", [{"exposure": DATA.trials}, {"offset": np.log(DATA.trials)}])
def test_offsets_and_incomplete_rows_follow_the_folds(shift):
    fit = smf.glm("visits ~ holes", DATA, family=FAMILIES.Poisson(), **shift).fit()
    with pytest.warns(RvalidWarning, match="Dropped"):
        result = cv({"theirs": fit, "ours": glm("visits ~ holes", poisson, offset="log(trials)")}, k=3, seed=1)
    same(result.deviance[:3], result.deviance[3:], 1e-6)


def test_it_serves_the_other_schemes_and_verbs():
    fit = FITS["ols"](DATA[:50])
    same(predictions(external(fit, DATA[50:])).predicted, fit.predict(DATA[50:]))
    result = pickle.loads(pickle.dumps(cv(fit, k=3, seed=1)))
    same(final_fit(result).statsmodels.params, fit.params)
    assert coef(result).term[:6].tolist() == fit.params.index.tolist()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: smf.ols("y ~ u", DATA), r"Call \.fit"),
        (lambda: sm.OLS(DATA.y, DATA[["u"]]).fit(), "from a formula"),
        (lambda: smf.ols("y ~ u", DATA).fit_regularized(alpha=1), "penalised"),
        (lambda: smf.gee("y ~ u", "site", DATA).fit(), "GEE cannot"),
        (lambda: smf.ols("halved(y) ~ u", DATA).fit(), "halved"),
    ],
)
def test_what_cannot_be_fitted_again_is_refused(make, words):
    with pytest.raises(RvalidError, match=words):
        cv(make())


@pytest.mark.parametrize(
    "term", ["I(weight - weight.mean())", "np.argsort(weight)", "pd.qcut(weight, 3)", "I(weight > np.median(weight))"]
)
def test_a_term_that_depends_on_other_rows_is_refused(term):
    fit = smf.ols(f"mpg ~ year + {term}", dataset("auto")).fit()
    with pytest.raises(RvalidError, match="depends on the other rows"):
        cv(fit, seed=1)
