"""The first part of the streaming step: from a tracker's landmarks to tracked hands at the network's rate.

The rules are those of `transforms`. This module adds the state, and index searches that ONNX and LiteRT can express.
"""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.streaming import StateBuffer
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.transforms.coordinate_conversion import FROM_LANDMARKS
from handgcn_zoo.transforms.timebase import (
    CLOCK_PERIOD_MS,
    STEP_MS,
    TRACK_TIMEOUT_MS,
    compute_frame_gaps,
    interpolate_hands,
)
from handgcn_zoo.transforms.tracking import (
    compute_presence,
    drop_invalid_hands,
    find_last_index,
    match_consecutive_frames,
    swap_slots,
)
from handgcn_zoo.transforms.validation import has_distinct_joints

StepIndexFactory = Callable[[Tensor], Tensor]
"""Maps a step count to float32 `0, 1, ...`, with at least that many elements and at least one."""

_COORDINATE_COUNT = JOINT_COUNT * 3


class Steps(NamedTuple):
    """The steps that one call's frames complete, followed by padding.

    Attributes:
        hands: `(2, steps, 66)`, with zeros for an absent hand.
        ages_ms: `(steps,)`, the time from each step to the last frame. It is negative in the padding.
    """

    hands: Tensor
    ages_ms: Tensor


def preprocess_frames(
    inputs: dict[str, Tensor], state_buffer: StateBuffer, create_step_indices: StepIndexFactory
) -> Steps:
    """Convert, track and resample the frames of `inputs`, and set `state_buffer.step_count`."""
    last_timestamp = state_buffer.read_state(1)
    first_step_time = state_buffer.read_state(1)
    last_hand_ages = state_buffer.read_state(1, 2)
    last_hands = state_buffer.read_state(1, 2, _COORDINATE_COUNT)

    # Times are milliseconds since the previous call's last frame. In a new stream, whose `first_step_time` is 0,
    # they count from the first frame.
    timestamps = _wrap_timestamps(inputs["milliseconds"])
    frame_gaps = compute_frame_gaps(ops, ops.concatenate([last_timestamp, timestamps]))
    is_new_stream = 1 - ops.sign(first_step_time)
    frame_times = ops.cumsum(frame_gaps) - frame_gaps[:1] * is_new_stream
    end_time = frame_times[-1:]
    step_count = ops.floor((end_time - first_step_time) / STEP_MS) + 1
    step_times = first_step_time + STEP_MS * create_step_indices(step_count[0])

    # Row 0 holds each slot's last hand from earlier calls, and the frames follow.
    row_indices = ops.arange(ops.shape(frame_times)[0] + 1, dtype="int32")
    hands = _track_hands(_convert_to_hand_space(inputs), last_hands, last_hand_ages, row_indices)
    hands = ops.concatenate([last_hands, hands])
    hand_times = ops.concatenate([-last_hand_ages, ops.tile(frame_times[:, None], (1, 2))])
    # An absent hand is dated one clock period back, so it has always timed out.
    hand_times = hand_times - CLOCK_PERIOD_MS * (1 - compute_presence(ops, hands))

    # An additional query at the last frame finds the hands that the next call starts from.
    query_times = ops.minimum(ops.concatenate([step_times, end_time]), end_time)
    previous_rows, next_rows = _gather_adjacent_rows(hands, hand_times, frame_times, query_times, row_indices)
    previous_hands = previous_rows[..., :_COORDINATE_COUNT]
    previous_times = previous_rows[..., _COORDINATE_COUNT:]
    elapsed_ms = query_times[:, None] - previous_times
    gap_ms = next_rows[..., _COORDINATE_COUNT:] - previous_times
    resampled_hands = interpolate_hands(
        ops, previous_hands, next_rows[..., :_COORDINATE_COUNT], elapsed_ms, gap_ms, 0.0
    )

    state_buffer.write_state(timestamps[-1:])
    state_buffer.write_state(first_step_time + STEP_MS * step_count - end_time)
    state_buffer.write_state(ops.minimum(elapsed_ms[:, -1], 2 * TRACK_TIMEOUT_MS))
    state_buffer.write_state(previous_hands[:, -1])
    state_buffer.step_count = ops.cast(step_count, "int32")
    return Steps(resampled_hands[:, :-1], end_time - step_times)


def _wrap_timestamps(milliseconds: Tensor) -> Tensor:
    """Map int32 milliseconds to float32 in `[0, CLOCK_PERIOD_MS)`."""
    timestamps = ops.cast(ops.mod(milliseconds, CLOCK_PERIOD_MS), "float32")
    # In an ONNX export, the remainder of a negative integer is negative.
    return ops.where(timestamps < 0, timestamps + CLOCK_PERIOD_MS, timestamps)


def _convert_to_hand_space(inputs: dict[str, Tensor]) -> Tensor:
    """Return `(frames, 2, 66)`, with zeros for a hand that is invalid or whose joints coincide."""
    x_scale = 1 - 2 * inputs["mirrored"]
    y_scale = inputs["image_size"][1:] / inputs["image_size"][:1]
    scales = ops.concatenate([x_scale, y_scale, ops.ones((1,))])
    landmarks = ops.reshape(inputs["landmarks"] * scales, (-1, 2, len(FROM_LANDMARKS)))
    landmarks = ops.where(has_distinct_joints(ops, landmarks)[..., None], landmarks, 0.0)
    return drop_invalid_hands(ops, ops.matmul(landmarks, FROM_LANDMARKS))


def _track_hands(hands: Tensor, last_hands: Tensor, last_hand_ages: Tensor, row_indices: Tensor) -> Tensor:
    """Return `(frames, 2, 66)` with each hand in the slot that it had in earlier calls."""
    is_in_last_frame = ops.cast(last_hand_ages <= ops.min(last_hand_ages), "float32")
    last_frame = last_hands * is_in_last_frame[..., None]
    is_swapped = match_consecutive_frames(ops, ops.concatenate([last_frame, hands]), row_indices)
    return swap_slots(ops, hands, is_swapped)


def _gather_adjacent_rows(
    hands: Tensor, hand_times: Tensor, frame_times: Tensor, query_times: Tensor, row_indices: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each slot's last detection at or before each query, and its hand in the first frame at or after it.

    Both are `(2, queries, 67)`: a hand followed by its time. `searchsorted` does not export, so all pairs are compared.
    """
    slot_times = ops.transpose(hand_times)[:, None]
    is_present = slot_times > -CLOCK_PERIOD_MS / 2
    is_candidate = ops.logical_and(slot_times <= query_times[:, None], is_present)
    previous_indices = find_last_index(ops, is_candidate, row_indices)
    next_indices = 1 + ops.sum(ops.cast(frame_times < query_times[:, None], "int32"), axis=1)

    rows = ops.concatenate([hands, hand_times[..., None]], axis=-1)
    rows = ops.reshape(rows, (-1, _COORDINATE_COUNT + 1))
    slots = ops.convert_to_tensor([[0], [1]], "int32")
    previous_rows = ops.take(rows, 2 * previous_indices + slots, axis=0)
    next_rows = ops.take(rows, 2 * next_indices + slots, axis=0)
    return previous_rows, next_rows
