"""Reports, read back."""

import base64
import html
import re

import docx
import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.svm import LinearSVC

import rvalid as rv

DATA = rv.dataset("seasons").assign(
    busy=lambda data: np.where(data.hurricanes > 7, "yes", "no"), decade=lambda data: data.year // 10
)
LINE, LOGISTIC = rv.lm("storms ~ temp"), rv.glm("busy ~ temp", rv.binomial)
AWKWARD = "<b>&amp; $x$ \\ {{ 1 }}"


def test_html_is_self_contained_and_leaves_matplotlib_as_it_was(tmp_path):
    before = mpl.rcParams.copy()
    path = rv.report(rv.cv({AWKWARD: LOGISTIC}, DATA, k=3, seed=1), str(tmp_path / "a.html"), title=AWKWARD)
    page = path.read_text(encoding="utf-8")
    assert path == tmp_path / "a.html"
    assert html.unescape(re.search("<h1>(.*)</h1>", page)[1]) == AWKWARD
    assert "<b>" not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert [base64.b64decode(each.removeprefix("data:image/png;base64,"))[:4] for each in sources] == [b"\x89PNG"] * 3
    assert "Figure 1. ROC curve" in page
    assert pyplot.get_fignums() == []
    assert dict.items(mpl.rcParams) == dict.items(before)


def test_word_holds_the_figures_and_says_which_are_missing(tmp_path):
    result = rv.holdout({AWKWARD + "\a": LOGISTIC}, DATA, test=DATA[DATA.busy == "no"].eval("temp = temp + 0.001"))
    document = docx.Document(rv.report(result, tmp_path / "a.docx"))
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert f"Model “{AWKWARD}\\x07” was a generalised linear model" in text
    assert len(document.inline_shapes) == 2
    assert "A figure is left out (ROC curve" in text


def test_methods_state_the_run(read):
    with pytest.warns(rv.RvalidWarning, match="Dropped 2") as caught:
        result = rv.cv(
            LOGISTIC, DATA.assign(temp=DATA.temp.mask(DATA.index < 2)), k=3, seed=7, strata="busy", threshold=0.4
        )
    text, _ = read(result, level=0.9)
    for phrase in (
        "generalised linear model (binomial family, logit link) with the formula busy ~ temp.",
        "The event was busy = “yes” (against “no”), and a predicted probability of 0.4 or more",
        f"used 66 rows with {(DATA.busy[2:] == 'yes').sum()} events. That was after dropping 2 rows",
        "by 3-fold cross-validation. The split was stratified by “busy”. The random seed was 7.",
        "at the 90% level",
        "the covariance between folds",
        "For AUC, only pairs of rows that one fit scored were compared.",
        f"rvalid {rv.__version__} on Python 3.",
        f"NumPy {np.__version__}",
        f"Warnings\n{caught[0].message}",
    ):
        assert phrase in text


def test_metrics_stand_beside_the_baseline_and_the_folds(read):
    result = rv.cv(LINE, DATA, k=4, seed=1, metrics="mse")
    own, bare = rv.summary(result).iloc[0], rv.summary(rv.cv(rv.lm("storms ~ 1"), DATA, k=4, seed=1), metrics="mse")
    _, (_, metrics, _, folds) = read(result, digits=2, decimal=",")
    assert metrics[0][:3] == ["Metric", "Estimate (95% CI)", "No predictors"]
    expected = [f"{own.estimate:.2f} ({own.conf_low:.2f}; {own.conf_high:.2f})", f"{bare.estimate.item():.2f}"]
    assert metrics[1][1:3] == [cell.replace(".", ",") for cell in expected]
    assert [row[-1] for row in folds[1:]] == [f"{value:.2f}".replace(".", ",") for value in result.mse]


def test_leave_one_out_is_summarised_and_its_pairs_are_explained(read):
    result = rv.loocv(LOGISTIC, DATA)
    text, tables = read(result)
    assert "only pairs of rows that one fit scored were compared, in 10 stratified folds" in text
    name, folds, *_, median, _, most = tables[-1][1]
    assert [name, folds, median, most] == [
        "Brier score",
        "68",
        f"{result.brier.median():.3f}",
        f"{result.brier.max():.3f}",
    ]


