"""Every built-in metric by name, and metrics as a caller may give them."""

import copyreg
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from rvalid.errors import RvalidError
from rvalid.metrics import for_classes, for_distributions, for_numbers, for_survival, for_two_classes
from rvalid.metrics.losses import deviance_family
from rvalid.metrics.metric import Metric
from rvalid.metrics.user_defined import own_metric
from rvalid.responses.numbers import Numeric
from rvalid.responses.response import Response, common_kind
from rvalid.text import clip, listing, suggestion

_ALL = [
    *for_numbers.METRICS,
    *for_two_classes.METRICS,
    *for_classes.METRICS,
    *for_survival.METRICS,
    *for_distributions.METRICS,
]
_VERSIONS = {metric.name: [each for each in _ALL if each.name == metric.name] for metric in _ALL}
METRICS = {name: versions[0] for name, versions in _VERSIONS.items()}
"""One name may have a version for each kind of response, as "auc" has. `suited` picks among them."""

_TAKEN = ("model", "rep", "fold", "n_train", "n_test", "chosen")


def by_name(name: str, kind: str = "") -> Metric:
    """A built-in metric, in its version for a kind of response if it has one."""
    return next((version for version in _VERSIONS[name] if version.suits == kind), METRICS[name])


def names_for(responses: Sequence[Response]) -> list[str]:
    """The built-in metrics that can score all the responses."""
    return [
        name
        for name, versions in _VERSIONS.items()
        if all(any(not response.objection(each.suits) for each in versions) for response in responses)
    ]


class UnknownMetricError(RvalidError):
    """Its message lists the metrics that suit the responses, if those are known."""

    @classmethod
    def of(cls, name: str, responses: Sequence[Response]) -> Self:
        suitable = names_for(responses)
        listed = f" The metrics{' of this response' if responses else ''} are {listing(suitable, len(suitable))}."
        return cls(f"There is no metric {clip(name)!r}.{suggestion(name, suitable) or listed}")


# A built-in metric holds closures, so it travels between processes by its name.
copyreg.pickle(Metric, lambda metric: (by_name, (metric.name, metric.suits)))


def suited(metric: Metric, response: Response, purpose: str = "") -> Metric:
    """The version of a metric that can score a response."""
    if not metric.suits:
        return metric
    closest = by_name(metric.name, response.kind)
    for version in (closest, *_VERSIONS[metric.name]):
        if not response.objection(version.suits):
            return version
    others = "" if purpose else f" Its own metrics are {listing(names_for([response]), len(METRICS))}."
    purpose = purpose or f"The metric {metric.name!r}"
    raise RvalidError(f"{purpose} {response.objection(closest.suits)}{others}")


def suited_to_all(metrics: Iterable[Metric], responses: Sequence[Response]) -> tuple[Metric, ...]:
    """The versions that score the responses of several models on one scale."""
    found = []
    for metric in metrics:
        versions = {suited(metric, response) for response in responses}
        families = sorted({deviance_family(response).name for response in responses})
        if metric.by_family and len(families) > 1:
            raise RvalidError(
                f"The {listing(families)} deviances cannot be set side by side. Use a metric such as 'mse'."
            )
        if len(versions) > 1:
            raise RvalidError(f"{metric.name!r} means different things for these responses. Validate them apart.")
        found.append(versions.pop())
    return tuple(found)


def defaults(
    responses: Sequence[Response], probabilities: bool = True, distribution: bool = False
) -> tuple[Metric, ...]:
    """The usual metrics for the responses. Some need `probabilities`, which scores and labels are not, and some a
    predictive `distribution`."""
    kind = common_kind(responses)
    if kind is None:
        kinds = listing(dict.fromkeys(response.kind for response in responses))
        raise RvalidError(
            f"The models predict different kinds of response ({kinds}). Validate them apart, or name metrics that "
            "suit them all, as metrics=['mse'] suits both a number and two classes."
        )
    metrics = (by_name(name, kind.kind) for name in (*kind.default_metrics, *kind.distribution_metrics * distribution))
    return tuple(metric for metric in metrics if probabilities or metric.uses not in kind.needs_probabilities)


def main_metric(responses: Sequence[Response], probabilities: bool = True, distribution: bool = False) -> Metric:
    """The one metric by which to choose among models of the responses."""
    kind = common_kind(responses) or Numeric
    if distribution and kind.distribution_metrics:
        return by_name(kind.distribution_metrics[0], kind.kind)
    main = suited(by_name(kind.main_metric, kind.kind), responses[0])
    if probabilities or main.uses != "probabilities":
        return main
    others = defaults(responses, probabilities=False)
    return next((metric for metric in others if metric.uses == "ranks"), others[0])


def resolve(metrics: Any, own: tuple[Metric, ...] = (), responses: Sequence[Response] = ()) -> tuple[Metric, ...]:
    """Metrics from a name, a function f(actual, predicted), a dict of name to function, or a list of those.

    A name may be that of one of a run's `own` metrics.
    """
    found = tuple(_flatten(metrics, {metric.name: metric for metric in own}, responses))
    names = [metric.name for metric in found]
    if not found:
        raise RvalidError("metrics is empty. Name at least one, or leave it out for the defaults.")
    for i, name in enumerate(names):
        if name in names[:i] or name in _TAKEN:
            raise RvalidError(f"The name {name!r} is taken. Name your metrics with a dict, as in {{'mape': f}}.")
    return found


def resolve_one(metric: Any, own: tuple[Metric, ...] = (), responses: Sequence[Response] = ()) -> Metric:
    """Exactly one metric."""
    found = resolve(metric, own, responses)
    if len(found) > 1:
        raise RvalidError(f"metric must be one metric, not {len(found)}.")
    return found[0]


def _flatten(metrics: Any, own: Mapping[str, Metric], responses: Sequence[Response]) -> Iterable[Metric]:
    if isinstance(metrics, Metric):
        yield metrics
    elif isinstance(metrics, str):
        if metrics not in own and metrics not in METRICS:
            raise UnknownMetricError.of(metrics, responses)
        yield own.get(metrics) or METRICS[metrics]
    elif callable(metrics):
        yield own_metric(getattr(metrics, "__name__", "custom").replace("<lambda>", "custom"), metrics)
    elif isinstance(metrics, Mapping):
        for name, function in metrics.items():
            if not callable(function):
                raise RvalidError(f"A dict of metrics holds functions, but {name!r} is {clip(repr(function))}.")
            yield own_metric(str(name), function)
    elif isinstance(metrics, Iterable):
        for item in metrics:
            yield from _flatten(item, own, responses)
    else:
        raise RvalidError(f"A metric is a name or a function f(actual, predicted), not {clip(repr(metrics))}.")
