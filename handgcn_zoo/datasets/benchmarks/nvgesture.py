"""NVGesture, as MediaPipe landmarks. In each take the hand comes from a rest, gestures and returns."""

from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.benchmarks.files import SplitName, find_dataset_root, is_in_split
from handgcn_zoo.datasets.benchmarks.landmark_takes import read_take_frames
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.recording import Recording, create_clip_spans

NVGESTURE_NAME = "NVGesture"
FPS = 30
VALIDATION_SUBJECTS = ("subject11", "subject17", "subject4")


def load_nvgesture(path: Path, split: SplitName) -> GestureDataset:
    """Return the front camera's takes, each as a stream."""
    split_directory = find_dataset_root(path, "front") / "front" / ("test" if split == "test" else "train")
    files = sorted(split_directory.glob("*/*/*.npy"))
    streams = [_read_take(file) for file in files if is_in_split(split, file.parent.name in VALIDATION_SUBJECTS)]
    return GestureDataset.from_streams(streams, f"{NVGESTURE_NAME} front {split}")


def _read_take(path: Path) -> Recording:
    """Read `LABEL/SUBJECT/N.npy`."""
    label, subject = path.parts[-3:-1]
    frames = read_take_frames(path, mirrored=False)
    times = np.arange(len(frames)) / FPS
    gestures = create_clip_spans(label, len(frames))
    return Recording(frames, times, gestures, path.stem, subject, NVGESTURE_NAME, webcam=True, matching_rule="cue")
