"""The tables of the final models."""

from collections.abc import Iterator

import pandas as pd

from rvalid.errors import warn
from rvalid.report_data.final_models import FinalModel, final_models
from rvalid.report_data.studies import Study
from rvalid.reporting.findings import MOST_SIDE_BY_SIDE, Beside, Finding, with_intervals
from rvalid.reporting.prose import percentage
from rvalid.tables.candidates import short_names
from rvalid.tables.headings import heading
from rvalid.text import Numerals

_MOST_ROWS = 150
_SIGNIFICANT = 3  # So that a reader can predict from them, whatever the predictors' units.


def coefficients(studies: list[Study], numerals: Numerals) -> Iterator[Finding]:
    level = studies[0].level
    models = final_models(studies, numerals)
    if not models:
        return
    named = _by_heading(models)
    if len(models) > 1:
        finding = _of_several(named, level, numerals)
    else:
        one_of_several = len({label for study in studies for label in study.labels}) > 1
        finding = _of_one(models[0], level, numerals, one_of_several)
    if len(finding.frame) > _MOST_ROWS:
        warn(f"The {len(finding.frame):,} final coefficients are too many to list. Use coef(final_fit(result)).")
    elif len(finding.frame):
        yield finding
    spreads = {name: model.random_effects for name, model in named.items() if model.random_effects is not None}
    if spreads:
        frame = pd.concat(spreads, names=["model"]).reset_index("model").reset_index(drop=True)
        yield Finding("Standard deviations and correlations of the random effects.", frame)


def _by_heading(models: list[FinalModel]) -> dict[str, FinalModel]:
    """By label, or if one label was fitted to different rows, by study too."""
    labels = [str(model.label) for model in models]
    if len(set(labels)) == len(labels):
        return dict(zip(labels, models, strict=True))
    return {f"{model.study}: {model.label}": model for model in models}


def _estimates(table: pd.DataFrame, level: float, keys: list[str]) -> pd.DataFrame:
    frame = with_intervals(table, level, keys)
    frame.attrs["significant"] = _SIGNIFICANT
    return frame


def _of_one(model: FinalModel, level: float, numerals: Numerals, one_of_several: bool) -> Finding:
    table = model.table
    has_intervals = "conf_low" in table.columns
    beside = []
    if "std_error" in table.columns and not has_intervals:
        beside.append(Beside("SE", _estimates(table[["std_error"]].set_axis(["estimate"], axis=1), level, [])))
    if model.ratio_name:
        title = f"{model.ratio_name} ({percentage(level, numerals)} CI)" if has_intervals else model.ratio_name
        beside.append(Beside(title, with_intervals(model.ratios(), level, [])))
    if "p_value" in table.columns:
        beside.append(Beside("p-value", table[["p_value"]]))
    subject = f"the final fit of {model.label}" if one_of_several else "the final model"
    frame = _estimates(table, level, model.keys)
    return Finding(f"Coefficients of {subject}.", frame, _notes(model, numerals), {"estimate": "Coefficient"}, beside)


def _of_several(models: dict[str, FinalModel], level: float, numerals: Numerals) -> Finding:
    caption = "Coefficients of the final models."
    notes = [f"{name}: {' '.join(own)}" for name, model in models.items() if (own := _notes(model, numerals))]
    keys = list(dict.fromkeys(key for model in models.values() for key in reversed(model.keys)))[::-1]
    stacked = pd.concat([model.table.assign(model=name) for name, model in models.items()])
    if len(models) > MOST_SIDE_BY_SIDE:
        return Finding(caption, _estimates(stacked, level, ["model", *keys]), notes, {"estimate": "Coefficient"})
    terms = stacked[keys].drop_duplicates().reset_index(drop=True)
    spanner = f"Coefficient ({percentage(level, numerals)} CI)" if "conf_low" in stacked.columns else "Coefficient"
    beside = [
        Beside(name, _estimates(terms.merge(stacked[stacked.model == name], how="left"), level, []), spanner)
        for name in models
    ]
    return Finding(caption, terms.rename(columns=heading), notes, beside=beside)


def _notes(model: FinalModel, numerals: Numerals) -> list[str]:
    notes = [model.rest_of_equation] if model.rest_of_equation else []
    if references := [f"{factor} = {level}" for factor, level in model.reference_levels.items()]:
        notes.append(f"Reference levels: {', '.join(references)}.")
    if model.chosen is not None:
        notes.append(f"On all the training rows the choice was {short_names([str(model.chosen)])[0]}.")
    if model.zeros:
        notes.append(f"Not shown: {numerals.count(model.zeros, 'coefficient')} of exactly 0.")
    if model.table.estimate.isna().any():
        notes.append("A blank coefficient could not be estimated.")
    return [*notes, *model.caveats]
