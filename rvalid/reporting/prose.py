"""Wording that a report's captions and sentences share."""

from typing import Any

from rvalid.report_data.studies import Study
from rvalid.text import Numerals, named


def model_name(study: Study, label: Any) -> str:
    """A number needs no quotation marks."""
    return label if label in study.given_labels else named(label)


def of_model(study: Study, label: Any) -> str:
    """' of “lasso”', or nothing where there is only one model."""
    return f" of {model_name(study, label)}" if len(study.labels) > 1 else ""


def in_study(study: Study, caption: str) -> str:
    """The caption, after the study's name if there are several."""
    return f"{study.name}: {caption}" if study.name else caption


def percentage(level: float, numerals: Numerals) -> str:
    return f"{numerals.number(100 * level)}%"
