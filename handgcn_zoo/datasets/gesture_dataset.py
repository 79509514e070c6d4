"""The one dataset type: labelled clips, or annotated streams."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.datasets.adapters import TorchDataset, create_tf_dataset
from handgcn_zoo.datasets.batching import ClipBatcher
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, check_utf8, normalize_label
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.recording import Recording, create_clip_spans
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    resolve_skeleton,
)
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.transforms.interpolation import fill_missing_frames
from handgcn_zoo.transforms.resampling import Framing, resample
from handgcn_zoo.transforms.skeleton_clips import create_clip
from handgcn_zoo.utils.errors import HandGCNError, add_error_context, format_names
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.typing import Array


class GestureDataset:
    """Clips of any length with a class for each, or annotated streams. Iterating or indexing gives `Recording`s.

    Args:
        clips: Each `(frames, 22, 3)` or `(frames, 2, 22, 3)`, in hand space, or a `Recording`, whose timestamps,
            subject, name and source are kept. Gaps are interpolated.
        targets: Each clip's class, as an index into `labels` or as its name.
        labels: Class names in output order. The default is the sorted names in `targets`.
        subjects: Who performed each clip, if known (`""` where not). Held-out reports then keep subjects apart.
        name: What reports and model cards call this data.
        reading: How the clips were read from their files. A model that is trained on them stores it.
        fps: The frame rate of the clips that have no timestamps. The default is the median of the others.
        names: What to call each clip in per-clip results. The default is its index.
        source: The collection that `subjects` belong to. The default is `name`.
        centred: The hand's trajectory was subtracted. Only a model that was trained on such clips accepts them.
        skeleton: The clips' joints. With another than the hand, each clip is `(frames, joints, 3)`.

    Attributes:
        recordings: The clips, without gaps, or the streams.
        is_segmented: `recordings` are clips, with one label each.
        hands: The largest number of hands in a recording.
    """

    def __init__(
        self,
        clips: Iterable[ArrayLike | Recording],
        targets: Sequence[int] | Sequence[str] | Array,
        labels: Sequence[str] | None = None,
        subjects: ArrayLike | None = None,
        name: str = "clips",
        reading: ReadOptions | None = None,
        fps: float | None = None,
        names: Sequence[str] | None = None,
        source: str | None = None,
        centred: bool = False,
        skeleton: Skeleton | PathLike = HAND,
    ) -> None:
        self.skeleton = resolve_skeleton(skeleton)
        check_utf8(name, "The dataset name")
        recordings = [_convert_to_clip(clip, index, self.skeleton) for index, clip in enumerate(clips)]
        self.labels, self._targets = _encode_targets(np.asarray(targets), labels)
        if subjects is None and any(recording.subject for recording in recordings):
            subjects = [recording.subject for recording in recordings]
        self._subjects = None if subjects is None else np.asarray(subjects)
        if names is None:
            names = [recording.name or str(index) for index, recording in enumerate(recordings)]
        clip_names = np.asarray(names)
        _check_counts(len(recordings), targets=self._targets, subjects=self._subjects, names=clip_names)
        self.name = name
        self.reading = reading
        self.is_segmented = True
        self.fps = fps or _compute_median_fps(recordings)
        self.hands = max(recording.frames.shape[1] for recording in recordings)

        self.recordings: list[Recording] = []
        for index, recording in enumerate(recordings):
            annotated = replace(
                recording,
                times=recording.get_times(self.fps) if self.fps else None,
                gestures=create_clip_spans(self.labels[self._targets[index]], len(recording.frames)),
                name=str(clip_names[index]),
                subject="" if self._subjects is None else str(self._subjects[index]),
                source=source or recording.source or name,
                centred=centred or recording.centred,
            )
            self.recordings.append(annotated)
        self._clips = [_convert_to_array(recording.frames, self.hands) for recording in recordings]
        _check_centring(self.recordings, name)

    @classmethod
    def from_streams(cls, streams: Iterable[Recording], name: str | None = None) -> Self:
        """Return a dataset of unsegmented recordings, with their gaps and any number of gestures in each.

        Args:
            streams: The recordings.
            name: What reports call them. The default is the `name` of `streams`, or else their sources.
        """
        dataset = cls.__new__(cls)
        recordings = dataset.recordings = list(streams)
        _check_counts(len(recordings))
        sources = dict.fromkeys(recording.source or "streams" for recording in recordings)
        dataset.name = name or getattr(streams, "name", ", ".join(sources))
        check_utf8(dataset.name, "The dataset name")
        span_labels = {span.label for recording in recordings for span in recording.gestures}
        dataset.labels = sorted(span_labels - {IGNORE_LABEL})
        dataset._subjects = np.array([recording.subject for recording in recordings])
        dataset.reading = None
        dataset.skeleton = HAND
        dataset.is_segmented = False
        dataset.fps = _compute_median_fps(recordings)
        dataset.hands = max(recording.frames.shape[1] for recording in recordings)
        _check_centring(recordings, dataset.name)
        return dataset

    def __len__(self) -> int:
        return len(self.recordings)

    def __iter__(self) -> Iterator[Recording]:
        return iter(self.recordings)

    @overload
    def __getitem__(self, index: int) -> Recording: ...
    @overload
    def __getitem__(self, index: slice) -> GestureDataset: ...
    def __getitem__(self, index: int | slice) -> Recording | GestureDataset:
        if isinstance(index, slice):
            return self.subset(np.arange(len(self))[index])
        return self.recordings[index]

    def __repr__(self) -> str:
        unit = "clips" if self.is_segmented else "streams"
        return f"<GestureDataset {self.name!r}: {len(self)} {unit}, {len(self.labels)} labels>"

    @property
    def clips(self) -> list[Array]:
        """Each clip as a finite array, `(frames, 22, 3)`. With two hands it is `(frames, 2, 22, 3)`."""
        self.check_segmented()
        return self._clips

    @property
    def targets(self) -> Array:
        """Each clip's index into `labels`."""
        self.check_segmented()
        return self._targets

    @property
    def subjects(self) -> Array | None:
        """Each recording's subject, as it was given."""
        return self._subjects

    @property
    def names(self) -> Array:
        """Each recording's name."""
        return np.array([recording.name for recording in self.recordings])

    @property
    def centred(self) -> bool:
        """Whether the hand's trajectory was subtracted from the recordings."""
        return self.recordings[0].centred

    @property
    def source(self) -> str:
        """The collection that the first recording's subject belongs to."""
        return self.recordings[0].source

    def subset(self, keep: ArrayLike, name: str | None = None) -> GestureDataset:
        """Return the recordings that a boolean mask or an array of indices selects, with the same labels."""
        _check_counts(np.size(keep))  # NumPy would take an empty list for floats.
        indices = np.arange(len(self))[np.asarray(keep)]
        _check_counts(len(indices))
        subset = copy.copy(self)
        subset.name = name or self.name
        subset.recordings = [self.recordings[index] for index in indices]
        subset._subjects = None if self._subjects is None else self._subjects[indices]
        if self.is_segmented:
            subset._clips = [self._clips[index] for index in indices]
            subset._targets = self._targets[indices]
        return subset

    def replace_fps(self, fps: float) -> GestureDataset:
        """Return a copy whose recordings are at `fps`, whatever their own timestamps are."""
        if not 0 < fps < np.inf:
            raise HandGCNError(f"fps must be above 0, got {fps}.")
        dataset = copy.copy(self)
        dataset.fps = fps
        dataset.recordings = [replace(item, times=np.arange(len(item.frames)) / fps) for item in self.recordings]
        return dataset

    def get_subject_names(self) -> Array:
        """Return each recording's subject as a string, which is empty where it is unknown."""
        return np.array([recording.subject for recording in self.recordings])

    def count_frames(self, fps: float | None) -> list[int]:
        """Return the number of frames that each recording has at `fps`. Without a rate it keeps its own."""
        frame_counts = []
        for recording in self.recordings:
            recorded_fps = recording.fps
            rate_ratio = fps / recorded_fps if fps and recorded_fps else 1
            frame_counts.append(round((len(recording.frames) - 1) * rate_ratio) + 1)
        return frame_counts

    def compute_length_range(self) -> tuple[float, float]:
        """Return the 5th and the 95th percentile of the recordings' lengths, in frames at `fps`."""
        short, long = np.percentile(self.count_frames(self.fps), (5, 95)).round().tolist()
        return short, long

    def get_clips(self, framing: Framing, fps: float | None) -> list[Array]:
        """Return the clips for a network. `framing="pad"` preserves their speed, so they are brought to `fps`."""
        if framing != "pad":
            return self.clips
        pairs = zip(self.clips, self.count_frames(fps), strict=True)
        return [clip if len(clip) == frame_count else resample(clip, frame_count) for clip, frame_count in pairs]

    def create_batcher(self, frames: int, framing: Framing = "resample", hands: int | None = None) -> ClipBatcher:
        """Return the clips packed for batches of `frames` frames and `hands` hands."""
        if frames < 1:
            raise HandGCNError(f"frames must be at least 1, got {frames}.")
        clips = self.get_clips(framing, self.fps)
        if hands not in (None, self.hands):
            clips = [fill_missing_frames(clip, hands) for clip in clips]
        return ClipBatcher(clips, self.targets, self.labels, frames, framing, self.skeleton)

    def to_tf_dataset(
        self,
        frames: int = 32,
        batch_size: int = 32,
        augment: bool | Augmentation = False,
        *,
        shuffle: bool | None = None,
        framing: Framing = "resample",
        seed: int = 0,
    ) -> Any:
        """Return a `tf.data.Dataset` of `(clips, targets)` batches that holds every clip once.

        Args:
            frames: Frames in each clip; a model's is `model.frames`.
            batch_size: Clips in each batch but the last.
            augment: `True` for the default `Augmentation`, or your own. Each epoch draws new values.
            shuffle: Take a new order each epoch. The default is to shuffle when augmenting.
            framing: Stretch each clip over `frames`, or pad it.
            seed: Fixes the orders and the augmentation.
        """
        return create_tf_dataset(self.create_batcher(frames, framing), batch_size, augment, shuffle, seed)

    def to_torch_dataset(
        self, frames: int = 32, augment: bool | Augmentation = False, *, framing: Framing = "resample"
    ) -> TorchDataset:
        """Return `(clip, target)` pairs for `torch.utils.data.DataLoader`. PyTorch's seed fixes the augmentation.

        Args:
            frames: Frames in each clip; a model's is `model.frames`.
            augment: `True` for the default `Augmentation`, or your own.
            framing: Stretch each clip over `frames`, or pad it.
        """
        return TorchDataset(self.create_batcher(frames, framing), augment)

    def check_segmented(self) -> None:
        """Raise unless the recordings are clips."""
        if not self.is_segmented:
            raise HandGCNError(
                f"{self.name} holds unsegmented streams, expected labelled clips. Training on streams alone needs a "
                "streaming network, such as hp_gcn_live's."
            )


