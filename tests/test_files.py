"""Writing to awkward paths."""

import errno
import os

import pytest

import discrim
from discrim import LinearDA
from tests.small_samples import fit, mixed, refused

RES = fit(LinearDA, mixed())


def test_a_file_that_may_not_be_written_is_kept(tmp_path, monkeypatch):
    path = tmp_path / "rule.json"
    path.write_text("old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):  # the administrator may write anything, so answer as for a user
        monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & 0o200))
    with refused("rule.json", os.strerror(errno.EACCES)):
        RES.save(path)
    assert path.read_text() == "old"


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RES.save("~rule.json")
    assert os.listdir() == ["~rule.json"]
    assert discrim.load("~rule.json").variables == RES.variables


def test_a_loop_of_links(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "b")
    (tmp_path / "b").symlink_to(tmp_path / "a")
    for call in (RES.save, discrim.load):
        with refused(os.strerror(errno.ELOOP)):
            call(tmp_path / "a")


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "rule.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(discrim.DiscrimError, match=os.strerror(errno.ENOSPC) + r"\.$"):
        RES.save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_folder_that_does_not_exist(tmp_path):
    with refused("a folder that exists"):
        RES.save(tmp_path / "absent" / "rule.json")
