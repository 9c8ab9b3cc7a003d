"""Forecasts from an origin that moves forward in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rvalid.arguments import Metrics, flag, whole
from rvalid.frames import Data, PerRow
from rvalid.resampling.given_models import Models
from rvalid.resampling.runner import Options, runner_for
from rvalid.results.scheme import ForwardInTime
from rvalid.results.validation import Validation
from rvalid.splits.folds import Splits
from rvalid.splits.partitions import Window, rolling
from rvalid.text import Numerals, counted
from rvalid.threads import keeping_filters


@dataclass(frozen=True, eq=False, kw_only=True)
class RollingOrigin(ForwardInTime):
    """`step` is what the window counts: a "time" or a "row"."""

    window: Window
    step: str

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        window = self.window
        after = f", after a gap of {counted(window.gap, self.step)}" if window.gap else ""
        kept = "kept all earlier rows" if window.cumulative else "kept its length"
        return numerals.within(
            f"Performance was estimated from {counted(len(splits[0]), 'rolling origin')}. The first fit used the "
            f"first {counted(window.initial, self.step)}, and each fit was tested on the next "
            f"{counted(window.assess, self.step)}{after}. The origin moved by {counted(window.skip + 1, self.step)}, "
            f"and the training set {kept}."
        )


@keeping_filters()
def rolling_origin(
    model: Models,
    data: Data | None = None,
    *,
    time: PerRow | None = None,
    initial: int,
    assess: int = 1,
    skip: int = 0,
    gap: int = 0,
    cumulative: bool = True,
    seed: int | None = None,
    method: str = "auto",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Train on the past, test on what came next, and move on. In R: ``rsample::rolling_origin``.

    Past an origin, a ``lag()`` of the response is the model's own forecast. Other predictors are taken as known.

    Parameters
    ----------
    time
        A column name, or a value for each row. The arguments below count its distinct values, those of
        incomplete rows too. Without it they count the rows, in their order.
    initial
        How many the first fold trains on.
    assess
        How many each fold tests.
    skip
        How many origins to pass over between folds. With ``skip=assess - 1`` no row is tested twice.
    gap
        How many to leave unused between training and test, as when outcomes take time to be known.
    cumulative
        Whether the training set grows, or keeps its first length.
    model, data, seed, method, metrics, threshold, n_jobs, progress, errors, sampling_weights
        As for `cv`.

    Examples
    --------
    >>> result = rolling_origin(lm("hurricanes ~ temp"), dataset("seasons"), initial=38, assess=10, skip=9)
    >>> result.n_train.tolist()
    [38, 48, 58]
    """
    window = Window(
        initial=whole("initial", initial, 1),
        assess=whole("assess", assess, 1),
        skip=whole("skip", skip, 0),
        gap=whole("gap", gap, 0),
        cumulative=flag("cumulative", cumulative),
    )
    options = Options(seed, metrics, threshold, n_jobs, progress, errors, method, sampling_weights)
    runner = runner_for(model, data, options, time=time)
    step = "row" if time is None else "time"
    times = runner.times
    if time is None:
        # A model that splits its training rows again must keep their order too.
        runner.structure = replace(runner.structure, time=times[runner.training.used])
    calendar = np.unique(times[runner.training.prepared.subset])
    splits = rolling(times[runner.training.used], calendar[calendar >= 0], window, step)
    description = f"rolling-origin validation, with {counted(len(splits), 'fold')}"
    return runner.run(RollingOrigin(description=description, window=window, step=step), splits)
