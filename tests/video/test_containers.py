"""Damaged video files are rejected, in the containers whose frame count is only an estimate."""

import struct
from contextlib import closing
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.video import capture
from handgcn_zoo.video.containers import is_complete_container


@pytest.fixture(autouse=True)
def fake_landmarker(monkeypatch):
    monkeypatch.setattr(capture, "Landmarker", Mock())


def write_video(path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, (64, 48))
    for image in np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8):
        writer.write(image)
    writer.release()
    return path


def count_frames(path):
    with closing(capture.Video(path)) as frames:
        return sum(1 for _ in frames)


@pytest.mark.parametrize("fill_with_zeros", [False, True])
def test_truncated_matroska_file_is_rejected(tmp_path, fill_with_zeros):
    path = write_video(tmp_path / "a.mkv")
    assert (is_complete_container(path), count_frames(path)) == (True, 100)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content) if fill_with_zeros else 0, b"\0"))
    with pytest.raises(zoo.HandGCNError, match="of its 100 frames"):
        count_frames(path)


def test_mp4_with_corrupt_packets_is_rejected(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    with pytest.raises(zoo.HandGCNError, match="of its 100 frames"):
        count_frames(path)


@pytest.mark.parametrize(
    ("media_box", "expected"),
    [
        (struct.pack(">I4s", 12, b"mdat") + b"data", True),
        (struct.pack(">I4s", 0, b"mdat") + b"data", True),
        (struct.pack(">I4sQ", 1, b"mdat", 20) + b"data", True),
        (struct.pack(">I4s", 12, b"mdat") + b"data" + b"a vendor's trailer", True),
        (struct.pack(">I4s", 13, b"mdat") + b"data", False),
        (struct.pack(">I4sQ", 1, b"mdat", 21) + b"data", False),
        (struct.pack(">I4s", 5008, b"mdat") + bytes(5000), False),
        (b"\0\0", False),
    ],
    ids=["complete", "unsized", "64_bit", "trailer", "truncated", "truncated_64_bit", "zero_tail", "truncated_header"],
)
def test_an_mp4_is_complete_if_its_boxes_are(tmp_path, media_box, expected):
    (tmp_path / "a.mp4").write_bytes(struct.pack(">I4s", 12, b"ftyp") + b"isom" + media_box)
    assert is_complete_container(tmp_path / "a.mp4") == expected
