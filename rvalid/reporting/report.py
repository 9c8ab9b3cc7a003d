"""A whole validation as one document."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path

from rvalid.arguments import Metrics, choice, fraction, optional_threshold, whole
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.frames import Data
from rvalid.report_data.studies import Study, studies_of
from rvalid.reporting import details
from rvalid.reporting.coefficients import coefficients
from rvalid.reporting.documents import Section, as_html, as_word
from rvalid.reporting.figures import pictures
from rvalid.reporting.findings import Finding
from rvalid.reporting.methods import methods
from rvalid.reporting.performance import comparison, performance, samples
from rvalid.reporting.subgroups import subgroups
from rvalid.results.validation import warnings_of
from rvalid.tables.formats.files import destination, write_atomically
from rvalid.tables.options import DIGITS, MOST_DIGITS
from rvalid.text import Numerals, clip, printable
from rvalid.threads import captured_warnings

_WRITERS = {".html": as_html, ".docx": as_word}


def report(
    result: Data | Mapping[str, Data],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    level: float = 0.95,
    interval: str = "auto",
    digits: int = DIGITS,
    decimal: str = ".",
    metrics: Metrics | None = None,
    threshold: float | None = None,
    event: Hashable = None,
    by: str | None = None,
) -> Path:
    """Write a validation up as one self-contained HTML or Word file. In R: an R Markdown report.

    It holds the methods in prose, any warnings, the models' metrics side by side, the final coefficients, and the
    tables and figures that suit the response and the scheme. After a bootstrap it leads with the values corrected
    for optimism. Warnings that arise on the way go into the document instead of being raised.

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
        As for `kable`, with one number of digits for all the tables. Figures keep the decimal point.
    metrics
        As for `cv`. By default those of the run, and measures of calibration for each model of probabilities.
    by
        A column of the data, such as the centre. It adds the performance in each subgroup, with a meta-analysis
        and forest plots.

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
    digits = whole("digits", digits, 0, MOST_DIGITS)
    numerals = Numerals(choice("decimal", decimal, (".", ",")))
    options = {"level": fraction("level", level), "threshold": optional_threshold(threshold), "interval": interval}

    with captured_warnings() as caught:
        studies = studies_of(result, by, asked=metrics, event=event, **options)
        opening = Section("Methods", tuple(map(printable, methods(studies, numerals))))
        body = list(_table_sections(studies, numerals, digits))
        if figures := pictures(studies):
            body.append(Section("Figures", pictures=figures))
    sections = [opening, *_warning_sections(studies, caught), *body]
    write = _WRITERS[target.suffix.lower()]
    return write_atomically(target, write(printable(title or "Validation report"), sections))


def _table_sections(studies: list[Study], numerals: Numerals, digits: int) -> Iterator[Section]:
    def of_each(find: Callable[[Study, Numerals], Iterable[Finding]]) -> list[Finding]:
        return [finding for study in studies for finding in find(study, numerals)]

    by_heading = {
        "Data": samples(studies),
        "Performance": performance(studies, numerals),
        "Comparison": of_each(comparison),
        "Optimism": of_each(details.optimism),
        "Out-of-bag error": of_each(details.out_of_bag),
        "Subgroups": of_each(subgroups),
        "Classification": of_each(details.classification),
        "Tuning and selection": of_each(details.tuning) + of_each(details.selection),
        "Final model": coefficients(studies, numerals),
        "Folds": of_each(details.folds),
    }
    so_far = 0
    for heading, findings in by_heading.items():
        tables = [each.table(number, digits, numerals.decimal) for number, each in enumerate(findings, so_far + 1)]
        so_far += len(tables)
        if tables:
            yield Section(heading, tables=tuple(tables))


def _warning_sections(studies: list[Study], caught: list[Warning]) -> list[Section]:
    """The runs' warnings and the report's own. Those of other libraries are raised again."""
    messages = [message for study in studies for message in warnings_of(study.x)]
    for warning in caught:
        if isinstance(warning, RvalidWarning):
            messages.append(str(warning))
        else:
            warnings.warn(warning, stacklevel=3)
    if not messages:
        return []
    return [Section("Warnings", bullets=tuple(map(printable, dict.fromkeys(messages))))]
