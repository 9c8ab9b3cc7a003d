"""Every regression can be written down, and what is read back does as the fit did. Any other model is refused."""

import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import RvalidError, coef, equation, external, model_matrix, predict, predictions, read_model, write_model
from tests.contract import DATA, FIT
from tests.contract.runs import MODELS, external_of, fit_of
from tests.contract.verbs import VERBS, call, must_work

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
NOT_OUR_REGRESSIONS = ["toy", "forest", "learner", "scores", "statsmodels"]
REDRAWN = ["gam"]
LATER = DATA[48:]


@pytest.mark.parametrize("model", [name for name in MODELS if name not in NOT_OUR_REGRESSIONS])
def test_a_saved_model_does_as_its_fit_did(model, tmp_path):
    fit, validation = external_of(model)
    saved = read_model(write_model(fit, tmp_path / "model.json"))
    pd.testing.assert_series_equal(coef(saved), coef(fit))
    tolerance = 1e-6 if model in REDRAWN else 1e-10
    found, wanted = predictions(external(saved, LATER)), predictions(validation)
    pd.testing.assert_frame_equal(found, wanted[found.columns], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("model", [name for name in MODELS if name not in NOT_OUR_REGRESSIONS])
def test_the_equation_gives_the_predictions(model):
    fit, rows = fit_of(model), DATA.dropna()
    if getattr(fit.sample.response, "states", ()):
        with pytest.raises(RvalidError, match="competing risks"):
            equation(fit)
        return
    lines = equation(fit)
    lines = [lines] if isinstance(lines, str) else lines.values()
    found = np.hstack([model_matrix(f"~ 0 + I({line})", rows) for line in lines])
    wanted = pd.DataFrame(predict(fit, rows, MODELS[model].predicts))
    np.testing.assert_allclose(found, wanted, atol=1e-6 if model in REDRAWN else 1e-10)


@pytest.mark.parametrize("model", NOT_OUR_REGRESSIONS)
def test_any_other_model_is_refused(model, tmp_path):
    with pytest.raises(RvalidError, match="Only rvalid's own regressions"):
        equation(fit_of(model))
    with pytest.raises(RvalidError, match="Only rvalid's own regressions"):
        write_model(fit_of(model), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["logistic", "lm", "polr", "cox", "lmer"])
def test_every_other_verb_says_that_a_saved_model_has_no_rows(model, tmp_path):
    saved = read_model(write_model(fit_of(model), tmp_path / "model.json"))
    for verb in set(VERBS) - {"coef", "tidy"}:
        cause = "saved (or published )?model" if must_work(verb, MODELS[model], {FIT}) else None
        with pytest.raises(RvalidError, match=cause):
            call(verb, saved)
    for refit in (rvalid.cv, rvalid.holdout, rvalid.bootstrap):
        with pytest.raises(RvalidError, match="cannot be fitted again"):
            refit(saved, DATA)
    for change in (rvalid.update, rvalid.step, rvalid.impute):
        with pytest.raises(RvalidError, match="saved or published model"):
            change(saved)
