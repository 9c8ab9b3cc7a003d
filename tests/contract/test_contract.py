import io
import pickle
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import rvalid
from rvalid import *
from rvalid.results.validation import runs_of
from tests.contract import DATA, PREDICTORS, RESPONSES

FILES = [
    import_module(f"tests.contract.cases.{path.stem}") for path in sorted(Path(__file__).parent.glob("cases/*.py"))
]
MODELS = {case.name: case for file in FILES for case in getattr(file, "MODELS", [])}
SCHEMES = {case.name: case for file in FILES for case in getattr(file, "SCHEMES", [])}
PLOTS = [name for name in rvalid.__all__ if name.startswith("plot_")]
VERBS = """
    summary compare confusion roc auc pr_curve calibration decision_curve best_threshold predictions residuals coef
    tuning optimism final_fit predict tidy glance augment stability inclusion
    ranef anova drop1 confint fitted AIC BIC vif
""".split()  # noqa: SIM905

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
every_model = pytest.mark.parametrize("model", MODELS)
PAIRS = [(model, name) for name, case in SCHEMES.items() for model in case.models or MODELS]
every_pair = pytest.mark.parametrize(("model", "scheme"), PAIRS)


def run(model, scheme, data=DATA, **options):
    return SCHEMES[scheme].run(MODELS[model].model, data, seed=1, **options)


result_of = cache(run)


def numbers(table):
    """A column for each class's probability, or else the one prediction."""
    by_class = table.filter(regex="^prob_")
    return (by_class if by_class.shape[1] else table[["predicted"]]).to_numpy(float)


def first_fold(result):
    table = predictions(result)
    return table[table.fold == table.fold.min()]


def call_each(names, x):
    """Each may refuse, but only with a message."""
    for name in names:
        with suppress(RvalidError):
            answer = getattr(rvalid, name)(x)
            assert isinstance(answer, pd.DataFrame) or repr(answer)
        plt.close("all")


@every_pair
def test_held_out_predictions_are_those_of_a_loop_of_fits(model, scheme):
    case, result = MODELS[model], result_of(model, scheme)
    if case.splits_again and not SCHEMES[scheme].plain:
        pytest.skip("the inner folds respect the outer scheme")
    splits, table = runs_of(result, "")[0].splits, predictions(result)
    for i, fold in enumerate(splits.fold):
        tested = table[table.fold == fold]
        training = DATA.iloc[runs_of(result, "")[0].rows[splits.train_rows(i)]]
        assert not set(tested.row) & set(training.index)
        by_hand = predict(case.model.fit(training), DATA.loc[tested.row], type=case.predicts)
        wanted = np.reshape(by_hand.to_numpy(float), (len(tested), -1))
        np.testing.assert_allclose(numbers(tested), wanted, rtol=case.tolerance, atol=case.tolerance)


@every_pair
def test_nothing_in_the_test_rows_reaches_the_training(model, scheme):
    before = first_fold(result_of(model, scheme))
    rows = before.row.to_numpy()
    changed = DATA.copy()
    for name in RESPONSES:
        changed.loc[rows, name] = DATA[name].iloc[::-1].to_numpy()[rows]
    changed.loc[rows[1:], PREDICTORS] += 0.25
    after = first_fold(run(model, scheme, changed))
    assert after.row.tolist() == before.row.tolist()
    np.testing.assert_allclose(numbers(after)[0], numbers(before)[0], rtol=MODELS[model].tolerance)
    assert not after.actual.equals(before.actual) or len(rows) == 1


@pytest.mark.parametrize(("model", "scheme"), [pair for pair in PAIRS if SCHEMES[pair[1]].has_method])
def test_a_shortcut_gives_what_refitting_gives(model, scheme):
    quick, slow = result_of(model, scheme), run(model, scheme, method="refit")
    tolerance = MODELS[model].tolerance
    np.testing.assert_allclose(numbers(predictions(quick)), numbers(predictions(slow)), tolerance, tolerance)


@pytest.mark.parametrize("model", ["toy", "lm", "logistic", "poisson"])
def test_leaving_one_out_is_a_fold_for_each_row(model):
    left_out = loocv(MODELS[model].model, DATA[:30])
    by_hand = [predict(MODELS[model].model.fit(DATA[:30].drop(i)), DATA.loc[[i]], "response") for i in range(30)]
    np.testing.assert_allclose(predictions(left_out).predicted, pd.concat(by_hand), 1e-5)


@every_model
def test_a_seed_gives_one_result_for_any_number_of_workers(model):
    alone = predictions(result_of(model, "k-fold"))
    pd.testing.assert_frame_equal(predictions(run(model, "k-fold", n_jobs=2)), alone, check_exact=True)


@every_pair
def test_a_result_pickles(model, scheme):
    result = result_of(model, scheme)
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == repr(result)
    pd.testing.assert_frame_equal(predictions(copy), predictions(result))


@every_model
def test_a_saved_table_gives_the_answers_of_its_result(model):
    result = result_of(model, "groups")
    saved = pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))
    for verb in (predictions, summary, confusion, roc, residuals):
        try:
            wanted = verb(result).drop(columns="apparent", errors="ignore")
        except RvalidError:
            continue
        found = verb(saved).drop(columns="apparent", errors="ignore")
        pd.testing.assert_frame_equal(found, wanted, check_dtype=False, check_categorical=False, obj=verb.__name__)


@every_pair
def test_every_verb_works_or_says_why_not(model, scheme):
    result = result_of(model, scheme)
    assert summary(result).estimate.notna().any()
    call_each(VERBS, result)


@every_model
def test_every_verb_works_on_a_fit_or_says_why_not(model):
    fit = MODELS[model].model.fit(DATA)
    assert len(predict(fit)) == len(DATA)
    call_each(VERBS, fit)
    call_each(["plot_fit", "plot_residuals", "plot_oob", "plot_tuning", "plot_diagnostics"], fit)


@pytest.mark.parametrize(
    ("model", "scheme"),
    [*((name, "k-fold") for name in MODELS), *(("toy", name) for name in SCHEMES if name != "k-fold")],
)
def test_every_plot_works_or_says_why_not_and_there_is_a_report(model, scheme, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    result = result_of(model, scheme)
    call_each(PLOTS, result)
    assert "Performance" in report(result, tmp_path / "report.html").read_text(encoding="utf-8")


def test_each_fold_has_a_seed_of_its_own():
    balanced = DATA.assign(sick=["no", "no", "yes", "yes"] * 18)
    guessing = learner("sick ~ x", DummyClassifier(strategy="stratified"))
    guesses = predictions(cv(guessing, balanced, folds=DATA.day % 2, seed=1))
    first, second = (fold.predicted.tolist() for _, fold in guesses.groupby("fold"))
    assert first != second


@every_model
def test_external_validation_scores_the_fit_as_it_is(model):
    case = MODELS[model]
    fit = case.model.fit(DATA[:48])
    result = external(fit, DATA[48:])
    table = predictions(result)
    wanted = predict(fit, DATA.loc[table.row], type=case.predicts).to_numpy(float)
    np.testing.assert_allclose(numbers(table), wanted.reshape(len(table), -1))
    call_each(VERBS, result)
