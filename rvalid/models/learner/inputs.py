"""What an estimator is given: a frame of predictors, and the classes under the user's own labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rvalid.formula.design import Design, Variables, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import Name
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.learner.meta_estimators import parts
from rvalid.responses.classes import as_typed
from rvalid.responses.response import Response

_REFUSED_IN_NAMES = re.compile(r'[][{}<>",:\s]+')


def column_names_to_try(names: Sequence[str], estimator: Any) -> list[list[str]]:
    """The columns' names to try: R's, and then R's without the punctuation that some libraries refuse.

    LightGBM and XGBoost are known to. A name by which a setting picks out a column never changes.
    """
    within = list(parts(estimator))
    picked = {part for part in within if isinstance(part, str)}
    own = _distinct(names)
    plain = _distinct([name if name in picked else _REFUSED_IN_NAMES.sub("_", name) for name in names])
    is_strict = any(type(part).__module__.startswith(("lightgbm", "xgboost")) for part in within)
    return [plain] if is_strict or plain == own else [own, plain]


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        while name in distinct:
            name += "_"
        distinct[name] = None
    return list(distinct)


def labels_to_try(response: Response, estimator: Any) -> list[NDArray[Any]]:
    """The classes' labels to try: the user's, and then numbers from 0, which are all that XGBoost takes."""
    if not response.levels:
        return [np.empty(0)]
    labels = _labels(response, estimator)
    codes = np.cumsum(np.isin(np.arange(len(labels)), response.values)) - 1
    return [labels] if np.array_equal(labels, codes) else [labels, codes]


def _labels(response: Response, estimator: Any) -> NDArray[Any]:
    """Each class as it was in the data, so that a setting such as `class_weight` finds it.

    A formula knows the levels of a factor only as text. They stay text if a setting spells one so.
    """
    levels = response.levels
    is_spelled = any(isinstance(part, str) and part in levels for part in parts(estimator))
    if not is_spelled and set(levels) == {"FALSE", "TRUE"}:
        return np.array([level == "TRUE" for level in levels])
    if not is_spelled and isinstance(as_typed(levels)[0], int):
        return np.array(as_typed(levels))
    return np.array(levels, object)


def learn_with_gaps(model: Specification, sample: Sample) -> tuple[Variables, Design]:
    """As `Specification.learn`, but a missing value is kept, and leaves a gap in each column that depends on it."""
    table, rows = sample.context or (sample.table, None)
    variables, design = evaluate(model.terms(table.header), table, model.env)
    without_gaps: Variables = {
        label: replace(value, values=np.where(np.isnan(value.values), 0, value.values))
        if isinstance(value, Numbers)
        else value
        for label, value in variables.items()
    }
    design = lay_out(without_gaps, design, sample.table.n, rows)[1]
    return design.variables(sample.table), design


def model_matrix_of(design: Design, variables: Variables, n: int) -> pd.DataFrame:
    """Without the intercept."""
    first = int(design.terms.intercept)
    return pd.DataFrame(design.columns(variables, n)[first:].T, columns=list(design.names[first:]))


@dataclass(frozen=True, eq=False)
class Unencoded(Design):
    """A design that only evaluates its variables. Gaps and new levels are left to the estimator."""

    def variables(self, table: Table) -> Variables:
        evaluator = Evaluator(table, self.env, self.store, new_rows=table is not self.source)
        return {label: evaluator.variable(node) for label, node in self.terms.variables.items()}


def learn_unencoded(model: Specification, sample: Sample) -> tuple[Variables, Design]:
    """As `Specification.learn`, with a name for each variable in place of the model matrix's."""
    table, rows = sample.context or (sample.table, None)
    terms = model.terms(table.header)
    learned = evaluate(terms, table, model.env)[1]
    design = Unencoded(terms, table, model.env, learned.store, {}, learned.effects, (), tuple(terms.variables))
    variables = design.variables(table)
    return {label: value if rows is None else value.take(rows) for label, value in variables.items()}, design


def variables_of(design: Design, variables: Variables, n: int) -> pd.DataFrame:
    """A column for each variable, or several for one such as poly(x, 2), with the types that pandas would give."""
    columns: dict[str, Any] = {}
    for label, value in variables.items():
        node = design.terms.variables[label]
        name = node.name if isinstance(node, Name) else label
        if isinstance(value, Factor):
            columns[name] = _categories(value)
        elif value.values.size == len(value):
            columns[name] = _numbers(value)
        else:
            suffixes = value.names or [str(j + 1) for j in range(value.values.shape[1])]
            columns |= {name + suffix: column for suffix, column in zip(suffixes, value.values.T, strict=True)}
    return pd.DataFrame(columns, pd.RangeIndex(n))


def _categories(factor: Factor) -> Any:
    if factor.origin == "text":
        return factor.by_level(np.array(factor.levels, object), np.array(np.nan, object))
    return pd.Categorical.from_codes(factor.codes, list(as_typed(factor.levels)), ordered=factor.ordered)


def _numbers(numbers: Numbers) -> Any:
    values = numbers.values.reshape(-1)
    if numbers.kind == "date":
        return pd.to_datetime(np.rint(values * 86_400_000), unit="ms")
    if numbers.kind == "numeric" or not numbers.finite:
        return values
    return values.astype(bool if numbers.kind == "logical" else np.int64)
