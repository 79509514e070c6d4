"""Tracking the hands in a whole video file."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.tracker_results import read_results
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.transforms.validation import check_frame_count
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.video.capture import Video


def read_video(path: Path, landmarker: PathLike | None) -> RawLandmarks:
    """Track the hands in a whole video."""
    landmarks = []
    times = []
    with closing(Video(path, landmarker)) as video:
        check_frame_count(max(video.frame_count, 1))
        for frame in video:
            landmarks.append(frame.landmarks)
            times.append(frame.time)
    raw = read_results(landmarks, ReadOptions(layout="mediapipe"))
    seconds = np.maximum.accumulate(times) - times[0]
    return replace(raw, input_format="video", times=seconds, image_size=frame.size)
