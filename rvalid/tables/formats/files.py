"""Where a document may be saved, and saving it whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from rvalid.errors import RvalidError
from rvalid.text import clip, listing


def destination(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    """A path with one of the suffixes, in either case, in a folder that exists."""
    if not isinstance(path, str | os.PathLike):
        raise RvalidError(f"path must be a file name, as text or a Path, not {clip(repr(path))}.")
    target = Path(os.path.expanduser(path))
    if target.suffix.lower() not in suffixes:
        raise RvalidError(
            f"Cannot tell which format to write from the name {clip(target.name)!r}. "
            f"End it in {listing(suffixes, last='or')}."
        )
    if not os.path.isdir(target.parent):
        raise RvalidError(f"The folder {str(target.parent)!r} does not exist. Create it, or save somewhere else.")
    return target


def write_atomically(path: Path, content: bytes) -> Path:
    """Write a file, keeping the permissions of one it replaces. A failure leaves that one as it was."""
    try:
        _replace(path.resolve(), content)
    except OSError as error:
        raise RvalidError(
            f"Cannot write {str(path)!r}: {error.strerror}. "
            "Close the file if another program has it open, or save somewhere else."
        ) from error
    return path


def _replace(target: Path, content: bytes) -> None:
    # tempfile's files are readable by their owner alone, which a saved document should not be.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        if target.exists():
            target.open("ab").close()  # Renaming would overwrite a read-only file without complaint.
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
