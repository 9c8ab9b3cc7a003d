"""The imputers and Rubin's rules, on arrays."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression

from rvalid import RvalidError
from rvalid.formula.parser import parse_expression
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers
from rvalid.procedures.imputation.columns import learn_columns, read
from rvalid.procedures.imputation.imputers import by_draws, by_regression, by_typical
from rvalid.procedures.imputation.pooling import pool
from rvalid.procedures.imputation.regressions import regress
from tests.reference import answers, same


def gappy(seed, n=90):
    """Three correlated columns, with gaps in the first two."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(3, n)) + random.normal(size=n)
    values[:2][random.random((2, n)) < 0.2] = np.nan
    return values


def learned(given, *expressions):
    values = {name: value if isinstance(value, Factor) else Numbers(np.array(value)) for name, value in given.items()}
    table = Table(values, len(next(iter(values.values()))), ())
    columns = learn_columns(table, values, map(parse_expression, expressions))
    return columns, read(table, columns)


def test_medians_are_scikit_learns():
    training, new = gappy(1), gappy(2)
    imputer = by_typical(*learned(dict(zip("abc", training, strict=True)))).imputer
    same(imputer.fill(new), SimpleImputer(strategy="median").fit(training.T).transform(new.T).T)


def test_a_number_used_as_a_factor_gets_its_commonest_value_and_a_tie_goes_to_the_first_level():
    given = {"cyl": [4, 4, 6, 8, 8, 8, 4, 8, np.nan], "arm": Factor(np.array([1, 0, 1, 0, 1, 0, 1, 0, -1]), ("a", "b"))}
    assert by_typical(*learned(given, "factor(cyl)")).completed[:, -1].tolist() == [8, 0]
    assert by_typical(*learned(given, "cyl")).completed[0, -1] == 7


@pytest.mark.filterwarnings("ignore:.*Early stopping")
def test_the_chain_of_regressions_is_scikit_learns():
    training, new = gappy(3), gappy(4)
    peer = IterativeImputer(LinearRegression(), initial_strategy="median", imputation_order="roman", max_iter=40, tol=0)
    completed, imputer = by_regression(*learned(dict(zip("abc", training, strict=True))))
    same(completed, peer.fit_transform(training.T).T, 1e-3)
    same(imputer.fill(new), peer.transform(new.T).T, 1e-3)


def test_a_level_is_predicted_from_the_other_columns():
    x = np.linspace(0, 3, 90, endpoint=False)
    codes = x.astype(int)
    codes[[10, 45, 80]] = -1
    completed, _ = by_regression(*learned({"x": x, "site": Factor(codes, ("a", "b", "c"))}))
    assert completed[1, [10, 45, 80]].tolist() == [0, 1, 2]


def test_two_separated_classes_get_scikit_learns_ridge_regression():
    x = np.random.default_rng(1).normal(size=(2, 40))
    (column,), (y,) = learned({"flag": (x[0] > 0.5) * 1.0})
    ours = regress(column, x, y)
    peer = LogisticRegression(C=10, tol=1e-10).fit(x.T, y)
    same([ours.intercepts[1], *ours.slopes[1]], [*peer.intercept_, *peer.coef_[0]], 1e-4)


def test_a_row_is_filled_alike_whichever_rows_come_with_it():
    training, new = gappy(5), gappy(6, 25)
    columns, values = learned(dict(zip("abc", training, strict=True)), "sqrt(a)")
    new[2, 0] = np.nan
    for _, imputer in [by_regression(columns, values), *by_draws(columns, values, training[2:] ** 2, 2, 1)]:
        same(np.hstack([imputer.fill(row[:, None]) for row in new.T]), imputer.fill(new))


def test_a_column_that_goes_into_a_logarithm_is_drawn_from_the_values_seen():
    a, b, c = gappy(7)
    columns, values = learned({"a": np.exp(2 * a), "b": b, "c": c}, "log(a)")
    for completed, imputer in by_draws(columns, values, c[None, :], 3, 1):
        assert np.isin(completed[0], values[0]).all()
        assert imputer.fill(np.array([[np.nan], [-30], [-30]]))[0, 0] > 0


def test_an_empty_column_is_refused():
    with pytest.raises(RvalidError, match="'a' has no value in any of the training rows"):
        learned({"a": [np.nan, np.nan]})


@pytest.mark.parametrize("case", answers("procedures")["rubin"])
def test_rubins_rules_are_those_of_mice(case):
    pooled = pool(np.array(case["estimates"]), np.array(case["std_errors"]), float(case["complete_df"]))
    same(pooled, [case["estimate"], case["std_error"], case["df"]])


@pytest.mark.parametrize("aliased", [False, True])
def test_the_drawn_slopes_have_the_posterior_covariance_and_do_not_turn_on_rounding(aliased):
    random = np.random.default_rng(1)
    x = random.normal(size=(3, 200)) + random.normal(size=200)
    x[2] = x[0] - x[1] if aliased else x[2]
    (column,), (y,) = learned({"y": x[0] + random.normal(size=200)})
    draws = [regress(column, x, y, random) for _ in range(2000)]
    scaled = np.cov([each.slopes for each in draws], rowvar=False) / np.mean([each.sigma**2 for each in draws])
    wanted = np.linalg.pinv(199 * np.cov(x), hermitian=True, rcond=1e-10)
    assert np.abs(scaled - wanted).max() < 0.1 * wanted.max()
    rows = random.permutation(200)
    first, second = (regress(column, x[:, order], y[order], np.random.default_rng(2)) for order in (rows, rows[::-1]))
    same(first.slopes, second.slopes)


def test_the_noise_has_the_residual_degrees_of_freedom():
    random = np.random.default_rng(1)
    x = random.normal(size=(6, 20))
    (column,), (y,) = learned({"y": x[0] + random.normal(size=20)})
    peer = sm.OLS(y, sm.add_constant(x.T)).fit()
    same(regress(column, x, y).sigma ** 2, peer.scale)
    # The residual sum of squares over a drawn variance is chi-squared.
    drawn = [peer.ssr / regress(column, x, y, random).sigma ** 2 for _ in range(500)]
    assert np.mean(drawn) == pytest.approx(peer.df_resid, rel=0.06)


def test_the_last_digits_of_a_predictor_do_not_choose_the_donors():
    rng = np.random.default_rng(1)
    dose = rng.integers(1, 9, (1, 300)) / 10
    marker, uniforms = np.exp(dose[0] + rng.normal(size=300)), rng.random(300)
    (column,), _ = learned({"marker": marker}, "log(marker)")
    nudged = dose * (1 + 1e-15 * rng.integers(-2, 3, 300))
    draws = [regress(column, x, marker).draw(x, uniforms) for x in (dose, nudged)]
    assert np.array_equal(*draws)
