"""Recording clips for fine-tuning from a camera's stream, and saving them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from handgcn_zoo.skeletons.labels import check_label_as_file_name, normalize_label
from handgcn_zoo.skeletons.layouts import RECORDED_COLUMNS
from handgcn_zoo.utils.errors import DestinationExistsError
from handgcn_zoo.utils.filesystem import write_atomically
from handgcn_zoo.video.capture import VideoFrame


def record_clips(
    frames: Iterable[VideoFrame],
    clip_seconds: float,
    pause_seconds: float,
    show_prompt: Callable[[VideoFrame, str], None],
) -> Iterator[list[VideoFrame]]:
    """Yield clips of `clip_seconds`, each after a hand has been in view for `pause_seconds`.

    `show_prompt` is called for every frame. A clip that has no hand in most frames is discarded.
    """
    start_time: float | None = None
    clip: list[VideoFrame] = []
    for frame in frames:
        if not clip and not len(frame.landmarks):
            start_time = None
            show_prompt(frame, "Show your hand")
            continue
        if start_time is None:
            start_time = frame.time + pause_seconds
        if frame.time < start_time:
            show_prompt(frame, f"Get ready: {np.ceil(start_time - frame.time):.0f}")
            continue
        clip.append(frame)
        show_prompt(frame, "GO")
        if frame.time - clip[0].time >= clip_seconds:
            hand_frame_count = sum(len(clip_frame.landmarks) > 0 for clip_frame in clip)
            if 2 * hand_frame_count >= len(clip):
                yield clip
            else:
                show_prompt(frame, "The hand was lost. Once more")
            start_time = None
            clip = []


def get_label_directory(root: Path, label: str) -> Path:
    """Return the directory for a label's clips."""
    check_label_as_file_name(label)
    return root / normalize_label(label)


def save_clip(clip: list[VideoFrame], directory: Path, mirrored: bool = False) -> Path:
    """Write a clip under the next free number, as an unmirrored 4:3 image's landmarks, which need no read option."""
    width, height = clip[0].size
    points = np.full((len(clip), 2, 21, 3), np.nan)
    for row, frame in zip(points, clip, strict=True):
        row[: len(frame.landmarks)] = frame.landmarks
    points[..., 1] = 0.5 + (points[..., 1] - 0.5) * (height / width) / (3 / 4)
    if mirrored:
        points[..., 0] = 1 - points[..., 0]
    times = [frame.time - clip[0].time for frame in clip]
    rows = np.column_stack([times, points.reshape(len(clip), -1)])
    used_numbers = [int(file.stem) for file in directory.glob("*") if file.stem.isdecimal()]
    number = max(used_numbers, default=0) + 1
    while True:
        path = directory / f"{number:03}.csv"
        try:
            with write_atomically(path, overwrite=False) as temporary_path:
                np.savetxt(temporary_path, rows, "%.5f", ",", header=",".join(RECORDED_COLUMNS), comments="")
        except DestinationExistsError:  # Another process took this number.
            number += 1
        else:
            return path
