"""Saving a fit as JSON."""

import json
import os
from pathlib import Path

from rvalid.errors import RvalidError, warn
from rvalid.fits.given_fits import as_fit
from rvalid.models.base.model import Fit
from rvalid.publishing.checked_rule import checked_rule, lags_of
from rvalid.publishing.contents import contents_of
from rvalid.publishing.entries import to_bytes
from rvalid.publishing.file_format import contents_in, document_of
from rvalid.publishing.read_model import MOST_BYTES
from rvalid.rules.imputation import FillingRule, MatchedGuess
from rvalid.rules.rule import Rule
from rvalid.tables.formats.files import destination, write_atomically
from rvalid.text import clip, counted, quoted


def write_model(fit: Fit, path: str | os.PathLike[str], *, random_effects: bool | None = None) -> Path:
    """Save what a fit needs to predict, and no row of its data, for `read_model`. In R: ``butcher``, ``saveRDS``.

    The file is plain JSON, which every later release will read. Two things that are made of the rows are replaced: a
    thin-plate ``s(x)`` by a curve within 1e-7 of its height, and the donors of a multiple imputation by their
    quantiles. Everything else predicts as the fit does, to 1e-10.

    Parameters
    ----------
    fit
        Any regression, also within `step`, `tune`, `impute`, `original_scale` or `recalibrate`.
    path
        Its name ends in ``.json``. If writing fails, an earlier file of that name stays as it was.
    random_effects
        A mixed model's file names each cluster, with its effects, and by default a warning says so. True means that
        this is wanted. False leaves them out, so that every row is predicted as one of a new cluster.

    Returns
    -------
    Path
        Of the file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_model(lm("mpg ~ weight", dataset("auto")), f"{folder}/model.json").name
    'model.json'
    """
    fit = as_fit(fit, "write_model")
    target = destination(path, [".json"])
    rule = checked_rule(fit, "write_model", True if random_effects is None else random_effects)
    try:
        content = _content(fit, rule)
    except RvalidError as error:
        raise RvalidError(f"write_model does not apply to {fit.model!r}. {error}") from error
    for message in [*_on_donors(rule), *(_on_clusters(rule) if random_effects is None else [])]:
        warn(message)
    return write_atomically(target, content)


def _content(fit: Fit, rule: Rule) -> bytes:
    """The file, once it has been seen to read back."""
    if lags := lags_of(fit):
        raise RvalidError(
            f"{clip(lags[0])} carries on from the last rows of the data, which a file does not hold. Make the lag a "
            "column, with shift() in pandas."
        )
    content = to_bytes(document_of(contents_of(fit, rule)))
    if len(content) > MOST_BYTES:
        raise RvalidError(
            f"Its file would have {len(content):,} bytes; the limit is {MOST_BYTES:,}. Use fewer imputations, or for a "
            "mixed model pass random_effects=False."
        )
    contents_in(json.loads(content))
    return content


def _on_donors(rule: Rule) -> list[str]:
    fills = (fill for part in rule.parts() if isinstance(part, FillingRule) for fill in part.fills)
    matched = list(dict.fromkeys(fill.column for fill in fills if isinstance(fill.guess, MatchedGuess)))
    if not matched:
        return []
    return [
        f"The fit fills a gap in {quoted(matched, last='or')} with the value of a like training row. The file has "
        "quantiles of those values instead, so a row with such a gap is predicted a little differently."
    ]


def _on_clusters(rule: Rule) -> list[str]:
    sizes = {":".join(term.groups): len(term.clusters) for score in rule.scores() for term in score.random}
    return [
        f"The file names {counted(size, 'cluster')} of {clip(group)!r}, each with its own effects. If they are people, "
        "pass random_effects=False; if they are meant to be kept, pass random_effects=True."
        for group, size in sizes.items()
    ]
