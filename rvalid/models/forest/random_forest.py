"""Random forests, with the defaults of R's randomForest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvalid.arguments import whole
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, term_columns
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.abilities import HasOutOfBag
from rvalid.models.base.estimators import EstimatorModel, catching_complaints, training_notes
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import model_function
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.forest import trees
from rvalid.responses.binary import is_classes
from rvalid.responses.classes import class_response
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import Response
from rvalid.splits.folds import MAX_REPEATS, Splits, check_total, from_draws

_REGRESSION_NODESIZE = 5


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Forest(EstimatorModel):
    """The specification that `random_forest` makes."""

    ntree: int = 500
    mtry: int | None = None
    nodesize: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "ntree", whole("ntree", self.ntree, 1, MAX_REPEATS))
        for name in ("mtry", "nodesize"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole(name, getattr(self, name), 1))

    def __repr__(self) -> str:
        settings = {name: getattr(self, name) for name in ("ntree", "mtry", "nodesize", "seed")}
        return self.describe(
            "random_forest", *(f"{name}={value}" for name, value in settings.items() if value is not None)
        )

    @property
    def traits(self) -> Traits:
        return replace(super().traits, has_out_of_bag=True, trees=self.ntree)

    def kind(self, setting: Setting) -> str:
        if setting.response.levels:
            tree, mtry, nodesize = "classification tree", "the square root of the number of predictors", 1
        else:
            tree, mtry, nodesize = "regression tree", "a third of the predictors", _REGRESSION_NODESIZE
        size = setting.numerals.count(self.ntree, tree)
        return f"a random forest ({size}; mtry, {self.mtry or mtry}; node size, {self.nodesize or nodesize})"

    def terms(self, header: tuple[str, ...]) -> Terms:
        """Trees find interactions themselves, so a forest takes only the variables."""
        terms = super().terms(header)
        return replace(terms, terms=tuple((label,) for label in terms.variables if label not in terms.offsets))

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        classify = self.event is not None or is_classes(value)
        return class_response(name, value, self.event) if classify else numeric_response(name, value)

    def train(self, sample: Sample) -> "TrainedForest":
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        variables, design = self.learn(sample)
        features, y, weights = _features(design, variables), sample.response.values, self.sample_weights(sample)
        classes = len(sample.response.levels)
        forest = (RandomForestClassifier if classes else RandomForestRegressor)(
            n_estimators=self.ntree,
            max_features=self._columns_tried(design, features.shape[1], classes > 0),
            random_state=self.seed_for(sample),
        )
        with catching_complaints(forest) as caught:
            if classes:
                trees.grow_classification(forest, features, y.astype(int), weights, self.nodesize or 1)
            else:
                trees.grow_regression(forest, features, y, weights, self.nodesize or _REGRESSION_NODESIZE)
        notes = training_notes(sample, caught)
        return TrainedForest(design=design, notes=notes, model=self, estimator=forest, classes=classes, weights=weights)

    def _columns_tried(self, design: Design, width: int, classifies: bool) -> int:
        """`mtry` counts predictors, of which a factor with no order makes a column for each level."""
        spread_out = [factor for factor in design.factors.values() if len(factor.levels) > 2 and not factor.ordered]
        predictors = width - sum(len(factor.levels) - 1 for factor in spread_out)
        mtry = self.mtry or max(1, math.isqrt(predictors) if classifies else predictors // 3)
        if mtry > predictors:
            raise RvalidError(f"mtry={mtry} is more than the {predictors} predictors in the formula.")
        return max(1, round(mtry * width / predictors))


def _features(design: Design, variables: Variables) -> Floats:
    columns: list[Floats] = []
    for label, value in variables.items():
        if isinstance(value, Factor) and (value.ordered or len(value.levels) <= 2):
            columns.append(value.by_level(np.arange(len(value.levels), dtype=float)))
        else:
            columns += term_columns(((label, True),), variables)
    if "(forest origin)" not in design.store:
        design.store["(forest origin)"] = np.array([trees.origin(column) for column in columns])
    return np.asarray(np.column_stack(columns) - design.store["(forest origin)"])


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedForest(Trained, HasOutOfBag):
    """`classes` is their number, or 0 for a regression."""

    model: Forest
    estimator: Any
    classes: int
    weights: Floats | None

    def predict(self, table: Table) -> Floats:
        """The trees' mean. As in R, a probability is a share of votes."""
        features = _features(self.design, self.design.variables(table))
        complete = np.isfinite(features).all(axis=1)
        packed = np.ascontiguousarray(features[complete], np.float32)
        total = sum(self._of_tree(tree, packed) for tree in self.estimator.estimators_)
        predicted = np.full((table.n, *np.shape(total)[1:]), np.nan)
        predicted[complete] = total / self.model.ntree
        return predicted

    def _of_tree(self, tree: Any, features: NDArray[np.float32]) -> Floats:
        """One tree's number, or its vote: for the event, or in the column of one of several classes."""
        found = tree.predict(features, check_input=False)
        if not self.classes:
            return np.asarray(found, float)
        voted = self.estimator.classes_[found.astype(int)]
        return np.asarray(voted if self.classes == 2 else np.eye(self.classes)[voted], float)

    def out_of_bag(self, table: Table) -> tuple[Splits, Floats]:
        forest = self.estimator
        check_total("ntree", self.model.ntree, table.n, self.classes if self.classes > 2 else 1)
        splits = from_draws(trees.draw_counts(forest, table.n, self.weights))
        features = _features(self.design, self.design.variables(table)).astype(np.float32)
        parts = [self._of_tree(tree, features[splits.test_rows(i)]) for i, tree in enumerate(forest.estimators_)]
        return splits, np.concatenate(parts)


@model_function
def random_forest(
    formula: str,
    data: Data | None = None,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    event: object = None,
    seed: int | None = None,
    env: Mapping[str, object] | None = None,
    weights: PerRow | None = None,
    subset: str | None = None,
) -> Model | Fit:
    """A random forest, grown by scikit-learn. In R: ``randomForest::randomForest``.

    A response of text, a factor, booleans or 0/1 is classified, and any other number regressed.

    Parameters
    ----------
    formula, data, env, subset
        As for `lm`.
    ntree
        The number of trees.
    mtry
        The predictors tried at each split. By default a third of them, or their square root to classify.
    nodesize
        A node of this size or less is not split. By default 5, or 1 to classify.
    event
        Of two classes, the one whose probability is predicted. By default 1, True or the second level.
    seed
        Fixes the trees, which are not R's trees. By default it comes from the seed of the validation.
    weights
        As for `lm`. As in R, each tree draws its rows with chances in proportion to them.

    Examples
    --------
    >>> len(oob(random_forest("mpg ~ . - name", ntree=50), dataset("auto"), seed=1))
    50
    """
    model = Forest(
        formula=formula,
        ntree=ntree,
        mtry=mtry,
        nodesize=nodesize,
        event=event,
        seed=seed,
        env=env,
        weights=weights,
        subset=subset,
    )
    return fit_or_specify(model, data)
