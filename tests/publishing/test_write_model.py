import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import rvalid as rv
from rvalid import RvalidError, RvalidWarning, binomial, coef, equation, glm, lm, predict, read_model, write_model
from tests.publishing import fits
from tests.publishing.fits import LATER, NEW, OLD, fit_of

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
FUNCTIONS = {"squash": fits.squash}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


def reopened(fit, folder, **options):
    return read_model(write_model(fit, folder / "model.json", **options), env=FUNCTIONS)


def assert_same(found, wanted, tolerance=1e-10):
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(wanted), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", fits.MAKERS)
def test_what_is_read_predicts_as_the_fit_does_and_is_written_again_unchanged(name, folder):
    fit, rows = fit_of(name), NEW[NEW.level.notna()] if name == "matching" else NEW
    saved = reopened(fit, folder)
    first = json.loads((folder / "model.json").read_bytes())
    assert_same(predict(saved, rows), predict(fit, rows), fits.tolerance(name))
    if name != "published score":
        assert_same(predict(saved, rows, "response"), predict(fit, rows, "response"), fits.tolerance(name))
    pd.testing.assert_series_equal(coef(saved), coef(fit))
    assert json.loads(write_model(saved, folder / "again.json").read_bytes()) == first


SOME = ["event", "learned response", "successes", "shares", "poisson", "glm_nb", "cox net", "cox strata", "competing"]
SOME += [
    "lmer",
    "multinom of two",
    "published",
    "published score",
    "median",
    "multiple cox",
    "log y",
    "recalibrated cox",
]
SOME += [terms for terms in fits.TERMS if terms.startswith(("addNA", "squash", "I(dose", "cut", "day"))]


@pytest.mark.parametrize("name", SOME)
def test_it_is_validated_and_recalibrated_as_the_fit_is(name, folder):
    fit, cohort = fit_of(name), fits.simulate(200, 4)
    saved = reopened(fit, folder)
    found, wanted = (rv.summary(rv.external(each, cohort)) for each in (saved, fit))
    assert_same(found[["metric", "estimate"]], wanted[["metric", "estimate"]], 1e-8)
    if not name.startswith(("addNA", "cut", "I(dose")):  # No recalibration takes rows that its original cannot.
        updated, wanted = rv.recalibrate(saved, LATER), predict(rv.recalibrate(fit, LATER), NEW, "response")
        assert_same(predict(updated, NEW, "response"), wanted, 1e-8)
        assert_same(predict(reopened(updated, folder), NEW, "response"), wanted, 1e-8)


@pytest.mark.parametrize("name", ["cox strata", "median", "polr", "mixed log y", fits.TERMS[4]])
def test_it_has_the_same_equation(name, folder):
    assert equation(reopened(fit_of(name), folder)) == equation(fit_of(name))


GROWING = {
    "lm": lm("y ~ ns(x, 3) + I(odd == 'naïve') + I(name == 'row 7')"),
    "cox": rv.coxph("Surv(time, status) ~ x + strata(kind)", horizon=1),
    "competing": rv.coxph("Surv(time, cause) ~ x", horizon=0.3, event=1),
    "thin plate": rv.gam("y ~ s(x)"),
    "smearing": rv.original_scale(lm("qlogis(share) ~ x")),
    "matching": rv.impute(lm("y ~ x + log(level)"), m=2, seed=1),
    "fixed part": rv.lmer("y ~ x + (1 | pair)"),
}


@pytest.mark.parametrize("name", GROWING)
def test_the_file_holds_no_row_and_does_not_grow(name, folder):
    sizes = []
    for n in (200, 1600):
        rows = fits.simulate(n, 1).assign(name=[f"row {i}" for i in range(n)], pair=[f"row {i // 2}" for i in range(n)])
        text = write_model(GROWING[name].fit(rows), folder / "model.json", random_effects=False).read_text("utf-8")
        numbers = np.abs([float(each) for each in re.findall(r"\d+\.\d+(?:e[-+]\d+)?", text)])
        values = np.abs(rows[["x", "y", "time", "level", "share"]].to_numpy())
        is_there = np.isclose(values[..., None], numbers, rtol=1e-12, atol=0).any(axis=2)
        assert is_there.sum() <= 12  # A boundary knot is a row's value, and a quantile may be.
        assert is_there.sum(axis=1).max() <= 1
        assert set(re.findall(r"row \d+", text)) <= {"row 7"}
        sizes.append(len(text))
    # An incidence has up to 32 × 32 terms, and takes more of them as it reaches to higher hazards.
    assert sizes[1] < (30_000 if name == "competing" else 1.4 * sizes[0])


