"""A statsmodels formula fit as a model, which statsmodels fits again with patsy's meaning of the formula."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError
from rvalid.formula.design import DECLARE_LEVELS
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, UnseenLevelError, Value, as_factor
from rvalid.models.base.abilities import HasCoefficients
from rvalid.models.base.formula_model import FamilyModel
from rvalid.models.base.model import Setting
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.statsmodels import patsy_terms
from rvalid.threads import captured_warnings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class StatsmodelsModel(FamilyModel):
    """`written` is the user's patsy formula. `formula` is in R's syntax, and only names the columns to read.

    `names` has the caller's functions and constants that `written` uses. `shifts` names the columns behind `offset`
    and `exposure`. `originals` has each categorical column's values as they were, on an index of R's labels for them.
    `numeric_factors` names the columns that `written` wraps in C().
    """

    written: str
    names: Mapping[str, Any]
    engine: Any
    arguments: Mapping[str, Any]
    fit_arguments: Mapping[str, Any]
    shifts: Mapping[str, str]
    weights_argument: str
    originals: Mapping[str, pd.Series]
    numeric_factors: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.engine.__name__}.from_formula({self.written!r})"

    @property
    def label(self) -> str:
        return self.written

    @property
    def traits(self) -> Traits:
        return Traits(blurs_ties=True, has_coefficients=True, libraries=("statsmodels",))

    def phrase(self, setting: Setting) -> str:
        details = [f"statsmodels' {self.engine.__name__} with the formula {self.written}"]
        if family := self.arguments.get("family"):
            details.append(f"the {type(family).__name__} family and the {type(family.link).__name__} link")
        if "q" in self.fit_arguments:
            details.append(f"at the quantile {self.fit_arguments['q']}")
        details += [f"the {argument} {name}" for argument, name in self.shifts.items()]
        if self.weights is not None:
            details.append(f"the weights {self.weights}")
        return ", ".join(details)

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        raise RvalidError("The formula and arguments of a statsmodels fit cannot be changed here. Use lm or glm.")

    @property
    def weights_are_frequencies(self) -> bool:
        return self.weights_argument == "freq_weights"

    def coded_factors(self, table: Table) -> dict[str, Factor]:
        as_factors = {name: as_factor(table.columns[name]) for name in self.numeric_factors}
        return super().coded_factors(table) | as_factors

    def as_frame(self, table: Table, drop_unused: bool = False) -> pd.DataFrame:
        """The columns in the types that patsy first saw. With `drop_unused`, a category needs a row to be kept."""
        columns = {name: self._column(name, value, drop_unused) for name, value in table.columns.items()}
        return pd.DataFrame(columns, range(table.n))

    def _column(self, name: str, value: Value, drop_unused: bool) -> Any:
        if isinstance(value, Factor):
            items = self.originals[name].reindex(value.levels).array.take(value.codes, allow_fill=True)
            return items.remove_unused_categories() if drop_unused and isinstance(items, pd.Categorical) else items
        if value.kind == "date":
            return pd.to_datetime(value.values, unit="D")
        if value.finite and value.kind in ("integer", "logical"):
            return value.values.astype(int if value.kind == "integer" else bool)
        return value.values

    def shifts_in(self, frame: pd.DataFrame) -> dict[str, Any]:
        return {argument: frame[name].to_numpy(float) for argument, name in self.shifts.items()}

    def train(self, sample: Sample) -> "TrainedStatsmodels":
        from patsy import EvalEnvironment, dmatrices

        design = self.learn(sample)[1]
        frame = self.as_frame(sample.table, drop_unused=sample.is_resample)
        per_row = self.shifts_in(frame)
        if self.weights is not None:
            per_row[self.weights_argument] = self.prior_weights(sample.table)
        with _guarded() as caught:
            y, x = dmatrices(self.written, frame, EvalEnvironment([self.names]), "raise", "dataframe")
            results = self.engine(y, x, **self.arguments, **per_row).fit(**self.fit_arguments)
        said = tuple(dict.fromkeys(str(item).strip().split("\n")[0] for item in caught))
        notes = [Note("statsmodels", said, "statsmodels warned{where}: {details}.")] if said else []
        shares = patsy_terms.level_shares(x.design_info, frame)
        return TrainedStatsmodels(
            design=design, notes=notes, model=self, statsmodels=results, columns=x.design_info, shares=shares
        )


@contextmanager
def _guarded() -> Iterator[list[Warning]]:
    """Collect statsmodels' warnings, and make its complaints about the data errors of the package."""
    from patsy import PatsyError

    with captured_warnings() as caught:
        try:
            yield caught
        except RvalidError:
            raise
        except (ValueError, PatsyError) as error:
            cause = str(error.__cause__ or error.__context__ or error).strip().split("\n")[0]
            raise RvalidError(f"statsmodels failed: {cause.rstrip('.')}.") from error


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedStatsmodels(Trained, HasCoefficients):
    model: StatsmodelsModel
    statsmodels: Any
    columns: Any
    """patsy's record of how it made the model matrix."""
    shares: Mapping[str, Floats]

    def coefficients(self) -> pd.Series:
        return self.statsmodels.params.rename("estimate").rename_axis("term")

    def predict(self, table: Table) -> Floats:
        missing = np.zeros(table.n, bool)
        for value in self.design.variables(table).values():  # This refuses an unexpected level of a column.
            missing |= value.missing()
        predicted = np.full(table.n, np.nan)
        if missing.all():
            return predicted
        frame = self.model.as_frame(table.take(np.flatnonzero(~missing)))
        with _guarded():
            self._check_levels(frame, ~missing)
            x = patsy_terms.patsy_matrix(self.columns, frame, self.shares)
            predicted[~missing] = self.statsmodels.predict(x, transform=False, **self.model.shifts_in(frame))
        return predicted

    def _check_levels(self, frame: pd.DataFrame, complete: Mask) -> None:
        """Refuse an unexpected level of a factor that patsy makes, such as C(x). `frame` has the `complete` rows."""
        source = self.design.source
        declared = [level for values in self.model.originals.values() if values.dtype == "category" for level in values]
        for factor in patsy_terms.categorical(self.columns):
            values = pd.Series(patsy_terms.values_of(factor, frame), dtype=object)
            is_new = ~values.isin([*factor.categories, *declared]).to_numpy()
            if is_new.any() and source.whole is not None:
                is_new &= ~values.isin(patsy_terms.values_of(factor, self.model.as_frame(source.whole))).to_numpy()
            if is_new.any():
                rows = complete.copy()
                rows[complete] = is_new
                levels = [str(level) for level in values[is_new].unique()]
                raise UnseenLevelError(factor.factor.code, levels, rows, DECLARE_LEVELS)
