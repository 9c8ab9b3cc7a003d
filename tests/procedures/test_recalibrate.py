import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from rvalid import *
from tests.reference import same
from tests.reference.cohorts import COHORTS, FIT, FORMULA, NEW, OLD
from tests.reference.survival import PATIENTS


@pytest.mark.parametrize("fit", [FIT, published(FORMULA, COHORTS["coefficients"], binomial)])
def test_it_is_rs_regression_on_the_linear_predictor(fit):
    same(tidy(recalibrate(fit, NEW))[["estimate", "std_error"]], COHORTS["slope"], 1e-5)
    same(predict(recalibrate(fit, NEW, method="intercept"), NEW, type="response"), COHORTS["shifted"], 1e-5)


def test_a_score_becomes_a_probability_by_platts_scaling():
    fit = learner("frugal ~ scale(acceleration)", SVC(), OLD)
    scores = predict(fit, NEW).to_frame()
    platt = LogisticRegression(C=1e12, tol=1e-10).fit(scores, NEW.frugal).predict_proba(scores)[:, 1]
    same(predict(recalibrate(fit, NEW), type="response"), platt, 1e-5)


def test_the_new_population_may_have_one_level_and_keeps_the_event():
    fit = glm(FORMULA, binomial, OLD, event=0)
    american = NEW[NEW.origin == 1]
    same(predict(recalibrate(fit, american), type="response").mean(), 1 - american.frugal.mean(), 1e-6)


def test_the_method_can_be_tuned():
    fit = tune(recalibrate(FIT), {"method": ["intercept", "slope"]}, data=NEW, k=3, seed=1)
    each = [cv(recalibrate(FIT, method=method), NEW, k=3, seed=1) for method in ("intercept", "slope")]
    same(tuning(fit).estimate, [summary(result, metrics="log_loss").estimate.item() for result in each])


def test_it_needs_a_fit():
    with pytest.raises(RvalidError, match="needs a fit"):
        recalibrate(FIT.model, NEW)


def test_overdispersed_counts_get_a_negative_binomial_regression():
    fit = glm_nb("horsepower ~ acceleration", OLD)
    by_hand = glm_nb("horsepower ~ lp", NEW.assign(lp=predict(fit, NEW)))
    same(tidy(recalibrate(fit, NEW))[["estimate", "std_error"]], tidy(by_hand)[["estimate", "std_error"]].to_numpy())


def test_a_cox_model_of_several_imputations_keeps_its_strata():
    model = coxph("Surv(time, status) ~ age + strata(stage)")
    old, new = PATIENTS[::2], PATIENTS[1::2]
    fit = impute(model, m=2, seed=1, data=old)
    same(coef(recalibrate(fit, new)), coef(recalibrate(model.fit(old), new)).to_numpy())
    with_gaps = new.assign(stage=new.stage.mask(new.index < 10))
    assert predict(recalibrate(fit, with_gaps), type="response").notna().sum() == len(new)


def test_the_summary_is_headed_by_the_regression_that_it_shows():
    assert repr(summary(recalibrate(FIT, NEW))).startswith("Call:\nglm('frugal ~ lp'")


def test_a_response_keeps_the_median_of_the_development_data():
    fit = glm("I(mpg > median(mpg)) ~ weight", binomial, OLD)
    later = NEW.assign(mpg=NEW.mpg + 4)
    wanted = (later.mpg > OLD.mpg.median()).to_numpy()
    same(predictions(cv(recalibrate(fit), later, k=2, seed=1)).sort_values("row").actual, wanted)
    same(predictions(external(recalibrate(fit, later[::2]), later[1::2])).actual, wanted[1::2])


@pytest.mark.parametrize("use", [external, recalibrate])
def test_imputation_does_not_keep_a_new_row_that_lacks_its_offset(use):
    fit = impute(glm("horsepower ~ acceleration + offset(log(weight))", poisson, OLD))
    with pytest.warns(RvalidWarning, match="Dropped 5 of 196 rows"):
        use(fit, NEW.assign(weight=NEW.weight.mask(NEW.index < 10)))


def test_a_fit_with_a_lag_is_recalibrated_on_the_lag():
    cars = dataset("auto")
    early, late = cars[:200], cars[200:]
    with pytest.warns(RvalidWarning, match="Dropped"):
        original = lm("mpg ~ lag(mpg)", early)
    with pytest.warns(RvalidWarning, match="Dropped"):
        fit = recalibrate(original, late)
    by_hand = late.assign(lp=coef(original).iloc[0] + coef(original).iloc[1] * late.mpg.shift()).dropna()
    same(coef(fit), coef(lm("mpg ~ lp", by_hand)))


def test_a_forest_cannot_be_recalibrated_on_the_rows_that_it_has_learned():
    cars = dataset("auto")
    forest = random_forest("mpg ~ weight + year", cars[::2], ntree=5, seed=1)
    with pytest.raises(RvalidError, match="fitted to some of these rows"):
        recalibrate(forest, cars)
    line = np.polyfit(predict(forest, cars[1::2]), cars.mpg[1::2], 1)[::-1]
    assert coef(recalibrate(forest, cars[1::2])).tolist() == pytest.approx(line)
