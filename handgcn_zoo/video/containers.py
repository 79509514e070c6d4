"""Distinguishing a damaged video file from a complete one whose header overestimates its frame count."""

import mmap
import struct
from pathlib import Path

_EBML_SIGNATURE = b"\x1a\x45\xdf\xa3"
_SEGMENT_ID = b"\x18\x53\x80\x67"
_CLUSTER_ID = b"\x1f\x43\xb6\x75"
_FIRST_BOX_TYPES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MEDIA_BOX_TYPES = (b"moov", b"moof", b"mdat")
_ZERO_TAIL = bytes(4096)
"""How an interrupted download into a preallocated file ends."""


def is_complete_container(path: Path) -> bool:
    """Tell whether `path` is an MP4, QuickTime, Matroska or WebM file that holds all the bytes that it declares.

    Their frame count includes frames that an edit list hides, or is estimated from the longest track's end time.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            if content[:4] == _EBML_SIGNATURE:
                return _has_complete_elements(content)
            return content[4:8] in _FIRST_BOX_TYPES and _has_complete_boxes(content)
        except IndexError, struct.error:  # The file ends inside a header.
            return False


def _has_complete_boxes(content: mmap.mmap) -> bool:
    """Check the top-level boxes of an MP4 or QuickTime file."""
    offset = 0
    while offset < len(content):
        size, box_type = struct.unpack_from(">I4s", content, offset)
        if size == 1:
            [size] = struct.unpack_from(">Q", content, offset + 8)
        if size == 0:  # The box extends to the end of the file.
            break
        offset += size
        if offset > len(content) and box_type in _MEDIA_BOX_TYPES:
            return False
    return content[-len(_ZERO_TAIL) :] != _ZERO_TAIL


def _has_complete_elements(content: mmap.mmap) -> bool:
    """Check the elements of a Matroska or WebM file, down to each block of a cluster."""
    offset = 0
    end = len(content)
    while offset < end:
        element_id = _read_variable_integer(content, offset)
        offset += len(element_id)
        size_field = _read_variable_integer(content, offset)
        offset += len(size_field)
        if len(element_id) > 4 or len(size_field) > 8:
            return False
        unknown_size = (1 << 7 * len(size_field)) - 1
        size = int.from_bytes(size_field) & unknown_size
        if element_id not in (_SEGMENT_ID, _CLUSTER_ID):
            offset += size
        elif element_id == _SEGMENT_ID and size != unknown_size:
            end = offset + size
    return offset <= len(content)


def _read_variable_integer(content: mmap.mmap, offset: int) -> bytes:
    """Return an EBML integer's bytes. Each leading zero bit of the first adds one byte."""
    length = 9 - content[offset].bit_length()
    return content[offset : offset + length]
