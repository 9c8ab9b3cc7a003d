"""The ability of a model with penalised smooths, behind its `anova` and `plot_effects`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import pandas as pd

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.values.columns import Table


class SmoothVariables(NamedTuple):
    """The labels, among the design's variables, of a smooth's one or two covariates and of what multiplies it."""

    covariates: tuple[str, ...]
    by: str | None


class PenalisedDeviance(NamedTuple):
    """`df_residual` is the one for tests, which allows for the bias of smoothing."""

    value: float
    df_residual: float
    dispersion: float


class HasSmooths(ABC):
    family: Family

    @abstractmethod
    def smooth_variables(self) -> list[SmoothVariables]: ...

    @abstractmethod
    def basis(self, table: Table) -> tuple[Floats, Floats, Floats]:
        """Every column of these rows, transposed; the columns' coefficients; and their Bayesian covariance."""

    @abstractmethod
    def term_tests(self) -> pd.DataFrame:
        """Wald's test of each term, given all the others: `term`, `df`, `edf`, `statistic` and `p_value`."""

    @abstractmethod
    def penalised_deviance(self) -> PenalisedDeviance: ...
