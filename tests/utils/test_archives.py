"""Truncated, damaged and unusual archives."""

import io
import random
import tarfile
import zipfile

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.presets.resolver import resolve_preset
from handgcn_zoo.utils.archives import extract_to_cache

CONTENTS = {f"{name}.csv": random.Random(name).randbytes(2048) for name in "abc"}
SECOND_HEADER_OFFSET = 512 + 2048


def create_tar(contents, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as tar:
        for name, content in contents.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def unpack_bytes(content, directory):
    (directory / "archive").write_bytes(content)
    root = extract_to_cache(directory / "archive", "archive")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("extra_bytes", [0, 100, 600])
def test_truncated_tar_is_an_error(tmp_path, extra_bytes):
    with pytest.raises(zoo.HandGCNError, match="cut or damaged"):
        unpack_bytes(create_tar(CONTENTS)[: SECOND_HEADER_OFFSET + extra_bytes], tmp_path)


@pytest.mark.parametrize("fill_byte", [b"\0", b"x"])
def test_overwritten_tar_header_is_an_error(tmp_path, fill_byte):
    content = bytearray(create_tar(CONTENTS))
    content[SECOND_HEADER_OFFSET : SECOND_HEADER_OFFSET + 512] = fill_byte * 512
    with pytest.raises(zoo.HandGCNError, match="cut or damaged"):
        unpack_bytes(content, tmp_path)


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
def test_compressed_tar_is_verified(tmp_path, compression):
    content = create_tar(CONTENTS, compression)
    assert unpack_bytes(content, tmp_path) == CONTENTS
    for damaged_content in (content[:60], content[:-3], content[:3000] + bytes(50) + content[3050:]):
        (tmp_path / "preset").write_bytes(damaged_content)
        with pytest.raises(zoo.HandGCNError, match="cut"):
            resolve_preset(tmp_path / "preset")


def test_tar_that_ends_with_an_npz_is_read_as_tar(tmp_path):
    buffer = io.BytesIO()
    np.savez(buffer, clip=np.ones(3))
    contents = {"up/0.npz": buffer.getvalue()}
    assert unpack_bytes(create_tar(contents), tmp_path) == contents


def test_backslashes_separate_zip_directories(tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        zip_file.writestr("up\\", "")
        zip_file.writestr("up\\0.csv", "1")
    assert unpack_bytes(buffer.getvalue(), tmp_path) == {"up/0.csv": b"1"}


@pytest.mark.parametrize("load_dataset", [zoo.datasets.load, lambda path: zoo.datasets.shrec17(path, "test")])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cut.tar", "cut or damaged"),
        ("password_flag.zip", "password-protected"),
        ("deflate64_flag.zip", "method deflate64"),
    ],
)
def test_unreadable_archive_error_names_the_cause(find_recorded, load_dataset, name, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        load_dataset(find_recorded(f"inputs/faults/{name}"))


def test_windows_zip_is_a_dataset(find_recorded):
    dataset = zoo.datasets.load(find_recorded("inputs/faults/win.zip"), mirrored=True)
    assert (len(dataset), list(dataset.labels)) == (10, ["next", "up"])
