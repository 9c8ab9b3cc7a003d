"""What every figure promises: users' text, their Axes and settings, a bounded size, and clean refusals."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import rvalid as rv
from rvalid.plots.labels import names
from rvalid.plots.thinning import cloud, path

DATA = rv.dataset("hurricanes")
LOGISTIC = rv.glm("hurricane ~ temp", rv.binomial)
RESULT = rv.cv(LOGISTIC, DATA, k=3, seed=1)
NUMERIC = rv.loocv({"a": rv.lm("temp ~ enso"), "b": rv.lm("temp ~ year")}, DATA)
AWKWARD = ["_hidden", r"$\frac$ & \$5", "a$b$c"]
ON_CLASSES = [rv.plot_roc, rv.plot_pr, rv.plot_calibration, rv.plot_decision_curve, rv.plot_confusion]
ON_ANY = [rv.plot_fit, rv.plot_residuals, rv.plot_folds, rv.plot_splits]


def svg_text(ax):
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(buffer := io.BytesIO(), format="svg")
    return [
        "".join(each.itertext()).strip() for each in ElementTree.fromstring(buffer.getvalue()).findall(".//{*}text")
    ]


def test_importing_the_package_leaves_matplotlib_unloaded():
    subprocess.run([sys.executable, "-c", "import sys, rvalid; assert 'matplotlib' not in sys.modules"], check=True)


@pytest.mark.parametrize("plot", ON_CLASSES + ON_ANY)
def test_it_draws_on_the_axes_given_and_changes_nothing_else(plot):
    before, ax = mpl.rcParams.copy(), Figure((5, 4)).add_subplot()
    assert plot(RESULT, ax=ax) is ax
    assert ax.has_data()
    assert ax.figure.get_size_inches().tolist() == [5, 4]
    assert pyplot.get_fignums() == []
    assert dict.items(mpl.rcParams) == dict.items(before)


@pytest.mark.parametrize("plot", [rv.plot_calibration, rv.plot_confusion, rv.plot_residuals])
def test_model_names_are_shown_as_typed(plot):
    assert set(AWKWARD) <= set(svg_text(plot(rv.cv(dict.fromkeys(AWKWARD, LOGISTIC), DATA, k=2, seed=1))))


def test_columns_and_levels_are_shown_as_typed():
    data = pd.DataFrame({"$y$": [1.0, 2, 3, 5, 8, 9], "$x_$": AWKWARD * 2})
    assert {"$y$", "$x_$", *AWKWARD} <= set(svg_text(rv.plot_fit(rv.lm("`$y$` ~ `$x_$`", data))))


def test_long_names_are_cut_but_stay_distinct():
    shown = names(f"y ~ {'a + ' * 200}{middle}{' + b' * 200}" for middle in "uv")
    assert len(set(shown)) == 2
    assert all(len(name) < 120 and "y ~ a" in name and name.endswith("+ b") for name in shown)


def test_long_formulas_keep_the_terms_in_which_they_differ():
    shared = " + ".join(f"variable{i}" for i in range(9))
    shown = names(f"y ~ {shared}{more}" for more in ("", " + age", " + age + sex"))
    assert shown == [f"y ~ variable0 … variable8{more}" for more in ("", " + age", " + age + sex")]


@pytest.mark.parametrize("plot", [*ON_CLASSES, rv.plot_fit, rv.plot_residuals, rv.plot_comparison])
def test_a_figure_of_a_fit_says_that_it_is_in_sample(plot):
    def words(x):
        ax = plot(x, ax=Figure().add_subplot())
        return " ".join(text.get_text() for text in ax.findobj(mpl.text.Text)).lower()

    assert "in-sample" in words(LOGISTIC.fit(DATA))
    assert "in-sample" not in words(RESULT)


def test_overlaid_figures_differ_in_colour_and_dashes():
    ax = rv.plot_roc(DATA.hurricane, DATA.enso, ax=rv.plot_roc(RESULT))
    first, second = (line for line in ax.lines if "AUC" in line.get_label())
    assert first.get_color() != second.get_color()
    assert first.get_linestyle() != second.get_linestyle()
    assert [text.get_text() for text in ax.get_legend().get_texts()][2:] == ["Threshold 0.5", "Chance"]


@pytest.mark.parametrize("plot", [rv.plot_roc, rv.plot_folds])
def test_the_legend_and_labels_stay_inside_the_figure(plot):
    ax = plot(rv.cv({f"{i} {'long name ' * 20}": LOGISTIC for i in range(5)}, DATA, k=2, seed=1))
    ax.figure.draw_without_rendering()
    box, legend = ax.get_tightbbox(), ax.get_legend().get_window_extent()
    assert all(ax.figure.bbox.padded(1).contains(*corner) for corner in box.corners())
    assert legend.y1 <= ax.xaxis.label.get_window_extent().y0


def test_many_rows_draw_few_points():
    n, rng = 50_000, np.random.default_rng(1)
    x = rng.normal(size=n)
    data = pd.DataFrame({"x": x, "y": x + rng.normal(size=n)})
    numbers, classes = rv.loocv(rv.lm("y ~ x"), data), rv.cv(rv.glm("I(y > 0) ~ x", rv.binomial), data, k=3, seed=1)
    axes = [plot(numbers) for plot in ON_ANY] + [
        rv.plot_roc(classes, by="fold"),
        rv.plot_pr(classes),
        rv.plot_fit(classes),
    ]
    for ax in axes:
        assert sum(len(line.get_xydata()) for line in ax.lines) < 3_500
        assert sum(len(each.vertices) for lines in ax.collections for each in lines.get_paths()) <= 6_000
    assert "of 50,000 points" in axes[0].get_legend().get_title().get_text()
    tiles = axes[3].images[0].get_array()
    assert tiles.shape == (50, 500)
    assert ((tiles == 4).sum(axis=1) == 1).all()


def test_thinning_keeps_outliers_and_corners():
    x, y = np.random.default_rng(1).normal(size=(2, 100_000))
    y[[5, 77]], x[9] = (20, 40), np.nan
    kept = cloud(x, y)
    assert {5, 77} <= set(kept)
    assert 9 not in kept
    assert len(kept) <= 3_000
    along = np.append(np.linspace(0, 0.5, 10_000), [0.5, 1])
    assert {0, 9_999, 10_000, 10_001} <= set(path(along, np.append(np.zeros(10_000), [1, 1])))


def test_a_warning_is_given_once():
    with pytest.warns(rv.RvalidWarning, match="Dropped 1 row") as caught:
        rv.plot_roc([0, 1, 0, 1, None], [0.1, 0.2, 0.3, 0.4, 0.5])
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("plot", "x", "options", "message"),
    [
        *((plot, NUMERIC, {}, "needs a binary response") for plot in ON_CLASSES if plot is not rv.plot_calibration),
        *((plot, RESULT, {"model": "c"}, "There is no model 'c'") for plot in ON_CLASSES + ON_ANY),
        *((plot, RESULT.head(2), {}, "filtered") for plot in (rv.plot_fit, rv.plot_folds, rv.plot_oob, rv.plot_tuning)),
        (rv.plot_roc, RESULT, {"ax": "left"}, "ax must be one matplotlib Axes"),
        (rv.plot_roc, RESULT, {"by": "rep"}, "by must be 'fold'"),
        (rv.plot_roc, RESULT, {"level": 95}, "level must be"),
        (
            rv.plot_roc,
            rv.cv(LOGISTIC, DATA, folds=DATA.hurricane * 2 + DATA.year % 2),
            {"by": "fold"},
            "No fold has both",
        ),
        (rv.plot_fit, NUMERIC, {}, "Pass model= as 'a' or 'b'"),
        (rv.plot_fit, NUMERIC, {"model": "a", "threshold": 0.5}, "threshold= is for two classes"),
        (rv.plot_fit, RESULT, {"against": "tmp"}, "Did you mean 'temp'"),
        (rv.plot_fit, LOGISTIC, {}, "needs a fit"),
        (rv.plot_folds, NUMERIC, {"metric": "r_squared"}, "undefined in every fold"),
        (rv.plot_folds, LOGISTIC.fit(DATA), {}, "have no folds"),
        (rv.plot_splits, DATA, {}, "needs the result of cv"),
        (rv.plot_tuning, RESULT, {}, "needs a model made by tune"),
        (rv.plot_stability, RESULT, {}, "needs the result of bootstrap"),
        (rv.plot_subgroups, RESULT, {}, "needs by="),
        (rv.plot_subgroups, RESULT, {"by": "yaer"}, "Did you mean 'year'"),
        (rv.plot_comparison, NUMERIC, {"metric": ["mse", "mae"]}, "one metric"),
        (rv.plot_oob, RESULT, {}, "needs the result of oob"),
    ],
)
@pytest.mark.filterwarnings("ignore:An ROC curve pooled")
def test_a_refusal_leaves_no_figure_open(plot, x, options, message):
    with pytest.raises(rv.RvalidError, match=message):
        plot(x, **options)
    assert pyplot.get_fignums() == []
