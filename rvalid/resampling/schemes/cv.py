"""Cross-validation: k-fold, leave-one-out, given folds and folds in time."""

from rvalid.arguments import Metrics, whole
from rvalid.errors import RvalidError
from rvalid.frames import Data, PerRow
from rvalid.resampling.given_models import Models
from rvalid.resampling.runner import Options, runner_for
from rvalid.resampling.schemes.given_folds import Folds, scheme_of
from rvalid.resampling.schemes.spatial import spatial_cv
from rvalid.results.scheme import CrossValidation, ForwardInTime, Scheme
from rvalid.results.validation import Validation
from rvalid.splits.folds import Splits
from rvalid.splits.partitions import check_k, kfold
from rvalid.splits.spatial import SpatialFolds
from rvalid.splits.units import Structure
from rvalid.threads import keeping_filters


@keeping_filters()
def cv(
    model: Models,
    data: Data | None = None,
    k: int | str = 10,
    *,
    reps: int = 1,
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    folds: Folds | None = None,
    like: str | None = None,
    method: str = "auto",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Cross-validate one model or several. In R: ``cv::cv``, ``boot::cv.glm`` or ``rsample::vfold_cv``.

    Parameters
    ----------
    model
        A specification, a fit (which brings its data), or a dict or list of them, which share rows and folds.
        A statsmodels formula fit is fitted again by statsmodels, with patsy's meaning of its formula.
    data
        A DataFrame, a dict of columns or a polars frame. Rows with a missing value are dropped first.
    k
        The number of folds, or ``"loo"`` to leave out one row, group or time at a time.
    reps
        How many times to repeat with new folds.
    seed
        As R's ``set.seed``. If it is not given one is drawn, and kept as ``result.seed``.
    strata, groups, time
        A column name, or a value for each row. `strata` are spread evenly over the folds, `groups` stay whole,
        and with `time` each fold trains only on earlier rows.
    folds
        Your own folds: a column name, a label for each row, a list of (train, test) pairs of positions,
        `spatial_folds`, or a scikit-learn splitter.
        Positions count all the rows of `data`, from 0. A splitter gets the data, the
        response and `groups`, and `seed` fills a ``random_state`` of None. Folds must respect `groups` and `time`.
    like
        ``"boot"`` or ``"rsample"`` draws the folds that those R packages draw. The default is the cv package's.
    method
        ``"auto"`` uses an exact shortcut wherever there is one; ``"refit"`` fits every fold afresh.
    metrics
        Names, functions ``f(actual, predicted)``, or a dict of name to function.
    threshold
        A prediction at or above it is an event. By default 0.5.
    n_jobs
        Workers for refitting, as in joblib: -1 is all cores.
    progress
        True or False forces the progress bar on or off.
    errors
        ``"skip"`` leaves out what cannot be fitted or predicted, and counts it in a warning.
    sampling_weights
        A column name, or a number for each row: how many of the population it stands for. They weight the
        metrics, curves and baseline, with sandwich errors. To weight the fit too, give the model `weights`.
        1 scores each row once, whatever the model's weights.

    Returns
    -------
    Validation
        A row for each fold.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", family=binomial), dataset("hurricanes"), k=4, seed=1)
    >>> auc(result).estimate.round(6).item()
    0.928023
    """
    check_k(k)
    if folds is not None and (
        k != 10 or whole("reps", reps, 1) != 1 or any(other is not None for other in (strata, like))
    ):
        raise RvalidError("folds fixes the split, so it cannot be combined with k, reps, strata or like.")
    options = Options(seed, metrics, threshold, n_jobs, progress, errors, method, sampling_weights)
    if isinstance(folds, SpatialFolds):
        return spatial_cv(model, data, folds, options, groups=groups, time=time)
    runner = runner_for(model, data, options, strata=strata, groups=groups, time=time)
    if folds is None:
        splits = kfold(runner.structure, k, options.seed, reps, like)
        return runner.run(_scheme(runner.structure, splits, k, int(reps), like), splits)
    return runner.run(*scheme_of(folds, runner))


def _scheme(structure: Structure, splits: Splits, k: int | str, reps: int, like: str | None) -> Scheme:
    if structure.time is not None:
        return ForwardInTime(description=f"forward cross-validation in time, with {len(splits):,} folds")
    units = structure.n if structure.groups is None else int(structure.groups.max()) + 1
    if isinstance(k, str) or (k == units and like in (None, "cv")):
        left_out = "leave-one-out" if structure.groups is None else "leave-one-group-out"
        return CrossValidation(description=f"{left_out} cross-validation")
    description = f"{int(k):,}-fold cross-validation"
    if reps > 1:
        description += f", repeated {reps:,} times"
    if like is not None:
        description += f", with the folds of R's {like} package"
    return CrossValidation(description=description, random=True)


def loocv(
    model: Models,
    data: Data | None = None,
    *,
    seed: int | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    method: str = "auto",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Leave-one-out cross-validation: `cv` with ``k="loo"``. In R: ``boot::cv.glm``.

    Parameters
    ----------
    model, data, seed, groups, time, method, metrics, threshold, n_jobs, progress, errors, sampling_weights
        As for `cv`.

    Examples
    --------
    >>> summary(loocv(lm("mpg ~ horsepower"), dataset("auto")), metrics="mse").estimate.round(5).item()
    24.23151
    """
    return cv(
        model,
        data,
        "loo",
        seed=seed,
        groups=groups,
        time=time,
        method=method,
        metrics=metrics,
        threshold=threshold,
        n_jobs=n_jobs,
        progress=progress,
        errors=errors,
        sampling_weights=sampling_weights,
    )
