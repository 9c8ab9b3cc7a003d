"""The abilities behind `anova`, `drop1`, `step` and `vif`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from rvalid.arrays import Ints
from rvalid.families import Family
from rvalid.formula.design import Design
from rvalid.models.base.abilities import HasLikelihood
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample


class HasKnownFamily(ABC):
    """A model that is a glm on its design's columns, with no parameter of the family to estimate."""

    @property
    @abstractmethod
    def distribution(self) -> Family: ...

    @property
    @abstractmethod
    def tolerance(self) -> float:
        """The share of a column's length that the earlier ones must leave, or it is aliased."""


class HasTerms(HasLikelihood, ABC):
    """A fit by maximum likelihood that keeps its model and sample, so that it can be made again with fewer terms."""

    design: Design
    model: FormulaModel
    sample: Sample

    @property
    def has_robust_variance(self) -> bool:
        """Whether its weights make the likelihood a pseudo-likelihood, whose ratios are not chi-squared."""
        return False


class HasVariances(HasTerms):
    """A model that estimates variances beside its coefficients."""

    @abstractmethod
    def conditional_covariance(self) -> pd.DataFrame:
        """Of the coefficients, were the variances known."""


class Deviance(NamedTuple):
    value: float
    df_residual: int


class HasDeviance(HasTerms):
    """A linear or generalised linear model, whose terms are tested by sums of squares or deviances."""

    family: Family
    is_lm: bool

    @abstractmethod
    def deviances(self, subsets: Sequence[Ints]) -> list[Deviance]:
        """Of the fits to some of the design's columns, with the same family, weights and offset."""

    @abstractmethod
    def test_dispersion(self) -> float:
        """What a change in deviance is divided by: Pearson's estimate, or 1."""
