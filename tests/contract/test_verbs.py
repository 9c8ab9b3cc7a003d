"""Every verb and plot works where `verbs.py` says that it must, and refuses with a message everywhere else."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import *
from tests.contract import BOOTSTRAP, DATA, EVERY_RESPONSE, FIT, RESULT
from tests.contract.runs import MODELS, ONE_OF_EACH_RESPONSE, PAIRS, SCHEMES, external_of, fit_of, result_of
from tests.contract.verbs import OTHER_NAMES, VERBS, WORKS, asks_the_model, call, must_work

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
every_model = pytest.mark.parametrize("model", MODELS)
PLOTS = [verb for verb in VERBS if verb.startswith("plot_")]
TABLES = [verb for verb in VERBS if verb not in PLOTS]
SLOW = ["heterogeneity", "importance"]
"""They meet each response in one scheme, and each scheme with one response."""
QUICK_TABLES = [verb for verb in TABLES if verb not in SLOW]
OF_THE_SCHEME = ["plot_folds", "plot_splits", "plot_forecasts", "plot_stability"]


def has_content(answer):
    if isinstance(answer, pd.DataFrame | pd.Series):
        return answer.notna().to_numpy().any()
    if plt.get_fignums():
        return any(axes.has_data() for axes in plt.gcf().axes)
    return np.isfinite(answer) if isinstance(answer, float) else answer is not None and bool(repr(answer))


def check(model, x, kinds, wanted):
    """Call the `wanted` verbs that must work, and all those that must refuse, which is quick."""
    faults = {}
    for verb in VERBS:
        works = must_work(verb, MODELS[model], kinds)
        if works and verb not in wanted:
            continue
        try:
            answer = call(verb, x)
        except RvalidError as refusal:
            if works:
                faults[verb] = f"must work, but said: {refusal}"
        else:
            if not works:
                faults[verb] = "worked, though neither its ModelCase nor verbs.py says that it should"
            elif not has_content(answer):
                faults[verb] = "gave nothing"
        plt.close("all")
    assert not faults, "\n".join(f"{verb} {fault}" for verb, fault in faults.items())


def kinds_of(scheme):
    return {RESULT, BOOTSTRAP} if SCHEMES[scheme].draws_rows else {RESULT}


def test_every_public_name_is_classified():
    assert sorted([*VERBS, *OTHER_NAMES]) == sorted(rvalid.__all__), "List a new name in WORKS or NOT_VERBS."


def test_every_word_is_both_needed_by_a_verb_and_declared_by_a_model():
    assert {word for case in MODELS.values() for word in case.has} == {works.needed for works in WORKS} - {None}
    assert {MODELS[model].response for model in ONE_OF_EACH_RESPONSE} == set(EVERY_RESPONSE)


@every_model
def test_the_verbs_of_a_fit(model):
    fit = fit_of(model)
    assert len(predict(fit)) == len(DATA)
    wanted = [verb for verb in VERBS if asks_the_model(verb, {FIT})]
    if model in ONE_OF_EACH_RESPONSE:
        wanted += [*TABLES, "plot_residuals"]
    check(model, fit, {FIT}, wanted)


@pytest.mark.parametrize(("model", "scheme"), PAIRS)
def test_the_verbs_of_a_result(model, scheme):
    """Most verbs see only predictions, so they meet every model in one scheme, and every response in the others."""
    result, kinds = result_of(model, scheme), kinds_of(scheme)
    assert summary(result).estimate.notna().any()
    if model == ONE_OF_EACH_RESPONSE[0] or (model in ONE_OF_EACH_RESPONSE and scheme == "k-fold"):
        check(model, result, kinds, TABLES)
    elif model in ONE_OF_EACH_RESPONSE or scheme == "k-fold":
        check(model, result, kinds, QUICK_TABLES)
    elif BOOTSTRAP in kinds:
        check(model, result, kinds, ["optimism", "stability", "tidy"])


@every_model
def test_the_verbs_of_an_external_validation(model):
    wanted = [verb for verb in QUICK_TABLES if model in ONE_OF_EACH_RESPONSE or asks_the_model(verb, {RESULT})]
    check(model, external_of(model)[1], {RESULT}, wanted)


@pytest.mark.parametrize(
    "model", [name for name in MODELS if name in ONE_OF_EACH_RESPONSE or "tuning" in MODELS[name].has]
)
def test_the_plots_of_each_response(model):
    check(model, result_of(model, "k-fold"), {RESULT}, PLOTS if model in ONE_OF_EACH_RESPONSE else ["plot_tuning"])


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name != "k-fold"])
def test_the_plots_of_each_scheme(scheme):
    check("toy", result_of("toy", scheme), kinds_of(scheme), OF_THE_SCHEME)


@pytest.mark.parametrize("model", ONE_OF_EACH_RESPONSE)
def test_a_model_compared_with_itself_differs_by_nothing(model):
    twice = dict.fromkeys(["first", "second"], MODELS[model].model)
    assert compare(cv(twice, DATA, k=3, seed=1)).difference.dropna().eq(0).all()


@pytest.mark.parametrize(
    ("model", "scheme"), [(model, scheme) for model, scheme in PAIRS if scheme == "k-fold" or model == "toy"]
)
def test_there_is_a_report(model, scheme, tmp_path, monkeypatch):
    """Its words depend on the model, and its figures on the response, a bootstrap, and any search or trees."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    if not (model in ONE_OF_EACH_RESPONSE or scheme == "bootstrap" or {"tuning", "trees"} & MODELS[model].has):
        monkeypatch.setattr("rvalid.reporting.report.figures", lambda *arguments: [])
    assert "Performance" in report(result_of(model, scheme), tmp_path / "report.html").read_text(encoding="utf-8")
