"""Continuous MediaPipe recordings of two performers, annotated with the cues that they followed."""

from dataclasses import replace
from pathlib import Path

from handgcn_zoo.datasets.annotations import read_annotated_streams
from handgcn_zoo.datasets.benchmarks.files import find_dataset_root
from handgcn_zoo.datasets.gesture_dataset import GestureDataset

WEBCAM_STREAMS_NAME = "Webcam streams"


def load_webcam_streams(path: Path) -> GestureDataset:
    """Return all recordings. The first letter of a recording's name is its subject."""
    table_path = find_dataset_root(path, "cues.csv") / "cues.csv"
    streams = [
        replace(stream, subject=stream.name[0], source=WEBCAM_STREAMS_NAME, webcam=True, matching_rule="cue")
        for stream in read_annotated_streams(table_path, mirrored=True)
    ]
    return GestureDataset.from_streams(streams, WEBCAM_STREAMS_NAME)
