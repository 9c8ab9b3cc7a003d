"""Terms that tell a model which of its values were filled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from rvalid.errors import RvalidError
from rvalid.formula.syntax import Name, Node, deparse, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Model
from rvalid.models.base.wrappers import Wrapped
from rvalid.models.base.written_rules import HasRule, rule_of
from rvalid.procedures.base_models import RewritesFormula, map_base_models
from rvalid.rules.imputation import FlaggingRule
from rvalid.rules.rule import Rule
from rvalid.text import clip


def indicators_for(table: Table, names: Iterable[str]) -> dict[str, str]:
    """The name of each gappy column's indicator. Columns that are missing in the same rows share the first's."""
    by_pattern: dict[bytes, str] = {}
    indicators = {}
    for name in names:
        gaps = table.columns[name].missing()
        if not gaps.any():
            continue
        if f"{name}_missing" in table.header:
            raise RvalidError(
                f"indicator=True would add a column {clip(name + '_missing')!r}, but the data have one. Rename it."
            )
        indicators[name] = by_pattern.setdefault(gaps.tobytes(), f"{name}_missing")
    return indicators


def with_flags(table: Table, indicators: Mapping[str, str]) -> Table:
    """The table with a column for each indicator: 1 where any column that it stands for is missing."""
    flags: dict[str, Numbers] = {}
    for name, indicator in indicators.items():
        if name in table.columns:
            earlier = flags[indicator].values > 0 if indicator in flags else False
            flags[indicator] = Numbers((table.columns[name].missing() | earlier).astype(float))
    return replace(table, columns={**table.columns, **flags})


def with_indicator_terms(model: Model, indicators: Mapping[str, str], header: tuple[str, ...]) -> Model:
    """Each formula within the model gains the indicators of its own columns."""

    def extra(base: Model) -> list[str]:
        nodes = [node for part in base.parts() for node in part.variables(header).values()]
        own = [indicators[name] for node in nodes for name in names_in(node) if name in indicators]
        return [deparse(Name(indicator)) for indicator in dict.fromkeys(own)]

    def extended(base: Model) -> Model:
        if isinstance(base, RewritesFormula):
            return base.with_terms(extra)
        if not isinstance(base, FormulaModel):
            raise RvalidError(f"indicator=True adds terms to a formula, and {clip(repr(base))} cannot take them.")
        return base.with_arguments({"formula": " + ".join([base.formula, *extra(base)])})

    return map_base_models(model, extended) if indicators else model


@dataclass(frozen=True, eq=False, kw_only=True)
class Flagged(Wrapped, HasRule):
    """Marks the gaps of new rows before they are filled."""

    indicators: Mapping[str, str]

    def passed_on(self, table: Table) -> Table:
        return with_flags(table, self.indicators)

    def rule(self, training: Table) -> Rule:
        wanted = {name for node in self.inner.needs() for name in names_in(node)}
        columns: dict[str, list[str]] = {}
        for name, indicator in self.indicators.items():
            if indicator in wanted:
                columns.setdefault(indicator, []).append(name)
        return FlaggingRule(rule_of(self.inner, self.passed_on(training)), columns)

    def needs(self) -> list[Node]:
        inner = self.inner.needs()
        wanted = {name for node in inner for name in names_in(node)}
        return [*inner, *(Name(name) for name, indicator in self.indicators.items() if indicator in wanted)]
