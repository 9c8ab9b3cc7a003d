"""The rule of a recalibration: one rule's linear predictor, as a column for another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers
from rvalid.links import LINKS
from rvalid.rules.notation import Env, numeral
from rvalid.rules.rule import Rule, RuleAround
from rvalid.rules.sums import Style

PREDICTOR = "lp"
_LINKS = {"identity": "({})", "log": "log({})", "logit": "qlogis({})", "inverse": "(1/({}))", "1/mu^2": "(({})^-2)"}
_LINKS |= {
    "sqrt": "sqrt({})",
    "probit": "qnorm({})",
    "cloglog": "log(-log(1 - ({})))",
    "cauchit": "tan(pi * ({} - 0.5))",
}


@dataclass(frozen=True, eq=False)
class RecalibratedRule(RuleAround):
    """`line` predicts from the column `lp`, the linear predictor of the original rule, `inner`.

    If that has none, `lp` is the `link_name` of its prediction, held within the `limits`.
    """

    line: Rule
    link_name: str = "identity"
    limits: tuple[float, float] = (-np.inf, np.inf)

    def _scored(self, table: Table, env: Env) -> Table:
        if self.inner.has_link:
            score = self.inner.link(table, env)
        else:
            score = LINKS[self.link_name].apply(np.clip(self.inner.predict(table, env), *self.limits))
        scores = {**self.inner.other_scores(table, env), PREDICTOR: score}
        columns = self.inner.inputs(table, env).columns
        return replace(table, columns={**columns, **{name: Numbers(values) for name, values in scores.items()}})

    def _line_style(self, style: Style) -> Style:
        if self.inner.has_link:
            score = f"({self.inner.link_line(style)})"
        else:
            (score,), (low, high) = self.inner.lines(style), self.limits
            score = f"pmax({score}, {numeral(low)})" if low > -np.inf else score
            score = _LINKS[self.link_name].format(f"pmin({score}, {numeral(high)})" if high < np.inf else score)
        for part in self.inner.parts():
            style = part.styled(style) if isinstance(part, RuleAround) else style
        return replace(style, meanings={**style.meanings, PREDICTOR: score})

    def predict(self, table: Table, env: Env) -> Floats:
        return self.line.predict(self._scored(table, env), env)

    def lines(self, style: Style) -> list[str]:
        return self.line.lines(self._line_style(style))

    @property
    def has_link(self) -> bool:
        return True

    def link(self, table: Table, env: Env) -> Floats:
        return self.line.link(self._scored(table, env), env)

    def link_line(self, style: Style) -> str:
        return self.line.link_line(self._line_style(style))

    def texts(self) -> Iterator[str]:
        yield from self.inner.texts()
        yield from self.line.texts()

    def parts(self) -> Iterator[Rule]:
        yield from super().parts()
        yield from self.line.parts()

    def made_columns(self) -> list[str]:
        return [PREDICTOR]

    def pooled(self, rules: Sequence[Any]) -> Rule:
        return replace(self, line=self.line.pooled([rule.line for rule in rules]))
