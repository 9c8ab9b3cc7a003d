"""`tune`, which checks its arguments and makes the candidates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from rvalid.arguments import choice, flag, optional_threshold, whole
from rvalid.errors import RvalidError
from rvalid.frames import Data, PerRow
from rvalid.metrics.catalogue import resolve_one
from rvalid.models.base.model import Fit, Model, fit_or_specify
from rvalid.procedures.candidates.grids import Settings, candidate_names, expand_grid, names_in_formulas
from rvalid.procedures.candidates.tuner import Tuner
from rvalid.resampling.given_models import named_models
from rvalid.resampling.runner import check_n_jobs
from rvalid.rng import resolve_seed
from rvalid.splits.folds import MAX_REPEATS
from rvalid.splits.partitions import check_k


def tune(
    models: Model | Fit | Sequence[Model | Fit] | Mapping[Any, Model | Fit],
    grid: Mapping[str, object] | Iterable[Mapping[str, object]] | pd.DataFrame | None = None,
    *,
    data: Data | None = None,
    k: int | str = 10,
    reps: int = 1,
    metric: str | Callable[..., float] | None = None,
    maximize: bool | None = None,
    threshold: float | None = None,
    rule: str = "best",
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | bool | None = None,
    time: PerRow | bool | None = None,
    n_jobs: int | None = None,
    errors: str | None = None,
) -> Model | Fit:
    """A model that picks among candidates by cross-validation, then refits the winner. In R: ``caret::train``.

    ``cv(tune(...), data)`` is nested cross-validation, and ``holdout(tune(...), data)`` uses the test rows once.

    Parameters
    ----------
    models
        A dict or list of models; or, with `grid`, one model.
    grid
        A dict of lists, whose combinations are tried with the last name changing fastest; a frame with a row for
        each candidate; or scikit-learn's list of such dicts, ``ParameterGrid`` or ``ParameterSampler``. A name is an
        argument of the model or its wrappers, a parameter of its estimator, or failing those a name in its formula.
    data
        If given, the result is a fit.
    k, reps, threshold, seed, strata, n_jobs, errors
        As for `cv`, for the inner folds. `threshold`, `seed` and `errors` default to the outer run's.
    metric
        By default `mse`, `deviance` for counts, `log_loss` for classes, or `brier` for survival times.
    maximize
        Whether more is better. Built-in metrics know, and a function is judged by its value on perfect predictions.
    rule
        ``"best"``, or ``"1se"`` for the simplest candidate within one standard error of the best: that which fits
        its own training rows least.
    groups, time
        By default those of the outer run. False ignores them.

    Examples
    --------
    >>> fit = tune(lm("mpg ~ poly(horsepower, d)"), {"d": [1, 2, 3, 4, 5]}, k="loo", rule="1se", data=dataset("auto"))
    >>> tuning(fit).query("chosen").d.item()
    2
    """
    candidates, _ = named_models(models)
    settings: list[Settings] = [{}] * len(candidates)
    check_k(k)
    choice("rule", rule, ["best", "1se"])
    if grid is not None:
        if len(candidates) > 1:
            raise RvalidError("A grid varies the arguments of one model. Pass either several models or a grid.")
        (base,) = candidates.values()
        settings = expand_grid(grid, names_in_formulas(base))
        candidates = dict(zip(candidate_names(settings), map(base.with_arguments, settings), strict=True))
    if len({model.traits.gives_scores for model in candidates.values()}) > 1:
        raise RvalidError("Some candidates give probabilities and others only scores, which cannot be pooled.")
    if any(model.traits.pretrained for model in candidates.values()):
        raise RvalidError(
            "A candidate holds a frozen estimator, which may have been fitted to the rows that the inner folds test. "
            "Take off FrozenEstimator so that each fold fits it, or compare the fits on another table with external."
        )
    roles = {"strata": strata, "groups": groups, "time": time}
    tuner = Tuner(
        candidates=candidates,
        settings=settings,
        k=k,
        reps=whole("reps", reps, 1, MAX_REPEATS),
        metric=None if metric is None else resolve_one(metric),
        maximize=None if maximize is None else flag("maximize", maximize),
        threshold=optional_threshold(threshold),
        rule=rule,
        seed=None if seed is None else resolve_seed(seed),
        structure={role: given for role, given in roles.items() if given is not None},
        n_jobs=check_n_jobs(n_jobs),
        errors=None if errors is None else choice("errors", errors, ["raise", "skip"]),
    )
    return fit_or_specify(tuner, data)
