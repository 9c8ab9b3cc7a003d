"""The cohorts of all the results in a report, each once and under a name."""

from typing import NamedTuple

from rvalid.report_data.cohorts import Cohort, development_cohorts, merged, supplied_cohort, validation_cohort
from rvalid.report_data.reported_results import ReportedResult
from rvalid.text import named, series_of


class NamedCohort(NamedTuple):
    """`heading` is for a column, and `subject` for the start of a sentence."""

    heading: str
    subject: str
    cohort: Cohort


def named_cohorts(results: list[ReportedResult]) -> list[NamedCohort]:
    """The rows of development, each set once, and then those of each validation that has rows of its own."""
    developed = merged([cohort for result in results for cohort in development_cohorts(result.runs)])
    headings = ["Development"]
    if len(developed) > 1:
        headings = [f"Development of {series_of(cohort.labels)}" for cohort in developed]
    if len(set(headings)) < len(headings):
        headings = [f"Development {number}" for number in range(1, len(developed) + 1)]
    found = [NamedCohort(heading, heading, cohort) for heading, cohort in zip(headings, developed, strict=False)]
    for result in results:
        if result.scheme.scores_one_fit or not result.runs:
            cohort = validation_cohort(result.runs) if result.runs else supplied_cohort(result.scored)
            subject = f"The validation {named(result.name)}" if result.name else "Validation"
            found.append(NamedCohort(result.name or "Validation", subject, cohort))
    return found
