"""The entry points of the readers, which return clips and recordings in hand space."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handgcn_zoo.readers.arrays import LEAP_AXIS_MESSAGE
from handgcn_zoo.readers.other_skeletons import adapt_read_options, convert_to_native_recording
from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.sources import VIDEO_SUFFIXES, read_landmarks
from handgcn_zoo.readers.tracker_results import read_results
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT, PALM_LENGTH, WRIST, compute_palm_length
from handgcn_zoo.skeletons.layouts import LAYOUTS, Layout, ReadOptions
from handgcn_zoo.skeletons.recording import Recording, create_clip_spans
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    resolve_skeleton,
)
from handgcn_zoo.transforms.coordinate_conversion import (
    DEFAULT_IMAGE_SIZE,
    convert_to_hand_space,
    has_relative_depth,
    has_subtracted_path,
)
from handgcn_zoo.transforms.skeleton_clips import fill_clip
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT, check_frame_count
from handgcn_zoo.utils.errors import HandGCNError, NoHandError, add_error_context, format_suggestion
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.serialization import parse_yaml
from handgcn_zoo.utils.typing import Array

logger = logging.getLogger(__name__)

MIN_TRACKED_FRACTION = 0.05
"""A clip needs a hand in this fraction of the frames from its first hand to its last. The rest is interpolated."""


def read_clip(
    source: Any,
    *,
    layout: str | Layout | None = None,
    mirrored: bool | None = None,
    image_size: tuple[int, int] | None = None,
    hands: Literal[1, 2] = 1,
    landmarker: PathLike | None = None,
    skeleton: Skeleton | PathLike = HAND,
) -> Array:
    """Read one gesture as a finite float32 array in hand space. Frames without a hand are trimmed or interpolated.

    If the hand's path was subtracted from the landmarks, each wrist has the same position in every frame.

    Args:
        source: A text, CSV, TSV, Parquet, JSON, `.npy`, `.npz` or video file; a directory with a file for each frame;
            a tracker's array; or a list of MediaPipe's results, one for each frame.
        layout: A built-in layout's name, a `Layout`, or a YAML file of one. The default follows from the numbers.
        mirrored: The image was a mirror (selfie) view. Image landmarks need it stated, except in files from
            `handgcn record`. A video is unmirrored by default.
        image_size: The image's `(width, height)`. The default is 4:3; a video knows its own.
        hands: 1 returns `(frames, 22, 3)` and follows the more active hand. 2 returns `(frames, 2, 22, 3)`.
        landmarker: MediaPipe's `hand_landmarker.task`, for videos. The default downloads it once.
        skeleton: A `Skeleton`, a built-in one's name, or a YAML file. Another than the hand gives
            `(frames, joints, 3)`.
    """
    if hands not in (1, 2):
        raise HandGCNError(f"`hands` must be 1 or 2, got {hands}.")
    skeleton = resolve_skeleton(skeleton)
    recording = read_recording(
        source, landmarker, skeleton=skeleton, layout=layout, mirrored=mirrored, image_size=image_size
    )
    log_assumptions([recording])
    with add_error_context(_describe_source(source)):
        check_hand_coverage(recording.frames)
    clip = fill_clip(recording.frames, skeleton, hands)
    if recording.centred:
        # An array has no `centred` attribute, so `classify` recognises such a clip by its constant wrist.
        hand_joints = clip.reshape(len(clip), -1, JOINT_COUNT, 3)
        wrists = hand_joints[..., WRIST, None, :]
        clip = (hand_joints - wrists + wrists[:1]).reshape(clip.shape)
    return clip


def read_recording(
    source: Any,
    landmarker: PathLike | None = None,
    stored_options: ReadOptions | None = None,
    skeleton: Skeleton = HAND,
    **options: Any,
) -> Recording:
    """Read like `read_clip`, but keep every frame, both hands and the timestamps. Nothing is logged.

    Args:
        source: As for `read_clip`.
        landmarker: As for `read_clip`.
        stored_options: As for `resolve_read_options`.
        skeleton: The joints to read. `TWO_HANDS` still gives separate hands.
        **options: `layout`, `mirrored` and `image_size`, as for `read_clip`.
    """
    read_options = resolve_read_options(source, create_read_options(**options), stored_options)
    with add_error_context(_describe_source(source)):
        if isinstance(source, str | os.PathLike):
            source = Path(source)
        clips = read_landmarks(source, adapt_read_options(read_options, skeleton), landmarker)
        if len(clips) > 1:
            label_count = len({clip.label for clip in clips if clip.label})
            label_text = f" of {label_count} labels" if label_count > 1 else ""
            raise HandGCNError(
                f"it holds {len(clips):,} clips{label_text}, not one. `datasets.load`, `finetune`, `train` and "
                "`evaluate` take a dataset, and `handgcn inspect` shows it."
            )
        return convert_to_recording(clips[0], read_options, skeleton=skeleton)


def _describe_source(source: Any) -> object:
    return source if isinstance(source, str | os.PathLike) else "The clip"


def read_recordings(
    path: Path, options: ReadOptions, landmarker: PathLike | None = None, skeleton: Skeleton = HAND
) -> list[Recording]:
    """Read every clip in a file or a directory of frames, with the label, name and subject that it states.

    Unlike in `read_recording`, a centred clip is no error, and a clip without a hand is returned with NaN frames.
    """
    no_hand = np.full((1, 1, JOINT_COUNT, 3), np.nan, np.float32)
    try:
        clips = read_landmarks(path, adapt_read_options(options, skeleton), landmarker)
    except NoHandError:
        return [Recording(no_hand)]
    recordings = []
    for raw in clips:
        tracked_count, spanned_count = _count_tracked_frames(raw.points)
        # A hand that was tracked in a few frames of a longer clip shows no gesture either.
        is_usable = tracked_count >= max(min(MIN_FRAME_COUNT, len(raw.points)), MIN_TRACKED_FRACTION * spanned_count)
        recording = (
            convert_to_recording(raw, options, centred=True, skeleton=skeleton) if is_usable else Recording(no_hand)
        )
        gestures = create_clip_spans(raw.label, len(recording.frames))
        recordings.append(replace(recording, gestures=gestures, name=raw.name, subject=raw.subject))
    return recordings


def resolve_read_options(source: Any, options: ReadOptions, stored_options: ReadOptions | None) -> ReadOptions:
    """Return the caller's `options` for `source`, completed by a preset's `stored_options`.

    `stored_options` describe the landmark files that the preset was trained on, so they do not apply to a video.
    """
    if stored_options is None or is_video(source):
        return options
    return stored_options.model_copy(update=options.to_keyword_arguments())


def is_video(source: Any) -> bool:
    """Tell whether `source` is the path of a video file."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def log_assumptions(recordings: Iterable[Recording]) -> None:
    """Log one warning with the distinct `assumptions` of `recordings`, if there are any."""
    assumptions = dict.fromkeys(assumption for recording in recordings for assumption in recording.assumptions)
    if assumptions:
        logger.warning(f"Assuming {', '.join(assumptions)}.")


