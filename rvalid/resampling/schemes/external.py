"""External validation: a fit scored on other data, with no refitting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rvalid.arguments import Metrics
from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.frames import Data, PerRow, own_frame
from rvalid.metrics.catalogue import resolve, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit, Setting
from rvalid.models.base.new_rows import prepare_new
from rvalid.models.base.preparation import Prepared
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import Wrapped, Wrapper
from rvalid.resampling.given_models import by_label
from rvalid.resampling.overlap import refuse_fitted_rows
from rvalid.resampling.runner import Options, Rows, Runner
from rvalid.results.scheme import Scheme
from rvalid.results.validation import Validation
from rvalid.splits.folds import Splits
from rvalid.text import Numerals
from rvalid.threads import keeping_filters

_IN_NEW_DATA = ("oe_ratio", "calibration_slope")


class External(Scheme):
    training_set = "the training set"
    trains = False
    scores_one_fit = True

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        return "Performance was estimated by external validation: the model as it was fitted, with no refitting."

    def _respecting(self, role: str) -> str:
        return "Standard errors allowed for clustering by {}."


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Frozen(Wrapper):
    """A model whose training is over."""

    given: Fit

    def __repr__(self) -> str:
        return repr(self.inner)

    def sentence(self, subject: str, setting: Setting) -> str:
        return self.inner.sentence(subject, setting)

    def train(self, sample: Sample) -> Trained:
        """Its notes were given when it was fitted."""
        return replace(Wrapped.around(self.given.trained), notes=())

    def fit_sample(self, frame: pd.DataFrame, rows: Ints, sample: Sample, dropped: int = 0) -> Fit:
        return self.given


@keeping_filters()
def external(
    fit: Fit | Mapping[Any, Fit] | Sequence[Fit],
    data: Data,
    *,
    groups: PerRow | None = None,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Score a fit on other data, and never refit it. In R: ``rms::val.prob(predict(fit, data), y)``.

    Parameters
    ----------
    fit
        A fit, a `published` model, or a dict or list of them, which are scored on the same rows.
    data
        The new rows, with the response. None may be a row that the model was fitted to.
        Those with a missing value are dropped, unless the model fills gaps.
    groups
        A column name, or a value for each row. The standard errors then allow for these clusters.
    errors
        ``"skip"`` leaves out the rows that cannot be predicted, such as those with a level that the fit never saw.
    metrics, threshold, sampling_weights
        As for `cv`. For a model of risks, the default metrics end with the O/E ratio and the calibration slope.

    Returns
    -------
    Validation
        Of one fold. In its `summary`, `apparent` is the value in the rows that the model was fitted to.

    Examples
    --------
    >>> auto = dataset("auto")
    >>> early = lm("mpg ~ weight", auto[auto.year < 78])
    >>> summary(external(early, auto[auto.year >= 78]), metrics="rmse")[["estimate", "apparent"]].round(1)
       estimate  apparent
    0       7.5       2.6
    """
    fits = {label: _as_fit(item) for label, item in by_label(fit).items()}
    options = Options(None, metrics, threshold, None, False, errors, sampling_weights=sampling_weights)
    frame = own_frame(data)
    tested = prepare_new(list(fits.values()), frame)
    refuse_fitted_rows(
        (made for each in fits.values() for made in (each, *each.model.earlier_fits())), frame, tested.rows
    )
    developed = Prepared([each.sample for each in fits.values()], tested.rows, 0, [])
    models = {label: _Frozen(inner=each.model, given=each) for label, each in fits.items()}
    runner = Runner(dict(models), Rows(frame, developed), Rows(frame, tested), options, {"groups": groups})
    if metrics is None:
        runner.metrics += _of_calibration(list(fits.values()), tested, runner.metrics)
    return runner.run(External(description="external validation"))


def _of_calibration(fits: list[Fit], tested: Prepared, usual: tuple[Metric, ...]) -> tuple[Metric, ...]:
    """What a new population most often upsets, if all the models give risks."""
    responses = [sample.response for sample in tested.samples]
    if any(fit.model.traits.gives_scores or fit.model.traits.only_calls for fit in fits):
        return ()
    wanted = [name for name in _IN_NEW_DATA if all(name in response.calibration_metrics for response in responses)]
    names = [name for name in wanted if name not in {metric.name for metric in usual}]
    return suited_to_all(resolve(names), responses) if names else ()


def _as_fit(item: Any) -> Fit:
    if not isinstance(item, Fit):
        raise RvalidError(
            f"external scores a model that is already fitted, and {item!r} is not. Give it the development data, "
            "as in lm('y ~ x', old), or a paper's coefficients with published."
        )
    return item
