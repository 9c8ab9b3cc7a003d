"""Opening a file of `write_model`."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rvalid.errors import RvalidError
from rvalid.models.base.model import Fit
from rvalid.publishing.file_format import check_version, contents_in
from rvalid.publishing.saved_model import saved_fit
from rvalid.text import clip, quoted

MOST_BYTES = 20_000_000
_REMEDY = "Get another copy, or save the fit again with write_model."


def read_model(path: str | os.PathLike[str], *, env: Mapping[str, object] | None = None) -> Fit:
    """The fit that `write_model` saved. In R: ``readRDS``, but that no code in the file is run.

    It serves `predict`, `coef`, `equation`, `external`, `recalibrate` and `write_model`. Having no rows, it has no
    standard errors, and `external` cannot tell whether it is given the rows that the model was fitted to.

    Parameters
    ----------
    path
        A file of up to 20 MB.
    env
        Any functions of your own that the formula calls, by name. Its constants are in the file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     saved = read_model(write_model(lm("mpg ~ weight", dataset("auto")), f"{folder}/model.json"))
    >>> predict(saved, {"weight": [3000]}).round(1).item()
    23.3
    """
    if not isinstance(path, str | os.PathLike):
        raise RvalidError(f"path must be a file name, as text or a Path, not {clip(repr(path))}.")
    name = clip(repr(os.fspath(path)), 200)
    try:
        document = _document(Path(os.path.expanduser(path)))
        check_version(document)
    except RvalidError as error:
        raise RvalidError(f"{name} {error}") from None
    try:
        contents = contents_in(document)
    except RvalidError as error:
        raise RvalidError(f"{name} is damaged. {error} {_REMEDY}") from None
    except RecursionError:
        raise RvalidError(f"{name} is damaged. It is nested too deeply. {_REMEDY}") from None
    return saved_fit(contents, _functions(contents.functions, {} if env is None else env))


def _document(path: Path) -> Any:
    """The errors say what the file is."""
    try:
        if not path.is_file():
            raise RvalidError("is not a file. Check the name and the folder.")
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise RvalidError(f"cannot be read: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise RvalidError(f"has more than {MOST_BYTES:,} bytes, which no file of write_model has.")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}"
    except UnicodeDecodeError:
        fault = "it is not text in UTF-8"
    except (ValueError, RecursionError):
        fault = "it has a number that is too long, or is nested too deeply"
    raise RvalidError(f"is not whole JSON ({fault}), so it is damaged, or not a file that write_model wrote. {_REMEDY}")


def _functions(names: Collection[str], env: Any) -> dict[str, Any]:
    if not isinstance(env, Mapping):
        raise RvalidError(f"env must be a dict of the functions that the formula calls, not {type(env).__name__}.")
    example = f"env={{{clip(repr(next(iter(names))))}: ...}}" if names else ""
    if names and "__name__" in env:
        raise RvalidError(
            f"With env=globals() the file could choose any of your functions to call. It asks for {quoted(names)}: "
            f"pass only what you mean it to have, as in {example}."
        )
    if lacking := [name for name in names if not callable(env.get(name))]:
        raise RvalidError(
            f"The model calls {quoted(lacking)}, which is not among R's functions, and a file holds no code. Pass the "
            f"function that it was fitted with, as in {example}."
        )
    return {name: env[name] for name in names}
