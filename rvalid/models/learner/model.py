"""The specification that `learner` makes, and its training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol, Self, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rvalid.arguments import flag
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import names_in
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.estimators import EstimatorModel, catching_complaints, training_notes
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.learner import inner_splits, inputs, meta_estimators
from rvalid.models.learner.trained import TrainedLearner, TrainedLinearLearner, has_named_coefficients, is_linear
from rvalid.responses.classes import class_response
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import Response
from rvalid.text import clip, suggestion


class Estimator(Protocol):
    """A regressor, a classifier or a pipeline, as scikit-learn defines them."""

    def get_params(self, deep: bool = True) -> Mapping[str, object]: ...


class _FittedEstimator(NamedTuple):
    estimator: Any
    warnings: list[Warning]
    columns: list[str]
    labels: NDArray[Any]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Learner(EstimatorModel):
    """The specification that `learner` makes."""

    estimator: Any
    encode: bool = True

    def __post_init__(self) -> None:
        from sklearn.base import ClusterMixin, DensityMixin, OutlierMixin, clone

        super().__post_init__()
        if not meta_estimators.is_estimator(self.estimator) or not meta_estimators.will_predict(self.estimator):
            raise RvalidError(
                f"estimator must be a scikit-learn estimator, such as Ridge(), not {clip(repr(self.estimator))}."
            )
        if isinstance(last := meta_estimators.last_step(self.estimator), ClusterMixin | DensityMixin | OutlierMixin):
            raise RvalidError(f"{type(last).__name__} never looks at the response. Use a regressor or a classifier.")
        object.__setattr__(self, "estimator", clone(self.estimator))
        flag("encode", self.encode)
        if self._takes_gaps:
            object.__setattr__(self, "accepts_gaps", True)

    @property
    def _takes_gaps(self) -> bool:
        return not self.encode or meta_estimators.holds_imputer(self.estimator)

    def __repr__(self) -> str:
        if self.encode:
            return self.describe("learner", self._estimator_text)
        return self.describe("learner", self._estimator_text, "encode=False")

    @property
    def _estimator_text(self) -> str:
        return " ".join(repr(self.estimator).split())

    def kind(self, setting: Setting) -> str:
        return f"the estimator {self._estimator_text}"

    @cached_property
    def traits(self) -> Traits:
        from sklearn.base import is_classifier

        with catching_complaints(self.estimator):
            gives_scores = is_classifier(self.estimator) and not meta_estimators.has_probabilities(self.estimator)
            has_numbers = any(hasattr(self.estimator, name) for name in ("decision_function", "predict_proba"))
        linear = is_linear(self.estimator)
        flexible = not linear or meta_estimators.makes_features(self.estimator)
        return replace(
            super().traits,
            gives_scores=gives_scores,
            only_calls=gives_scores and not has_numbers,
            has_coefficients=linear,
            flexible=flexible,
            pretrained=meta_estimators.holds_frozen(self.estimator),
        )

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        from sklearn.base import is_classifier

        if is_classifier(self.estimator):
            return class_response(name, value, self.event)
        if self.event is not None:
            raise RvalidError(f"event= names a class, but {type(self.estimator).__name__} is not a classifier.")
        return numeric_response(name, value)

    def learn(self, sample: Sample) -> tuple[Variables, Design]:
        if not self.encode:
            return inputs.learn_unencoded(self, sample)
        return inputs.learn_with_gaps(self, sample) if self._takes_gaps else super().learn(sample)

    def train(self, sample: Sample) -> TrainedLearner:
        variables, design = self.learn(sample)
        features = inputs.model_matrix_of if self.encode else inputs.variables_of
        fitted = self._first_that_fits(features(design, variables, sample.table.n), sample)
        seen = np.unique(sample.response.values).astype(np.intp) if sample.response.levels else np.arange(0)
        kind = TrainedLearner
        classes = sample.response.classes
        if self.traits.has_coefficients and has_named_coefficients(fitted.estimator, fitted.columns, len(classes)):
            kind = TrainedLinearLearner
        return kind(
            design=design,
            notes=training_notes(sample, fitted.warnings),
            model=self,
            estimator=fitted.estimator,
            features=features,
            columns=fitted.columns,
            takes_gaps=self._takes_gaps,
            classes=classes,
            labels=fitted.labels,
            present=seen[np.argsort(fitted.labels[seen])],
        )

    def _first_that_fits(self, frame: pd.DataFrame, sample: Sample) -> _FittedEstimator:
        """Fit with the user's own names and labels, or failing that with plainer ones."""
        all_names = inputs.column_names_to_try(list(frame.columns), self.estimator)
        all_labels = inputs.labels_to_try(sample.response, self.estimator)
        refusals = []
        for names, labels in product(all_names, all_labels):
            try:
                fitted = self._fit(frame.set_axis(names, axis=1), sample, labels)
            except Exception as refusal:  # Each library has errors of its own.
                refusals.append(refusal)
                continue
            # A search scored by "f1" only warns that no class is called 1, and then takes its first candidate.
            if labels is all_labels[-1] or not any("pos_label=1" in str(warning) for warning in fitted.warnings):
                meta_estimators.check_searches(fitted.estimator)
                return fitted
        raise refusals[0]

    def _fit(self, frame: pd.DataFrame, sample: Sample, labels: NDArray[Any]) -> _FittedEstimator:
        estimator = meta_estimators.seeded(self.estimator, self.seed_for(sample))
        weights = self.sample_weights(sample)
        splitting = None
        if sample.has_copies:
            inner_splits.give_folds_to_inner_ridges(estimator)
            splitting = inner_splits.unreachable_split(estimator, sample)
        if splitting is None:
            return _fit_rows(estimator, frame, sample, labels, weights)
        assert sample.source is not None
        _, first, copies = np.unique(sample.source, return_index=True, return_counts=True)
        weights = copies * (1.0 if weights is None else weights[first])
        try:
            return _fit_rows(estimator, frame.take(first), sample.take(first), labels, weights)
        except RvalidError as error:
            raise RvalidError(
                f"{type(splitting).__name__} would put copies of a resampled row on both sides of its own split, so "
                f"the copies must go as weights, and that failed. Use cv in place of bootstrap. The cause: {error}"
            ) from error

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        """A parameter of the estimator goes to the estimator, even if the formula has the same name."""
        from sklearn.base import clone

        parameters = self.estimator.get_params()
        in_formula = names_in(parse_formula(arguments.get("formula", self.formula)).predictors)
        settings = {name: value for name, value in arguments.items() if str(name).split("__")[0] in parameters}
        others = {name: value for name, value in arguments.items() if name not in settings}
        for name in others:
            if name not in in_formula and not hasattr(self, str(name)):
                steps = [each for each in parameters if each.endswith(f"__{name}")]
                hint = f" Did you mean {steps[0]!r}?" if steps else suggestion(str(name), [*parameters, *in_formula])
                raise RvalidError(f"{name!r} is neither an argument of the model nor a name in its formula.{hint}")
        changed = super().with_arguments(others)
        with catching_complaints(self.estimator):
            estimator = clone(changed.estimator).set_params(**clone(settings, safe=False))
        return replace(changed, estimator=estimator)


