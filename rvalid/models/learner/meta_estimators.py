"""What must reach inside scikit-learn's pipelines, searches and ensembles: seeds, weights and the last step."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.rng import derive_seed


def parts(setting: Any) -> Iterator[Any]:
    """An estimator or a setting, and everything within it: steps, splitters, a search's candidates, their settings."""
    from sklearn.frozen import FrozenEstimator

    yield setting
    if isinstance(setting, FrozenEstimator):  # It is never copied, so what it holds is the user's own.
        return
    if is_estimator(setting):
        setting = setting.get_params(deep=False)
    if isinstance(setting, Mapping):
        setting = [*setting.keys(), *setting.values()]
    if isinstance(setting, list | tuple):
        for item in setting:
            yield from parts(item)


def is_estimator(part: Any) -> bool:
    return hasattr(part, "get_params") and not isinstance(part, type)


def estimators_in(estimator: Any) -> list[Any]:
    """An estimator, and then all those within it."""
    return [part for part in parts(estimator) if is_estimator(part)]


def estimators_within(estimator: Any) -> list[Any]:
    return estimators_in(estimator)[1:]


def holds_frozen(estimator: Any) -> bool:
    """Whether any part is already fitted, and is never fitted again."""
    from sklearn.frozen import FrozenEstimator

    return any(isinstance(part, FrozenEstimator) for part in parts(estimator))


def holds_imputer(estimator: Any) -> bool:
    return any(type(part).__name__.endswith("Imputer") for part in estimators_in(estimator))


def will_predict(estimator: Any) -> bool:
    """Whether it has `predict`, or will have once it is fitted, as a stack will."""
    return hasattr(estimator, "fit") and (hasattr(estimator, "predict") or hasattr(last_step(estimator), "estimators"))


def seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy in which each `random_state` that was None has a seed of its own, so that no two parts draw alike.

    The first gets `seed` itself, and the estimator that predicts comes first.
    """
    from sklearn.base import clone

    copy = clone(estimator)
    seeds = chain([seed], (derive_seed(seed, i) for i in count()))
    last = last_step(copy)
    for part in sorted(parts(copy), key=lambda part: part is not last):
        if is_estimator(part):
            settings = part.get_params(deep=False)
            if settings.get("random_state", seed) is None:
                part.set_params(random_state=next(seeds))
            if _is_unseeded(settings.get("score_func")):
                part.set_params(score_func=partial(settings["score_func"], random_state=next(seeds)))
        elif hasattr(part, "get_n_splits") and getattr(part, "random_state", seed) is None:
            part.random_state = next(seeds)
    return copy


def _is_unseeded(function: Any) -> bool:
    """Whether a feature selector's score is unseeded, as `mutual_info_classif` is."""
    if not callable(function):
        return False
    argument = inspect.signature(function).parameters.get("random_state")
    return argument is not None and argument.default is None


def weights_argument(estimator: Any) -> str:
    """The argument of `fit` that takes weights to the estimator that predicts."""
    from sklearn import get_config
    from sklearn.utils.validation import has_fit_parameter

    if get_config()["enable_metadata_routing"] or has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{weights_argument(last)}"
    arguments = inspect.signature(estimator.fit).parameters.values()
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        raise RvalidError(
            f"{type(estimator).__name__} takes no weights: its fit has no sample_weight. Use an estimator that does."
        )
    inner = getattr(estimator, "estimator", None)
    if inner is None:
        inner = getattr(estimator, "regressor", None)
    return "sample_weight" if inner is None else weights_argument(inner)


def check_searches(fitted: Any) -> None:
    """Refuse a search that could score no candidate. scikit-learn only warns, and takes the first."""
    for part in estimators_in(fitted):
        if np.isnan(getattr(part, "best_score_", 0)):
            raise RvalidError(
                f"{type(part).__name__} could score none of its candidates, so it chose nothing. Give it fewer folds "
                "or a scoring that suits the response; error_score='raise' shows what failed."
            )


def has_probabilities(estimator: Any) -> bool:
    """Whether a classifier will have them once it is fitted, whichever candidate a search may choose."""
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    if hasattr(estimator, "steps"):
        return has_probabilities(estimator.steps[-1][1])
    if getattr(estimator, "final_estimator", "") is None:
        return True  # A stack ends in a logistic regression unless told otherwise.
    grids = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", None)
    if not grids:
        return hasattr(estimator, "predict_proba")
    grids = [grids] if isinstance(grids, Mapping) else grids
    switches = [{name: values for name, values in grid.items() if _may_change_kind(values)} for grid in grids]
    return all(
        has_probabilities(clone(estimator.estimator).set_params(**clone(settings, safe=False)))
        for settings in ParameterGrid(switches)
    )


def _may_change_kind(values: Any) -> bool:
    """Whether a grid's values could change the kind of estimator, as no number does."""
    return isinstance(values, list | tuple) and any(isinstance(v, str | bool) or is_estimator(v) for v in values)


def makes_features(estimator: Any) -> bool:
    """Whether any step does more to the columns than scale them or fill their gaps."""
    steps = [part for part in parts(estimator) if hasattr(part, "transform") and not hasattr(part, "predict")]
    return not all(type(step).__name__.endswith(("Scaler", "Imputer")) for step in steps)


def last_step(estimator: Any) -> Any:
    """The estimator that predicts, within any pipelines and searches."""
    if hasattr(estimator, "steps"):
        return last_step(estimator.steps[-1][1])
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return last_step(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def names_at_last_step(fitted: Any, names: Sequence[str]) -> Sequence[str]:
    """The names of the columns once a pipeline's earlier steps have made, dropped or renamed them."""
    if hasattr(fitted, "best_estimator_"):
        return names_at_last_step(fitted.best_estimator_, names)
    if not hasattr(fitted, "steps"):
        return names
    if len(fitted.steps) > 1:
        names = list(fitted[:-1].get_feature_names_out(names))
    return names_at_last_step(fitted[-1], names)