def test_quantiles_fill_gaps_as_well_as_the_donors_do(folder):
    fit, cohort = rv.impute(lm("y ~ z + log(level)"), m=10, seed=1).fit(OLD), fits.simulate(500, 5)
    with pytest.warns(RvalidWarning, match="'level' with the value of a like training row"):
        saved = reopened(fit, folder)
    known = cohort[cohort.level.notna()]
    errors = [(predict(each, known.assign(level=np.nan)) - predict(fit, known)) ** 2 for each in (saved, fit)]
    assert errors[0].mean() < 1.05 * errors[1].mean()


def test_clusters_are_named_only_with_a_word_of_warning(folder):
    fit = fit_of("mixed log y")
    with pytest.warns(RvalidWarning, match="names 8 clusters of 'site'.*random_effects=False"):
        saved = reopened(fit, folder)
    wanted = predict(fit, NEW, random_effects=False)
    assert_same(predict(saved, NEW.drop(columns="site"), random_effects=False), wanted)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        reopened(fit, folder, random_effects=True)
        assert_same(predict(reopened(fit, folder, random_effects=False), NEW.drop(columns="site")), wanted)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("logit", {"kind": "d"}, "'kind' has level 'd'"),
        ("logit", {"x": "high"}, "'x' was numeric"),
        ("cox net", {"kind": "A"}, "level 'A'"),
        ("published", {"kind": "B"}, "level 'B'"),
        (fits.TERMS[9], {"stage": 5}, "level '5'"),
        ("competing", {"x": 40.0}, "beyond those for which"),
        ("reciprocal y", {"x": 40.0}, "too near to values"),
    ],
)
def test_rows_that_it_cannot_predict_are_refused(name, change, cause, folder):
    with pytest.raises(RvalidError, match=cause):
        predict(reopened(fit_of(name), folder), NEW.assign(**change), "response")


def test_a_row_that_needs_an_aliased_coefficient_is_refused(folder):
    unseen = (NEW.kind == "b") & NEW.smokes
    fit = lm("y ~ kind * smokes", OLD[~((OLD.kind == "b") & OLD.smokes)])
    assert_same(predict(reopened(fit, folder), NEW[~unseen]), predict(fit, NEW[~unseen]))
    with pytest.raises(RvalidError, match="'kindb:smokesTRUE', which is aliased"):
        predict(reopened(fit, folder), NEW[unseen])


def test_a_fit_from_a_validation_and_a_column_of_any_name_can_be_saved(folder):
    rows = OLD.rename(columns={"x": "True", "z": "a\\b", "age": "pi"})
    fit = rv.final_fit(rv.cv(glm("sick ~ `True` + `a\\b` + pi", binomial), rows, k=2, seed=1))
    assert_same(predict(reopened(fit, folder), rows), predict(fit, rows))


@pytest.mark.parametrize(
    "response", ["scale(y)", "cut(y, 2)", "I(y > limit)", "factor(stage > 2, labels = c('a', 'b'))"]
)
def test_the_response_keeps_what_it_learned(response, folder):
    fit = glm(f"{response} ~ x", rv.gaussian if "scale" in response else binomial, OLD, env={"limit": 7})
    found, wanted = (rv.predictions(rv.external(each, NEW)) for each in (reopened(fit, folder), fit))
    assert_same(found.actual, wanted.actual)


def test_a_lag_is_refused(folder):
    with pytest.raises(RvalidError, match=r"lag\(y\) carries on from the last rows"):
        write_model(lm("y ~ lag(y)", OLD), folder / "model.json")


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = write_model(fit_of("logit"), tmp_path / "model.json")
    before = path.read_bytes()

    def run_out_of_space(self, content):
        self.write_text("{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", run_out_of_space)
    with pytest.raises(RvalidError, match="No space left"):
        write_model(fit_of("probit"), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(("name", "cause"), [("model.rds", r"End it in \.json"), ("no/model.json", "does not exist")])
def test_the_path_is_checked(name, cause, tmp_path):
    with pytest.raises(RvalidError, match=cause):
        write_model(fit_of("logit"), tmp_path / name)
