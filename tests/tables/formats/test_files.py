import errno
import os
from pathlib import Path

import pytest

from rvalid import RvalidError
from rvalid.tables.formats.files import destination, write_atomically


def test_a_destination_is_a_path_with_a_suffix_in_either_case(tmp_path):
    assert destination(str(tmp_path / "t.MD"), [".md"]) == tmp_path / "t.MD"


@pytest.mark.parametrize(
    ("path", "message"),
    [("t.pdf", "'t.pdf'. End it in .md or .tex"), ("absent/t.md", "'absent' does not exist"), (3, "not 3")],
)
def test_bad_destinations(path, message):
    with pytest.raises(RvalidError, match=message):
        destination(path, [".md", ".tex"])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "t.md"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(RvalidError, match="No space left"):
        write_atomically(path, b"new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"t.md": "old"}


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and links")
def test_permissions_and_links_are_kept(tmp_path):
    usual, link = tmp_path / "usual", tmp_path / "link"
    usual.touch()
    assert write_atomically(tmp_path / "new", b"").stat().st_mode == usual.stat().st_mode
    usual.chmod(0o640)
    link.symlink_to(usual)
    write_atomically(link, b"new")
    assert (link.is_symlink(), usual.read_text(), usual.stat().st_mode & 0o777) == (True, "new", 0o640)
