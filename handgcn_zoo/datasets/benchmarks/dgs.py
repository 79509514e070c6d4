"""DGS-30: German Sign Language through MediaPipe. No sign is one of our gestures."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.benchmarks.files import SplitName, find_dataset_root
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.skeletons.recording import Recording, create_clip_spans
from handgcn_zoo.transforms.tracking import assign_hand_tracks

DGS_NAME = "DGS-30"
FPS = 20
MIN_TRACK_FRAME_COUNT = 6


def load_dgs(path: Path, split: SplitName) -> GestureDataset:
    """Return the signs as streams.

    In `validation` and `test` they have no annotation, so every event is false. In `train` and `fit` each hand is a
    stream with the sign's name, since distinguishing signs improves the features.
    """
    root = find_dataset_root(path, "Bier")
    streams: list[Recording] = []
    for directory in sorted(filter(Path.is_dir, root.iterdir())):
        for file in _select_files(directory, split):
            frames = read_recording(file, mirrored=False).frames
            stream = Recording(frames, np.arange(len(frames)) / FPS, name=file.stem, source=DGS_NAME, webcam=True)
            if split in ("train", "fit"):
                streams.extend(_separate_hands(stream, f"sign_{directory.name}"))
            else:
                streams.append(stream)
    return GestureDataset.from_streams(streams, f"{DGS_NAME} {split}")


def _select_files(directory: Path, split: SplitName) -> list[Path]:
    """The last quarter of a sign's files is `test`, and the last fifth of the others is `validation`."""
    files = sorted(directory.glob("*.csv"))
    train_count = len(files) - math.ceil(len(files) / 4)
    fit_count = math.ceil(0.8 * train_count)
    slices = {
        "train": slice(train_count),
        "fit": slice(fit_count),
        "validation": slice(fit_count, train_count),
        "test": slice(train_count, None),
    }
    return files[slices[split]]


def _separate_hands(stream: Recording, label: str) -> Iterator[Recording]:
    frames = stream.frames
    if frames.shape[1] == 2:
        frames = assign_hand_tracks(frames)
    for slot in range(frames.shape[1]):
        track = replace(stream, frames=frames[:, slot, None], gestures=create_clip_spans(label, len(frames)))
        if track.hand_counts.sum() >= MIN_TRACK_FRAME_COUNT:
            yield track
