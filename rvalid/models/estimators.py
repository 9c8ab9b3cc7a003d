"""Any scikit-learn estimator behind a formula."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.models.formula_model import FormulaModel
from rvalid.models.model import Fit, Setting, fit_or_specify
from rvalid.models.notes import Note
from rvalid.models.sample import Sample
from rvalid.models.trained import Trained
from rvalid.models.traits import Traits
from rvalid.responses.binary import binary_response
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import Response
from rvalid.rng import resolve_seed
from rvalid.text import clip
from rvalid.threads import captured_warnings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class EstimatorModel(FormulaModel):
    """A model that scikit-learn fits."""

    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seed is not None:
            resolve_seed(self.seed)

    @property
    def traits(self) -> Traits:
        return Traits(random=True, seed=self.seed, flexible=True, libraries=("scikit-learn",))

    @abstractmethod
    def features(self, design: Design, variables: Variables, n: int) -> Any:
        """The estimator's input."""

    @abstractmethod
    def build(self, design: Design, sample: Sample, width: int, seed: int) -> Any:
        """A fresh estimator."""

    def respond(self, estimator: Any, features: Any, binary: bool) -> Floats:
        """A fitted estimator's predictions: for two classes, a probability, or failing that a score."""
        if not binary:
            return np.asarray(estimator.predict(features), float).reshape(-1)
        if len(estimator.classes_) == 1:
            return np.full(len(features), float(estimator.classes_[0]))
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(features)[:, 1], float)
        return np.asarray(getattr(estimator, "decision_function", estimator.predict)(features), float)

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        terms = self.terms(tuple(frame.columns))
        if terms.offsets or not terms.terms:
            raise RvalidError(
                f"The formula {clip(self.formula)!r} needs predictors, and only lm and glm take an offset()."
            )
        return super().read(frame)

    def train(self, sample: Sample) -> "TrainedEstimator":
        variables, design = self.learn(sample)
        features = self.features(design, variables, sample.table.n)
        binary = bool(sample.response.levels)
        seed = resolve_seed(sample.seed if self.seed is None else self.seed) % 2**32
        estimator = self.build(design, sample, features.shape[1], seed)
        with _guarded(estimator) as caught:
            estimator.fit(features, sample.response.values.astype(int if binary else float))
        said = tuple(dict.fromkeys(str(item).strip().split("\n")[0] for item in caught))
        notes = [Note("estimator", said, "The estimator warned{where}: {details}.")] if said else []
        return self.trained(model=self, design=design, notes=notes, estimator=estimator, binary=binary)

    def trained(self, **fields: Any) -> "TrainedEstimator":
        return TrainedEstimator(**fields)


@contextmanager
def _guarded(estimator: Any) -> Iterator[list[Warning]]:
    """Collect an estimator's warnings, and make its complaints about data or settings errors of the package."""
    with captured_warnings() as caught:
        try:
            yield caught
        except ValueError as error:
            raise RvalidError(f"{type(estimator).__name__} failed: {str(error).rstrip('.')}.") from error


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedEstimator(Trained):
    model: EstimatorModel
    estimator: Any
    binary: bool

    def predict(self, table: Table) -> Floats:
        features = self.model.features(self.design, self.design.variables(table), table.n)
        complete = np.isfinite(np.asarray(features)).all(axis=1)
        predicted = np.full(table.n, np.nan)
        if complete.any():
            with _guarded(self.estimator):
                predicted[complete] = self.model.respond(self.estimator, features[complete], self.binary)
        return predicted


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Learner(EstimatorModel):
    """The specification that `learner` makes."""

    estimator: Any

    def __post_init__(self) -> None:
        from sklearn.base import clone

        super().__post_init__()
        if isinstance(self.estimator, type) or not all(
            hasattr(self.estimator, name) for name in ("fit", "predict", "get_params")
        ):
            raise RvalidError(
                f"estimator must be a scikit-learn estimator, such as Ridge(), not {clip(repr(self.estimator))}."
            )
        object.__setattr__(self, "estimator", clone(self.estimator))

    def __repr__(self) -> str:
        return self.describe("learner", " ".join(repr(self.estimator).split()))

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        from sklearn.base import is_classifier

        if is_classifier(self.estimator):
            return binary_response(name, value, self.event)
        if self.event is not None:
            raise RvalidError(f"event= names a class, but {type(self.estimator).__name__} is not a classifier.")
        return numeric_response(name, value)

    @property
    def traits(self) -> Traits:
        scores = hasattr(self.estimator, "decision_function") and not hasattr(self.estimator, "predict_proba")
        return replace(super().traits, gives_scores=scores)

    def kind(self, setting: Setting) -> str:
        return f"the estimator {' '.join(repr(self.estimator).split())}"

    def features(self, design: Design, variables: Variables, n: int) -> pd.DataFrame:
        first = int(design.terms.intercept)
        return pd.DataFrame(design.columns(variables, n)[first:].T, columns=list(design.names[first:]))

    def build(self, design: Design, sample: Sample, width: int, seed: int) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        settings = estimator.get_params()
        unset = [name for name in settings if name.split("__")[-1] == "random_state" and settings[name] is None]
        return estimator.set_params(**dict.fromkeys(unset, seed))

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        from sklearn.base import clone

        settings = {name: value for name, value in arguments.items() if name in self.estimator.get_params()}
        changed = super().with_arguments({name: value for name, value in arguments.items() if name not in settings})
        return replace(changed, estimator=clone(changed.estimator).set_params(**settings))


@overload
def learner(
    formula: str,
    estimator: Any,
    data: None = None,
    *,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Learner: ...
@overload
def learner(
    formula: str,
    estimator: Any,
    data: Any,
    *,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Fit: ...
def learner(
    formula: str,
    estimator: Any,
    data: Any = None,
    *,
    event: Any = None,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """Any scikit-learn estimator behind a formula. In R: ``caret::train`` or a parsnip model.

    Parameters
    ----------
    formula, data, env
        As for `lm`. The estimator gets the model matrix, without the intercept, as a DataFrame.
    estimator
        A regressor, a classifier or a pipeline. It is copied, never changed.
    event
        For a classifier, the class whose probability is predicted. By default 1, True or the second level.
    seed
        Fills every ``random_state`` that is None. By default it comes from the seed of the validation.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> result = cv(learner("mpg ~ scale(horsepower) + scale(weight)", Ridge(alpha=1.0)), dataset("auto"), seed=1)
    >>> summary(result, metrics="rmse").estimate.round(1).item()
    4.3
    """
    model = Learner(formula=formula, estimator=estimator, event=event, seed=seed, env={} if env is None else env)
    return fit_or_specify(model, data)