def _convert_to_clip(clip: ArrayLike | Recording, index: int, skeleton: Skeleton) -> Recording:
    with add_error_context(f"Clip {index}"):
        return create_clip(clip, skeleton)


def _convert_to_array(frames: Array, hands: int) -> Array:
    """Return `frames` as a network's input has them: without the axis of a single hand, and zeros for no hand."""
    if hands == 1:
        return frames[:, 0]
    array = np.zeros((len(frames), hands, *frames.shape[2:]), np.float32)
    array[:, : frames.shape[1]] = np.nan_to_num(frames)
    return array


def _compute_median_fps(recordings: Sequence[Recording]) -> float | None:
    rates = [fps for recording in recordings if (fps := recording.fps)]
    return float(np.median(rates)) if rates else None


def _check_counts(recording_count: int, **columns: Array | None) -> None:
    if not recording_count:
        raise HandGCNError("A dataset needs at least one clip or stream.")
    for name, values in columns.items():
        if values is not None and values.shape != (recording_count,):
            raise HandGCNError(f"There are {recording_count} clips, but {name} has shape {values.shape}.")


def _check_centring(recordings: Sequence[Recording], dataset_name: str) -> None:
    """Raise if only some of `recordings` are centred. A network would have to discard the others' trajectories too."""
    centred_names = [recording.name for recording in recordings if recording.centred]
    other_names = [recording.name for recording in recordings if not recording.centred]
    if centred_names and other_names:
        raise HandGCNError(
            f"{dataset_name} mixes {len(centred_names)} centred recordings, from which the hand's path was subtracted "
            f"({format_names(centred_names)}), with {len(other_names)} that keep it ({format_names(other_names)}). "
            "Remove one of the two groups, or record it again."
        )


def _encode_targets(targets: Array, labels: Sequence[str] | None) -> tuple[list[str], Array]:
    """Return the label names, and `targets` as indices into them."""
    if targets.ndim == 1 and all(isinstance(target, str) for target in targets):
        targets = np.array([normalize_label(target) for target in targets])
    given_labels = np.unique(targets) if labels is None else labels
    names = [normalize_label(str(label)) for label in given_labels]
    if len(set(names)) < len(names):
        raise HandGCNError(f"Labels must differ from each other, got {names}.")
    if labels is not None and targets.dtype.kind in "iu":
        indices = targets.astype(np.int64)
    else:
        index_by_name = {name: index for index, name in enumerate(names)}
        indices = np.array([index_by_name.get(str(target), -1) for target in targets], np.int64)
    is_invalid = (indices < 0) | (indices >= len(names))
    if is_invalid.any():
        raise HandGCNError(f"Target {targets[is_invalid][0]} is none of the {len(names)} labels.")
    return names, indices
