"""The fits to several imputations, as one model, by Rubin's rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.families import Family
from rvalid.fits.tidy import is_inference
from rvalid.formula.syntax import Node, names_in
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasImputedFits,
    HasInference,
    HasLink,
    HasRandomEffects,
    WrapsOutOfBag,
)
from rvalid.models.base.fold_results import out_of_bag_means
from rvalid.models.base.model import Model
from rvalid.models.base.printing import coefficient_lines
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasDeviance
from rvalid.models.base.trained import Ability, Choice, Trained
from rvalid.models.base.wrappers import without_random_effects
from rvalid.models.base.written_rules import HasRule, rule_of
from rvalid.rules.imputation import PooledRule
from rvalid.rules.rule import Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledFit(
    Trained,
    HasCoefficients,
    HasImputedFits,
    HasInference,
    HasLink,
    HasOwnRecalibration,
    HasRandomEffects,
    HasRule,
    WrapsOutOfBag,
):
    """It has an ability if its fits do. A row with no gap is predicted by the mean coefficients, which it prints.

    A row with gaps gets the mean of the predictions for its imputations.
    """

    fits: Sequence[Trained]
    family: Family | None

    @classmethod
    def of(cls, fits: Sequence[Trained], family: Family | None) -> Self:
        notes = list(dict.fromkeys(note for fit in fits for note in fit.notes))
        choices = tuple(_commonest(made) for made in zip(*(fit.choices for fit in fits), strict=False))
        if family is None and (glm := fits[0].can(HasDeviance)):  # The winner among candidates of several kinds.
            family = glm.family
        return cls(design=fits[0].design, notes=notes, choices=choices, fits=fits, family=family)

    def can(self, ability: type[Ability]) -> Ability | None:
        all_can = ability in (HasImputedFits, WrapsOutOfBag) or len(self._each(ability)) == len(self.fits)
        return self if isinstance(self, ability) and all_can else None

    def _each(self, ability: type[Ability]) -> list[Ability]:
        return [able for fit in self.fits if (able := fit.can(ability)) is not None]

    def predict(self, table: Table) -> Floats:
        complete = np.flatnonzero(~self._has_gaps(table))
        if len(complete) == table.n:
            return self._by_mean_coefficients(table)
        predicted = np.asarray(np.mean([fit.predict(table) for fit in self.fits], axis=0))
        if len(complete):
            predicted[complete] = self._by_mean_coefficients(table.take(complete))
        return predicted

    def out_of_bag_means(self, table: Table) -> Floats | None:
        found = [means for fit in self.fits if (means := out_of_bag_means(fit, table)) is not None]
        return np.ma.masked_invalid(found).mean(axis=0).filled(np.nan) if found else None

    def _has_gaps(self, table: Table) -> Mask:
        names = {name for fit in self.fits for node in fit.final.needs() for name in names_in(node)}
        gaps = [value.missing() for name, value in table.columns.items() if name in names]
        return np.asarray(np.any([np.zeros(table.n, bool), *gaps], axis=0))

    def _by_mean_coefficients(self, table: Table) -> Floats:
        if self.family is None or not self.can(HasLink):
            return self.fits[0].pooled(self.fits, table)
        return self.family.mean(self._mean_link(table))

    def _mean_link(self, table: Table) -> Floats:
        links = [linked.link(fit.inputs(table)) for fit, linked in zip(self.fits, self._each(HasLink), strict=True)]
        return np.asarray(np.mean(links, axis=0))

    def classify(self, table: Table) -> Ints | None:
        """The majority's class, if the fits have a rule of their own."""
        votes = []
        for fit in self.fits:
            if (called := fit.classify(table)) is None:
                return None
            votes.append(called)
        tallies = [np.sum(np.equal(votes, position), axis=0) for position in range(int(np.max(votes, initial=0)) + 1)]
        return np.asarray(np.argmax(tallies, axis=0))

    def link(self, table: Table) -> Floats:
        gaps = self._has_gaps(table)
        if self.family is None or not gaps.any():
            return self._mean_link(table)
        with np.errstate(all="ignore"):
            return np.where(gaps, self.family.curve.apply(self.predict(table)), self._mean_link(table))

    def rule(self, training: Table) -> Rule:
        link = None if self.family is None else self.family.link
        return PooledRule.of([rule_of(fit, training) for fit in self.fits], link)

    def needs(self) -> list[Node]:
        return [node for fit in self.fits for node in fit.needs()]

    def check_new_rows(self, table: Table) -> list[str]:
        return self.fits[0].check_new_rows(table)

    @property
    def caveats(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(caveat for fit in self.fits for caveat in fit.caveats))

    @property
    def why_no_inference(self) -> str:
        return self.fits[0].why_no_inference

    def why_not(self, ability: type) -> str:
        if not self.fits[0].can(ability):
            return self.fits[0].why_not(ability)
        return (
            f"It pools {len(self.fits)} imputations, each with a likelihood and residuals of its own. Use tidy for "
            "tests and intervals by Rubin's rules, and cv to compare models."
        )

    @property
    def intercept_words(self) -> str:
        return self._each(HasOwnRecalibration)[0].intercept_words

    def recalibration(self, formula: str) -> Model:
        return self._each(HasOwnRecalibration)[0].recalibration(formula)

    def completed(self, table: Table) -> Table:
        first, filled = self.fits[0].final.can(HasOwnRecalibration), self.fits[0].inputs(table)
        return filled if first is None else first.completed(filled)

    def fixed_part(self, within: Sample | None = None) -> Self:
        return replace(self, fits=[without_random_effects(fit, within) or fit for fit in self.fits])

    def random_parameters(self) -> pd.DataFrame:
        return _mean_estimates([fit.random_parameters() for fit in self._each(HasRandomEffects)])

    def modes(self) -> pd.DataFrame:
        return _mean_estimates([fit.modes() for fit in self._each(HasRandomEffects)])

    def coefficients(self) -> pd.Series:
        estimates = _by_imputation([fit.coefficients() for fit in self._each(HasCoefficients)])
        return estimates.mean(axis=1, skipna=False).rename("estimate")

    @property
    def ratio_name(self) -> str:
        return self._each(HasInference)[0].ratio_name

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        """Each fit's `tidy`, indexed by the columns that name a coefficient."""
        tables = [fit.tidy(None) for fit in self._each(HasInference)]
        keys = tables[0].loc[:, :"term"].columns.union(tables[0].select_dtypes(exclude="number").columns, sort=False)
        return [table.set_index(list(keys)) for table in tables]

    def tidy(self, level: float | None) -> pd.DataFrame:
        from scipy.stats import t

        estimates = _by_imputation([table.estimate for table in self._tables])
        std_errors = _by_imputation([table.std_error for table in self._tables])
        pooled = pool(estimates.to_numpy().T, std_errors.to_numpy().T, self.glance().get("df_residual", np.inf))
        with np.errstate(all="ignore"):
            statistic = pooled.estimate / pooled.std_error
        columns = {
            "estimate": pooled.estimate,
            "std_error": pooled.std_error,
            "statistic": statistic,
            "p_value": 2 * t.sf(np.abs(statistic), pooled.df),
        }
        if level is not None:
            half = t.ppf((1 + level) / 2, pooled.df) * pooled.std_error
            columns |= {"conf_low": pooled.estimate - half, "conf_high": pooled.estimate + half}
        for name in self._tables[0].columns.difference([*columns, "df"]):
            columns[name] = _by_imputation([table[name] for table in self._tables]).mean(axis=1).to_numpy()
        table = pd.DataFrame(columns, estimates.index).reset_index()
        order = [name for name in self._each(HasInference)[0].tidy(None) if name in table]
        return table[[*order, *(name for name in table if name not in order)]]

    def glance(self) -> dict[str, Any]:
        """Means over the imputations. A mean of tests or of standard errors means nothing, so those are left out."""
        rows = [fit.glance() for fit in self._each(HasInference)]
        means = {}
        for name, first in rows[0].items():
            values = [row.get(name, np.nan) for row in rows]
            if isinstance(first, Real) and not is_inference(name):
                means[name] = first if len(set(values)) == 1 else float(np.mean(values))
        return means | {"imputations": len(rows)}

    def covariance(self) -> pd.DataFrame:
        within = [fit.covariance() for fit in self._each(HasInference)]
        own = zip(self._tables, within, strict=True)
        estimates = _by_imputation([table.estimate.dropna().set_axis(matrix.index) for table, matrix in own])
        names = estimates.index
        m = len(within)
        mean = sum(matrix.reindex(index=names, columns=names, fill_value=0) for matrix in within) / m
        return mean + (1 + 1 / m) * estimates.T.cov()

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        if "edf" in coefficients:  # A smooth's row has no coefficient.
            coefficients = coefficients[coefficients.edf.isna()]
        keys = coefficients.loc[:, :"term"].astype(str)
        named = coefficients.assign(term=keys.agg(" ".join, axis=1)) if len(keys) else coefficients
        return [coefficient_lines(named, "t"), [f"Pooled over {len(self.fits)} imputations by Rubin's rules", *deleted]]