def _fit_rows(
    estimator: Any, frame: pd.DataFrame, sample: Sample, labels: NDArray[Any], weights: Floats | None
) -> _FittedEstimator:
    options: dict[str, Any] = {}
    if inner_splits.routes_groups(estimator, sample):
        options["groups"] = sample.groups
    else:
        inner_splits.bind_splitters(estimator, sample)
    if weights is not None:
        options[meta_estimators.weights_argument(estimator)] = weights.copy()
    values = sample.response.values
    with catching_complaints(estimator) as caught:
        estimator.fit(frame, labels[values.astype(np.intp)] if len(labels) else values.copy(), **options)
    return _FittedEstimator(estimator, caught, list(frame.columns), labels)


@overload
def learner(
    formula: str,
    estimator: Estimator,
    data: None = None,
    *,
    event: object = None,
    seed: int | None = None,
    env: Mapping[str, object] | None = None,
    weights: PerRow | None = None,
    subset: str | None = None,
    encode: bool = True,
) -> Learner: ...
@overload
def learner(
    formula: str,
    estimator: Estimator,
    data: Data,
    *,
    event: object = None,
    seed: int | None = None,
    env: Mapping[str, object] | None = None,
    weights: PerRow | None = None,
    subset: str | None = None,
    encode: bool = True,
) -> Fit: ...
def learner(
    formula: str,
    estimator: Estimator,
    data: Data | None = None,
    *,
    event: object = None,
    seed: int | None = None,
    env: Mapping[str, object] | None = None,
    weights: PerRow | None = None,
    subset: str | None = None,
    encode: bool = True,
) -> Model | Fit:
    """Any scikit-learn estimator behind a formula. In R: ``caret::train`` or a parsnip model.

    A classifier sees the classes under their own labels, and its own ``predict`` decides among them unless a
    `threshold` is given. A linear estimator has `coef`.

    Parameters
    ----------
    formula, data, env, subset
        As for `lm`.
    estimator
        A regressor, a classifier or a pipeline. It is copied, never changed.
    event
        Of two classes, the one whose probability is predicted. By default 1, True or the second level.
    seed
        Gives each ``random_state`` that is None a seed of its own. By default it comes from the seed of the validation.
    weights
        As for `lm`. They become the ``sample_weight`` of the estimator, or of a pipeline's last step.
    encode
        By default the estimator gets the model matrix, without the intercept, as a DataFrame. Incomplete rows are
        dropped, unless it holds an imputer.
        With False it gets the formula's variables as they are, with their text and their gaps.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> result = cv(learner("mpg ~ scale(horsepower) + scale(weight)", Ridge(alpha=1.0)), dataset("auto"), seed=1)
    >>> summary(result, metrics="rmse").estimate.round(1).item()
    4.3
    """
    model = Learner(
        formula=formula,
        estimator=estimator,
        event=event,
        seed=seed,
        env=env,
        weights=weights,
        subset=subset,
        encode=encode,
    )
    return fit_or_specify(model, data)
