"""`classify`, written once for Keras models and ONNX files."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.coordinates import PALM_LENGTH, compute_palm_length
from handgcn_zoo.skeletons.skeleton import (
    Skeleton,
)
from handgcn_zoo.transforms.resampling import resample
from handgcn_zoo.transforms.skeleton_clips import fill_clip, is_clip_centred
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.typing import Array

BATCH_SIZE = 32
MAX_SCALE_FACTOR = 5
"""A palm that differs from `PALM_LENGTH` by this factor is not measured in metres."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A classifier's result for one clip.

    Attributes:
        label: The most probable class.
        score: Its probability.
        probabilities: The probability of each class, in the order of the classifier's `labels`.
    """

    label: str
    score: float
    probabilities: Array = field(repr=False)


class Classifier:
    """What `GestureClassifier` and `OnnxClassifier` have in common."""

    spec: ModelSpec

    @property
    def labels(self) -> list[str]:
        """Class names in output order."""
        return list(self.spec.labels)

    @property
    def frames(self) -> int:
        """The number of frames that the network takes."""
        return self.spec.frames

    @property
    def hands(self) -> int:
        """The number of hands that the network takes."""
        return self.spec.hands

    @property
    def skeleton(self) -> Skeleton:
        """The joints that the network takes."""
        return self.spec.skeleton

    def classify(self, clip: ArrayLike) -> Prediction:
        """Classify one clip of any length, `(frames, 22, 3)` or `(frames, 2, 22, 3)`, in hand space.

        Frames without a hand (NaN or zeros) are trimmed at the ends and interpolated inside. A centred clip, whose
        wrist never moves, is an error unless the model was trained on centred clips. With another skeleton,
        a clip is `(frames, joints, 3)`.
        """
        [prediction] = self._classify_prepared(self.prepare(clip)[None])
        return prediction

    def classify_batch(self, clips: Iterable[ArrayLike]) -> list[Prediction]:
        """Classify clips of different lengths. Each gets the result that `classify` gives it."""
        predictions = []
        for batch in self.prepare_batches(clips):
            predictions += self._classify_prepared(batch)
        return predictions

    def classify_windows(self, windows: Sequence[Array]) -> list[Prediction]:
        """Classify a few windows of a stream. Unlike a clip, a window may have a motionless wrist by chance."""
        if not windows:
            return []
        batch = [self.prepare(window, allow_centred=True) for window in windows]
        return self._classify_prepared(np.stack(batch))

    def prepare_batches(self, clips: Iterable[ArrayLike], *, allow_centred: bool = False) -> Iterator[Array]:
        """Yield the results of `prepare` in batches of up to `BATCH_SIZE`."""
        for batch in itertools.batched(self._prepare_each(clips, allow_centred), BATCH_SIZE):
            yield np.stack(batch)

    def read_clip(self, source: Any, **options: Any) -> Array:
        """Read a clip for this model. `options` are those of `read_clip`.

        For landmarks, they default to the options of the model's training files. A video is unmirrored by default.
        """
        # Imported here, so that running a model does not pay for importing the readers.
        from handgcn_zoo.readers.loading import create_read_options, read_clip, resolve_read_options

        hands = options.pop("hands", self.hands)
        landmarker = options.pop("landmarker", None)
        read_options = resolve_read_options(source, create_read_options(**options), self.spec.reading)
        return read_clip(
            source, hands=hands, landmarker=landmarker, skeleton=self.skeleton, **read_options.to_keyword_arguments()
        )

    def prepare(self, clip: ArrayLike, *, allow_centred: bool = False) -> Array:
        """Return a clip as the network takes it: `(self.frames, 22, 3)`, or with a hands axis.

        A centred clip is an error, unless the model was trained on centred clips or `allow_centred` is set.
        """
        frames = fill_clip(clip, self.skeleton, self.hands)
        accepts_centred = allow_centred or self.spec.centred
        if not accepts_centred and is_clip_centred(frames, self.skeleton):
            raise HandGCNError(
                f"The clip is centred: its wrist has the same position in all {len(frames)} frames, so it lacks the "
                "hand's path, which this model needs. Pass uncentred landmarks, or fine-tune a model on centred clips."
            )
        return self._resample_clip(frames)

    def _prepare_each(self, clips: Iterable[ArrayLike], allow_centred: bool) -> Iterator[Array]:
        for index, clip in enumerate(clips):
            with add_error_context(f"Clip {index}"):
                prepared_clip = self.prepare(clip, allow_centred=allow_centred)
            yield prepared_clip

    def _resample_clip(self, frames: Array) -> Array:
        """Resample a result of `fill_missing_frames` to the network's input, and check its length and unit."""
        min_frame_count = min(MIN_FRAME_COUNT, self.spec.clip_frames[0])
        if len(frames) < min_frame_count:
            unit = "frame" if len(frames) == 1 else "frames"
            raise HandGCNError(
                f"The clip shows a hand in {len(frames)} {unit}; a gesture takes {min_frame_count:g} or more."
            )
        frames = resample(frames, self.frames, self.spec.framing)
        if not self.spec.standardize and self.skeleton.is_in_hand_space:
            palm_length = compute_palm_length(frames).max()
            if not PALM_LENGTH / MAX_SCALE_FACTOR < palm_length < PALM_LENGTH * MAX_SCALE_FACTOR:
                raise HandGCNError(
                    f"This model reads metres: expected a palm length of about {PALM_LENGTH}, got {palm_length:.3g}. "
                    "read_clip converts units."
                )
        return frames

    def _classify_prepared(self, batch: Array) -> list[Prediction]:
        return [self.create_prediction(probabilities) for probabilities in self.predict_probabilities(batch)]

    def predict_probabilities(self, batch: Array) -> Array:
        """Run the network on prepared clips."""
        raise NotImplementedError

    def run_step(self, inputs: dict[str, Array], state: Array | None) -> dict[str, Array]:
        """Advance a streaming model by the frames of `inputs`."""
        raise NotImplementedError

    def create_prediction(self, probabilities: Array) -> Prediction:
        """Return the prediction for one clip's `probabilities`."""
        if not np.isfinite(probabilities).all():
            raise HandGCNError("The probabilities are not finite: the coordinates are too large, or training diverged.")
        top_index = probabilities.argmax()
        return Prediction(self.spec.labels[top_index], float(probabilities[top_index]), probabilities)
