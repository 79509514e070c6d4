"""SFINGE 3D: Leap Motion streams and a dictionary of clips, with numbers for labels."""

import itertools
from dataclasses import replace
from pathlib import Path

from handgcn_zoo.datasets.annotations import read_annotated_streams
from handgcn_zoo.datasets.benchmarks.files import SplitName, find_dataset_root
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.skeletons.recording import create_clip_spans

SFINGE_NAME = "SFINGE 3D"
FPS = 20
STREAM_NUMBERS = {"train": range(1, 37), "fit": range(1, 25), "validation": range(25, 37), "test": range(37, 73)}
LABEL_NUMBERS = range(1, 14)
TRAINING_CLIP_NUMBERS = range(1, 28)


def load_sfinge(path: Path, split: SplitName) -> GestureDataset:
    """Return the streams of `split`. `train` and `fit` also have each label's first 27 clips, as streams."""
    root = find_dataset_root(path, "Sequences")
    stream_names = [str(number) for number in STREAM_NUMBERS[split]]
    streams = read_annotated_streams(root / "Sequences/sequencesGT.csv", stream_names)
    if split in ("train", "fit"):
        for label, number in itertools.product(LABEL_NUMBERS, TRAINING_CLIP_NUMBERS):
            clip = read_recording(root / f"Dictionary/{label}/{number}.txt")
            gestures = create_clip_spans(str(label), len(clip.frames))
            streams.append(replace(clip, gestures=gestures, name=f"{label}/{number}"))
    streams = [replace(stream, times=stream.get_times(FPS), source=SFINGE_NAME) for stream in streams]
    return GestureDataset.from_streams(streams, f"{SFINGE_NAME} {split}")
