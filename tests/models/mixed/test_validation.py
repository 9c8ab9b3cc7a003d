"""Mixed models in the schemes: for new cases of known clusters, and for new clusters."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import HERE, answers, metric, same

DATA = pd.read_csv(HERE / "clusters.csv")
FOLDS = {"known": DATA.row % 4, "new": DATA.school.str[1:].astype(int) % 4}
MODEL = lmer("y ~ x + (1 | school)")
KNOWN = "The results are for new cases of known clusters of “school”, whose random effects were used."
NEW = "The results are for new clusters of “school”, whose random effects were taken as 0."


@pytest.mark.parametrize("question", FOLDS)
@pytest.mark.parametrize("cases", answers("mixed")["held_out"], ids=["lmer", "glmer"])
def test_held_out_predictions_are_those_of_a_loop_of_lme4(cases, question):
    case = cases[question]
    model = glmer(case["formula"], case["family"]) if case["family"] else lmer(case["formula"])
    same(predictions(cv(model, DATA, folds=FOLDS[question])).predicted[:20], case["predicted"], 1e-5)


@pytest.mark.parametrize(
    ("run", "sentence"),
    [
        (lambda: cv(MODEL, DATA, folds=FOLDS["known"]), KNOWN),
        (lambda: cv(MODEL, DATA, folds=FOLDS["new"]), NEW),
        (lambda: bootstrap(MODEL, DATA, 2, groups="school", seed=1), NEW),
        (lambda: holdout(MODEL, DATA[:200], test=DATA[200:]), KNOWN),
        (lambda: external(MODEL.fit(DATA[FOLDS["new"] > 0]), DATA[FOLDS["new"] == 0]), NEW),
        (lambda: holdout(recalibrate(MODEL.fit(DATA[FOLDS["new"] > 0])), DATA[FOLDS["new"] == 0], seed=1), NEW),
        (
            lambda: holdout(MODEL, DATA, test=DATA[:4].assign(school=["s01", "s02", "s03", "s99"], y=range(4))),
            "a mixture of known clusters of “school” (75% of test rows) and new ones.",
        ),
        (
            lambda: cv(lmer("y ~ (1 | school) + (1 | rater)"), DATA, k=2, groups="school", seed=1),
            "“school”, whose random effects were taken as 0, and for new cases of known clusters of “rater”",
        ),
    ],
)
def test_a_result_says_which_question_it_answers(run, sentence):
    assert sentence in " ".join(repr(run()).split())


def test_the_report_says_so_too(tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    page = report(cv(MODEL, DATA, k=2, groups="school", seed=1), tmp_path / "report.html").read_text(encoding="utf-8")
    assert NEW in page
    assert "a linear mixed model, fitted by restricted maximum likelihood" in page


def test_singular_folds_warn_once():
    with pytest.warns(RvalidWarning, match="The fit is singular in all 4 folds") as caught:
        cv(lmer("noise ~ x + (1 | school)"), DATA, folds=FOLDS["known"])
    assert len(caught) == 1


def test_for_new_clusters_the_apparent_error_knows_only_the_crossed_factor():
    model = lmer("y ~ x + (1 | school) + (1 | rater)")
    errors = DATA.y - predict(model.fit(DATA), DATA.assign(school="new"))
    assert metric(cv(model, DATA, k=2, groups="school", seed=1), "mse").apparent == pytest.approx(np.mean(errors**2))


def test_a_bootstrap_of_clusters_keeps_copies_apart_and_measures_optimism_without_their_effects():
    result = bootstrap(MODEL, DATA, 1, groups="school", seed=1)
    drawn = DATA.iloc[result._runs[0].splits.train_rows(0)]
    drawn = drawn.assign(school=drawn.school + drawn.groupby("row").cumcount().astype(str))
    fit = MODEL.fit(drawn)
    same(coef(result).estimate, coef(fit), 1e-6)
    own, original = (np.mean((rows.y - predict(fit, rows, random_effects=False)) ** 2) for rows in (drawn, DATA))
    assert optimism(result, metrics="mse").optimism.item() == pytest.approx(own - original)


def test_impute_fills_a_random_slope_and_never_a_cluster():
    gappy = DATA.assign(x=DATA.x.mask(DATA.row % 9 == 0), school=DATA.school.mask(DATA.row == 1))
    with pytest.warns(RvalidWarning, match="Dropped 1 of 240 rows"):
        fit = impute(lmer("y ~ x + (x | school)"), data=gappy)
    filled = gappy[1:].fillna({"x": gappy.x[1:].median()})
    same(coef(fit), coef(lmer("y ~ x + (x | school)", filled)))


def test_a_bootstrap_draws_the_clusters():
    model = lmer("y ~ x + (1 | school)")
    by_default, by_school = (bootstrap(model, DATA, 4, seed=1, **given) for given in ({}, {"groups": "school"}))
    assert coef(by_default).equals(coef(by_school))
    assert "new clusters of “school”" in repr(by_default)
    with pytest.raises(RvalidError, match="are crossed"):
        bootstrap(lmer("y ~ x + (1 | school) + (1 | rater)"), DATA, 4, seed=1)


@pytest.mark.parametrize("trained", ["int64", "float64", "category"])
@pytest.mark.parametrize("new", ["int64", "float64", "category", "Int32", "str"])
def test_a_cluster_is_known_by_its_value_whatever_its_type(trained, new):
    numbered = DATA.assign(rater=100_000 * DATA.rater)
    fit = lmer("y ~ x + (1 | rater)", numbered.astype({"rater": trained}))
    rows = numbered.astype({"rater": "float64"}).astype({"rater": new})
    same(predict(fit, rows), fitted(fit))
