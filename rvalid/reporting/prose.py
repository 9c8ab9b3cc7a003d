"""Numbers, names and lists as they stand in a report's sentences."""

from rvalid.tables.headings import METRICS, metric_name


def in_sentence(metric: str) -> str:
    """A metric's name without the capital that only a heading gives it."""
    name = metric_name(metric)
    return name.lower() if metric in METRICS and metric != "brier" and name[1].islower() else name
