"""A whole validation as one document."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from rvalid.arguments import choice, fraction, whole
from rvalid.assess.summaries import summary
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.reporting.documents import Section, as_html, as_word
from rvalid.reporting.findings import Findings
from rvalid.reporting.gallery import pictures
from rvalid.reporting.methods import methods
from rvalid.resampling.validation import Validation, record_of
from rvalid.tables.formats.files import destination, write_atomically
from rvalid.tables.options import DIGITS, MOST_DIGITS
from rvalid.tables.table import kable
from rvalid.text import Numerals, clip, printable

_WRITERS = {".html": as_html, ".docx": as_word}


def report(
    result: Validation,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    level: float = 0.95,
    interval: str = "naive",
    digits: int = DIGITS,
    decimal: str = ".",
) -> Path:
    """Write a validation up as one self-contained HTML or Word file. In R: an R Markdown report.

    It holds the methods in prose, any warnings, each model's metrics beside a baseline with no predictors, the
    folds, and the figures that suit the response. Where they apply it adds the comparison of models, the confusion
    table, the tuning table, the bootstrap's optimism and a forest's two out-of-bag errors. More than 30 folds are
    summarised by their quartiles. Warnings that arise on the way go into the document instead of being raised.

    Parameters
    ----------
    result
        The result of `cv`, `holdout`, `bootstrap` or `oob`.
    path
        A name ending in .html or .docx. A file of that name is replaced, or left as it was if anything fails.
    title
        By default "Validation report".
    level, interval
        As for `summary`.
    digits, decimal
        As for `kable`, with one number of digits for all the tables. Figures keep the decimal point.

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
    record, target = record_of(result, "report"), destination(path, _WRITERS)
    if not isinstance(title, str | None):
        raise RvalidError(f"title must be text, in quotes, not {clip(repr(title))}.")
    level, digits = fraction("level", level), whole("digits", digits, 0, MOST_DIGITS)
    numerals = Numerals(choice("decimal", decimal, (".", ",")))
    with _collected() as raised:
        metrics = summary(result, level=level, interval=interval)
        body = _tables(Findings(result, metrics, level, numerals), digits, decimal)
        body.append(Section("Figures", pictures=pictures(result, level)))
    sections = [Section("Methods", tuple(map(printable, methods(record, metrics, level, numerals))))]
    if said := tuple(map(printable, dict.fromkeys([*record.warnings, *raised]))):
        sections.append(Section("Warnings", bullets=said))
    write = _WRITERS[target.suffix.lower()]
    return write_atomically(target, write(printable(title or "Validation report"), sections + body))


def _tables(findings: Findings, digits: int, decimal: str) -> list[Section]:
    parts = {
        "Performance": findings.performance(),
        "Comparison": findings.comparison(),
        "Optimism": findings.optimism(),
        "Out-of-bag error": findings.out_of_bag(),
        "Classification": findings.classification(),
        "Tuning": findings.tuning(),
        f"{findings.fold.capitalize()}s": findings.folds(),
    }
    sections, numbers = [], count(1)
    for heading, found in parts.items():
        tables = tuple(
            kable(
                frame,
                digits=digits,
                caption=f"Table {next(numbers)}. {caption}",
                labels=labels,
                notes=notes,
                decimal=decimal,
            )
            for frame, caption, notes, labels in found
        )
        sections += [Section(heading, tables=tables)] * bool(tables)
    return sections


@contextmanager
def _collected() -> Iterator[list[str]]:
    """Keep rvalid's warnings for the document, and pass others on."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=RvalidWarning) as caught:
        yield messages
    for item in caught:
        if issubclass(item.category, RvalidWarning):
            messages.append(str(item.message))
        else:
            warnings.warn_explicit(item.message, item.category, item.filename, item.lineno)
