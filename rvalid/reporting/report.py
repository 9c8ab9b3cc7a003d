"""A whole validation as one document."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from rvalid.arguments import Metrics, choice, fraction, optional_threshold, whole
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.frames import Data
from rvalid.report_data.final_models import final_models
from rvalid.report_data.inputs import reported_results
from rvalid.report_data.named_cohorts import named_cohorts
from rvalid.report_data.reported_results import ReportedResult
from rvalid.reporting import details
from rvalid.reporting.documents import Picture, Section, as_html, as_word
from rvalid.reporting.figures import figures, picture
from rvalid.reporting.final_models import by_name, coefficients, equations
from rvalid.reporting.methods import methods
from rvalid.reporting.participants import participants
from rvalid.reporting.performance import comparison, performance
from rvalid.reporting.report_tables import ReportTable
from rvalid.reporting.subgroups import subgroups
from rvalid.resampling.progress import progress_bar
from rvalid.results.validation import warnings_of
from rvalid.tables.formats.files import destination, write_atomically
from rvalid.tables.options import MOST_DIGITS
from rvalid.text import Numerals, clip, printable
from rvalid.threads import captured_warnings

_WRITERS = {".html": as_html, ".docx": as_word}
_FINAL_MODEL = "Final model"


def report(
    result: Data | Mapping[str, Data],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    level: float = 0.95,
    interval: str = "auto",
    digits: int | None = None,
    decimal: str = ".",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    event: Hashable = None,
    by: str | None = None,
) -> Path:
    """Write a validation up as one self-contained HTML or Word file. In R: an R Markdown report.

    It holds what TRIPOD+AI asks of an analysis: the methods in prose, the participants with their missing values,
    the models' metrics side by side, each final model's coefficients and equation, and the tables and figures that
    suit the response and the scheme. Warnings that arise on the way go into the document instead of being raised.

    Parameters
    ----------
    result
        The result of any scheme, or a frame with `actual` and `predicted`. A dict of those, such as
        ``{"Internal": resampled, "External": new_cohort}``, gives one report of them all.
    path
        A name ending in .html or .docx. A file of that name is replaced, or left as it was if anything fails.
    title
        By default "Validation report".
    level, interval, threshold, event
        As for `summary`.
    digits, decimal
        As for `kable`: by default each estimate is rounded by its standard error. Figures keep the decimal point.
    metrics
        As for `cv`. By default those of the run, and measures of calibration for each model of probabilities.
    by
        A column of the data, such as the centre. It adds the performance in each subgroup, with forest plots. A
        meta-analysis follows if the subgroups are a sample of others, by the rule of `plot_subgroups`.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> import tempfile
    >>> result = holdout(lm("mpg ~ horsepower"), dataset("auto"), seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(result, f"{folder}/mileage.docx", title="Fuel economy").name
    'mileage.docx'
    """
    target = destination(path, _WRITERS)
    if not isinstance(title, str | None):
        raise RvalidError(f"title must be text, in quotes, not {clip(repr(title))}.")
    digits = None if digits is None else whole("digits", digits, 0, MOST_DIGITS)
    numerals = Numerals(choice("decimal", decimal, (".", ",")))
    options = {"level": fraction("level", level), "threshold": optional_threshold(threshold), "interval": interval}

    with captured_warnings() as caught:
        results = reported_results(result, by, asked=metrics, event=event, **options)
        opening, *body = _sections(results, numerals, digits)
    sections = [opening, *_warning_sections(results, caught), *body]
    write = _WRITERS[target.suffix.lower()]
    return write_atomically(target, write(printable(title or "Validation report"), sections))


def _sections(results: list[ReportedResult], numerals: Numerals, digits: int | None) -> list[Section]:
    """The methods, the tables and the figures, with a progress bar if they take long."""
    cohorts, models = named_cohorts(results), by_name(final_models(results))
    is_only_model = len(models) <= len({label for result in results for label in result.labels}) == 1

    def of_each(*finders: Callable[[ReportedResult, Numerals], Iterable[ReportTable]]) -> Iterator[ReportTable]:
        return (table for find in finders for result in results for table in find(result, numerals))

    # These are generators, so their work is done as the bar counts them.
    tables_by_heading = {
        "Participants": participants(cohorts, numerals),
        "Performance": performance(results, numerals),
        "Comparison": of_each(comparison),
        "Optimism": of_each(details.optimism),
        "Out-of-bag error": of_each(details.out_of_bag),
        "Subgroups": of_each(subgroups),
        "Classification": of_each(details.classification),
        "Tuning and selection": of_each(details.tuning, details.selection),
        _FINAL_MODEL: coefficients(models, is_only_model, numerals),
        "Folds": of_each(details.folds),
    }
    to_draw = figures(results, models, is_only_model)
    progress = next((run.progress for result in results for run in result.runs), None)
    sections, numbers = [], count(1)
    pictures: list[Picture] = []
    with progress_bar(len(tables_by_heading) + len(to_draw), "report", progress, "part") as advance:
        for heading, found in tables_by_heading.items():
            tables = tuple(table.formatted(next(numbers), digits, numerals.decimal) for table in found)
            listings = tuple(equations(models, is_only_model)) if heading == _FINAL_MODEL else ()
            if tables or listings:
                sections.append(Section(heading, tables=tables, listings=listings))
            advance(1)
        for figure in to_draw:
            pictures += filter(None, [picture(figure, len(pictures) + 1)])
            advance(1)
    if pictures:
        sections.append(Section("Figures", pictures=tuple(pictures)))
    return [Section("Methods", tuple(map(printable, methods(results, cohorts, numerals)))), *sections]


def _warning_sections(results: list[ReportedResult], caught: list[Warning]) -> list[Section]:
    """The runs' warnings and the report's own. Those of other libraries are raised again."""
    messages = [message for result in results for message in warnings_of(result.x)]
    for warning in caught:
        if isinstance(warning, RvalidWarning):
            messages.append(str(warning))
        else:
            warnings.warn(warning, stacklevel=3)
    if not messages:
        return []
    return [Section("Warnings", bullets=tuple(map(printable, dict.fromkeys(messages))))]
