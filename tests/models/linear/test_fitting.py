"""The fits of a resampling are our own, where that is safe, and give what statsmodels gives."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logit, ndtri
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

import rvalid
from rvalid import *
from tests.models.linear.shortcuts.test_fold_by_fold import simulate
from tests.reference import same

DATA = simulate(1600, 40)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    "model",
    [
        lm("y ~ ns(x, 3) + site + year", weights="w"),
        lm("y ~ 0 + year + site + x"),
        lm("y ~ x + ns(x, 3)"),
        glm("event ~ year + rcs(x, 4)", binomial),
        glm("count ~ year + C(site, helmert) + x:z", poisson, offset="z / 2"),
        glm("count ~ site", quasipoisson),
    ],
)
def test_a_resample_needs_no_statsmodels(model, monkeypatch):
    sample = model.fit(DATA).sample.take(np.arange(1200))
    theirs = model.train(replace(sample, method="refit"))
    monkeypatch.delattr(rvalid.models.linear.statsmodels_fit, "solve")
    ours = model.train(sample)
    assert ours.notes == theirs.notes
    same(ours.tidy(None)[["estimate", "std_error"]], theirs.tidy(None)[["estimate", "std_error"]], 1e-7)


def test_subset_and_offset_are_arguments():
    fit = glm("count ~ x", poisson, DATA, subset="z > 0", offset="z / 2")
    same(coef(fit), coef(glm("count ~ x + offset(z / 2)", poisson, DATA[DATA.z > 0])))
    same(coef(lm("y ~ x", DATA, subset="z > 0", offset="z")), coef(lm("I(y - z) ~ x", DATA[DATA.z > 0])))


def test_with_the_family_named_the_data_may_come_second():
    same(coef(glm("event ~ x", DATA, family=binomial)), coef(glm("event ~ x", binomial, DATA)))


@pytest.mark.parametrize(
    ("model", "link"),
    [
        (glm("event ~ x + z", binomial), logit),
        (glm("event ~ x + z", binomial("probit")), ndtri),
        (glm("count ~ x + z", poisson), np.log),
        (lm("y ~ x + z"), np.asarray),
    ],
)
def test_refitting_gives_the_coefficients_of_statsmodels_whatever_they_are(model, link, monkeypatch):
    def linear_predictors():
        held_out = predictions(cv(model, DATA[:300], k=3, seed=1, method="refit")).predicted
        return link(np.append(held_out, fitted(model.fit(DATA[:300]))))

    def halving(fit):
        def halved(*arguments, **named):
            results = fit(*arguments, **named)
            return SimpleNamespace(params=results.params / 2, converged=True, fit_history={"iteration": 1})

        return halved

    whole = linear_predictors()
    engine = WLS if model.family is None else GLM
    monkeypatch.setattr(engine, "fit", halving(engine.fit))
    same(linear_predictors(), whole / 2, 1e-7)
