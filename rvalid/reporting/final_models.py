"""The final models: the tables of their coefficients, and their equations."""

from collections.abc import Iterator

import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.publishing.equation import equation
from rvalid.report_data.final_models import FinalModel
from rvalid.reporting.documents import Listing
from rvalid.reporting.prose import level_name, percentage
from rvalid.reporting.report_tables import MOST_SIDE_BY_SIDE, ExtraColumn, ReportTable, with_intervals
from rvalid.responses.response import Response
from rvalid.tables.candidates import short_names
from rvalid.tables.headings import heading
from rvalid.text import Numerals, named, printable, series_of

_MOST_ROWS = 150
_SIGNIFICANT = 3  # Of each coefficient, whatever its predictor's units.
_DIGITS_OF_PREDICTIONS = 4
_LONGEST_EQUATIONS = 8_000  # Characters, which make about two pages.


def by_name(models: list[FinalModel]) -> dict[str, FinalModel]:
    """By label, or if one label was fitted to different rows, by result too."""
    labels = [str(model.label) for model in models]
    if len(set(labels)) == len(labels):
        return dict(zip(labels, models, strict=True))
    return {f"{model.result_name}: {model.label}": model for model in models}


def subject_of(name: str, is_only_model: bool) -> str:
    return "the final model" if is_only_model else f"the final fit of {named(name)}"


def coefficients(models: dict[str, FinalModel], is_only_model: bool, numerals: Numerals) -> Iterator[ReportTable]:
    if not models:
        return
    if len(models) > 1:
        found = _of_several(models, numerals)
    else:
        ((name, model),) = models.items()
        found = _of_one(model, subject_of(name, is_only_model), numerals)
    if len(found.frame) > _MOST_ROWS:
        warn(f"The {len(found.frame):,} final coefficients are too many to list. Use coef(final_fit(result)).")
    elif len(found.frame):
        yield found
    spreads = {name: spread for name, model in models.items() if (spread := model.random_effects) is not None}
    if spreads:
        frame = pd.concat(spreads, names=["model"]).reset_index("model").reset_index(drop=True)
        yield ReportTable("Standard deviations and correlations of the random effects.", frame)


def _estimates(table: pd.DataFrame, level: float, keys: list[str]) -> pd.DataFrame:
    frame = with_intervals(table, level, keys)
    frame.attrs["significant"] = _SIGNIFICANT
    return frame


def _of_one(model: FinalModel, subject: str, numerals: Numerals) -> ReportTable:
    table, level = model.table, model.level
    has_intervals = "conf_low" in table.columns
    extra = []
    if "std_error" in table.columns and not has_intervals:
        extra.append(ExtraColumn("SE", _estimates(table[["std_error"]].set_axis(["estimate"], axis=1), level, [])))
    if model.ratio_name and (ratios := model.ratios()).estimate.notna().any():
        title = f"{model.ratio_name} ({percentage(level, numerals)} CI)" if has_intervals else model.ratio_name
        extra.append(ExtraColumn(title, with_intervals(ratios, level, [])))
    if "p_value" in table.columns:
        extra.append(ExtraColumn("p-value", table[["p_value"]]))
    frame, notes = _estimates(table, level, model.keys), _notes(model, numerals)
    return ReportTable(f"Coefficients of {subject}.", frame, notes, {"estimate": "Coefficient"}, extra)


def _of_several(models: dict[str, FinalModel], numerals: Numerals) -> ReportTable:
    caption, level = "Coefficients of the final models.", next(iter(models.values())).level
    notes = _shared_notes({name: _notes(model, numerals) for name, model in models.items()})
    keys = list(dict.fromkeys(key for model in models.values() for key in reversed(model.keys)))[::-1]
    stacked = pd.concat([model.table.assign(model=name) for name, model in models.items()])
    if len(models) > MOST_SIDE_BY_SIDE:
        return ReportTable(caption, _estimates(stacked, level, ["model", *keys]), notes, {"estimate": "Coefficient"})
    terms = stacked[keys].drop_duplicates().reset_index(drop=True)
    spanner = f"Coefficient ({percentage(level, numerals)} CI)" if "conf_low" in stacked.columns else "Coefficient"
    extra = [
        ExtraColumn(name, _estimates(terms.merge(stacked[stacked.model == name], how="left"), level, []), spanner)
        for name in models
    ]
    return ReportTable(caption, terms.rename(columns=heading), notes, extra_columns=extra)


def _shared_notes(by_model: dict[str, list[str]]) -> list[str]:
    """Each sentence once, after the models that it is about unless that is all of them."""
    names: dict[str, list[str]] = {}
    for name, notes in by_model.items():
        for note in notes:
            names.setdefault(note, []).append(name)
    subjects = {note: series_of(map(named, own)) for note, own in names.items() if len(own) < len(by_model)}
    return [f"For {subjects[note]}: {note}" if note in subjects else note for note in names]


def _notes(model: FinalModel, numerals: Numerals) -> list[str]:
    notes = [model.linear.rest_of_equation(numerals)]
    if references := [f"{factor} = {level}" for factor, level in model.reference_levels().items()]:
        notes.append(f"Reference levels: {', '.join(references)}.")
    if model.table.term.isin(model.curve_columns).any():
        notes.append("The columns of a spline or a polynomial mean nothing one by one: read their curve instead.")
    if model.chosen is not None:
        notes.append(f"On all the training rows the choice was {short_names([str(model.chosen)])[0]}.")
    if model.zeros:
        notes.append(f"Not shown: {numerals.count(model.zeros, 'coefficient')} of exactly 0.")
    if model.table.estimate.isna().any():
        notes.append("A blank coefficient could not be estimated.")
    return [*filter(None, notes), *model.caveats]


def equations(models: dict[str, FinalModel], is_only_model: bool) -> Iterator[Listing]:
    """Each model in full, or why it cannot be written out."""
    for name, model in models.items():
        for introduction, code in _equation(model, subject_of(name, is_only_model)):
            yield Listing(printable(introduction), printable(code))


def _equation(model: FinalModel, subject: str) -> list[Listing]:
    try:
        found = equation(model.fit, digits=_DIGITS_OF_PREDICTIONS, random_effects=False)
    except RvalidError as error:
        return [Listing(f"No equation is given for {subject}. {error}")]
    lines = found if isinstance(found, dict) else {None: found}
    if sum(map(len, lines.values())) > _LONGEST_EQUATIONS:
        return [Listing(f"The equation of {subject} is too long to print. It can be shared with write_model.")]
    response = model.fit.sample.response
    if len(lines) == 1:
        predicted = [_what_is_predicted(response)]
    elif apart := response.scored_apart():
        predicted = [_what_is_predicted(each) for _, each, _ in apart]
    else:
        predicted = [f"the probability of {response.name} = {level_name(key)}" for key in lines]
    conditions = "" if model.random_effects is None else ", with random effects of 0"
    if model.pools_imputations:
        conditions += ", and for a row with no gaps"
    openings = [f"In R's notation{conditions}, {subject} gives", *["It gives"] * (len(lines) - 1)]
    return [
        Listing(f"{opening} {what} as:", code)
        for opening, what, code in zip(openings, predicted, lines.values(), strict=True)
    ]


def _what_is_predicted(response: Response) -> str:
    if response.event is not None:
        return f"the probability of {response.name} = {level_name(response.event)}"
    gives_risks = response.timing and response.calibration_metrics
    return f"the risk {response.timing}" if gives_risks else "its prediction"
