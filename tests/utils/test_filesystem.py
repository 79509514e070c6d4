"""The write mechanism: claims, temporary paths and commits."""

import errno
import os
import subprocess
import sys

import pytest

from handgcn_zoo.utils.errors import DestinationExistsError, HandGCNError
from handgcn_zoo.utils.filesystem import (
    check_distinct_paths,
    check_overwrite,
    claim_directory,
    claim_file,
    write_atomically,
    write_files_atomically,
)


def read_files(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).write_text(text)


def test_commit_keeps_a_file_that_appeared_during_the_write(tmp_path):
    with pytest.raises(DestinationExistsError), write_atomically(tmp_path / "a", overwrite=False) as temporary_path:
        temporary_path.write_text("new")
        (tmp_path / "a").write_text("other")
    assert read_files(tmp_path) == {"a": "other"}


def test_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "a", overwrite=True) as temporary_path:
        temporary_path.write_text("fragment")
        raise KeyboardInterrupt
    assert read_files(tmp_path) == {"a": "old"}


def test_temporary_directory_has_default_permissions(tmp_path):
    (tmp_path / "reference").mkdir()
    with write_atomically(tmp_path / "a", overwrite=False) as temporary_path:
        temporary_path.write_text("new")
        assert temporary_path.parent.stat().st_mode == (tmp_path / "reference").stat().st_mode
    assert (tmp_path / "a").read_text() == "new"


def test_full_disk_error_names_the_destination(tmp_path):
    with pytest.raises(OSError, match="No space") as caught, write_atomically(tmp_path / "a", overwrite=False):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert caught.value.filename == str(tmp_path / "a")


def test_directory_commit_changes_only_replaceable_files(tmp_path):
    write_files(tmp_path, {"manifest": "old", "stale": "old", "notes": "user"})
    with write_files_atomically(tmp_path, replaceable=["manifest", "stale"], marker="manifest") as temporary_directory:
        write_files(temporary_directory, {"manifest": "new", "weights": "new"})
    assert read_files(tmp_path) == {"manifest": "new", "weights": "new", "notes": "user"}


def test_directory_conflict_moves_no_file(tmp_path):
    old_contents = {"weights": "old", "stale": "old", "notes": "user"}
    write_files(tmp_path, old_contents)
    writer = write_files_atomically(tmp_path, replaceable=["weights", "stale"], marker="notes")
    with pytest.raises(DestinationExistsError, match="notes"), writer as temporary_directory:
        write_files(temporary_directory, {"weights": "new", "notes": "new"})
    assert read_files(tmp_path) == old_contents


def test_claim_excludes_another_process_and_leaves_nothing(tmp_path):
    script = "import sys, pathlib, handgcn_zoo.utils.filesystem as f\n"
    script += "with f.claim_directory(pathlib.Path(sys.argv[1])): pass"
    command = [sys.executable, "-c", script, str(tmp_path / "run")]
    with claim_directory(tmp_path / "run"):
        check_overwrite(tmp_path / "run", overwrite=False)
        assert "Another process" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert subprocess.run(command, check=False).returncode == 0
    assert not list(tmp_path.iterdir())


def test_file_claim_excludes_a_second_claim(tmp_path):
    second_claim = claim_file(tmp_path / "a", overwrite=True)
    with claim_file(tmp_path / "a", overwrite=False), pytest.raises(HandGCNError, match="Another"), second_claim:
        pass
    assert not list(tmp_path.iterdir())


def test_output_must_differ_from_inputs_and_other_outputs(tmp_path):
    (tmp_path / "data").touch()
    (tmp_path / "link").hardlink_to(tmp_path / "data")
    check_distinct_paths([tmp_path / "a", tmp_path / "b"], [tmp_path / "data"])
    with pytest.raises(HandGCNError, match="link"):
        check_distinct_paths([tmp_path / "link"], [tmp_path / "data"])
    with pytest.raises(HandGCNError, match="another output"):
        check_distinct_paths([tmp_path / "a", tmp_path / "x/../a"])


def test_interrupted_directory_commit_can_be_repeated(tmp_path):
    write_files(tmp_path, {"weights": "new"})
    with write_files_atomically(tmp_path, replaceable=[], marker="manifest") as temporary_directory:
        write_files(temporary_directory, {"manifest": "new", "weights": "new"})
    assert read_files(tmp_path) == {"manifest": "new", "weights": "new"}
