import numpy as np
import pytest

from rvalid import *
from rvalid.models.base.abilities import HasPenaltyPath
from rvalid.models.glmnet import model
from tests.reference import AUTO, SAMPLE, answers, same

CASES = answers("procedures")["glmnet"]
every_case = pytest.mark.parametrize("case", CASES, ids=[case["formula"] for case in CASES])


def fit_of(case, s):
    # R's glmnet takes the second column of a matrix for the successes, and its glm the first.
    formula = case["formula"].replace("trials - wins, wins", "wins, trials - wins")
    options = {"alpha": case["alpha"], "seed": case["seed"], "weights": case["weights"] or None}
    return glmnet(formula, case["family"], SAMPLE[: case["rows"]], s=s, **options)


@every_case
def test_coefficients_at_a_penalty_are_rs(case):
    same(coef(fit_of(case, case["s"])), case["at_s"], 1e-5)


@every_case
def test_the_path_and_the_choice_are_those_of_cv_glmnet(case):
    fit = fit_of(case, "lambda.min")
    path = tuning(fit)
    assert len(path) == case["length"]
    for column in ("penalty", "estimate", "std_error", "nonzero"):
        same(path[column][case["shown"]], case[column], 1e-4)
    same(path.penalty[path.chosen], [case["min"]])
    same(coef(fit), case["at_min"], 1e-5)


@pytest.mark.parametrize("case", CASES[:3])
def test_the_one_standard_error_rule_is_that_of_cv_glmnet(case):
    same(tuning(fit_of(case, "lambda.1se")).query("chosen").penalty, [case["one_se"]])


def test_tidy_gives_the_estimates_and_no_inference():
    fit = glmnet("sick ~ u + site", binomial, SAMPLE, s=0.02)
    assert tidy(fit).set_index("term").to_dict() == {"estimate": coef(fit).to_dict()}
    same(tidy(fit, exponentiate=True).estimate, np.exp(coef(fit)))
    with pytest.raises(RvalidError, match=r"conf_int.*does not apply to glmnet"):
        tidy(fit, conf_int=True)


def test_no_penalty_gives_the_glm_with_its_names():
    formula = "answer ~ u + poly(v, 2) + site + offset(wt)"
    net, plain = glmnet(formula, binomial, SAMPLE, s=0, event="no"), glm(formula, binomial, SAMPLE, event="no")
    assert list(coef(net).index) == list(coef(plain).index)
    same(predict(net, SAMPLE), predict(plain, SAMPLE), 1e-5)


def test_no_penalty_warns_of_separation():
    with pytest.warns(RvalidWarning, match="separate the response"):
        glmnet("I(u > 4) ~ u + v", binomial, SAMPLE[:12], s=0)


def test_a_fit_at_a_given_penalty_has_rs_whole_path():
    case = CASES[0]
    path = fit_of(case, case["s"]).trained.can(HasPenaltyPath).penalty_path()
    same(path.penalties[case["shown"]], case["penalty"], 1e-4)
    same(path.slopes[np.argmin(abs(path.penalties - case["min"]))], case["at_min"][1:], 1e-5)
    assert path.names == tuple(coef(fit_of(case, 1)).index[1:])
    assert path.chosen == case["s"]


def test_a_weight_of_zero_leaves_a_row_out():
    weights = (np.arange(70) % 5 > 0) * 1.0
    same(
        coef(glmnet("y ~ u + v", data=SAMPLE, s=0.1, weights=weights)),
        coef(glmnet("y ~ u + v", data=SAMPLE[weights > 0], s=0.1)),
    )
    assert tuning(glmnet("y ~ u + v", data=SAMPLE, weights=weights, seed=1)).estimate.notna().all()


def test_a_row_with_a_gap_has_no_prediction_even_if_its_column_was_dropped():
    fit = glmnet("mpg ~ weight + acceleration", data=AUTO, s=3)
    assert coef(fit).acceleration == 0
    assert predict(fit, {"weight": [3000, 3000], "acceleration": [np.nan, 15]}).isna().tolist() == [True, False]


def test_inner_folds_keep_the_copies_of_a_row_together(monkeypatch):
    shared = []

    def spy(problem, alpha, folds, real=model.cross_validate):
        shared.extend(set(problem.columns[0, train]) & set(problem.columns[0, test]) for train, test in folds)
        return real(problem, alpha, folds)

    monkeypatch.setattr(model, "cross_validate", spy)
    bootstrap(glmnet("y ~ pop + u", nfolds=3), SAMPLE, times=2, seed=1)
    assert len(shared) >= 6
    assert not any(shared)


def test_tuning_the_penalty_fits_one_path_for_each_fold(monkeypatch):
    formula, penalties = "mpg ~ weight + year + horsepower", [2, 0.5, 0.01]
    alone = [summary(cv(glmnet(formula, s=s), AUTO, k=4, seed=1), metrics="mse").estimate.item() for s in penalties]
    paths = []
    real = model.fits_at
    monkeypatch.setattr(model, "fits_at", lambda *given: paths.append(given[2]) or real(*given))
    fit = tune(glmnet(formula), {"s": penalties}, data=AUTO, k=4, seed=1)
    same(tuning(fit).estimate, alone)
    assert paths == [penalties] * 4 + [[0.01]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": Gamma}, "takes the family .* not Gamma.* use glm"),
        ({"family": "multinomial"}, r"no 'multinomial' family.*multinom\("),
        ({"family": "mgaussian"}, "each response"),
        ({"family": "binomal"}, "or 'cox', not 'binomal'.*binomial"),
        ({"family": quasipoisson}, "Use poisson, which gives the same"),
        ({"data": SAMPLE[:2], "s": 0}, "2 rows cannot determine"),
        ({"data": SAMPLE.assign(y=np.arange(70) == 0)}, "Give s a number.* inner fold .* same value"),
        ({"family": binomial("probit")}, "usual link"),
        ({"alpha": 2}, "share of the lasso"),
        ({"s": "min"}, "lambda.min"),
        ({"s": [0.1, 1]}, "must be a number"),
        ({"s": -1}, "at least 0"),
        ({"nfolds": 2}, "at least 3"),
        ({"data": SAMPLE.assign(y=1.0)}, "same value in every row"),
        ({"data": SAMPLE[:2]}, "from 2 rows"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(RvalidError, match=message):
        glmnet("y ~ u + v", **options)