def convert_to_recording(
    raw: RawLandmarks, options: ReadOptions, centred: bool = False, live: bool = False, skeleton: Skeleton = HAND
) -> Recording:
    """Validate a reader's result and convert it to hand space.

    Args:
        raw: The reader's result.
        options: The caller's options.
        centred: Accept landmarks from which the hand's path was subtracted.
        live: As for `convert_to_hand_space`.
        skeleton: One that is not in hand space keeps the tracker's joints and coordinates.
    """
    check_frame_count(len(raw.points))
    hands = raw.points[~np.isnan(raw.points[..., 0, 0])]
    if not len(hands):
        raise NoHandError(f"none of its {len(raw.points)} frames holds a whole hand: all are empty, zeros or NaN.")
    if not skeleton.is_in_hand_space:
        return convert_to_native_recording(raw, options, skeleton)
    if raw.shape_error >= 1 and not live:
        raise HandGCNError(
            f"these numbers do not form a hand in the {raw.layout} layout. If the joints are in another order, or "
            "some columns are not joints, name the columns or pass --layout FILE (layout=Layout(...))."
        )
    if raw.layout == "shrec" and options.layout is None and has_relative_depth(hands):
        raise HandGCNError(
            "these are 22 points, but one has depth 0 throughout, as MediaPipe's wrist does. Keep only its 21 "
            "landmarks, or name the columns. If they are SHREC's joints, pass --layout shrec (layout=)."
        )
    if raw.is_from_recorder:
        options = ReadOptions(mirrored=False, image_size=DEFAULT_IMAGE_SIZE)
    elif raw.image_size:
        options = ReadOptions(mirrored=bool(options.mirrored), image_size=raw.image_size)
    layout = options.layout if isinstance(options.layout, Layout) else LAYOUTS.get(raw.layout, LAYOUTS["mediapipe"])
    if raw.layout == "leap" and np.median(compute_palm_length(layout.map_joints(hands))) > 10 * PALM_LENGTH:
        raise HandGCNError(f"these are not metres, as SFINGE 3D's are. {LEAP_AXIS_MESSAGE}")
    if layout.space == "image" and layout.path and has_subtracted_path(layout.map_joints(hands)):
        if not centred:
            raise HandGCNError(
                "the hand's path was subtracted from these landmarks, so a swipe looks like a still hand. Use the "
                "tracker's image landmarks. To read this clip for a model that was fine-tuned on such clips, pass "
                "--layout mediapipe_centred, or mediapipe_world for world landmarks (layout=)."
            )
        layout = layout.copy_with(path=False)
    assumptions = []
    if options.layout is None and raw.layout != "shrec" and not (raw.image_size or raw.is_from_recorder):
        assumptions.append(f"the {raw.layout} layout (--layout)")
    if layout.space == "image" and options.image_size is None:
        assumptions.append("a 4:3 image (--image-size WxH)")
    frames = convert_to_hand_space(raw.points, layout, options, live)
    return Recording(
        frames, raw.times, centred=not layout.path, input_format=raw.input_format, assumptions=tuple(assumptions)
    )


