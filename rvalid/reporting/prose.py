"""Wording that a report's captions and sentences share."""

from typing import Any

from rvalid.report_data.reported_results import ReportedResult
from rvalid.text import Numerals, named


def model_name(result: ReportedResult, label: Any) -> str:
    """A number needs no quotation marks."""
    return label if label in result.given_labels else named(label)


def of_model(result: ReportedResult, label: Any) -> str:
    """' of “lasso”', or nothing where there is only one model."""
    return f" of {model_name(result, label)}" if len(result.labels) > 1 else ""


def with_name(result: ReportedResult, caption: str) -> str:
    """The caption, after the result's name if there are several."""
    return f"{result.name}: {caption}" if result.name else caption


def percentage(level: float, numerals: Numerals) -> str:
    return f"{numerals.number(100 * level)}%"


def level_name(value: Any) -> str:
    """Text in quotation marks, and a number without."""
    return named(value) if isinstance(value, str) else str(value)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
