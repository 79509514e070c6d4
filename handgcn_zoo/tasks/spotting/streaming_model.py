"""A streaming model's step: from a tracker's frames and a state to events and the next state.

Conversion, hand tracking, resampling and event decoding are all inside it, so Python and an exported file share them.
Any split of a stream into calls gives the same events.

Inputs:
    landmarks: `(frames, 2, 21, 3)` as MediaPipe gives them, in any order; zeros for an absent hand.
    milliseconds: `(frames,)` int32, each frame's time. It may wrap around.
    image_size: `(2,)`, the image's width and height.
    mirrored: `(1,)`, 1 if the image was flipped before tracking, and otherwise 0.
    threshold: `(1,)`, the minimum score of an event.
    state: Zeros in the first call, and then the previous call's `next_state`.

Outputs:
    events: `(rows, 6)` of score, label, hand, first, last and time. A row with score 0 is no event. The hand is 1 for
        right, -1 for left and 0 for both. The last three are milliseconds before the last frame.
    probabilities: `(hands, steps, labels)`.
    next_state: For the next call.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from handgcn_zoo.execution.steps import create_predict_function
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.streaming import StateBuffer, use_state_buffer
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.geometry import compute_chirality
from handgcn_zoo.tasks.spotting.event_decoding import decode_events
from handgcn_zoo.tasks.spotting.network import SPAN_OUTPUT_COUNT, compute_step_outputs, compute_step_probabilities
from handgcn_zoo.tasks.spotting.step_preprocessing import StepIndexFactory, preprocess_frames
from handgcn_zoo.transforms.timebase import CLOCK_PERIOD_MS, MAX_FRAME_GAP_MS, STEP_MS, compute_frame_gaps
from handgcn_zoo.utils.typing import Array

InputSpecs = dict[str, tuple[tuple[int | None, ...], str]]
"""Each input's shape and dtype. `None` is a dynamic axis."""

INPUT_SPECS: InputSpecs = {
    "landmarks": ((None, 2, 21, 3), "float32"),
    "milliseconds": ((None,), "int32"),
    "image_size": ((2,), "float32"),
    "mirrored": ((1,), "float32"),
    "threshold": ((1,), "float32"),
}
"""All inputs but `state`, whose size depends on the network."""


class StreamingModel(keras.Model):
    """The step of a model's members, sharing their weights."""

    def __init__(self, spec: ModelSpec, members: Sequence[keras.Model]) -> None:
        super().__init__(dtype="float32")
        self.spec = spec
        self.members = list(members)
        self.built = True
        self.state_size = self._compute_state_size()
        self._predict_batch = create_predict_function(self)

    def run(self, inputs: dict[str, Array], state: Array | None) -> dict[str, Array]:
        """Run on the current backend. Frames and steps are padded to powers of four, so few shapes are compiled."""
        milliseconds = inputs["milliseconds"]
        frame_count = len(milliseconds)
        # The gap before the first frame depends on the state, so its maximum is assumed.
        max_duration_ms = MAX_FRAME_GAP_MS + compute_frame_gaps(np, milliseconds % CLOCK_PERIOD_MS).sum()
        max_step_count = int(max_duration_ms) // STEP_MS + 1
        # The padding repeats the last frame with its timestamp, which has no effect.
        frame_indices = np.minimum(np.arange(_round_up_to_power_of_four(frame_count)), frame_count - 1)
        padded_inputs = {
            "landmarks": inputs["landmarks"][frame_indices],
            "milliseconds": milliseconds[frame_indices],
            "state": np.zeros(self.state_size, np.float32) if state is None else state,
            "step_indices": np.arange(_round_up_to_power_of_four(max_step_count), dtype=np.float32),
        }
        return self._predict_batch(inputs | padded_inputs)

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.compute_step(inputs, inputs["state"], lambda _: inputs["step_indices"])

    def compute_step(
        self, inputs: dict[str, Tensor], state: Tensor | None, create_step_indices: StepIndexFactory
    ) -> dict[str, Tensor]:
        """Return the step's outputs. `create_step_indices` lets each runtime choose a fixed or a dynamic step count."""
        # The order of these calls defines the state's layout.
        state_buffer = StateBuffer(state)
        steps = preprocess_frames(inputs, state_buffer, create_step_indices)
        with use_state_buffer(state_buffer):
            joints = ops.reshape(steps.hands, (2, -1, JOINT_COUNT, 3))
            outputs = compute_step_outputs(joints, self.spec, self.members)
            probabilities = compute_step_probabilities(outputs, self.spec)
            spans = outputs[..., -SPAN_OUTPUT_COUNT:]
            if self.spec.hands == 1:
                chiralities = compute_chirality(ops, steps.hands)
            else:
                chiralities = ops.zeros_like(outputs[..., :1])
            events = decode_events(self.spec, probabilities, spans, chiralities, inputs["threshold"], steps.ages_ms)
        return {"events": events, "probabilities": probabilities, "next_state": state_buffer.get_next_state()}

    def _compute_state_size(self) -> int:
        inputs = {}
        for name, (shape, dtype) in INPUT_SPECS.items():
            inputs[name] = ops.ones([size or 1 for size in shape], dtype)
        outputs = self.compute_step(inputs, None, lambda _: ops.zeros((1,)))
        return outputs["next_state"].shape[0]


def _round_up_to_power_of_four(count: int) -> int:
    power = 4
    while power < count:
        power *= 4
    return power
