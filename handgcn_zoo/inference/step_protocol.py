"""Calling a streaming model's step, whether it runs in Keras or in an exported file."""

from collections.abc import Callable
from typing import Any

import numpy as np

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.transforms.coordinate_conversion import TO_LANDMARKS
from handgcn_zoo.transforms.interpolation import pad_to_two_hands
from handgcn_zoo.transforms.timebase import CLOCK_PERIOD_MS, LEAD_STEPS, STEP_MS, TAIL_STEPS
from handgcn_zoo.utils.typing import Array

StepRunner = Callable[[dict[str, Array], Array | None], dict[str, Array]]
"""Maps the step's inputs and its state, `None` in a new stream, to its outputs."""

NONE_WEIGHT = 0.03
"""A clip is known to contain a gesture, whereas few steps of a stream end one, so `none` is scaled down for clips."""


def pool_step_probabilities(xp: Any, step_probabilities: Any, none_index: int) -> Any:
    """Map `(clips, steps, labels)` to `(clips, labels)`: each gesture's maximum and `none`'s minimum, normalised.

    `xp` is `numpy` or `keras.ops`.
    """
    is_none = np.arange(step_probabilities.shape[-1]) == none_index
    none_scores = NONE_WEIGHT * xp.min(step_probabilities, axis=1)
    gesture_scores = xp.max(step_probabilities, axis=1)
    scores = xp.where(is_none, none_scores, gesture_scores)
    return scores / xp.sum(scores, axis=-1, keepdims=True)


def create_step_inputs(frames: Array, milliseconds: Array, threshold: float) -> dict[str, Array]:
    """Return the step's inputs for `(frames, 2, 22, 3)` in hand space.

    An exported step accepts only MediaPipe's landmarks, so the frames become those of an unmirrored square image.
    """
    landmarks = frames.reshape(-1, JOINT_COUNT * 3) @ TO_LANDMARKS
    return {
        "landmarks": landmarks.reshape(len(frames), 2, -1, 3),
        "milliseconds": (milliseconds % CLOCK_PERIOD_MS).astype(np.int32),
        "image_size": np.ones(2, np.float32),
        "mirrored": np.zeros(1, np.float32),
        "threshold": np.array([threshold], np.float32),
    }


def classify_by_steps(run_step: StepRunner, batch: Array, labels: list[str]) -> Array:
    """Return the probabilities of prepared clips using only the step. They equal those of the Keras model."""
    clips = batch.reshape(*batch.shape[:2], -1, JOINT_COUNT, 3)
    clips = np.pad(clips, [(0, 0), (LEAD_STEPS, TAIL_STEPS), (0, 0), (0, 0), (0, 0)], "edge")
    milliseconds = STEP_MS * np.arange(clips.shape[1])
    step_probabilities = []
    for clip in clips:
        inputs = create_step_inputs(pad_to_two_hands(clip), milliseconds, threshold=1)
        step_probabilities.append(run_step(inputs, None)["probabilities"][0])
    return pool_step_probabilities(np, np.stack(step_probabilities), labels.index(NONE_LABEL))
