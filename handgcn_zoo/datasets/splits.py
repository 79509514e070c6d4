"""Splitting a dataset so that no subject or recording is on both sides."""

import math

import numpy as np

from handgcn_zoo.datasets.fingerprints import compute_digests
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

MAX_SUBJECT_DRAWS = 20


def hold_out(dataset: GestureDataset, fraction: float, seed: int = 0) -> tuple[GestureDataset, GestureDataset | None]:
    """Return the data to train on, and the held-out data if there is any.

    Whole subjects are held out if most recordings have one and the others still have every gesture. Otherwise it is
    `fraction` of each label. Identical recordings are never on both sides.
    """
    if not fraction:
        return dataset, None
    rng = np.random.default_rng(seed)
    digests = np.array(compute_digests(dataset))
    if subjects := _draw_subjects(dataset, digests, fraction, rng):
        return _split_by_subjects(dataset, subjects, f"held-out subjects ({', '.join(subjects)})")

    strata = dataset.targets if dataset.is_segmented else np.zeros(len(dataset), int)
    distinct_indices = np.sort(np.unique(digests, return_index=True)[1])
    is_held_out = np.zeros(len(dataset), bool)
    for stratum in np.unique(strata):
        indices = rng.permutation(distinct_indices[strata[distinct_indices] == stratum])
        is_held_out[indices[: _count_held_out(len(indices), fraction)]] = True
    is_held_out = _include_duplicates(is_held_out, digests)
    if not is_held_out.any():
        return dataset, None
    return dataset.subset(~is_held_out), dataset.subset(is_held_out, f"{dataset.name}, held-out clips")


def list_subjects(dataset: GestureDataset) -> list[int | str]:
    """Return the subjects that can be left out in turn."""
    subjects = []
    if dataset.subjects is not None:
        subjects = np.unique(dataset.subjects[dataset.get_subject_names() != ""]).tolist()
    if len(subjects) < 2:
        raise HandGCNError(f"{dataset.name} names fewer than two subjects. Keep its clips as LABEL/SUBJECT/clip.")
    return subjects


def leave_subject_out(dataset: GestureDataset, subject: int | str) -> tuple[GestureDataset, GestureDataset]:
    """Return the other subjects' recordings, and those of `subject`."""
    known_subjects = list(map(str, list_subjects(dataset)))
    if str(subject) not in known_subjects:
        raise HandGCNError(f'{dataset.name} has no subject "{subject}". It has {", ".join(known_subjects)}.')
    return _split_by_subjects(dataset, [str(subject)], f"subject {subject}")


def _draw_subjects(dataset: GestureDataset, digests: Array, fraction: float, rng: np.random.Generator) -> list[str]:
    """Return subjects without whom every gesture is still trained on. The list is empty if none are found."""
    subject_names = dataset.get_subject_names()
    has_subject = subject_names != ""
    known_subjects = np.unique(subject_names[has_subject])
    if has_subject.mean() <= 0.5 or len(known_subjects) < 2:
        return []
    all_gestures = _get_gesture_labels(dataset, np.ones(len(dataset), bool))
    for _ in range(MAX_SUBJECT_DRAWS):
        subjects = rng.choice(known_subjects, _count_held_out(len(known_subjects), fraction), replace=False)
        is_trained_on = ~_include_duplicates(np.isin(subject_names, subjects), digests)
        if _get_gesture_labels(dataset, is_trained_on) == all_gestures:
            return sorted(subjects.tolist())
    return []


def _get_gesture_labels(dataset: GestureDataset, mask: Array) -> set[str]:
    labels = {span.label for index in np.flatnonzero(mask) for span in dataset.recordings[index].gestures}
    return labels - {NONE_LABEL}


def _count_held_out(total_count: int, fraction: float) -> int:
    return min(math.ceil(fraction * total_count), total_count - 1)


def _split_by_subjects(
    dataset: GestureDataset, subjects: list[str], description: str
) -> tuple[GestureDataset, GestureDataset]:
    """Score `subjects`, and train on every other recording that is no copy of one of theirs."""
    subject_names = dataset.get_subject_names()
    is_scored = np.isin(subject_names, subjects)
    is_trained_on = ~_include_duplicates(is_scored, np.array(compute_digests(dataset)))
    if not is_trained_on.any():
        raise HandGCNError(f"Every clip of {dataset.name} is a copy of a clip of {description}. Remove the duplicates.")
    if anonymous_count := np.count_nonzero(subject_names[is_trained_on] == ""):
        description += f", training clips without a subject: {anonymous_count}"
    training_data = dataset.subset(is_trained_on, f"{dataset.name} without {', '.join(subjects)}")
    return training_data, dataset.subset(is_scored, f"{dataset.name}, {description}")


def _include_duplicates(mask: Array, digests: Array) -> Array:
    """Return `mask` extended to every recording that has the digest of a selected one."""
    return np.isin(digests, digests[mask])