def cell(table, row, column):
    """By the start of its row's first cell and of its column's heading."""
    headings = next(each for each in table if any(text.startswith(column) for text in each))
    place = next(i for i, text in enumerate(headings) if text.startswith(column))
    return next(each[place] for each in table if each[0].startswith(row)).replace("−", "-")


def written(row, estimate="estimate"):
    return f"{row[estimate]:.3f} ({row.conf_low:.3f}, {row.conf_high:.3f})"


def test_a_bootstrap_leads_with_the_corrected_values_of_its_models_side_by_side(read):
    result = rv.bootstrap({"a": LINE, 2: rv.lm("storms ~ enso")}, DATA, times=5, seed=1, metrics="mse")
    text, (_, performance, comparison, optimism, coefficients) = read(result)
    corrected = rv.optimism(result)
    assert performance[0][1] == "Corrected estimate (95% CI)"
    assert performance[2][1:3] == [written(row, "corrected") for _, row in corrected.iterrows()]
    assert cell(comparison, "MSE", "Difference") == written(rv.compare(result).iloc[1], "difference")
    assert cell(optimism, "2", "Out-of-bag") == f"{corrected.oob[1]:.3f}"
    assert [row[0] for row in coefficients[2:]] == ["(Intercept)", "temp", "enso"]
    assert cell(coefficients, "enso", "a") == ""
    assert "a paired test with the variances of the resamples' optimism" in text


def test_each_model_has_one_value_of_a_metric_and_the_difference_agrees(read):
    result = rv.cv({"a": LOGISTIC, "b": rv.glm("busy ~ enso", rv.binomial)}, DATA, k=3, seed=1)
    _, (_, performance, comparison, *_) = read(result, metrics="auc")
    own = rv.summary(result, metrics="auc")
    assert performance[2][:3] == ["AUC", *(written(row) for _, row in own.iterrows())]
    assert cell(comparison, "AUC", "Difference").startswith(f"{own.estimate[1] - own.estimate[0]:.3f} (")
    assert not {f"{value:.3f}" for value in own.fold_mean} & {*performance[2], *comparison[1]}


def test_many_long_formulas_are_numbered_in_one_table(read):
    shared = "storms ~ temp + enso + I(temp^2) + I(enso^2)"
    result = rv.holdout([rv.lm(f"{shared} + poly(year, {d})") for d in range(1, 5)], DATA, seed=1, metrics="rmse")
    text, (_, performance, *_) = read(result)
    assert [row[1:3] for row in performance[1:]] == [
        [f"Model {i + 1}", written(row)] for i, row in rv.summary(result).iterrows()
    ]
    assert (
        f"Model 4 was a linear regression, fitted by least squares, with the formula {shared} + poly(year, 4)." in text
    )


def test_the_final_model_has_coefficients_that_can_be_used_and_their_odds_ratios(read):
    fit = rv.glm("busy ~ temp + year", rv.binomial, DATA)
    _, (*_, table) = read(rv.bootstrap(fit, times=2, seed=1), metrics="auc")
    assert float(cell(table, "year", "Coefficient").split()[0]) == pytest.approx(rv.coef(fit)["year"], rel=5e-3)
    assert cell(table, "year", "Odds ratio (95% CI)") == written(rv.tidy(fit, True, exponentiate=True).iloc[2])
    assert cell(table, "(Intercept)", "Odds ratio") == ""


def test_a_holdout_counts_its_two_samples_apart_and_scales_sums_alike(read):
    train, test = DATA[:50], DATA[50:]
    text, (samples, *_) = read(rv.holdout(LOGISTIC, train, test=test))
    events = [str((rows.busy == "yes").sum()) for rows in (train, test)]
    assert samples[0][1:] == ["Development\n(n = 50)", "Validation\n(n = 18)"]
    assert [cell.split()[0] for cell in samples[1][1:]] == events
    assert f"Development used 50 rows with {events[0]} events. Validation used 18 rows with {events[1]} events." in text
    _, (_, performance, _) = read(rv.holdout(LINE, train, test=test))
    ssr, mse = (float(cell(performance, name, "Apparent")) for name in ("SSR", "MSE"))
    assert ssr == pytest.approx(18 * mse, rel=1e-3)


