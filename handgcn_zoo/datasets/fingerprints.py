"""Hashes that identify recordings and datasets, and the overlap between training data and scored data.

Presets and run directories store these hashes, so their inputs must not change.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.presets.manifest import TrainingDataRecord
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.skeletons.skeleton import TWO_HANDS
from handgcn_zoo.skeletons.subjects import DHG_NAME, SHREC17_NAME
from handgcn_zoo.utils.typing import Array

_RELATED_SOURCES = {SHREC17_NAME: DHG_NAME, DHG_NAME: SHREC17_NAME}


def compute_digests(dataset: GestureDataset) -> list[str]:
    """Return a string for each recording, which is equal for identical frames."""
    arrays = dataset.clips if dataset.is_segmented else [recording.frames for recording in dataset]
    return [_compute_digest(array) for array in arrays]


def compute_dataset_fingerprint(dataset: GestureDataset) -> str:
    """Return a hash of the frames and their labels. File paths are not included."""
    digests = compute_digests(dataset)
    if dataset.is_segmented:
        return _hash_repr((dataset.labels, dataset.targets.tolist(), digests))
    return _hash_repr([(list(stream.gestures), digest) for stream, digest in zip(dataset, digests, strict=True)])


def compute_timestamp_fingerprint(recordings: Iterable[Recording]) -> str:
    """Return a hash of the recordings' timestamps."""
    return _hash_repr([None if item.times is None else _compute_digest(item.times) for item in recordings])


def create_training_data_record(dataset: GestureDataset) -> TrainingDataRecord:
    """Return the subjects and the recordings that a model has seen after training on `dataset`."""
    digests = {_compute_digest(array) for recording in dataset for array in _split_hands(recording, dataset)}
    return TrainingDataRecord(subjects=_group_subjects(dataset), clips=" ".join(sorted(digests)))


def find_overlap(seen: TrainingDataRecord, dataset: GestureDataset) -> str:
    """Describe the subjects and recordings of `dataset` that are in `seen`. The result is empty if there are none."""
    descriptions = []
    for source, subjects in _group_subjects(dataset).items():
        shared_subjects = sorted(set(subjects) & set(seen.subjects.get(source, ())))
        related_source = _RELATED_SOURCES.get(source)
        if shared_subjects:
            noun = "subjects" if len(shared_subjects) > 1 else "subject"
            descriptions.append(f"{source}'s {noun} {', '.join(shared_subjects)}")
        elif related_source in seen.subjects:
            descriptions.append(f"{related_source}, which may share performers with {source}")
    if shared_count := count_shared_recordings(seen, dataset):
        descriptions.append(f"{shared_count} of the same recordings")
    return "; ".join(descriptions)


def count_shared_recordings(seen: TrainingDataRecord, dataset: GestureDataset) -> int:
    """Return the number of distinct recordings of `dataset` that are in `seen`, whole or by one of their hands."""
    seen_digests = set(seen.clips.split())
    shared_digests = set()
    for recording, digest in zip(dataset, compute_digests(dataset), strict=True):
        part_digests = [_compute_digest(array) for array in _split_hands(recording, dataset)]
        # Up to format version 3, a record held the digest of the whole clip.
        if part_digests and not seen_digests.isdisjoint([digest, *part_digests]):
            shared_digests.add(digest)
    return len(shared_digests)


def _group_subjects(dataset: GestureDataset) -> dict[str, tuple[str, ...]]:
    subjects = defaultdict[str, set[str]](set)
    for recording in dataset:
        if recording.subject:
            subjects[recording.source].add(recording.subject)
    return {source: tuple(sorted(subjects[source])) for source in sorted(subjects)}


def _split_hands(recording: Recording, dataset: GestureDataset) -> list[Array]:
    """Return each hand of a clip, so that it is recognised among any number of hands. A stream stays whole."""
    frames = recording.frames
    if dataset.skeleton == TWO_HANDS:
        frames = frames.reshape(len(frames), 2, -1, 3)
    parts = list(np.moveaxis(frames, 1, 0)) if dataset.is_segmented else [frames]
    # Parts without a hand would all have the same digest.
    return [part for part in parts if not np.isnan(part[..., 0, 0]).all()]


def _compute_digest(values: Array) -> str:
    # Millimetres or milliseconds, so that another machine's rounding seldom changes the digest.
    thousandths = np.nan_to_num(values * 1000).round().astype("<i4")
    return hashlib.sha256(thousandths.tobytes()).hexdigest()[:10]


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
