"""A formula with its weights, subset and offset: what a model reads from the data, and how it codes the response."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.lags import LagColumn, lag_columns, named_for
from rvalid.formula.parser import parse_expression, parse_formula
from rvalid.formula.reading import check_env, check_subtracted, may_be_factor, read_columns
from rvalid.formula.syntax import Node, deparse, walk
from rvalid.formula.terms import Terms, expand
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import as_vector, per_row, unknown_column
from rvalid.models.base.sample import Sample
from rvalid.responses.response import Response
from rvalid.text import clip


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Specification(ABC):
    """`subset` and `offset` are R expressions. With `accepts_gaps`, a row is kept though a predictor is missing."""

    specials: ClassVar[tuple[str, ...]] = ()
    """Which of "Surv", "strata" and "|" the model gives a meaning to."""

    formula: str
    env: Any = None
    weights: Any = None
    event: Any = None
    subset: str | None = None
    offset: str | None = None
    accepts_gaps: bool = False

    def __post_init__(self) -> None:
        parsed = parse_formula(self.formula)
        if parsed.response is None:
            raise RvalidError(f"The formula {clip(self.formula)!r} has no response. Put one before the ~.")
        nodes = [parsed.response, parsed.predictors]
        for name, example, otherwise in (
            ("subset", "year > 75", "For rows that you have picked, pass data[mask] or data.iloc[positions]."),
            ("offset", "log(exposure)", "Make a vector a column of the data first."),
        ):
            given = getattr(self, name)
            if not isinstance(given, str | None):
                raise RvalidError(f"{name} must be an R expression in quotes, as in {name}={example!r}. {otherwise}")
            if given is not None:
                nodes.append(parse_expression(given))
        object.__setattr__(self, "env", check_env(self.env, nodes, self.weights))
        if not isinstance(self.weights, str | None):
            vector = as_vector(self.weights, "weights").copy()
            object.__setattr__(self, "weights", vector if isinstance(self.weights, pd.Series) else vector.array)

    @abstractmethod
    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        """Check and code the response."""

    @property
    def full_formula(self) -> str:
        """The formula, with `offset` among its terms."""
        if self.offset is None:
            return self.formula
        return f"{self.formula} + offset({self.offset})"

    def terms(self, header: tuple[str, ...]) -> Terms:
        terms = expand(self.full_formula, header, self.specials)
        if not self.env or "lag" not in self.full_formula:
            return terms
        variables = {label: named_for(node, self.env) for label, node in terms.variables.items()}
        return replace(terms, variables=variables, response=terms.response and named_for(terms.response, self.env))

    def response_node(self, header: tuple[str, ...]) -> Node:
        """The left side of the formula."""
        node = self.terms(header).response
        assert node is not None
        return node

    def coded_factors(self, table: Table) -> dict[str, Factor]:
        """The factors that training turns into columns, by label, in a table's rows."""
        terms = self.terms(table.header)
        evaluator = Evaluator(table, self.env, {})
        values = {
            label: evaluator.variable(node)
            for label, node in terms.variables.items()
            if label not in terms.strata and may_be_factor(node, table, self.env)
        }
        return {label: value for label, value in values.items() if isinstance(value, Factor)}

    def other_variables(self, header: tuple[str, ...]) -> dict[str, Node]:
        """Variables that the model needs in every row but that make no columns, such as a grouping factor."""
        return {}

    def never_filled(self, header: tuple[str, ...]) -> dict[str, Node]:
        """What a row must have even if the model accepts gaps: its offsets and the other variables."""
        terms = self.terms(header)
        return {label: terms.variables[label] for label in terms.offsets} | self.other_variables(header)

    def response_store(self) -> dict[str, Any]:
        """What the response, such as `y > median(y)`, has already learned from other rows and must keep."""
        return {}

    def variables(self, header: tuple[str, ...]) -> dict[str, Node]:
        """All that the predictions depend on, offsets included."""
        return self.terms(header).variables | self.other_variables(header)

    def nodes(self, header: tuple[str, ...]) -> list[Node]:
        """The response and the variables."""
        return [self.response_node(header), *self.variables(header).values()]

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        """The columns that training needs."""
        header = tuple(frame.columns)
        columns = read_columns(self.nodes(header), frame, self.env)
        check_subtracted(self.terms(header), frame, self.env)
        return columns | self.read_weights(frame)

    def lags(self, header: tuple[str, ...]) -> list[LagColumn]:
        return lag_columns(self.nodes(header), self.env) if "lag" in self.full_formula else []

    def learn(self, sample: Sample) -> tuple[Variables, Design]:
        """The design, learned on a sample, and its variables there."""
        table, rows = sample.context or (sample.table, None)
        return lay_out(*evaluate(self.terms(table.header), table, self.env), sample.table.n, rows)

    def response_in(self, table: Table) -> Response:
        """The response of a table's rows, none of which lacks it."""
        node = self.response_node(table.header)
        value = Evaluator(table, self.env, self.response_store()).variable(node)
        return self.code_response(deparse(node), value, self.prior_weights(table))

    def selected(self, frame: pd.DataFrame) -> Mask | None:
        """The rows that `subset` keeps. As in R, it drops those where it is missing."""
        if self.subset is None:
            return None
        value = self._evaluate(parse_expression(self.subset), frame)
        if isinstance(value, Factor) or value.kind != "logical" or value.values.ndim > 1:
            raise RvalidError(f"subset must be TRUE or FALSE in each row, which {clip(self.subset)!r} is not.")
        return np.asarray(value.values == 1)

    def _evaluate(self, node: Node, frame: pd.DataFrame, store: dict[str, Any] | None = None) -> Value:
        if lag_columns([node], self.env):
            raise RvalidError(
                f"lag() belongs in the formula, not in {clip(deparse(node))!r}. Make that a column first."
            )
        table = Table(read_columns([node], frame, self.env), len(frame), ())
        return Evaluator(table, self.env, {} if store is None else store).variable(node)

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
            value = self._evaluate(node, frame)
        else:
            name = self.weights if isinstance(self.weights, str) else "weights"
            value = to_value(per_row(frame, self.weights, "weights"), name)
        if isinstance(value, Factor) or value.values.ndim > 1:
            raise RvalidError(getattr(value, "suspicion", "") or "weights must be one number for each row.")
        if (value.values < 0).any() or np.isinf(value.values).any():
            raise RvalidError("weights must be finite and not negative.")
        return {self.weights_key: value}

    def learned_by_weights(self, frame: pd.DataFrame) -> dict[Node, Any]:
        """The calls in an expression for the weights that learn from the rows, with what they found."""
        if not isinstance(self.weights, str) or self.weights in frame.columns:
            return {}
        node, store = parse_expression(self.weights), dict[str, Any]()
        self._evaluate(node, frame, store)
        return {part: store[deparse(part)] for part in walk(node) if deparse(part) in store}

    @property
    def weights_are_frequencies(self) -> bool:
        """Whether the weights are declared to be numbers of cases, so that the data are a frequency table."""
        return False

    def prior_weights(self, table: Table) -> Floats | None:
        value = table.columns.get(self.weights_key)
        return value.values if isinstance(value, Numbers) else None

    def fitting_weights(self, sample: Sample) -> Floats | None:
        """Prior weights times binomial trials."""
        prior = self.prior_weights(sample.table)
        trials = sample.response.trials
        if trials is None or (sample.response.needs_weights and prior is not None):
            return prior
        return trials if prior is None else prior * trials

    def row_weights(self, sample: Sample) -> Floats:
        """The `fitting_weights`, or ones if there are none. They cannot all be zero."""
        weights = self.fitting_weights(sample)
        if weights is not None and not weights.any():
            raise RvalidError("Every training row has a weight of zero.")
        return np.ones(sample.table.n) if weights is None else weights

    def describe(self, function: str, *arguments: str) -> str:
        """The call that makes this model."""
        written = [repr(self.formula), *arguments]
        if self.weights is not None:
            written.append(f"weights={self.weights!r}" if isinstance(self.weights, str) else "weights=...")
        for name in ("subset", "offset", "event"):
            if getattr(self, name) is not None:
                written.append(f"{name}={getattr(self, name)!r}")
        return f"{function}({', '.join(written)})"