@pytest.mark.filterwarnings("ignore:The interval for")
def test_only_the_models_of_probabilities_are_calibrated(read, captions):
    result = rv.cv({"svm": rv.learner("busy ~ enso", LinearSVC()), "glm": LOGISTIC}, DATA, k=3, seed=1)
    slope = rv.summary(rv.cv(LOGISTIC, DATA, k=3, seed=1), metrics="calibration_slope", interval="naive").iloc[0]
    for x in (result, rv.predictions(result)):
        _, tables = read(x, interval="naive")
        performance = tables[1 if x is result else 0]
        assert [cell(performance, "Calibration slope", name) for name in ("svm", "glm")] == ["", written(slope)]
    assert captions.count("Calibration") == 2


def test_a_frame_of_predictions_gets_the_tables_that_need_no_model(read):
    frame = {"actual": np.where(DATA.busy == "yes", 1, 2), "predicted": rv.predict(LOGISTIC.fit(DATA), type="response")}
    text, (performance, confusion) = read(frame, event=1, threshold=0.3, metrics=["recall", "auc"])
    own = rv.summary(frame, event=1, threshold=0.3, metrics=["recall", "auc"])
    assert performance == [
        ["Metric", "Estimate (95% CI)"],
        ["Recall", written(own.iloc[0])],
        ["AUC", written(own.iloc[1])],
    ]
    assert confusion[2][1] == str(rv.confusion(frame, event=1, threshold=0.3).n[0])
    assert "supplied as a table" in text


def test_full_intervals_reach_the_comparison(read):
    result = rv.cv({"a": LOGISTIC, "b": rv.glm("busy ~ enso + temp", rv.binomial)}, DATA, k=5, seed=1, metrics="brier")
    text, (_, performance, comparison, *_) = read(result, interval="full")
    assert cell(performance, "Brier", "b") == written(rv.summary(result, interval="full").iloc[1])
    assert cell(comparison, "Brier", "Difference") == written(
        rv.compare(result, metric="brier", interval="full").iloc[1], "difference"
    )
    assert "covariance between folds" in text


def test_several_validations_of_one_model_share_a_report(read):
    old, new = DATA[:50], DATA[50:].drop(columns="decade")
    by_decade, outside = rv.loocv(LINE, old, groups="decade"), rv.external(LINE.fit(old), new)
    results = {"Internal": rv.bootstrap(LINE, old, times=3, seed=1), "Decades": by_decade, "External": outside}
    text, (samples, performance, *_, subgroups, pooled, coefficients) = read(results, metrics="mae", by="decade")
    assert samples[0][1:] == ["Development\n(n = 50)", "External\n(n = 18)"]
    assert cell(performance, "MAE", "External") == written(rv.summary(outside, metrics="mae").iloc[0])
    assert cell(subgroups, "196", "MAE") == written(rv.summary(by_decade, metrics="mae", by="decade").iloc[1])
    assert cell(pooled, "MAE", "Pooled") == written(rv.heterogeneity(by_decade, metric="mae", by="decade").iloc[0])
    assert len(coefficients[0]) == 3
    assert text.count("was a linear regression") == 1


def test_a_published_model_has_no_development_rows(read):
    text, (_, performance, coefficients) = read(
        rv.external(rv.published("storms ~ temp", {"(Intercept)": -9, "temp": 1}), DATA)
    )
    assert performance[0] == ["Metric", "Estimate (95% CI)"]
    assert cell(coefficients, "(Intercept)", "Coefficient") == "-9.000"
    assert "Development" not in text


def test_a_cox_model_can_be_rebuilt_from_its_report(read):
    patients, formula = rv.dataset("patients")[:150], "Surv(years, died) ~ age + stage"
    fit = rv.coxph(formula, patients, horizon=5)
    text, (_, _, table) = read(rv.holdout(fit.model, patients, test=rv.dataset("patients")[150:200]))
    assert table[0][2] == "Hazard ratio (95% CI)"
    assert "Reference levels: stage = I." in text
    printed = {row[0]: float(row[1].split()[0].replace("−", "-")) for row in table[1:]}
    survival = float(re.search(r"baseline survival to time 5, with every term at 0, is (0\.\d+)", text)[1])
    rebuilt = rv.published(formula, printed, baseline_survival=survival, horizon=5)
    np.testing.assert_allclose(rv.predict(rebuilt, patients, "response"), rv.predict(fit, type="response"), rtol=0.01)


