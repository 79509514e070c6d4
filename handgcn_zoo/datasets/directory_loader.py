"""`datasets.load`: a user's labelled clips as a dataset."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handgcn_zoo.datasets.directory_reader import get_natural_sort_key, read_clips
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.readers.loading import create_read_options, is_video, log_assumptions
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    resolve_skeleton,
)
from handgcn_zoo.transforms.skeleton_clips import create_clip
from handgcn_zoo.utils.errors import HandGCNError, format_names
from handgcn_zoo.utils.filesystem import PathLike

MIN_TWO_HAND_FRACTION = 0.1
"""A label is two-handed if its median clip shows two hands in more than this fraction of its frames with a hand."""
MAX_EMPTY_FRACTION = 0.25
"""The fraction of the clips that may be skipped for showing no hand."""

logger = logging.getLogger(__name__)


def load(
    path: PathLike,
    *,
    hands: Literal[1, 2] | None = None,
    landmarker: PathLike | None = None,
    stored_options: ReadOptions | None = None,
    skeleton: Skeleton | PathLike = HAND,
    **options: Any,
) -> GestureDataset:
    """Read your own labelled clips. Labels and files come in natural order (2 before 10).

    Hidden files, READMEs, presets and files of other types are skipped. So are a few clips without a hand, which the
    log names. Any other clip that cannot be read is an error.

    Args:
        path: A directory of `LABEL/clip` or `LABEL/SUBJECT/clip`, where a clip may be a directory of frames; a table
            with a label column; `X.npy` with `y.npy`; or an archive of such a directory. The label `none` means no
            gesture.
        hands: 1 follows the more active hand. The default is 2 if any gesture usually shows two, and 1 otherwise.
        landmarker: As for `read_clip`.
        stored_options: A model's `spec.reading`. It completes `options` for landmark files, and not for videos.
        skeleton: As for `read_clip`.
        **options: `layout`, `mirrored` and `image_size`, as for `read_clip`.
    """
    path = Path(path)
    skeleton = resolve_skeleton(skeleton)
    read_options = create_read_options(**options)
    clips = read_clips(path, read_options, landmarker, stored_options, skeleton)
    _check_labelled(clips, path)
    clips = _drop_empty_clips(clips, path)
    log_assumptions(clips)

    targets = [_get_target(clip) for clip in clips]
    hand_count = hands or _detect_hand_count(clips)
    if all(is_video(clip.name) for clip in clips):
        read_options = ReadOptions()  # A model stores the options of landmark files only.
    if clips[0].centred and read_options.layout is None:
        read_options = read_options.model_copy(update={"layout": "mediapipe_centred"})
    return GestureDataset(
        [create_clip(clip, skeleton, hand_count) for clip in clips],
        targets,
        labels=sorted(set(targets), key=get_natural_sort_key),
        name=path.resolve().name,
        reading=read_options,
        skeleton=skeleton,
    )


def _get_target(clip: Recording) -> str:
    return NONE_LABEL if clip.label.lower() == NONE_LABEL else clip.label


def _check_labelled(clips: Sequence[Recording], path: Path) -> None:
    for clip in clips:
        if not clip.label:
            raise HandGCNError(
                f"{path}: {clip.name or 'it'} has no label. Pass a directory with a subdirectory for each label, a "
                'table with a "label" column, or X.npy with y.npy.'
            )


def _drop_empty_clips(clips: list[Recording], path: Path) -> list[Recording]:
    usable_clips = [clip for clip in clips if clip.hand_counts.any()]
    empty_names = [clip.name for clip in clips if not clip.hand_counts.any()]
    if not empty_names:
        return clips
    summary = f"{len(empty_names)} of {len(clips)} clips show no hand: {format_names(empty_names)}"
    has_too_many = len(empty_names) > max(MAX_EMPTY_FRACTION * len(clips), 1)
    has_empty_label = {clip.label for clip in usable_clips} != {clip.label for clip in clips}
    if has_too_many or has_empty_label:
        raise HandGCNError(
            f"{path}: {summary}. That is too many, or all of a label's. Record them again, or remove them."
        )
    logger.warning(f"{summary}. They are left out.")
    return usable_clips


def _detect_hand_count(clips: Sequence[Recording]) -> int:
    fractions_by_label = defaultdict(list)
    for clip in clips:
        hand_counts = clip.hand_counts
        fractions_by_label[_get_target(clip)].append(np.mean(hand_counts[hand_counts > 0] == 2))
    fractions_by_label.pop(NONE_LABEL, None)
    is_two_handed = any(np.median(fractions) > MIN_TWO_HAND_FRACTION for fractions in fractions_by_label.values())
    return 2 if is_two_handed else 1
