"""Every model, in every scheme, predicts as a loop of fits would, with nothing learned from the test rows."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from rvalid import *
from rvalid.results.validation import runs_of
from tests.contract import DATA, PREDICTORS, RESPONSES, RESULT
from tests.contract.runs import MODELS, ONE_OF_EACH_RESPONSE, PAIRS, SCHEMES, external_of, result_of, run
from tests.contract.verbs import must_work

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
every_model = pytest.mark.parametrize("model", MODELS)
LOOPED = [(model, scheme) for model, scheme in PAIRS if SCHEMES[scheme].plain or not MODELS[model].splits_again]
"""The pairs that a loop of fits can copy. In the others, inner folds respect the outer scheme."""


def numbers(table):
    """A column for each class's probability, or else the one prediction."""
    by_class = table.filter(regex="^prob_")
    return (by_class if by_class.shape[1] else table[["predicted"]]).to_numpy(float)


def first_fold(result):
    table = predictions(result)
    return table[table.fold == table.fold.min()]


def first_and_last_folds(result):
    """For each, the rows of DATA that it trained on, which no verb gives, and its part of `predictions`."""
    (only,), table = runs_of(result, ""), predictions(result)
    for i in {0, len(only.splits) - 1}:
        yield DATA.iloc[only.rows[only.splits.train_rows(i)]], table[table.fold == only.splits.fold[i]]


@pytest.mark.parametrize(("model", "scheme"), LOOPED)
def test_held_out_predictions_are_those_of_a_loop_of_fits(model, scheme):
    case = MODELS[model]
    for training, tested in first_and_last_folds(result_of(model, scheme)):
        assert not set(tested.row) & set(training.index)
        if case.clusters:
            copy = training.groupby(level=0).cumcount().to_numpy()
            training = training.assign(**{case.clusters: training[case.clusters] + ["'" * i for i in copy]})
        by_hand = predict(case.model.fit(training), DATA.loc[tested.row], type=case.predicts)
        wanted = np.reshape(by_hand.to_numpy(float), (len(tested), -1))
        np.testing.assert_allclose(numbers(tested), wanted, rtol=case.tolerance, atol=case.tolerance)


# The loop of fits never sees the test rows. It leaves the other pairs to try, and one test row's effect on another.
@pytest.mark.parametrize(("model", "scheme"), [pair for pair in PAIRS if pair not in LOOPED or pair[1] == "holdout"])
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


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("model", [name for name, case in MODELS.items() if case.splits_again])
def test_inner_folds_keep_the_copies_of_a_row_together(model, depth):
    """A resample must be treated as the same rows would be if each were written out, with its copies as a group."""
    nested = MODELS[model].model if depth == 1 else tune([MODELS[model].model], k=3, seed=1)
    drawn, tested = np.sort(np.random.default_rng(1).integers(60, size=60)), np.arange(60, len(DATA))
    resampled = cv(nested, DATA, folds=[(drawn, tested)], seed=1)
    written_out = DATA.iloc[[*drawn, *tested]].reset_index(drop=True)
    grouped = cv(nested, written_out, folds=[(np.arange(60), tested)], groups="day", seed=1)
    np.testing.assert_allclose(numbers(predictions(resampled)), numbers(predictions(grouped)), MODELS[model].tolerance)
    if depth == 2 or "tuning" in MODELS[model].has:
        pd.testing.assert_frame_equal(tuning(resampled), tuning(grouped))


# Where a loop of fits has checked the result, this adds only that refitting works, which one scheme shows.
@pytest.mark.parametrize(
    ("model", "scheme"),
    [pair for pair in PAIRS if SCHEMES[pair[1]].has_method and (pair not in LOOPED or pair[1] == "k-fold")],
)
def test_a_shortcut_gives_what_refitting_gives(model, scheme):
    quick, slow = result_of(model, scheme), run(model, scheme, method="refit")
    tolerance = MODELS[model].tolerance
    np.testing.assert_allclose(numbers(predictions(quick)), numbers(predictions(slow)), tolerance, tolerance)


@pytest.mark.parametrize("model", ["toy", "lm", "logistic", "poisson"])
def test_leaving_one_out_is_a_fold_for_each_row(model):
    left_out = loocv(MODELS[model].model, DATA[:20])
    by_hand = [predict(MODELS[model].model.fit(DATA[:20].drop(i)), DATA.loc[[i]], "response") for i in range(20)]
    np.testing.assert_allclose(predictions(left_out).predicted, pd.concat(by_hand), 1e-5)


@every_model
def test_a_seed_gives_one_result_for_any_number_of_workers(model):
    alone = predictions(result_of(model, "k-fold"))
    pd.testing.assert_frame_equal(predictions(run(model, "k-fold", n_jobs=2)), alone, check_exact=True)


@pytest.mark.parametrize(
    ("model", "scheme"), [pair for pair in PAIRS if pair[0] == ONE_OF_EACH_RESPONSE[0] or pair[1] == "k-fold"]
)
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
        if not must_work(verb.__name__, MODELS[model], {RESULT}):
            continue
        # A table cannot refit, so its intervals are the naive ones under another name.
        options = {"interval": "naive"} if verb is summary else {}
        wanted = verb(result, **options).drop(columns=["apparent", "interval"], errors="ignore")
        found = verb(saved).drop(columns=["apparent", "interval"], errors="ignore")
        pd.testing.assert_frame_equal(found, wanted, check_dtype=False, check_categorical=False, obj=verb.__name__)


def test_each_fold_has_a_seed_of_its_own():
    balanced = DATA.assign(sick=["no", "no", "yes", "yes"] * 18)
    guessing = learner("sick ~ x", DummyClassifier(strategy="stratified"))
    guesses = predictions(cv(guessing, balanced, folds=DATA.day % 2, seed=1))
    first, second = (fold.predicted.tolist() for _, fold in guesses.groupby("fold"))
    assert first != second


@every_model
def test_external_validation_scores_the_fit_as_it_is(model):
    case = MODELS[model]
    fit, result = external_of(model)
    table = predictions(result)
    wanted = predict(fit, DATA.loc[table.row], type=case.predicts).to_numpy(float)
    np.testing.assert_allclose(numbers(table), wanted.reshape(len(table), -1))
