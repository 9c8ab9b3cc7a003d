"""Schemes that draw rows with replacement: the bootstrap, and a forest's out-of-bag rows."""

from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.models.estimators import TrainedEstimator
from rvalid.models.fits import Fit
from rvalid.models.forests import Forest, out_of_bag
from rvalid.models.model import Solved
from rvalid.resampling.progress import progress_bar
from rvalid.resampling.refits import Job
from rvalid.resampling.runner import Runner, named_models
from rvalid.resampling.validation import Validation
from rvalid.splits.draws import resamples
from rvalid.text import counted


def bootstrap(
    model: Any,
    data: Any = None,
    times: int = 200,
    *,
    seed: int | None = None,
    strata: Any = None,
    groups: Any = None,
    method: str = "auto",
    metrics: Any = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "skip",
) -> Validation:
    """Fit bootstrap resamples, and score each on the rows that it left out. In R: ``rms::validate``.

    `optimism` turns the result into corrected estimates, and `coef` gives each resample's coefficients.

    Parameters
    ----------
    times
        The number of resamples.
    strata, groups
        Draw within strata, or draw whole groups.
    errors
        By default what cannot be fitted or predicted is left out, and counted in a warning.
    model, data, seed, method, metrics, threshold, n_jobs, progress
        As for `cv`.

    Examples
    --------
    >>> bootstrap(lm("mpg ~ horsepower"), dataset("auto"), times=3, seed=1).n_train.tolist()
    [392, 392, 392]
    """
    runner = Runner(
        model,
        data,
        seed=seed,
        metrics=metrics,
        threshold=threshold,
        n_jobs=n_jobs,
        progress=progress,
        errors=errors,
        method=method,
        strata=strata,
        groups=groups,
    )
    splits = resamples(runner.structure, times, runner.seed)
    if len(splits.test) == 0:
        raise RvalidError("No resample left a row out, so there is nothing to score. Raise times.")
    return runner.run(
        "bootstrap", f"bootstrap validation, with {counted(len(splits), 'resample')}", True, splits, "everywhere"
    )


def oob(
    forest: Any,
    data: Any = None,
    *,
    seed: int | None = None,
    metrics: Any = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
) -> Validation:
    """Validate a random forest on its out-of-bag rows. In R: the OOB error that ``randomForest`` prints.

    The table has a row for each tree. In `summary`, `estimate` is the forest's error, each row being predicted by
    all the trees that never drew it; that is what R reports. `fold_mean` is the mean of the single trees' errors,
    which is larger.

    Parameters
    ----------
    forest
        A `random_forest`, or a dict or list of them. Given a fit and no seed, these are the fit's own trees.
    data, seed, metrics, threshold, n_jobs, progress, errors
        As for `cv`.

    Examples
    --------
    >>> errors = summary(oob(random_forest("mpg ~ . - name", ntree=50), dataset("auto"), seed=1), metrics="mse")
    >>> bool(errors.estimate.item() < errors.fold_mean.item())
    True
    """
    from joblib import parallel_config

    models, _ = named_models(forest)
    for model in models.values():
        if not isinstance(model, Forest):
            raise RvalidError(
                f"oob needs a random_forest, whose trees each leave rows out, not {model!r}. "
                "For out-of-bag errors of any other model use bootstrap."
            )
    if seed is None and isinstance(forest, Fit) and forest.estimator.random_state < 2**31:
        seed = forest.estimator.random_state
    runner = Runner(
        forest, data, seed=seed, metrics=metrics, threshold=threshold, n_jobs=n_jobs, progress=progress, errors=errors
    )
    results, messages = [], []
    with progress_bar(len(models), "forests", runner.progress) as tick, parallel_config(n_jobs=runner.n_jobs or 1):
        for model, sample in zip(models.values(), runner.samples, strict=True):
            trained = model.train(sample)
            assert isinstance(trained, TrainedEstimator)
            splits, predicted = out_of_bag(trained, sample.table)
            if (never := splits.n - len(np.unique(splits.test))) == splits.n:
                raise RvalidError("No row was ever out of bag. Raise ntree, or use more rows.")
            messages += [f"{counted(never, 'row')} never fell out of bag and went unscored. Raise ntree."] * (never > 0)
            solved = Solved(np.zeros(len(splits), bool), predicted, apparent=trained.fitted(sample))
            results.append((Job(model, sample, splits), solved))
            tick(1)
    return runner.finish("oob", "out-of-bag validation", True, results, messages)
