"""Signs that a column was badly read from a file. Each message names the column, a value and the remedy."""

import re
import unicodedata

from rvalid.formula.syntax import Name, deparse
from rvalid.formula.values.vectors import Factor
from rvalid.text import clip, quoted

_PLAIN = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*")
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}(?:,\d\d)*([,. '’\u00a0\u202f])\d{3}(\1\d{3})*([.,]\d+)?\s*")
_DECORATED = re.compile(
    r"""[\s("'=]*[-+−–]?\s*(R\$|[$€£¥])?\s*[-+−–]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?(%|[$€£¥]|°[CF]?|-)?[\s)"']*"""
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""\s*(\d{{4}}([-/.])\d\d?\2\d\d? | \d\d?([-/.])\d\d?\3(\d\d){{1,2}}
       | \d\d?[- ]{_MONTH}[- ,]+(\d\d){{1,2}} | {_MONTH}[ ]\d\d?,?[ ]\d{{4}}
       | \d\d?{_MONTH}\d{{4}} | {_MONTH}[- ](\d\d){{1,2}} | (19|20)\d\d-(0\d|1[012]) | (0?\d|1[012])/(19|20)\d\d
       )([T ,]+\d\d?:\d\d.*)?\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"[\s.?*_–—-]*|\s*(n\.?\s?/?[ad]\.?|nan|null|none|missing|unknown|\#.*)\s*", re.IGNORECASE)
_WITH_UNIT = re.compile(r"\s*[-+]?\d+(?:[.,]\d+)?\s*([^\d\s][^\d]{0,15})")
_LONGEST_NUMBER = 400
"""Characters. The largest double has 309 digits."""
_LONGEST_INSPECTED = 60
"""Characters of a label that are matched against the patterns, which could be slow on long text."""
_MOST_INSPECTED = 2_000
_MOST_LEVELS = 12
"""A factor may be spelt in numbers, as doses are, but with more levels than this it is taken for a measurement."""


def is_plain_number(label: str) -> bool:
    """Whether R's `as.numeric` would read this text."""
    return len(label) < _LONGEST_NUMBER and bool(_PLAIN.fullmatch(label))


def is_marked_number(label: str) -> bool:
    """Whether text is a number that `as.numeric` would lose, such as '22,5' or '12%'."""
    return len(label) < _LONGEST_INSPECTED and not is_plain_number(label) and bool(_DECORATED.fullmatch(label))


def suspicion(name: str, column: Factor) -> str:
    """Why a text column should not be taken for a factor, or nothing if it looks like one."""
    counts = column.counts()
    step = len(counts) // _MOST_INSPECTED + 1
    sample = dict(zip(column.levels[::step], counts[::step].tolist(), strict=True))
    half = sum(n for label, n in sample.items() if not _PLACEHOLDER.fullmatch(label)) / 2
    escape = f"or write factor({deparse(Name(name))}) to use it as a factor."
    dates = [label for label in sample if _DATE.fullmatch(label[:_LONGEST_INSPECTED])]
    if sum(sample[label] for label in dates) > half:
        return (
            f"Column {name!r} is text, but its values look like dates ({dates[0]!r}). Convert it with "
            f"pandas.to_datetime and the right format=, {escape}"
        )
    numbers = [n for label, n in sample.items() if is_plain_number(label) or is_marked_number(label)]
    if sum(numbers) > half or len(numbers) > max(_MOST_LEVELS, len(sample) / 2):
        return f"Column {name!r} is text, but {_number_trouble(name, column.levels)}, {escape}"
    measured = [match for label in sample if (match := _WITH_UNIT.fullmatch(label))]
    if len(measured) > max(_MOST_LEVELS, len(sample) / 2) and len({match[1] for match in measured}) <= 2:
        return (
            f"Column {name!r} is text, but its values look like numbers with a unit ({measured[0][0]!r}). "
            f"Remove the unit and use pandas.to_numeric, {escape}"
        )
    return ""


def without_escape(message: str) -> str:
    """One of this module's messages without its advice to write factor(), for a column that is in no formula."""
    return message.partition(", or write factor(")[0] + "."


def _number_trouble(name: str, labels: tuple[str, ...]) -> str:
    odd = [label for label in labels if not is_plain_number(label)]
    commas = [
        label
        for label in odd
        if _DECIMAL_COMMA.fullmatch(label[:_LONGEST_INSPECTED]) and not _GROUPED.fullmatch(label[:_LONGEST_INSPECTED])
    ]
    grouped = [match for label in odd if (match := _GROUPED.fullmatch(label[:_LONGEST_INSPECTED]))]
    marked = [label for label in odd if is_marked_number(label)]
    if commas:
        return f"its values look like numbers with a decimal comma ({commas[0]!r}). Read the file with decimal=','"
    if grouped:
        sample, mark = grouped[0][0], grouped[0][1]
        other = " (or decimal=',' if the comma marks decimals)" if mark == "," else ""
        both = " and decimal=','" if mark != "," and any("," in match[0] for match in grouped) else ""
        remedy = f"Read the file with thousands={mark!r}{both}{other}"
        return f"its values look like numbers with a thousands mark ({sample!r}). {remedy}"
    if marked:
        return f"its values look like numbers with other signs ({marked[0]!r}). Remove those and use pandas.to_numeric"
    if name in odd:
        return f"it holds numbers and a repeat of the header ({name!r}). Drop that row and use pandas.to_numeric"
    if odd:
        markers = [clip(label, 30) for label in odd[:4]]
        remedy = f"If that means missing, read the file with na_values={markers!r}"
        return f"its values are numbers except for {quoted(odd, 4)}. {remedy}"
    return f"its values look like numbers ({labels[0]!r}). Convert it with pandas.to_numeric"


def twins(name: str, column: Factor) -> str:
    """A message about levels that differ only by case or spaces. Otherwise nothing."""
    seen: dict[str, str] = {}
    for level in column.levels:
        first = seen.setdefault(" ".join(unicodedata.normalize("NFKC", level).casefold().split()), level)
        if first != level:
            return (
                f"Column {name!r} has levels that differ only by case or spaces ({first!r} and {level!r}). Merge them "
                f"with .str.strip().str.lower(), or write factor({deparse(Name(name))}) if they really differ."
            )
    return ""


def misspelt(name: str, column: Factor) -> str:
    """A message about `twins`, or else about levels that have spaces around them. Otherwise nothing."""
    if message := twins(name, column):
        return message
    if padded := [level for level in column.levels if level != level.strip()]:
        return (
            f"Column {name!r} has spaces around some values ({padded[0]!r}), which can change the order of its "
            f"levels. Remove them with .str.strip(), or write factor({deparse(Name(name))}) to keep them."
        )
    return ""
