"""Reading a benchmark's take from a `.npy` file of MediaPipe landmarks."""

from pathlib import Path
from typing import Any

import numpy as np

from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.utils.typing import Array


def read_take_frames(path: Path, **options: Any) -> Array:
    """Return a take's frames in hand space, with `read_clip`'s `options`.

    A take in which the tracker found nothing is all NaN and no error, because it still counts as a missed gesture.
    """
    landmarks = np.load(path)
    if not landmarks.any():
        return np.full((len(landmarks), 1, JOINT_COUNT, 3), np.nan, np.float32)
    return read_recording(landmarks, **options).frames
