"""Batches of a dataset as a particular model takes them."""

import numpy as np

from handgcn_zoo.datasets.batching import ClipBatcher
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.data_leakage import check_compatibility
from handgcn_zoo.tasks.classification.metrics import match_labels
from handgcn_zoo.transforms.interpolation import fill_missing_frames


def create_batcher(model: Classifier, dataset: GestureDataset) -> ClipBatcher:
    """Return the clips of `dataset` with the frames, framing, frame rate, hands and label order of `model`."""
    spec = model.spec
    check_compatibility(model, dataset)
    clips = dataset.get_clips(spec.framing, spec.fps)
    if spec.hands != dataset.hands:
        clips = [fill_missing_frames(clip, spec.hands) for clip in clips]
    labels = match_labels(model, dataset)
    targets = np.array([labels.index(clip.label) for clip in dataset], np.int64)
    return ClipBatcher(clips, targets, labels, spec.frames, spec.framing, spec.skeleton)
