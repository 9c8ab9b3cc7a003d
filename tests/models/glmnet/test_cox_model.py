import numpy as np
import pytest

from rvalid import *
from tests.reference import answers, metric, same
from tests.reference.survival import PATIENTS

CASES = answers("glmnet")
every_case = pytest.mark.parametrize("case", CASES, ids=[f"{case['formula']}, {case['alpha']}" for case in CASES])
FORMULA = "Surv(time, status) ~ age + marker + stage"


def fit_of(case, s, horizon=12):
    options = {"alpha": case["alpha"], "seed": case["seed"], "weights": case["weights"] or None}
    return glmnet(case["formula"], "cox", PATIENTS, s=s, horizon=horizon, **options)


@every_case
def test_coefficients_links_and_risks_at_a_penalty_are_rs(case):
    fit = fit_of(case, 0.03, horizon=[6, 12])
    same(coef(fit), case["at_s"], 1e-4)
    same(predict(fit, PATIENTS[:6]), case["link"], 1e-4)
    same(predict(fit, PATIENTS[:6], type="response"), case["risks"], 1e-4)


@every_case
def test_the_path_and_the_choice_are_those_of_cv_glmnet(case):
    fit = fit_of(case, "lambda.min")
    path = tuning(fit)
    assert len(path) == case["length"]
    for column in ("penalty", "estimate", "std_error", "nonzero"):
        same(path[column][case["shown"]], case[column], 1e-4)
    same(path.penalty[path.chosen], [case["min"]])
    same(coef(fit), case["at_min"], 1e-4)


def test_the_one_standard_error_rule_is_that_of_cv_glmnet():
    same(tuning(fit_of(CASES[0], "lambda.1se")).query("chosen").penalty, [CASES[0]["one_se"]])


def test_no_penalty_gives_coxph_with_its_names_and_risks():
    formula = f"{FORMULA} + strata(site) + offset(known)"
    net, plain = glmnet(formula, "cox", PATIENTS, s=0, horizon=12), coxph(formula, PATIENTS, horizon=12)
    assert list(coef(net).index) == list(coef(plain).index)
    same(coef(net), coef(plain), 1e-6)
    same(predict(net, PATIENTS, type="response"), predict(plain, PATIENTS, type="response"), 1e-6)


def test_a_fit_with_more_columns_than_rows_meets_the_conditions_for_a_minimum():
    noise = np.random.default_rng(1).normal(size=(60, 30))
    data = PATIENTS[["exact", "status"]][:30].assign(**{f"x{i}": values for i, values in enumerate(noise)})
    fit = glmnet("Surv(exact, status) ~ .", "cox", data, s=0.05, alpha=0.1, horizon=12)
    # Without ties, the score is the sum over the events of each one's values less the mean of those at risk.
    beta, time = coef(fit).to_numpy() * noise.std(axis=1), data.exact.to_numpy()
    at_risk = (time >= time[:, None]) * np.exp(coef(fit).to_numpy() @ noise)
    score = (noise - noise @ at_risk.T / at_risk.sum(axis=1)) @ data.status / 30 / noise.std(axis=1)
    assert 30 < np.count_nonzero(beta) < 60
    same(score[beta != 0], (0.005 * np.sign(beta) + 0.045 * beta)[beta != 0], 1e-7)
    assert abs(score[beta == 0]).max() < 0.005


def test_a_row_with_a_gap_has_no_risk():
    fit = glmnet(f"{FORMULA} + strata(site)", "cox", PATIENTS, s=0.03, horizon=12)
    rows = PATIENTS[:3].assign(age=[np.nan, 60, 60], site=["east", None, "east"])
    assert predict(fit, rows, type="response").isna().tolist() == [True, True, False]


def test_a_report_gives_the_baseline_survival_that_the_coefficients_need(tmp_path):
    model = glmnet("Surv(time, status) ~ marker + treated", "cox", s=0, horizon=12)
    plain = coxph(model.formula, PATIENTS, horizon=12)
    survival = 1 - predict(plain, {"marker": [0], "treated": [0]}, type="response").item()
    report(cv(model, PATIENTS, k=3, seed=1), tmp_path / "report.html")
    assert f"with every term at 0, is {survival:.4f}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_recalibration_is_a_cox_model_of_the_link():
    fit = glmnet(FORMULA, "cox", PATIENTS[:60], s=0.05, horizon=12)
    later = PATIENTS[60:].assign(link=predict(fit, PATIENTS[60:]).to_numpy())
    by_hand = coxph("Surv(time, status) ~ link", later, horizon=12)
    same(predict(recalibrate(fit, later), later, type="response"), predict(by_hand, later, type="response"))


def test_imputations_are_pooled_on_the_scale_of_the_coefficients():
    gappy = PATIENTS.assign(age=PATIENTS.age.mask(PATIENTS.known < 0.3))
    fit = impute(glmnet(FORMULA, "cox", s=0.02, horizon=12), data=gappy, m=2, seed=1)
    risks = predict(fit, {"age": [40, 80], "marker": [0, 0], "stage": ["I", "I"]}, type="response")
    same(np.diff(np.log(-np.log1p(-risks))), [40 * coef(fit).age])


def test_each_of_several_horizons_is_scored_as_it_is_alone():
    alone = cv(glmnet(FORMULA, "cox", nfolds=3, horizon=12), PATIENTS, k=3, seed=1)
    several = cv(glmnet(FORMULA, "cox", nfolds=3, horizon=[6, 12]), PATIENTS, k=3, seed=1)
    same(summary(several, metrics="brier").query("horizon == 12").estimate, summary(alone, metrics="brier").estimate)


def test_tuning_scores_each_penalty_as_it_is_alone():
    penalties = [0.2, 0.02]
    alone = [metric(cv(glmnet(FORMULA, "cox", s=s, horizon=12), PATIENTS, k=3, seed=1), "brier") for s in penalties]
    tuned = tune(glmnet(FORMULA, "cox", horizon=12), {"s": penalties}, data=PATIENTS, k=3, seed=1)
    same(tuning(tuned).estimate, [row.estimate for row in alone])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(time, status * (1 + treated)) ~ age", {}, r"competing risks, which glmnet does not fit. Use coxph"),
        ("Surv(time, status * (1 + treated)) ~ age", {"event": 1}, "competing risks"),
        ("time ~ age", {}, r"must be written Surv\(time, status\)"),
        (FORMULA, {"family": gaussian}, "censored response.*'cox'"),
        ("status ~ age", {"family": binomial, "horizon": 12}, "horizon is for the family 'cox'"),
        (FORMULA, {"horizon": 1000}, "past the follow-up"),
        (FORMULA, {"weights": "treated"}, "must be above 0"),
        ("Surv(time, time == 2 & age == 58) ~ marker", {"data": PATIENTS.assign(time=2, age=range(120))}, "no events"),
        ("Surv(0 * time + 1, time > 0) ~ marker", {}, "nothing to compare"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, message):
    with pytest.raises(RvalidError, match=message):
        glmnet(formula, **{"family": "cox", "data": PATIENTS, **options})


def test_exponentiated_coefficients_are_hazard_ratios():
    fit = glmnet(FORMULA, "cox", PATIENTS, s=0.03, horizon=12)
    assert "Hazard ratio" in kable(tidy(fit, exponentiate=True)).to_markdown()
