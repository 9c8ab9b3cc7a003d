import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from rvalid import *
from tests.reference import AUTO, SAMPLE, same

CARS = AUTO.assign(weight=AUTO.weight.mask(AUTO.index % 7 == 0), year=AUTO.year.mask(AUTO.index % 11 == 0))
FOLDS = np.arange(len(CARS)) % 4


@pytest.mark.parametrize("indicator", [False, True])
def test_held_out_predictions_are_those_of_a_pipeline(indicator):
    peer = make_pipeline(SimpleImputer(strategy="median", add_indicator=indicator), LinearRegression())
    wanted = cross_val_predict(peer, CARS[["weight", "year"]], CARS.mpg, cv=PredefinedSplit(FOLDS))
    result = cv(impute(lm("mpg ~ weight + year"), indicator=indicator), CARS, folds=FOLDS)
    same(predictions(result).sort_values("row").predicted, wanted)


@pytest.mark.parametrize("term", ["poly(weight, 2)", "I(weight - mean(weight))", "log(weight)", "ns(weight, 3)"])
def test_terms_are_made_from_the_filled_columns(term):
    filled = CARS.fillna({"weight": CARS.weight.median()})
    same(coef(impute(lm(f"mpg ~ {term}"), data=CARS)), coef(lm(f"mpg ~ {term}", filled)))


@pytest.mark.parametrize("options", [{}, {"method": "regression"}, {"m": 3}, {"indicator": True}])
def test_a_gap_that_only_new_rows_have_is_filled(options):
    fit = impute(lm("y ~ u + site + flag + dose"), data=SAMPLE, **options)
    new = pd.DataFrame({"u": [np.nan, 3], "site": [None, None], "flag": [True, None], "dose": ["low", None]})
    assert predict(fit, new).notna().all()
    assert holdout(fit.model, SAMPLE, test=new.assign(y=[1.0, 2.0])).n_test.item() == 2


def test_regression_fills_a_gap_with_the_fitted_value():
    guesses = predict(lm("weight ~ horsepower", CARS.dropna(subset="weight")), CARS)
    wanted = lm("mpg ~ weight + horsepower", CARS.fillna({"weight": guesses}))
    fit = impute(lm("mpg ~ weight + horsepower"), method="regression", data=CARS)
    same(predict(fit, CARS), predict(wanted))


def test_a_single_imputation_has_no_standard_errors_unless_nothing_was_filled():
    fit = impute(lm("mpg ~ weight"), data=CARS)
    assert tidy(fit, conf_int=True).loc[:, "std_error":].isna().all(axis=None)
    assert anova(fit).p_value.isna().all()
    assert "filled once" in tidy(fit).attrs["notes"][0]
    assert tidy(impute(lm("mpg ~ weight"), data=AUTO)).equals(tidy(lm("mpg ~ weight", AUTO)))


@pytest.mark.parametrize("term", ["rcs(weight, 4)", "poly(weight, 2)", "scale(weight)", "I(weight - mean(weight))"])
@pytest.mark.parametrize(
    ("make", "link"),
    [
        (lambda term: lm(f"mpg ~ {term}"), lambda p: p),
        (lambda term: glm(f"I(year > 75) ~ {term}", binomial), logit),
        (lambda term: original_scale(lm(f"sqrt(mpg) ~ {term}"), smearing=False), np.sqrt),
    ],
)
def test_the_pooled_coefficients_predict_on_the_terms_of_the_observed_values(term, make, link):
    fit = impute(make(term), m=3, seed=1, data=AUTO.assign(weight=CARS.weight))
    seen = CARS.weight.notna()
    wanted = model_matrix(f"~ {term}", AUTO[seen]) @ coef(fit).to_numpy()
    same(link(predict(fit, type="response")[seen]), wanted)


@pytest.mark.parametrize(
    ("model", "link", "slope"),
    [
        (coxph("Surv(mpg, cylinders > 4) ~ weight"), lambda p: np.log(-np.log1p(-p)), 0),
        (polr("ordered(origin) ~ weight"), lambda p: -logit(p.iloc[:, 0]), 0),
        (multinom("factor(origin) ~ weight"), lambda p: np.log(p.iloc[:, 1] / p.iloc[:, 0]), 1),
    ],
    ids=["coxph", "polr", "multinom"],
)
def test_other_models_predict_by_their_pooled_coefficients_too(model, link, slope):
    fit = impute(model, m=3, seed=1, data=CARS)
    predicted = link(predict(fit, {"weight": [2500, 3500]}, type="response"))
    same(np.diff(predicted) / 1000, [coef(fit).iloc[slope]], 1e-9)


def test_arithmetic_within_factor_gets_no_new_levels():
    gappy = AUTO.assign(origin=AUTO.origin.mask(AUTO.index % 7 == 0))
    assert len(coef(impute(lm("mpg ~ year + factor(origin - 1)"), method="regression", data=gappy))) == 4


def test_a_recalibration_is_given_only_levels_that_its_fit_knows():
    original = lm("mpg ~ log(weight) + factor(origin)", AUTO[::2])
    gappy = AUTO[1::2].assign(origin=lambda cars: cars.origin.mask(cars.index % 8 == 1))
    for options in ({"m": 3}, {"method": "regression"}):
        assert cv(impute(recalibrate(original), **options), gappy, k=3, seed=1).n_test.sum() == len(gappy)