def test_folds_in_which_nothing_is_defined_get_no_table(read):
    assert "Folds" not in read(rv.loocv(LINE, DATA, metrics="r_squared"))[0]


def test_three_classes_are_counted_and_their_coefficients_headed(read):
    data = DATA.assign(level=np.array(["low", "mid", "high"])[np.digitize(DATA.storms, [10, 14])])
    result = rv.holdout(rv.multinom("level ~ enso"), data, seed=1)
    _, (samples, _, confusion, coefficients) = read(result)
    assert [row[0].strip() for row in samples[1:5]] == ["level", "high", "low", "mid"]
    assert [int(n) for row in confusion[2:] for n in row[1:]] == rv.confusion(result).n.tolist()
    assert coefficients[0][:2] == ["Class", "Term"]


def test_selection_shows_how_often_each_term_was_kept(read):
    result = rv.cv(rv.step(rv.lm("storms ~ temp + enso + year")), DATA, k=3, seed=1)
    text, (_, _, kept, *_) = read(result)
    assert kept[1:] == [[row.term, f"{row.share:.3f}"] for row in rv.inclusion(result).itertuples()]
    assert rv.tidy(rv.final_fit(result)).attrs["notes"][0] in text


def test_models_that_cannot_be_compared_still_get_a_report(read):
    with pytest.warns(rv.RvalidWarning, match="different responses"):
        result = rv.holdout([LINE, rv.lm("log(storms) ~ temp")], DATA, seed=1)
    assert "The models are not compared." in read(result)[0]


def test_a_forest_has_both_out_of_bag_errors(read):
    result = rv.oob(rv.random_forest("storms ~ temp + enso", ntree=20, mtry=2), DATA, seed=1)
    errors, (text, tables) = rv.summary(result, metrics="mse").iloc[0], read(result)
    assert tables[2][1] == ["MSE", "20", f"{errors.estimate:.3f}", f"{errors.fold_mean:.3f}"]
    assert "random forest (20 regression trees; mtry, 2; node size, 5)" in text
    assert "scikit-learn" in text
    assert "statsmodels" not in text


def test_tuning_is_described_and_counted(read):
    model = rv.tune(rv.lm("storms ~ poly(temp, d)"), {"d": [1, 2]}, k=3, rule="1se")
    result = rv.cv(model, DATA, k=3, groups="decade", seed=1)
    text, tables = read(result)
    assert "from 2 candidates by 3-fold cross-validation (with groups kept whole) within each training set" in text
    assert "within one standard error of the best" in text
    assert [row[-1] for row in tables[2][1:]] == [str(n) for n in rv.tuning(result).groupby("d").chosen.sum()]


@pytest.mark.parametrize(
    ("run", "options", "phrase"),
    [
        (
            lambda: rv.cv(rv.glm("cbind(major, storms - major) ~ temp", rv.binomial), DATA, k=3, time="year"),
            {},
            "Each binomial trial",
        ),
        (
            lambda: rv.holdout(rv.learner("busy ~ enso", LinearSVC()), DATA[:50], test=DATA[50:]),
            {},
            "a score of 0 or more",
        ),
        (lambda: rv.cv(LINE, DATA, k=3, seed=1), {"interval": "nested"}, "Tibshirani 2024) for SSR, MSE, RMSE and MAE"),
        (lambda: rv.cv(rv.lm("storms ~ temp", weights="year"), DATA, seed=1), {}, "Prior weights entered only the fit"),
        (lambda: rv.cv(LINE, DATA, seed=1, sampling_weights="year"), {}, "weighted by sampling weights"),
        (
            lambda: rv.cv(rv.glm("major ~ temp + offset(log(storms))", rv.poisson), DATA, k=2, seed=1),
            {},
            "an intercept fitted beside that offset",
        ),
        (lambda: rv.cv(rv.impute(LINE), DATA, k=2, seed=1), {}, "median"),
        (
            lambda: rv.cv(rv.lmer("storms ~ temp + (1 | decade)"), DATA, k=2, groups="decade", seed=1),
            {},
            "The results are for new clusters of “decade”",
        ),
    ],
)
def test_other_runs(read, run, options, phrase):
    assert phrase in read(run(), **options)[0]


