"""The figures that suit a run, with their captions."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

from rvalid.assess.foldwise import fold_name
from rvalid.errors import RvalidError, warn
from rvalid.plots.calibration import plot_calibration
from rvalid.plots.candidates import plot_tuning
from rvalid.plots.canvas import DETACHED
from rvalid.plots.decisions import plot_decision_curve
from rvalid.plots.fits import plot_fit
from rvalid.plots.folds import plot_folds, plot_oob
from rvalid.plots.ranking import plot_pr, plot_roc
from rvalid.plots.residuals import plot_residuals
from rvalid.plots.splits import plot_splits
from rvalid.reporting.documents import Picture
from rvalid.resampling.record import Record
from rvalid.resampling.validation import Validation, record_of
from rvalid.text import named, printable

_MOST_FITS = 4
_DPI = 200
_SCALE = 0.9  # Two figures then fit on a page, and their type is the size of the captions'.


def pictures(result: Validation, level: float) -> tuple[Picture, ...]:
    """The figures in matplotlib's default style. One that the run cannot give becomes a warning."""
    from matplotlib import style

    drawn: list[Picture] = []
    for plot, caption in _plan(record_of(result, "report"), fold_name(result).lower(), level):
        with style.context("default"):
            try:
                figure = plot(result, ax=DETACHED).figure
            except RvalidError as error:
                warn(f"A figure is left out ({caption.partition('.')[0]}). {error}")
                continue
            figure.savefig(buffer := BytesIO(), format="png", dpi=_DPI)
        inches = round(_SCALE * figure.get_figwidth(), 2)
        drawn.append(Picture(buffer.getvalue(), inches, printable(f"Figure {len(drawn) + 1}. {caption}")))
    return tuple(drawn)


def _plan(record: Record, fold: str, level: float) -> Iterator[tuple[Callable[..., Any], str]]:
    runs = record.runs
    of = [f" of {named(run.label)}" * (len(runs) > 1) for run in runs]
    if all(run.tested.response.kind == "binary" for run in runs):
        yield partial(plot_roc, level=level), "ROC curve of the held-out predictions."
        yield plot_pr, "Precision against recall in the held-out predictions."
        if not any(run.job.model.traits.gives_scores for run in runs):
            yield partial(plot_calibration, level=level), "Calibration of the held-out predictions, in quantile bins."
            yield plot_decision_curve, "Decision curve: the net benefit of acting on the held-out predictions."
    else:
        yield plot_residuals, "Held-out residuals against predictions."
    for run, whose in zip(runs, of, strict=True):
        if len(runs) <= _MOST_FITS:
            yield partial(plot_fit, model=run.label), f"The tested rows beside the predictions{whose}."
        if run.results.choices:
            yield partial(plot_tuning, model=run.label), f"Inner estimates of the candidates{whose}, and the choice."
    if record.scheme.want == "out_of_bag":
        yield plot_oob, "Out-of-bag error as trees are added."
        return
    if record.scheme.final_rows() is None:
        yield plot_folds, f"Performance in each {fold}, with a line for all of them together."
    yield plot_splits, "The rows used for training and for testing."
