"""Random forests, with the defaults of R's randomForest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from rvalid.arguments import whole
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, term_columns
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Value
from rvalid.models.abilities import HasOutOfBag
from rvalid.models.estimators import EstimatorModel, TrainedEstimator
from rvalid.models.model import Fit, Setting, fit_or_specify
from rvalid.models.sample import Sample
from rvalid.models.traits import Traits
from rvalid.responses.binary import binary_response, is_classes
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import Response
from rvalid.splits.folds import MAX_REPEATS, Splits, check_total, from_draws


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
        return replace(super().traits, has_out_of_bag=True)

    def kind(self, setting: Setting) -> str:
        if setting.response.levels:
            tree, mtry, nodesize = "classification tree", "the square root of the number of predictors", 1
        else:
            tree, mtry, nodesize = "regression tree", "a third of the predictors", 5
        trees = setting.numerals.count(self.ntree, tree)
        return f"a random forest ({trees}; mtry, {self.mtry or mtry}; node size, {self.nodesize or nodesize})"

    def trained(self, **fields: Any) -> TrainedEstimator:
        return TrainedForest(**fields)

    def terms(self, header: tuple[str, ...]) -> Terms:
        """Trees find interactions themselves, so a forest takes only the variables."""
        terms = super().terms(header)
        return replace(terms, terms=tuple((label,) for label in terms.variables if label not in terms.offsets))

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        classify = self.event is not None or is_classes(value)
        return binary_response(name, value, self.event) if classify else numeric_response(name, value)

    def features(self, design: Design, variables: Variables, n: int) -> Floats:
        columns: list[Floats] = []
        for label, value in variables.items():
            if isinstance(value, Factor) and (value.ordered or len(value.levels) <= 2):
                columns.append(value.by_level(np.arange(len(value.levels), dtype=float)))
            else:
                columns += term_columns(((label, True),), variables)
        # The trees work in float32, which would merge large values that differ little, such as times.
        shifts = design.store.setdefault("(forest origin)", [_origin(column) for column in columns])
        return np.column_stack([column - shift for column, shift in zip(columns, shifts, strict=True)])

    def build(self, design: Design, sample: Sample, width: int, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        binary = bool(sample.response.levels)
        predictors = width - sum(
            len(f.levels) - 1 for f in design.factors.values() if len(f.levels) > 2 and not f.ordered
        )
        mtry = self.mtry or max(1, math.isqrt(predictors) if binary else predictors // 3)
        if mtry > predictors:
            raise RvalidError(f"mtry={mtry} is more than the {predictors} predictors in the formula.")
        return (RandomForestClassifier if binary else RandomForestRegressor)(
            n_estimators=self.ntree,
            max_features=max(1, round(mtry * width / predictors)),
            # R's nodesize is the size below which a node is not split, not a least size for the leaves.
            min_samples_split=max(2, self.nodesize or (1 if binary else 5)),
            random_state=seed,
        )

    def respond(self, estimator: Any, features: Floats, binary: bool) -> Floats:
        """The trees' mean. As in R, a probability is a share of votes."""
        packed = np.ascontiguousarray(features, np.float32)
        return sum(_tree_response(estimator, tree, packed, binary) for tree in estimator.estimators_) / self.ntree  # type: ignore[return-value]


def _origin(column: Floats) -> float:
    return float(column.min()) if np.ptp(column) < 1e-2 * np.abs(column).max() else 0.0


def _tree_response(forest: Any, tree: Any, features: Any, binary: bool) -> Floats:
    found = tree.predict(features, check_input=False)
    return np.asarray(forest.classes_[found.astype(int)] if binary else found, float)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedForest(TrainedEstimator, HasOutOfBag):
    def out_of_bag(self, table: Table) -> tuple[Splits, Floats]:
        forest = self.estimator
        check_total("ntree", len(forest.estimators_), table.n)
        draws = [np.bincount(rows, minlength=table.n).astype(np.uint8) for rows in forest.estimators_samples_]
        splits = from_draws(np.array(draws))
        features = self.model.features(self.design, self.design.variables(table), table.n).astype(np.float32)
        parts = [
            _tree_response(forest, tree, features[splits.test_rows(i)], self.binary)
            for i, tree in enumerate(forest.estimators_)
        ]
        return splits, np.concatenate(parts)


@overload
def random_forest(
    formula: str,
    data: None = None,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Forest: ...
@overload
def random_forest(
    formula: str,
    data: Any,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Fit: ...
def random_forest(
    formula: str,
    data: Any = None,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """A random forest, grown by scikit-learn. In R: ``randomForest::randomForest``.

    A text, boolean or 0/1 response is classified, and any other number regressed.

    Parameters
    ----------
    formula, data, env
        As for `lm`.
    ntree
        The number of trees.
    mtry
        The predictors tried at each split. By default a third of them, or their square root to classify.
    nodesize
        Nodes with fewer rows are not split. By default 5, or 1 to classify.
    event
        The class whose probability is predicted. By default 1, True or the second level.
    seed
        Fixes the trees, which are not R's trees. By default it comes from the seed of the validation.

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
        env={} if env is None else env,
    )
    return fit_or_specify(model, data)