class PooledEstimates(NamedTuple):
    estimate: Floats
    std_error: Floats
    df: Floats


def pool(estimates: Floats, std_errors: Floats, complete_df: float) -> PooledEstimates:
    """From a row for each imputation. The degrees of freedom are Barnard and Rubin's (1999, Biometrika 86).

    `complete_df` is what they would be with no gaps, and is infinite for a normal statistic.
    """
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = np.mean(std_errors**2, axis=0) + between
    with np.errstate(all="ignore"):
        missing_share = between / total
        inverse_df = missing_share**2 / (m - 1)
        if np.isfinite(complete_df):
            inverse_df += (complete_df + 3) / ((complete_df + 1) * complete_df * (1 - missing_share))
        return PooledEstimates(estimates.mean(axis=0), np.sqrt(total), 1 / inverse_df)


def _by_imputation(columns: Sequence[pd.Series]) -> pd.DataFrame:
    """A column for each fit, with 0 for a coefficient that it lacks."""
    names = columns[0].index.append([column.index for column in columns[1:]]).unique()
    return pd.DataFrame({i: column.reindex(names, fill_value=0) for i, column in enumerate(columns)})


def _mean_estimates(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Of tables with the same rows. Any standard errors are pooled by Rubin's rules."""
    estimates = np.array([table.estimate for table in tables])
    means = tables[0].assign(estimate=estimates.mean(axis=0))
    if "std_error" in means:
        means["std_error"] = pool(estimates, np.array([table.std_error for table in tables]), np.inf).std_error
    return means


def _commonest(made: Sequence[Choice]) -> Choice:
    """The commonest of the imputations' choices. It keeps every term that any of them kept, since all those predict."""
    counts = Counter(choice.chosen for choice in made)
    commonest = max(made, key=lambda choice: counts[choice.chosen])
    kept = {term for choice in made for term in choice.kept}
    chosen = commonest.chosen
    if len(counts) > 1:
        chosen = f"{chosen} (in {counts[chosen]} of {len(made)} imputations)"
    return replace(commonest, chosen=chosen, kept=tuple(term for term in commonest.offered if term in kept))
