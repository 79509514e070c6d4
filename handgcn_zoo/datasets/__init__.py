"""Labelled clips and annotated streams: SHREC'17 and '22, DHG-14/28, users' own, and synthetic gestures."""

from handgcn_zoo.datasets.annotations import annotated_streams
from handgcn_zoo.datasets.benchmarks.lille import dhg, shrec17
from handgcn_zoo.datasets.benchmarks.shrec22 import shrec22
from handgcn_zoo.datasets.directory_loader import load
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import load_splits
from handgcn_zoo.datasets.synthetic_gestures import synthetic
from handgcn_zoo.transforms.augmentation import Augmentation

from_folder = load

__all__ = [
    "Augmentation",
    "GestureDataset",
    "annotated_streams",
    "dhg",
    "from_folder",
    "load",
    "load_splits",
    "shrec17",
    "shrec22",
    "synthetic",
]
