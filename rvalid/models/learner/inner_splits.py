"""Making an estimator's own splits respect the run's groups, and the copies of a row in a bootstrap sample.

A search that has one copy of a row in its training set and another in its test set chooses whatever memorises best.
So each `cv` setting is made to split the distinct rows. Where no such setting reaches the split, as in early stopping,
the estimator is given each row once, with its number of copies as a weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.models.base.sample import Sample
from rvalid.models.learner.meta_estimators import estimators_in, estimators_within, last_step, parts

_EARLY_STOPPING_ROWS = 10_000
"""With more rows than this, early_stopping="auto" is on."""
_SPLIT_SETTINGS = ("cv", "early_stopping", "n_iter_no_change")
_KEEP_ROWS = (
    "sklearn.pipeline",
    "sklearn.compose",
    "sklearn.model_selection",
    "sklearn.feature_selection",
    "sklearn.calibration",
    "sklearn.ensemble._voting",
    "sklearn.ensemble._stacking",
)
"""The modules whose estimators give those within them all their rows, in order, or else a training set of their cv."""


@dataclass(frozen=True, eq=False)
class DistinctRowSplitter:
    """Applies `cv` to the distinct rows, with their `groups`, and sends every copy of a row where that row goes.

    `source` tells which rows are copies. With `single_copies`, a training set has each of its rows once, so that the
    splitters within it, which cannot know what rows they are given, have no copies to part.
    """

    cv: Any
    stratified: bool
    source: Ints
    groups: Ints | None
    single_copies: bool

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        from sklearn.model_selection import check_cv

        splitter = check_cv(self.cv, y, classifier=self.stratified)
        if np.shape(X)[0] != len(self.source):  # A training set of the splitter around this one.
            yield from splitter.split(X, y, groups)
            return
        _, first, distinct_row = np.unique(self.source, return_index=True, return_inverse=True)
        labels = None if y is None else np.asarray(y)[first]
        for train, test in splitter.split(first[:, None], labels, None if self.groups is None else self.groups[first]):
            training = first[train] if self.single_copies else np.flatnonzero(np.isin(distinct_row, train))
            yield training, np.flatnonzero(np.isin(distinct_row, test))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return sum(1 for _ in self.split(self.source if X is None else X, y, groups))


def routes_groups(estimator: Any, sample: Sample) -> bool:
    """Whether scikit-learn's own metadata routing is on, and has a splitter to take the sample's groups to."""
    from sklearn import get_config

    is_on = get_config()["enable_metadata_routing"] and sample.groups is not None
    return is_on and any(map(_needs_groups, estimators_in(estimator)))


def unreachable_split(estimator: Any, sample: Sample) -> Any | None:
    """A part of the estimator that would split the sample in a way that `bind_splitters` cannot control."""
    for part in estimators_in(estimator):
        if _splits_by_itself(part, sample.table.n):
            return part
        if routes_groups(estimator, sample) and _has_cv(part) and not _needs_groups(part):
            return part
        if not _keeps_rows(part) and (splitting := list(filter(_has_cv, estimators_within(part)))):
            return splitting[0]
    return None


def _keeps_rows(part: Any) -> bool:
    return type(part).__module__.startswith(_KEEP_ROWS)


def _has_cv(part: Any) -> bool:
    return "cv" in part.get_params(deep=False) and not (isinstance(part.cv, str) and part.cv == "prefit")


def _splits_by_itself(part: Any, n: int) -> bool:
    from sklearn.linear_model import RidgeClassifierCV, RidgeCV
    from sklearn.preprocessing import TargetEncoder

    settings = part.get_params(deep=False)
    if isinstance(part, RidgeCV | RidgeClassifierCV):  # By default they leave one row out, in closed form.
        return settings["cv"] is None
    if settings.get("validation_fraction") is not None:
        stops_early = settings.get("early_stopping", settings.get("n_iter_no_change") is not None)
        return n > _EARLY_STOPPING_ROWS if stops_early == "auto" else bool(stops_early)
    grid = settings.get("param_grid") or settings.get("param_distributions")
    searched = [name.split("__")[-1] for name in parts(grid) if isinstance(name, str)]
    return isinstance(part, TargetEncoder) or any(name in _SPLIT_SETTINGS for name in searched)


def _needs_groups(part: Any) -> bool:
    routing = getattr(part.cv, "get_metadata_routing", None) if _has_cv(part) else None
    return routing is not None and bool(routing().consumes("split", ["groups"]))


def bind_splitters(estimator: Any, sample: Sample) -> None:
    """Change the estimator's `cv` settings, in place, where they need the sample's groups or could part its copies."""
    from sklearn.base import is_classifier

    copies = sample.has_copies
    _check_grouped_splitters(estimator, sample)
    source = sample.source if sample.source is not None and copies else np.arange(sample.table.n)
    for part in [part for part in estimators_in(estimator) if _has_cv(part) and (copies or _needs_groups(part))]:
        groups = sample.groups if _needs_groups(part) else None
        stratified = is_classifier(part) or any(map(is_classifier, estimators_within(part)))
        splits_within = any(map(_has_cv, estimators_within(part)))
        part.set_params(cv=DistinctRowSplitter(_splitter_of(part), stratified, source, groups, splits_within))


def _splitter_of(part: Any) -> Any:
    from sklearn.model_selection import PredefinedSplit, StratifiedShuffleSplit

    if isinstance(part.cv, float):  # TunedThresholdClassifierCV's share of rows to hold out.
        return StratifiedShuffleSplit(1, test_size=part.cv, random_state=part.random_state)
    if isinstance(part.cv, PredefinedSplit | list | tuple):
        raise RvalidError(
            f"The cv of {type(part).__name__} lists positions of rows, which are other rows in each resample. "
            "Give it a number of folds, or a splitter such as KFold(5)."
        )
    return part.cv


def give_folds_to_inner_ridges(estimator: Any) -> None:
    """Let ten folds stand in for leaving one row out, in each `RidgeCV` that is only a member of the estimator.

    The other members then need not take weights. A stack of regressors ends in one unless told otherwise.
    """
    from sklearn.ensemble import StackingRegressor
    from sklearn.linear_model import RidgeCV

    for part in estimators_in(estimator):
        if isinstance(part, StackingRegressor) and part.final_estimator is None:
            part.set_params(final_estimator=RidgeCV())
    for part in estimators_in(estimator):
        if isinstance(part, RidgeCV) and part.cv is None and part is not last_step(estimator):
            part.set_params(cv=10, scoring=part.scoring or "neg_mean_squared_error")


def _check_grouped_splitters(estimator: Any, sample: Sample) -> None:
    for part in estimators_in(estimator):
        if _needs_groups(part) and sample.groups is None:
            raise RvalidError(
                f"{type(part).__name__} splits with {type(part.cv).__name__}, which needs groups. Pass groups= to the "
                "validation, whose final_fit has them too."
            )
        if _has_cv(part) or not _keeps_rows(part):
            for inner in estimators_within(part):
                if _needs_groups(inner):
                    raise RvalidError(
                        f"{type(inner).__name__} needs groups, but {type(part).__name__} gives it some of the rows "
                        "without them. Call sklearn.set_config(enable_metadata_routing=True), or search with tune()."
                    )
