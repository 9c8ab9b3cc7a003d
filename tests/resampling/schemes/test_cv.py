import sys

import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import *
from tests.reference import AUTO, SAMPLE, STORM, STORMS, metric, same

RARE = pd.DataFrame({"site": ["N", "N", "S", "S", "West"], "y": [1, 2, 4, 5, 9]})


def test_the_headline_figures_are_rs():
    table = summary(cv(STORM, STORMS, k=4, seed=1)).set_index("metric").estimate
    assert table[["accuracy", "auc", "brier"]].round(6).tolist() == [0.884804, 0.928023, 0.091185]


def test_the_islr_lab_figures_come_out():
    line = lm("mpg ~ horsepower")
    runs = holdout(line, AUTO, 0.5, seed=1), loocv(line, AUTO), cv(line, AUTO, seed=17, like="boot")
    assert [round(metric(run, "mse").estimate, 5) for run in runs] == [23.26601, 24.23151, 24.27207]


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (lm("y ~ u"), "ssr mse rmse mae r_squared"),
        (glm("visits ~ u", poisson), "ssr mse rmse mae r_squared deviance log_loss"),
        (glm("answer ~ u", binomial), "accuracy precision recall specificity f1 auc brier log_loss"),
    ],
)
def test_the_table_has_a_row_for_each_fold_and_the_metrics_that_suit(model, columns):
    result = cv(model, SAMPLE, k=3, reps=2, seed=1)
    assert list(result) == ["model", "rep", "fold", "n_train", "n_test", *columns.split()]
    assert result.iloc[:4, :5].to_numpy().tolist() == [
        [model.formula, *keys] for keys in ([1, 1, 46, 24], [1, 2, 47, 23], [1, 3, 47, 23], [2, 1, 46, 24])
    ]


def test_a_drawn_seed_is_recorded_and_no_global_state_is_used():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    model = random_forest("y ~ u", ntree=2)
    result = cv(model, SAMPLE, k=2)
    assert result.equals(cv(model, SAMPLE, k=2, seed=result.seed))
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_models_share_rows_and_folds_after_dropping_what_any_lacks():
    with pytest.warns(RvalidWarning, match=r"Dropped 3 of 70 rows.*holes \(3\)") as said:
        found = predictions(cv({"a": lm("y ~ u"), 2: lm("y ~ holes")}, SAMPLE, seed=1))
    alone = predictions(cv(lm("y ~ u"), SAMPLE.dropna(), seed=1))
    assert len(said) == 1
    assert found.row.tolist() == alone.row.tolist() * 2
    assert found.fold.tolist() == alone.fold.tolist() * 2
    assert found.model.unique().tolist() == ["a", 2]


def test_a_fit_brings_its_data():
    assert cv(lm("y ~ u", SAMPLE), seed=1).equals(cv(lm("y ~ u"), SAMPLE, seed=1))


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_a_level_that_a_fold_lacks_is_predicted_and_counted(method):
    result = loocv(lm("y ~ site"), RARE, method=method)
    same(predictions(result).predicted, [2, 1, 5, 4, 3])
    assert "In 1 of 5 predictions, a level of 'site' that the training rows lack" in repr(result)


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_a_fold_that_fails_is_named_or_skipped(method):
    with pytest.raises(RvalidError, match=r"In fold 5: .*'West'"):
        loocv(lm("y ~ as.numeric(factor(site))"), RARE, method=method)
    with pytest.warns(RvalidWarning, match="1 of 5 folds failed.*1 of 5 predictions"):
        result = loocv(lm("y ~ as.numeric(factor(site))"), RARE, method=method, errors="skip")
    assert result.n_test.tolist() == [1, 1, 1, 1, 0]
    coded = pd.DataFrame(RARE).assign(code=[1, 1, 2, 2, 3])
    by_code = loocv(lm("y ~ code"), coded)
    same(predictions(result).predicted, predictions(by_code).predicted[:4])
    same(result.ssr, [*by_code.ssr[:4], np.nan])


def test_skipping_keeps_the_other_rows_of_the_fold_and_applies_to_every_model():
    with pytest.warns(RvalidWarning, match="skipped"):
        result = cv([lm("y ~ 1"), lm("y ~ as.numeric(factor(site))")], RARE, folds=[1, 2, 1, 2, 2], errors="skip")
    assert predictions(result).row.tolist() == [0, 1, 2, 3] * 2


def test_separation_warns_once_and_names_the_folds():
    with pytest.warns(RvalidWarning, match="separate the response in folds 3 and 4:") as said:
        loocv(glm("y ~ x", binomial), {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]})
    assert len(said) == 1