@pytest.mark.parametrize(
    "options",
    [{"title": 1}, {"level": 95}, {"interval": "exact"}, {"interval": "nested"}, {"digits": -1}, {"decimal": ";"}],
)
def test_a_refusal_leaves_the_old_file(tmp_path, options):
    (path := tmp_path / "a.html").write_text("old")
    with pytest.raises(rv.RvalidError, match=next(iter(options))):
        rv.report(rv.holdout(LINE, DATA, seed=1), path, **options)
    assert path.read_text() == "old"


def test_it_needs_a_result_and_a_known_format(tmp_path):
    with pytest.raises(rv.RvalidError, match="report needs the result of cv"):
        rv.report(LINE.fit(DATA), tmp_path / "a.html")
    with pytest.raises(rv.RvalidError, match=r"End it in \.html or \.docx"):
        rv.report(rv.holdout(LINE, DATA, seed=1), tmp_path / "a.pdf")


def test_a_risk_model_leads_with_discrimination_and_calibration(read):
    text, (_, performance, *_) = read(rv.cv(LOGISTIC, DATA, k=3, seed=1), interval="naive")
    assert [row[0] for row in performance[1:]] == [
        *("AUC", "Calibration intercept", "Calibration slope", "O/E ratio", "Brier score", "Log loss"),
        *("Accuracy", "Precision", "Sensitivity", "Specificity", "F1"),
    ]
    assert "At a threshold of 0.5: accuracy, precision, sensitivity, specificity and F1." in text
    assert "recall" not in text.lower()


def test_by_default_a_row_is_rounded_by_its_standard_error(read):
    result = rv.cv(rv.lm("I(storms / 1000) ~ temp"), DATA, k=3, seed=1, metrics="mae")
    own, (_, (_, performance, *_)) = rv.summary(result).iloc[0], read(result, digits=None)
    assert 1e-4 < own.std_error < 1e-3
    assert performance[1][1] == f"{own.estimate:.5f} ({own.conf_low:.5f}, {own.conf_high:.5f})"
    assert [len(text) for text in performance[1][2:]] == [7, 7]


def test_an_external_validation_has_nothing_held_out(tmp_path):
    page = rv.report(rv.external(LINE.fit(DATA[:50]), DATA[50:]), tmp_path / "a.html").read_text(encoding="utf-8")
    assert not re.search("held.out|fold|shortcut", re.sub('src="[^"]*"', "", page), re.IGNORECASE)


def test_two_subgroups_are_shown_and_not_pooled(read, captions):
    result = rv.cv(LOGISTIC, DATA.assign(half=DATA.year % 2), k=3, seed=1)
    text, _ = read(result, by="half", interval="naive")
    assert "Performance by “half”." in text
    assert "meta-analysis" not in text
    assert "Calibration by “half”" in captions


def test_many_models_have_their_metrics_across_the_page(read):
    result = rv.holdout({f"degree {d}": rv.lm(f"storms ~ poly(temp, {d})") for d in range(1, 8)}, DATA, seed=1)
    _, (_, performance, *_) = read(result, metrics=["mse", "mae"])
    assert performance[0] == ["Model", "MSE", "MAE"]
    assert performance[7] == [
        "degree 7",
        *(written(row) for _, row in rv.summary(result, metrics=["mse", "mae"])[-2:].iterrows()),
    ]


def test_a_report_shows_progress_if_its_run_did(read, capsys):
    read(rv.cv(LINE, DATA, k=2, seed=1, progress=True), interval="naive")
    assert "report: 100%" in capsys.readouterr().err


def test_kable_of_real_results():
    repeated = rv.confusion(rv.cv(LOGISTIC, DATA, k=3, reps=3, seed=1))
    assert re.findall(r"\d+\.\d+", repr(rv.kable(repeated)))[0] == f"{repeated.n[0]:.1f}"
    assert "Fold mean" not in repr(rv.kable(rv.summary(rv.holdout(LINE, DATA, seed=1))))
    assert "Resamples" in repr(rv.kable(rv.optimism(rv.bootstrap(LINE, DATA, times=3, seed=1))))
