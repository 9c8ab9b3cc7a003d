"""What every model provides: how it reads data, how it is trained, and what training gives."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.parser import parse_expression, parse_formula
from rvalid.formula.reading import check_env, check_subtracted, read_columns
from rvalid.formula.syntax import Node, names_in
from rvalid.formula.terms import Terms, expand
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import as_vector, per_row, unknown_column
from rvalid.models.notes import Note
from rvalid.models.outcomes import Outcome
from rvalid.splits.folds import Splits
from rvalid.text import clip, suggestion

if TYPE_CHECKING:
    from rvalid.models.fits import Fit

Want = Literal["test", "everywhere", "coefficients"]
"""What is asked of each fold: predictions for its test rows, for all rows as well, or its coefficients."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete rows for one model to train on, with what a model that resamples them again must respect.

    `source` tells which rows are copies of one another. `context` is the table before incomplete rows were dropped,
    with the positions kept: a plain fit learns its terms from that, as in R.
    """

    table: Table
    outcome: Outcome
    seed: int | None = None
    groups: Ints | None = None
    time: Ints | Floats | None = None
    source: Ints | None = None
    context: tuple[Table, Ints] | None = None
    threshold: float | None = None
    method: str = "auto"
    errors: str = "raise"

    @property
    def is_resample(self) -> bool:
        return self.source is not None

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            outcome=self.outcome.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            source=rows if self.source is None else self.source[rows],
            context=None,
        )


@dataclass(eq=False)
class Solved:
    """Results for a list of folds. `exact` marks those that a shortcut solved; `reason` says why not all."""

    exact: Mask
    predicted: Floats
    everywhere: Floats | None = None
    coefficients: pd.DataFrame | None = None
    apparent: Floats | None = None
    notes: list[tuple[Note, Ints]] = field(default_factory=list)
    reason: str = ""
    failures: dict[int, str] = field(default_factory=dict)
    choices: dict[int, pd.DataFrame] = field(default_factory=dict)


class Trained(ABC):
    """A model trained on a sample."""

    notes: Sequence[Note]
    design: Design

    @abstractmethod
    def predict(self, table: Table) -> Floats:
        """The expected response, or the probability of the event, with NaN where a predictor is missing."""

    def fitted(self, sample: Sample) -> Floats:
        """Predictions for the training rows."""
        return self.predict(sample.table)

    @property
    def final(self) -> "Trained":
        """The model that predicts, which after tuning is the chosen one."""
        return self

    @property
    def choice(self) -> pd.DataFrame | None:
        """The table of candidates, if training was a choice among models."""
        return None

    def coefficients(self) -> pd.Series:
        raise RvalidError("Only an lm or a glm has coefficients. For a forest or a learner see fit.estimator.")


class Model(ABC):
    """An immutable specification of a model."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The name of the model in results."""

    @abstractmethod
    def parts(self) -> "Sequence[FormulaModel]":
        """The models with a formula that training may fit."""

    @abstractmethod
    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        """The columns that training needs."""

    @abstractmethod
    def train(self, sample: Sample) -> Trained:
        """Fit without warning: what went amiss is in the result's notes."""

    @property
    def gives_scores(self) -> bool:
        """Whether it classifies by the sign of a score, having no probabilities."""
        return False

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> Solved | str:
        """What refitting would give, for the folds where that can be had exactly, or else why not."""
        return "only lm and glm have a shortcut"

    def fit(self, data: Any) -> "Fit":
        """Fit the model to a table."""
        from rvalid.models.fits import fit_model

        return fit_model(self, data)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FormulaModel(Model):
    """A model whose response and predictors come from one formula."""

    formula: str
    env: Mapping[str, Any] = field(default_factory=dict)
    weights: Any = None
    event: Any = None

    def __post_init__(self) -> None:
        parsed = parse_formula(self.formula)
        if parsed.response is None:
            raise RvalidError(f"The formula {clip(self.formula)!r} has no response. Put one before the ~.")
        object.__setattr__(self, "env", check_env(self.env, [parsed.response, parsed.predictors], self.weights))
        if not isinstance(self.weights, str | None):
            vector = as_vector(self.weights, "weights").copy()
            object.__setattr__(self, "weights", vector if isinstance(self.weights, pd.Series) else vector.array)

    @property
    def label(self) -> str:
        return self.formula

    def parts(self) -> "Sequence[FormulaModel]":
        return [self]

    @abstractmethod
    def outcome(self, name: str, value: Value, weights: Floats | None) -> Outcome:
        """Check and code the response."""

    def terms(self, header: tuple[str, ...]) -> Terms:
        return expand(self.formula, header)

    def nodes(self, header: tuple[str, ...]) -> list[Node]:
        """The response and the variables."""
        terms = self.terms(header)
        return [*filter(None, [terms.response]), *terms.variables.values()]

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        header = tuple(frame.columns)
        columns = read_columns(self.nodes(header), frame, self.env)
        check_subtracted(self.terms(header), frame, self.env)
        return columns | self.read_weights(frame)

    def learn(self, sample: Sample) -> tuple[Variables, Design]:
        """The design, learned on a sample, and its variables there."""
        table, rows = sample.context or (sample.table, None)
        return lay_out(*evaluate(self.terms(table.header), table, self.env), sample.table.n, rows)

    @property
    def weights_key(self) -> str:
        """A name for the weights among the columns, which differs between models with different weights."""
        if isinstance(self.weights, str | None):
            return f"(weights) {self.weights}"
        return "(weights) " + hashlib.sha256(pd.util.hash_array(np.asarray(self.weights)).tobytes()).hexdigest()

    def read_weights(self, frame: pd.DataFrame) -> dict[str, Value]:
        if self.weights is None:
            return {}
        if isinstance(self.weights, str) and self.weights not in frame.columns:
            try:
                node = parse_expression(self.weights)
            except RvalidError:
                raise unknown_column(frame, self.weights) from None
            table = Table(read_columns([node], frame, self.env), len(frame), ())
            value = Evaluator(table, self.env, {}).variable(node)
        else:
            value = to_value(
                per_row(frame, self.weights, "weights"), self.weights if isinstance(self.weights, str) else "weights"
            )
        if isinstance(value, Factor) or value.values.ndim > 1:
            raise RvalidError(getattr(value, "suspicion", "") or "weights must be one number for each row.")
        if (value.values < 0).any() or np.isinf(value.values).any():
            raise RvalidError("weights must be finite and not negative.")
        return {self.weights_key: value}

    def prior_weights(self, table: Table) -> Floats | None:
        value = table.columns.get(self.weights_key)
        return value.values if isinstance(value, Numbers) else None

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        """A copy with other arguments, or other values for names in the formula."""
        own = [item.name for item in fields(self)]
        parsed = parse_formula(self.formula)
        named = names_in(parsed.predictors)
        for name in arguments:
            if name not in own and name not in named:
                hint = suggestion(str(name), [*own, *named])
                raise RvalidError(f"{name!r} is neither an argument of the model nor a name in its formula.{hint}")
        changes = {name: value for name, value in arguments.items() if name in own}
        values = {name: value for name, value in arguments.items() if name not in own}
        changes.setdefault("env", {**self.env, **values})
        return replace(self, **changes)

    def describe(self, function: str, *arguments: str) -> str:
        """The call that makes this model."""
        weights = (
            []
            if self.weights is None
            else [f"weights={self.weights!r}" if isinstance(self.weights, str) else "weights=..."]
        )
        event = [] if self.event is None else [f"event={self.event!r}"]
        return f"{function}({', '.join([repr(self.formula), *arguments, *weights, *event])})"
