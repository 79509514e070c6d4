"""The public datasets that `hp_gcn_live` is trained on, under one set of labels."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.benchmarks.dgs import load_dgs
from handgcn_zoo.datasets.benchmarks.files import SplitName
from handgcn_zoo.datasets.benchmarks.lille import shrec17
from handgcn_zoo.datasets.benchmarks.nvgesture import load_nvgesture
from handgcn_zoo.datasets.benchmarks.sfinge import load_sfinge
from handgcn_zoo.datasets.benchmarks.shrec22 import shrec22
from handgcn_zoo.datasets.benchmarks.webcam_streams import load_webcam_streams
from handgcn_zoo.datasets.benchmarks.webcam_takes import load_training_takes
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.coordinates import FINGERS, TO_CAMERA
from handgcn_zoo.skeletons.labels import IGNORE_LABEL
from handgcn_zoo.skeletons.recording import CUE_TOLERANCE_SECONDS, DEFAULT_FPS, Recording, Span
from handgcn_zoo.utils.errors import HandGCNError

SHREC17_FILE_NAME = "HandGestureDataset_SHREC2017"

_LABEL_ALIASES = {
    "swipe_left": ("left", "two_fingers_left", "10"),
    "swipe_right": ("right", "two_fingers_right", "11"),
    "swipe_up": ("two_fingers_up",),
    "swipe_down": ("two_fingers_down",),
    "swipe_v": ("v", "12"),
    "swipe_x": ("cross",),
    "shake": ("deny", "wave", "shake_hand"),
    "grab": ("close_hand", "close_fist", "7"),
    "expand": ("open_hand", "8"),
    "tap": ("click", "9"),
    "pinch": ("6",),
    "turn_over_left": ("turn_left",),
    "turn_over_right": ("turn_right",),
    "circle": ("13",),
    "one": ("1",),
    "two": ("2",),
    "three": ("3",),
    "four": ("4",),
    "ok": ("5",),
    # Only some performers make these as one of our gestures.
    IGNORE_LABEL: ("knob", "push_up", "push_down", "two_fingers_forward"),
}
"""For each of our labels, what the datasets call it. The numbers are SFINGE 3D's."""
_LABEL_BY_ALIAS = {alias: label for label, aliases in _LABEL_ALIASES.items() for alias in aliases}


def load_training_streams(directory: Path, split: SplitName) -> GestureDataset:
    """Return a split of all the datasets, from a directory that holds each as a subdirectory or a `.tar.gz` archive.

    The webcam streams and takes have no test split: they are all in `"train"` and `"fit"`.
    """
    datasets = [
        shrec17(find_dataset(directory, SHREC17_FILE_NAME), split),
        shrec22(find_dataset(directory, "shrec22"), split),
        load_nvgesture(find_dataset(directory, "nvgesture"), split),
        load_dgs(find_dataset(directory, "dgs30"), split),
        load_sfinge(find_dataset(directory, "sfinge3d"), split),
    ]
    if split in ("train", "fit"):
        cued_streams = load_webcam_streams(find_dataset(directory, "webcam_streams"))
        datasets.append(GestureDataset.from_streams(map(_extend_cues, cued_streams), cued_streams.name))
        datasets.append(load_training_takes(find_dataset(directory, "other_webcams")))
    streams = [map_labels(stream) for dataset in datasets for stream in dataset]
    return GestureDataset.from_streams(streams, ", ".join(dataset.name for dataset in datasets))


def load_scored_datasets(directory: Path, split: SplitName, labels: Collection[str] | None) -> list[GestureDataset]:
    """Return SHREC'17's clips and the other datasets' streams. A gesture outside `labels` should give no event."""
    shrec22_streams = shrec22(find_dataset(directory, "shrec22"), split)
    # Its official rule needs each gesture's extent, which a model for loosely annotated data does not learn.
    shrec22_streams.recordings = [replace(stream, matching_rule="sfinge") for stream in shrec22_streams]
    return [
        shrec17(find_dataset(directory, SHREC17_FILE_NAME), split),
        _select_labels(load_nvgesture(find_dataset(directory, "nvgesture"), split), labels),
        _select_labels(shrec22_streams, labels),
        _select_labels(load_sfinge(find_dataset(directory, "sfinge3d"), split), labels),
        load_dgs(find_dataset(directory, "dgs30"), "test" if split == "test" else "validation"),
    ]


def find_dataset(directory: Path, name: str) -> Path:
    """Return one dataset's subdirectory or archive."""
    for path in (directory / name, directory / f"{name}.tar.gz"):
        if path.exists():
            return path
    raise HandGCNError(
        f"{directory} holds neither {name} nor {name}.tar.gz. The manual's page on datasets lists them all."
    )


def map_labels(stream: Recording) -> Recording:
    """Rename the gestures that mean the same as ours."""
    spans = []
    for span in stream.gestures:
        label = _LABEL_BY_ALIAS.get(span.label, span.label)
        if label == "circle":
            label = _classify_circle(stream, span)
        spans.append(span._replace(label=label))
    return replace(stream, gestures=tuple(spans))


def _classify_circle(stream: Recording, span: Span) -> str:
    """Return a circle's direction, from the signed area that the index fingertip encloses."""
    fingertip_path = stream.frames[span.first : span.last + 1, 0, FINGERS[1][-1]] @ TO_CAMERA
    x = fingertip_path[:, 0] - np.nanmean(fingertip_path[:, 0])
    signed_area = np.nansum(x[1:] * np.diff(fingertip_path[:, 1]))
    return "circle_ccw" if signed_area > 0 else "circle_cw"


def _extend_cues(stream: Recording) -> Recording:
    times = stream.get_times(DEFAULT_FPS)
    end_indices = np.searchsorted(times, times + CUE_TOLERANCE_SECONDS).clip(0, len(times) - 1)
    spans = [span._replace(last=int(end_indices[span.last])) for span in stream.gestures]
    return replace(stream, gestures=tuple(spans))


def _select_labels(dataset: GestureDataset, labels: Collection[str] | None) -> GestureDataset:
    streams = []
    for stream in map(map_labels, dataset):
        spans = [span for span in stream.gestures if labels is None or span.label in (*labels, IGNORE_LABEL)]
        streams.append(replace(stream, gestures=tuple(spans)))
    return GestureDataset.from_streams(streams, dataset.name)