@pytest.mark.parametrize("formula", ["holes ~ u", "y ~ u + offset(holes)", "y ~ u + log(v + 1.5)"])
def test_a_response_an_offset_or_an_undefined_term_is_never_filled(formula):
    with pytest.warns(RvalidWarning, match="Dropped"):
        plain = lm(formula, SAMPLE)
    with pytest.warns(RvalidWarning, match="Dropped"):
        same(coef(impute(plain)), coef(plain))


def test_a_column_that_is_empty_in_a_training_fold_is_named():
    sparse = AUTO.assign(weight=AUTO.weight.where(FOLDS == 1))
    with pytest.raises(RvalidError, match=r"In fold 2.*'weight' has no value in any of the training rows"):
        cv(impute(lm("mpg ~ weight + year")), sparse, folds=FOLDS)
    with pytest.raises(RvalidError, match="'weight' has no value in any row"):
        impute(lm("mpg ~ weight"), data=AUTO.assign(weight=np.nan))


def test_columns_that_are_missing_together_share_an_indicator():
    twins = CARS.assign(year=AUTO.year.where(CARS.weight.notna()))
    fit = impute(lm("mpg ~ weight + year"), indicator=True, data=twins)
    assert list(coef(fit).index) == ["(Intercept)", "weight", "year", "weight_missing"]


@pytest.mark.parametrize(
    "model",
    [
        glm("sick ~ u + site", binomial),
        glm_nb("I(visits * m) ~ u"),
        coxph("Surv(y, sick) ~ u + arm"),
        multinom("site ~ u"),
        polr("dose ~ v + arm"),
    ],
    ids=repr,
)
def test_with_nothing_to_fill_pooling_gives_the_plain_fit(model):
    plain = model.fit(SAMPLE)
    pooled = impute(plain, m=2, seed=1)
    assert tidy(pooled).select_dtypes(exclude="number").equals(tidy(plain).select_dtypes(exclude="number"))
    pd.testing.assert_series_equal(coef(pooled), coef(plain))
    pd.testing.assert_frame_equal(pooled.trained.covariance(), plain.trained.covariance())
    columns = ["estimate", "std_error", "statistic"]
    same(tidy(pooled)[columns], tidy(plain)[columns])
    pd.testing.assert_frame_equal(pd.DataFrame(predict(pooled)), pd.DataFrame(predict(plain)))
    assert "Pooled over 2 imputations" in repr(summary(pooled))


def test_a_seed_fixes_the_draws():
    first, again, other = (coef(impute(lm("mpg ~ weight + year"), m=2, seed=seed, data=CARS)) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def missing_at_random(random, n):
    """The slope of x is 1. It is missing in about 40% of the rows, mostly where the response is high."""
    z = random.normal(size=n)
    x = 0.6 * z + 0.8 * random.normal(size=n)
    y = x + 0.5 * z + random.normal(size=n)
    return pd.DataFrame({"y": y, "z": z, "x": np.where(random.random(n) < stats.logistic.cdf(y - 0.6), np.nan, x)})


def test_pooled_intervals_cover_when_values_are_missing_at_random():
    random = np.random.default_rng(1)
    fits = [impute(lm("y ~ x + z"), m=4, seed=i, data=missing_at_random(random, 150)) for i in range(80)]
    slopes = pd.concat([tidy(fit, conf_int=True).iloc[[1]] for fit in fits])
    assert slopes.estimate.mean() == pytest.approx(1, abs=0.05)
    assert np.mean((slopes.conf_low < 1) & (slopes.conf_high > 1)) >= 0.9
    assert slopes.std_error.mean() == pytest.approx(slopes.estimate.std(), rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mean"}, "method must be"),
        ({"m": 0}, "m must be"),
        ({"m": 10**6}, "1,000"),
        ({"indicator": "no"}, "True"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(RvalidError, match=message):
        impute(lm("y ~ u"), **options)


def test_a_random_slope_is_filled_and_a_cluster_is_not():
    model = lmer("mpg ~ scale(weight) + (0 + scale(weight) | year)")
    with pytest.warns(RvalidWarning, match="Dropped 36 of 392"):
        fit = impute(model, data=CARS)
    known = CARS.dropna(subset="year")
    same(coef(fit), coef(model.fit(known.fillna({"weight": known.weight.median()}))))


def test_the_random_effects_of_several_imputations_are_averaged():
    fit = impute(lmer("mpg ~ weight + (1 | origin)"), m=2, seed=1, data=CARS)
    first, second = (each.final for each in fit.trained.fits)
    same(ranef(fit).estimate, (first.modes().estimate + second.modes().estimate) / 2)
    spreads = first.random_parameters().estimate + second.random_parameters().estimate
    same(tidy(fit, effects="ran_pars").estimate, spreads / 2)
    same(predict(fit, {"weight": [3000]}, random_effects=False), [coef(fit) @ [1, 3000]])


def test_forests_of_several_imputations_are_scored_out_of_bag():
    random = np.random.default_rng(3)
    noise = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "c"])
    noise = noise.mask(noise > 1.5).assign(y=random.integers(0, 2, 200))
    fit = impute(random_forest("y ~ .", ntree=20), m=2, seed=1, data=noise)
    assert auc(fit).estimate.item() == pytest.approx(0.5, abs=0.12)
