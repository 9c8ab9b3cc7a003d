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
from rvalid.reporting import reports

DATA = rv.dataset("seasons").assign(
    busy=lambda data: np.where(data.hurricanes > 7, "yes", "no"), decade=lambda data: data.year // 10
)
LINE, LOGISTIC = rv.lm("storms ~ temp"), rv.glm("busy ~ temp", rv.binomial)
AWKWARD = "<b>&amp; $x$ \\ {{ 1 }}"


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The text and the tables of a Word report. Drawing the figures would take most of the time."""
    monkeypatch.setattr(reports, "pictures", lambda result, level: ())

    def read(result, **options):
        document = docx.Document(rv.report(result, tmp_path / "report.docx", **options))
        tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in document.tables]
        return "\n".join(paragraph.text for paragraph in document.paragraphs), tables

    return read


def test_html_is_self_contained_and_leaves_matplotlib_as_it_was(tmp_path):
    before = mpl.rcParams.copy()
    path = rv.report(rv.cv({AWKWARD: LOGISTIC}, DATA, k=3, seed=1), str(tmp_path / "a.html"), title=AWKWARD)
    page = path.read_text(encoding="utf-8")
    assert path == tmp_path / "a.html"
    assert html.unescape(re.search("<h1>(.*)</h1>", page)[1]) == AWKWARD
    assert "<b>" not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert [base64.b64decode(each.removeprefix("data:image/png;base64,"))[:4] for each in sources] == [b"\x89PNG"] * 7
    assert "Figure 1. ROC curve" in page
    assert pyplot.get_fignums() == []
    assert dict.items(mpl.rcParams) == dict.items(before)


def test_word_holds_the_figures_and_says_which_are_missing(tmp_path):
    result = rv.loocv({AWKWARD + "\a": LINE}, DATA, metrics="r_squared")
    document = docx.Document(rv.report(result, tmp_path / "a.docx"))
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert f"Model “{AWKWARD}\\x07” was a linear regression" in text
    assert len(document.inline_shapes) == 3
    assert "A figure is left out (Performance in each fold" in text


def test_methods_state_the_run(read):
    with pytest.warns(rv.RvalidWarning, match="Dropped 2") as caught:
        result = rv.cv(
            LOGISTIC, DATA.assign(temp=DATA.temp.mask(DATA.index < 2)), k=3, seed=7, strata="busy", threshold=0.4
        )
    text, _ = read(result, level=0.9)
    for phrase in (
        "generalised linear model (binomial family, logit link) with the formula busy ~ temp.",
        "The event was busy = “yes” (against “no”), and a predicted probability of 0.4 or more",
        f"used 66 rows with {(DATA.busy[2:] == 'yes').sum()} events, after dropping 2 rows",
        "by 3-fold cross-validation. The split was stratified by “busy”. The random seed was 7.",
        "at the 90% level",
        "DeLong's method for AUC",
        f"rvalid {rv.__version__} on Python 3.",
        f"NumPy {np.__version__}",
        f"Warnings\n{caught[0].message}",
    ):
        assert phrase in text


def test_metrics_stand_beside_the_baseline_and_the_folds(read):
    result = rv.cv(LINE, DATA, k=4, seed=1, metrics="mse")
    own, bare = rv.summary(result).iloc[0], rv.summary(rv.cv(rv.lm("storms ~ 1"), DATA, k=4, seed=1), metrics="mse")
    _, (metrics, folds) = read(result, digits=2, decimal=",")
    assert metrics[0][:3] == ["Metric", "Estimate (95% CI)", "No predictors"]
    expected = [f"{own.estimate:.2f} ({own.conf_low:.2f}; {own.conf_high:.2f})", f"{bare.estimate.item():.2f}"]
    assert metrics[1][1:3] == [cell.replace(".", ",") for cell in expected]
    assert [row[-1] for row in folds[1:]] == [f"{value:.2f}".replace(".", ",") for value in result.mse]


def test_leave_one_out_is_summarised_and_its_warning_is_kept(read):
    result = rv.loocv(LOGISTIC, DATA)
    text, tables = read(result)
    assert "AUC pooled over leave-one-out folds is biased" in text
    name, folds, *_, median, _, most = tables[-1][1]
    assert [name, folds, median, most] == [
        "Brier score",
        "68",
        f"{result.brier.median():.3f}",
        f"{result.brier.max():.3f}",
    ]


def test_models_are_compared_and_a_bootstrap_is_corrected(read):
    result = rv.bootstrap({"a": LINE, 2: rv.lm("storms ~ enso")}, DATA, times=5, seed=1, metrics="mse")
    text, tables = read(result)
    assert tables[2][2][:2] == ["2", f"{rv.compare(result).estimate[1]:.3f}"]
    corrected = [table[1][3].split()[0] for table in tables[3:5]]
    assert corrected == [f"{value:.3f}" for value in rv.optimism(result).corrected]
    assert "Nadeau and Bengio" in text


def test_models_that_cannot_be_compared_still_get_a_report(read):
    with pytest.warns(rv.RvalidWarning, match="different responses"):
        result = rv.holdout([LINE, rv.lm("log(storms) ~ temp")], DATA, seed=1)
    assert "The models are not compared." in read(result)[0]


def test_a_forest_has_both_out_of_bag_errors(read):
    result = rv.oob(rv.random_forest("storms ~ temp + enso", ntree=20, mtry=2), DATA, seed=1)
    errors, (text, tables) = rv.summary(result, metrics="mse").iloc[0], read(result)
    assert tables[1][1] == ["MSE", "20", f"{errors.estimate:.3f}", f"{errors.fold_mean:.3f}"]
    assert "random forest (20 regression trees; mtry, 2; node size, 5)" in text
    assert "scikit-learn" in text
    assert "statsmodels" not in text


def test_tuning_is_described_and_counted(read):
    model = rv.tune(rv.lm("storms ~ poly(temp, d)"), {"d": [1, 2]}, k=3, rule="1se")
    result = rv.cv(model, DATA, k=3, groups="decade", seed=1)
    text, tables = read(result)
    assert "from 2 candidates by 3-fold cross-validation (with groups kept whole) within each training set" in text
    assert "within one standard error of the best" in text
    assert [row[-1] for row in tables[1][1:]] == [str(n) for n in rv.tuning(result).groupby("d").chosen.sum()]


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


def test_kable_of_real_results():
    repeated = rv.confusion(rv.cv(LOGISTIC, DATA, k=3, reps=3, seed=1))
    assert re.findall(r"\d+\.\d+", repr(rv.kable(repeated)))[0] == f"{repeated.n[0]:.1f}"
    assert "Fold mean" not in repr(rv.kable(rv.summary(rv.holdout(LINE, DATA, seed=1))))
    assert "Resamples" in repr(rv.kable(rv.optimism(rv.bootstrap(LINE, DATA, times=3, seed=1))))
