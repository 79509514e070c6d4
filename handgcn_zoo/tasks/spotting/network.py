"""The outputs of a streaming network at each step."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.fusion import StepFusion
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.labels import NONE_LABEL

SPAN_OUTPUT_COUNT = 2
"""After its classes, a streaming network outputs the seconds since the gesture began, and since it ended."""


def compute_step_outputs(steps: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> Tensor:
    """Map `(batch * hands, steps, 22, 3)` to `(batch, steps, classes + SPAN_OUTPUT_COUNT)`."""
    member_weights = [spec.streams[member.name] for member in members]
    member_outputs = [member(steps) for member in members]
    return StepFusion(member_weights, spec.hands, spec.labels.index(NONE_LABEL))(member_outputs)


def compute_step_probabilities(outputs: Tensor, spec: ModelSpec) -> Tensor:
    """Map the result of `compute_step_outputs` to `(batch, steps, labels)`."""
    probabilities = ops.softmax(outputs[..., :-SPAN_OUTPUT_COUNT])
    if spec.merge:
        class_to_label = np.eye(len(spec.labels), dtype=np.float32)[list(spec.merge)]
        probabilities = ops.matmul(probabilities, class_to_label)
    return probabilities
