"""The specification of a generalised additive model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from rvalid.arguments import choice
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.terms import Terms
from rvalid.frames import Data, PerRow
from rvalid.models.base.formula_model import FamilyModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import family_model_function
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.gam.criteria import CRITERIA
from rvalid.models.gam.fitting import estimate
from rvalid.models.gam.terms import with_smooths_apart
from rvalid.models.gam.trained import TrainedGam
from rvalid.responses.by_family import check_event


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AdditiveModel(FamilyModel):
    """The specification that `gam` makes."""

    method: str = "GCV.Cp"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", as_family(self.family))
        check_event(self.event, self.family)
        choice("method", self.method, CRITERIA)

    def __repr__(self) -> str:
        return self.describe("gam", f"family={self.family!r}", f"method={self.method!r}")

    @property
    def traits(self) -> Traits:
        return Traits(blurs_ties=True, has_coefficients=True, family=self.family)

    def terms(self, header: tuple[str, ...]) -> Terms:
        return with_smooths_apart(self.full_formula, header)[0]

    def kind(self, setting: Setting) -> str:
        return f"a generalised additive model ({self.family.words} family, {self.family.link} link)"

    def steps(self, setting: Setting) -> list[str]:
        criterion = "generalised cross-validation" if self.family.has_dispersion else "Mallows's Cp"
        if self.method == "REML":
            criterion = "restricted maximum likelihood"
        return [
            f"The splines' bases were built, and their smoothness chosen by {criterion}, within {setting.training_set}."
        ]

    def train(self, sample: Sample) -> TrainedGam:
        smooths = with_smooths_apart(self.full_formula, sample.table.header)[1]
        found = estimate(self, smooths, sample, self.family, self.method)
        return TrainedGam(
            design=found.design,
            notes=found.notes,
            family=self.family,
            sample=sample,
            weights=found.weights,
            estimate=found,
        )


@family_model_function
def gam(
    formula: str,
    family: Family | str = gaussian,
    data: Data | None = None,
    *,
    method: str = "GCV.Cp",
    weights: PerRow | None = None,
    event: Hashable = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A generalised additive model: a glm with curves whose smoothness is chosen from the data. In R: ``mgcv::gam``.

    In a validation the bases and the smoothing are learned again in each fold. `tidy` has a row for each smooth, with
    its effective degrees of freedom; `coef` has the parametric terms only; `plot_effects` draws the curves.

    Parameters
    ----------
    formula
        As for `glm`, with smooths: ``s(x)``, or ``s(x, z)`` for a surface in two variables of the same units. ``k``
        is the size of the basis, by default 10 or 30. ``bs`` is ``"tp"`` for a thin-plate spline, ``"cr"`` for a
        cubic one, or ``"cc"`` for a cycle from the least value to the greatest. ``by`` is a factor, for a curve in
        each level, or a number that multiplies the curve.
    family, data, weights, event, subset, offset, env
        As for `glm`.
    method
        How the smoothness is chosen: ``"GCV.Cp"``, or ``"REML"``, which is less prone to follow noise.

    Examples
    --------
    >>> fit = gam("mpg ~ s(weight) + s(horsepower)", gaussian, dataset("auto"), method="REML")
    >>> tidy(fit).set_index("term").edf.dropna().round(1).to_dict()
    {'s(weight)': 3.2, 's(horsepower)': 4.6}
    """
    model = AdditiveModel(
        formula=formula,
        family=as_family(family),
        method=method,
        weights=weights,
        event=event,
        subset=subset,
        offset=offset,
        env=env,
    )
    return fit_or_specify(model, data)