def check_hand_coverage(frames: Array) -> None:
    """Reject a clip of `(frames, hands, joints, 3)` that would consist almost entirely of interpolated frames."""
    tracked_count, spanned_count = _count_tracked_frames(frames)
    if tracked_count < MIN_TRACKED_FRACTION * spanned_count:
        raise NoHandError(
            f"only {tracked_count} of the {spanned_count} frames from the first hand to the last hold a hand; expected "
            f"at least {MIN_TRACKED_FRACTION:.0%}. Split the clip at its gaps, or record it again."
        )


def _count_tracked_frames(frames: Array) -> tuple[int, int]:
    """Return the number of frames with a hand, and the number from the first such frame to the last."""
    indices = np.flatnonzero(~np.isnan(frames[..., 0, 0]).all(axis=1))
    if not len(indices):
        return 0, 0
    return len(indices), int(indices[-1] - indices[0]) + 1


def read_frame(result: Any, **options: Any) -> Array | None:
    """Convert one live frame for `Spotter.push`.

    Args:
        result: One MediaPipe result, or one frame of a tracker's numbers.
        **options: `layout`, `mirrored` and `image_size`, as for `read_clip`.

    Returns:
        `(hands, 22, 3)`, or `None` without a hand.
    """
    read_options = create_read_options(**options)
    with add_error_context("The frame"):
        raw = read_results([result], read_options, allow_empty=True)
        if np.isnan(raw.points).all():
            return None
        return convert_to_recording(raw, read_options, live=True).frames[0]


def create_read_options(layout: Any = None, mirrored: bool | None = None, image_size: Any = None) -> ReadOptions:
    """Check `read_clip`'s options, and read a layout that is given as a file."""
    if isinstance(layout, str | os.PathLike) and layout not in LAYOUTS:
        if not Path(layout).is_file():
            hint = format_suggestion(str(layout), LAYOUTS)
            raise HandGCNError(f'No layout or file "{layout}".{hint} The layouts are {", ".join(LAYOUTS)}.')
        with add_error_context(layout):
            layout = Layout.model_validate(parse_yaml(Path(layout).read_bytes()))
    with add_error_context("Reading options"):
        return ReadOptions(layout=layout, mirrored=mirrored, image_size=image_size)
