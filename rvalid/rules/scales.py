"""The rule of a model of log(y) or the like, brought back to the scale of y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers
from rvalid.rules.notation import Env, numbers_of, substituted
from rvalid.rules.rule import Rule, RuleAround
from rvalid.rules.sums import Style

TRANSFORMED = "z"
"""What an inverse calls the prediction on the transformed scale."""


class Smearing(NamedTuple):
    """A few errors with their shares, whose mean stands for that of the residuals at predictions within `limits`."""

    errors: Floats
    shares: Floats
    limits: tuple[float, float] = (-np.inf, np.inf)


def mean_smearing(smearings: Sequence[Smearing]) -> Smearing:
    errors, shares, limits = zip(*smearings, strict=True)
    common = max(low for low, _ in limits), min(high for _, high in limits)
    return Smearing(np.concatenate(errors), np.concatenate(shares) / len(smearings), common)


@dataclass(frozen=True, eq=False)
class BackTransformingRule(RuleAround):
    """The mean of the `inverse` over the prediction plus each error.

    In a mixed model, a row that has no random effect takes the smearing `for_new_clusters`.
    """

    inverse: str
    smearing: Smearing
    for_new_clusters: Smearing | None = None

    @property
    def has_link(self) -> bool:
        return False

    def predict(self, table: Table, env: Env) -> Floats:
        predicted = self.inner.predict(table, env)
        if self.for_new_clusters is None:
            return self._means(predicted, self.smearing)
        is_new = predicted == self.inner.fixed_part().predict(table, env)
        means = self._means(np.where(is_new, np.nan, predicted), self.smearing)
        means[is_new] = self._means(predicted[is_new], self.for_new_clusters)
        return means

    def _means(self, predicted: Floats, smearing: Smearing) -> Floats:
        means = np.zeros(len(predicted))
        for error, share in zip(smearing.errors, smearing.shares, strict=True):
            means += share * numbers_of(
                self.inverse, Table({TRANSFORMED: Numbers(predicted + error)}, len(means), ()), {}
            )
        low, high = smearing.limits
        if len(lost := predicted[(np.isnan(means) | (predicted < low) | (predicted > high)) & ~np.isnan(predicted)]):
            raise RvalidError(
                f"A prediction of {lost[0]:.4g} is too near to values that the transformed response cannot take, or "
                "too far from those of the training rows, to be transformed back. Model the log of the response."
            )
        return means

    def lines(self, style: Style) -> list[str]:
        (line,) = self.inner.lines(style)
        if self.for_new_clusters is None:
            return [self._line(line, self.smearing, style)]
        (fixed,) = self.inner.fixed_part().lines(style)
        known, new = self._line(line, self.smearing, style), self._line(fixed, self.for_new_clusters, style)
        return [f"ifelse({line} == {fixed}, {new}, {known})"]

    def _line(self, line: str, smearing: Smearing, style: Style) -> str:
        terms = []
        for error, share in zip(smearing.errors, smearing.shares, strict=True):
            shifted = f"{line} {'+' if error > 0 else '-'} {style.number(abs(error))}" if error else line
            is_argument = f"({TRANSFORMED})" in self.inverse and self.inverse.count(TRANSFORMED) == 1
            back = substituted(self.inverse, {TRANSFORMED: shifted if is_argument else f"({shifted})"})
            terms.append(back if share == 1 else f"{style.number(share)} * ({back})")
        return " + ".join(terms)

    def fixed_part(self) -> Rule:
        smearing = self.for_new_clusters or self.smearing
        return replace(self, inner=self.inner.fixed_part(), smearing=smearing, for_new_clusters=None)

    def pooled(self, rules: Sequence[Any]) -> Rule:
        """The mean prediction on the transformed scale, smeared over the errors of every imputation."""
        for_new = self.for_new_clusters and mean_smearing([rule.for_new_clusters for rule in rules])
        inner = self.inner.pooled([rule.inner for rule in rules])
        return replace(
            self, inner=inner, smearing=mean_smearing([rule.smearing for rule in rules]), for_new_clusters=for_new
        )
