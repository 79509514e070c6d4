"""MediaPipe takes from several public projects, as `COLLECTION/LABEL/N.npy`, with each one's camera in `sets.csv`."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.benchmarks.files import find_dataset_root
from handgcn_zoo.datasets.benchmarks.landmark_takes import read_take_frames
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording, create_clip_spans

WEBCAM_TAKES_NAME = "Webcam takes"
_INDEX_FILE = "sets.csv"
_NON_GESTURE_COLLECTIONS = ("long_a", "long_b", "long_c")
"""Their takes repeat a motion that is none of the built-in gestures, but for `_SHAKE_LIKE_LABELS`."""
_SHAKE_LIKE_LABELS = ("question", "banana", "spin")
_FINGER_FLICK_LABELS = {"swipe_up": "finger_up", "swipe_down": "finger_down"}
"""They only extend or flex one finger, as a click does, so they are no swipe."""
_POSE_LABELS = {"ok": "ok", "thumbs_up": "thumb_up", "peace": "two", "pointer": "one"}
"""The takes of `long_d` that hold a built-in pose throughout, and its label."""
_POSE_CLIP_FRAMES = 24


def load_webcam_takes(path: Path, collection: str) -> GestureDataset:
    """Return one collection's takes, each as a stream. The collection is their subject."""
    root = find_dataset_root(path, _INDEX_FILE)
    return GestureDataset.from_streams(_read_takes(root, _read_index(root)[collection]), collection)


def load_training_takes(path: Path) -> GestureDataset:
    """Return the takes that weights may be trained on, and whose labels say whether they show a built-in gesture."""
    takes = []
    for take in load_webcam_takes(path, "flicks"):
        label = _FINGER_FLICK_LABELS.get(take.label, take.label)
        takes.append(replace(take, gestures=create_clip_spans(label, len(take.frames))))
    for collection in _NON_GESTURE_COLLECTIONS:
        for take in load_webcam_takes(path, collection):
            if take.label not in _SHAKE_LIKE_LABELS:
                takes.append(replace(take, gestures=()))
    for take in load_webcam_takes(path, "long_d"):
        if take.label in _POSE_LABELS:
            takes += _cut_pose_clips(take, _POSE_LABELS[take.label])
    return GestureDataset.from_streams(takes, WEBCAM_TAKES_NAME)


def _cut_pose_clips(take: Recording, label: str) -> Iterator[Recording]:
    times = take.get_times(DEFAULT_FPS)
    for start in range(0, len(times) - _POSE_CLIP_FRAMES, _POSE_CLIP_FRAMES // 2):
        frames = take.frames[start : start + _POSE_CLIP_FRAMES]
        gestures = create_clip_spans(label, len(frames))
        yield replace(take, frames=frames, times=times[: len(frames)], gestures=gestures, name=f"{take.name}/{start}")


def _read_index(root: Path) -> dict[str, dict[str, str]]:
    with (root / _INDEX_FILE).open(newline="", encoding="utf-8") as file:
        return {row["set"]: row for row in csv.DictReader(file)}


def _read_takes(root: Path, row: dict[str, str]) -> Iterator[Recording]:
    image_size = (int(row["width"]), int(row["height"]))
    for file in sorted(root.glob(f"{row['set']}/*/*.npy"), key=lambda file: (file.parent.name, int(file.stem))):
        frames = read_take_frames(file, mirrored=row["mirrored"] == "true", image_size=image_size)
        times = np.arange(len(frames)) / float(row["fps"])
        gestures = create_clip_spans(file.parent.name, len(frames))
        name = f"{file.parent.name}/{file.stem}"
        yield Recording(frames, times, gestures, name, row["set"], WEBCAM_TAKES_NAME, webcam=True, matching_rule="cue")
