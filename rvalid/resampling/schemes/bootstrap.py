"""Schemes that draw rows with replacement: the bootstrap, and a forest's out-of-bag rows."""

from collections.abc import Sequence

import numpy as np

from rvalid.arguments import Metrics
from rvalid.arrays import Ints
from rvalid.errors import RvalidError, warn
from rvalid.frames import Data, PerRow
from rvalid.models.base.clusters import clusters_to_draw
from rvalid.models.base.fold_results import Want
from rvalid.models.base.model import Fit
from rvalid.resampling.given_models import Models, named_models
from rvalid.resampling.runner import Options, runner_for
from rvalid.results.scheme import Scheme
from rvalid.results.validation import Validation
from rvalid.splits.draws import resamples
from rvalid.splits.folds import Splits, check_total
from rvalid.splits.units import units_of
from rvalid.text import Numerals, counted
from rvalid.threads import keeping_filters

_MOST_KEPT = 4_000_000
_MOST_POOLED = 15_000_000


class WithReplacement(Scheme):
    """Training rows are drawn with replacement, and those that were never drawn are tested."""

    def remarks(self, splits: Sequence[Splits]) -> list[str]:
        n = units_of(self.structure).count
        return [
            f"Out of bag: {_share_left_out(splits):.1%} of rows on average; "
            f"(1 - 1/n)^n = {(1 - 1 / n) ** n:.1%}, which tends to 36.8%"
        ]

    def _respecting(self, role: str) -> str:
        return {
            "strata": "Resamples were drawn within strata of {}.",
            "groups": "Whole groups, defined by {}, were drawn.",
        }[role]


class Bootstrap(WithReplacement):
    fold_name = "resample"
    corrects_optimism = True

    def pooled_folds(self, splits: Splits) -> Ints | None:
        """The first resamples, where the predictions of all would not fit in memory."""
        count = max(1, int(np.count_nonzero(splits.bounds[1:] <= _MOST_POOLED)))
        return None if count == len(splits) else np.arange(count)

    def remarks(self, splits: Sequence[Splits]) -> list[str]:
        lines = super().remarks(splits)
        if (pooled := self.pooled_folds(splits[0])) is not None:
            lines.append(f"Pooled predictions are those of the first {counted(len(pooled), 'resample')}")
        return [*lines, "The values below are out of bag, and pessimistic: summary(result) gives the estimates"]

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        return (
            f"Performance was estimated by the bootstrap, with {numerals.count(len(splits[0]), 'resample')}; each "
            f"was scored on the rows that it left out, {_share_in_words(splits, numerals)}."
        )


class OutOfBag(WithReplacement):
    """Its one fold trains on every row and tests every row, each by the trees that never drew it."""

    fold_name = "tree"
    training_set = "the training set"
    has_trees = True

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        return (
            "Performance was estimated out of bag: each row was predicted by the trees that never drew it, and a "
            f"tree left out {_share_in_words(splits, numerals)}."
        )


def _share_left_out(splits: Sequence[Splits]) -> float:
    return float(np.concatenate([each.n_test / each.n for each in splits]).mean())


def _share_in_words(splits: Sequence[Splits], numerals: Numerals) -> str:
    return f"{numerals.number(100 * _share_left_out(splits), '.1f')}% of rows on average"


@keeping_filters()
def bootstrap(
    model: Models,
    data: Data | None = None,
    times: int = 200,
    *,
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | None = None,
    method: str = "auto",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Fit bootstrap resamples, and score each on the rows that it left out. In R: ``rms::validate``.

    `optimism` turns the result into corrected estimates, and `coef` gives each resample's coefficients.

    Parameters
    ----------
    times
        The number of resamples.
    strata, groups
        Draw within strata, or draw whole groups. A mixed model's outermost clusters are drawn by default.
    model, data, seed, method, metrics, threshold, n_jobs, progress, errors, sampling_weights
        As for `cv`.

    Examples
    --------
    >>> bootstrap(lm("mpg ~ horsepower"), dataset("auto"), times=3, seed=1).n_train.tolist()
    [392, 392, 392]
    """
    options = Options(seed, metrics, threshold, n_jobs, progress, errors, method, sampling_weights)
    runner = runner_for(model, data, options, strata=strata, groups=groups, default_groups=clusters_to_draw)
    splits = resamples(runner.structure, times, options.seed)
    if len(splits.test) == 0:
        raise RvalidError("No resample left a row out, so there is nothing to score. Raise times.")
    description = f"bootstrap validation, with {counted(len(splits), 'resample')}"
    # The optimism needs each resample's predictions for all rows. If they are many, it makes them again.
    want: Want = "everywhere" if len(splits) * splits.n <= _MOST_KEPT else "test"
    scheme = Bootstrap(description=description, random=True, want=want)
    if (pooled := scheme.pooled_folds(splits)) is not None:
        warn(
            f"The resamples make {len(splits.test):,} out-of-bag predictions, and at most {_MOST_POOLED:,} are pooled. "
            f"So summary, predictions and the other verbs on predictions use the first "
            f"{counted(len(pooled), 'resample')}. The table of resamples, their coefficients and the optimism use all."
        )
    return runner.run(scheme, splits)


@keeping_filters()
def oob(
    forest: Models,
    data: Data | None = None,
    *,
    seed: int | None = None,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Validate a random forest on its out-of-bag rows. In R: the OOB error that ``randomForest`` prints.

    The table has a row for each tree. In `summary`, `estimate` is the forest's error, each row being predicted by
    all the trees that never drew it; that is what R reports. `fold_mean` is the mean of the single trees' errors,
    which is larger.

    Parameters
    ----------
    forest
        A `random_forest`, or a dict or list of them. Given a fit and no seed, these are the fit's own trees.
    data, seed, metrics, threshold, n_jobs, progress, errors, sampling_weights
        As for `cv`.

    Examples
    --------
    >>> errors = summary(oob(random_forest("mpg ~ . - name", ntree=50), dataset("auto"), seed=1), metrics="mse")
    >>> bool(errors.estimate.item() < errors.fold_mean.item())
    True
    """
    for model in named_models(forest)[0].values():
        if not model.traits.has_out_of_bag:
            raise RvalidError(
                f"oob needs a random_forest, whose trees each leave rows out, not {model!r}. "
                "For out-of-bag errors of any other model use bootstrap."
            )
    if seed is None and isinstance(forest, Fit):
        seed = forest.seed
    options = Options(seed, metrics, threshold, n_jobs, progress, errors, sampling_weights=sampling_weights)
    runner = runner_for(forest, data, options)
    for model, sample in zip(runner.models.values(), runner.training.prepared.samples, strict=True):
        check_total("ntree", model.traits.trees, runner.structure.n, sample.response.width)
    return runner.run(OutOfBag(description="out-of-bag validation", random=True, want="out_of_bag"))