def test_a_users_metric_and_threshold_apply_to_the_run_and_its_verbs():
    def worst(actual, predicted):
        return np.abs(actual - predicted).max()

    result = cv(STORM, STORMS, k=4, seed=1, metrics=["recall", worst], threshold=0.2)
    found = residuals(result)
    same(result.worst, found.residual.abs().groupby(found.fold).max())
    same(summary(result).estimate, [(found.predicted[found.actual == 1] >= 0.2).mean(), found.residual.abs().max()])
    assert confusion(result).equals(confusion(result, threshold=0.2))
    assert metric(result, "worst").estimate == result.worst.max()


@pytest.mark.parametrize(
    "model",
    [lm("y ~ ns(u, 3) + scale(v)"), lm("y ~ u * site"), random_forest("y ~ u + site", ntree=5)],
    ids=["refit", "exact", "forest"],
)
@pytest.mark.parametrize(
    "options", [{}, {"groups": np.arange(70) // 2}, {"time": "day"}], ids=["rows", "groups", "time"]
)
def test_changing_held_out_responses_changes_no_held_out_prediction(model, options):
    before = predictions(cv(model, SAMPLE, k=2, seed=1, **options)).query("fold == 2")
    changed = SAMPLE.assign(y=SAMPLE.y.mask(SAMPLE.index.isin(before.row), 100 - SAMPLE.u))
    same(predictions(cv(model, changed, k=2, seed=1, **options)).query("fold == 2").predicted, before.predicted, 1e-11)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("y ~ u", {}, r"as in lm\('y ~ x'\)"),
        ([], {}, "empty"),
        ([lm("y ~ u"), glm("y ~ u", Gamma)], {}, "Name them with a dict"),
        ([lm("y ~ u"), glm("sick ~ u", binomial)], {}, "different kinds of response"),
        (lm("y ~ u"), {"metrics": "auc"}, "needs a binary response"),
        (lm("y ~ u"), {"metrics": "deviance"}, "is for counts"),
        (lm("y ~ u"), {"metrics": lambda a, p: a - p}, "into one number"),
        (lm("y ~ u"), {"method": "fast"}, "method must be"),
        (lm("y ~ u"), {"n_jobs": 0}, "n_jobs"),
        ([glm("m ~ u", poisson), glm("m ~ v", Gamma)], {"metrics": "deviance"}, "side by side"),
        ([lm("I(wins / trials) ~ u"), glm("cbind(wins, trials - wins) ~ u", binomial)], {"metrics": "mse"}, "trials"),
    ],
    ids=range(11),
)
def test_refusals(model, options, message):
    with pytest.raises(RvalidError, match=message):
        cv(model, SAMPLE, **options)


def test_models_of_different_responses_warn():
    with pytest.warns(RvalidWarning, match="different responses"):
        cv([lm("y ~ u"), lm("log(y) ~ u")], SAMPLE)


@pytest.mark.parametrize(
    ("terminal", "patience", "progress", "shown"),
    [
        (True, 0, None, True),
        (True, 60, None, False),
        (False, 0, None, False),
        (False, 60, True, True),
        (True, 0, False, False),
    ],
)
def test_the_bar_shows_only_for_long_watched_work(terminal, patience, progress, shown, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(rvalid.resampling.progress, "_PATIENCE", patience)
    cv(lm("y ~ u"), SAMPLE, method="refit", progress=progress)
    assert ("fold" in capsys.readouterr().err) == shown


def test_a_response_that_learns_from_all_rows_is_refused():
    with pytest.raises(RvalidError, match="held-out ones too"):
        cv(lm("scale(y) ~ u"), SAMPLE)
    cv(lm("as.numeric(factor(arm)) ~ u"), SAMPLE)
    cv(lm("f(y) ~ u", env={"f": lambda y: y**2}), SAMPLE)


@pytest.mark.parametrize("argument", ["groups", "folds"])
def test_a_group_that_is_spelt_in_two_ways_is_refused_unless_it_is_a_categorical(argument):
    data = pd.DataFrame({"site": ["N", "N ", "S", "S", "W", "W"], "y": [1, 2, 4, 5, 9, 7]})
    with pytest.raises(RvalidError, match=r"differ only by case or spaces \('N' and 'N '\).*Categorical"):
        cv(lm("y ~ 1"), data, **{argument: "site"})
    options = {"groups": "site", "k": 4} if argument == "groups" else {"folds": "site"}
    assert sorted(cv(lm("y ~ 1"), data.astype({"site": "category"}), **options).n_test) == [1, 1, 2, 2]
