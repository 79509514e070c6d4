"""The errors of a webcam's tracker, for a batch of streams, `(streams, steps, hands, 22, 3)` in hand space."""

import numpy as np
from numpy.random import Generator

from handgcn_zoo.skeletons.coordinates import PALM, PALM_LENGTH
from handgcn_zoo.tasks.spotting.synthesis.segments import TRACK_TIMEOUT_STEPS
from handgcn_zoo.utils.typing import Array

FULL_BLUR_SPEED = 0.35
"""In hand sizes per step."""
MIN_DISTORTION = 0.01
LOW_RATE_PROBABILITY = 0.3
LOW_RATE_STEPS = (1.2, 2.5)
"""The interval between two frames of a slow camera."""
REPEATED_FRAME_PROBABILITY = 0.4
"""The probability that a slow camera's frames are repeated, as by a program that reads it faster."""
BLUR_SENSITIVITY = 15
"""The dropout rate grows by this factor for each hand size that the hand moves in a step."""
DROPOUT_CONTINUATION_PROBABILITY = 0.65


def distort_moving_hands(streams: Array, max_deviation: float, rng: Generator) -> None:
    """In place, distort each hand about its palm by a random linear map, which grows with its speed as blur does."""
    is_present = _is_present(streams)
    blur = np.minimum(_compute_speeds(streams) / FULL_BLUR_SPEED, 1)
    deviations = max_deviation * rng.random((len(streams), 1, 1)) * blur * is_present
    indices = np.nonzero(deviations > MIN_DISTORTION)
    hands = streams[indices]
    palms = hands[:, PALM, None]
    # Student's t: most errors are small, and a few give another pose altogether.
    scales = deviations[indices] * rng.standard_t(4, len(hands)).clip(-3, 3)
    maps = rng.standard_normal((len(hands), 3, 3)) + np.eye(3)
    streams[indices] = hands + (hands - palms) @ (scales[:, None, None] * maps).astype(np.float32)


def lower_frame_rate(streams: Array, rng: Generator) -> None:
    """In place, resample some streams as if a slower camera had recorded them."""
    steps = np.arange(streams.shape[1])
    for index in np.flatnonzero(rng.random(len(streams)) < LOW_RATE_PROBABILITY):
        stream = streams[index]
        frame_steps = np.arange(0, len(steps), rng.uniform(*LOW_RATE_STEPS)).astype(int)
        positions = np.interp(steps, frame_steps, np.arange(len(frame_steps)))
        previous_hands = stream[frame_steps[positions.astype(int)]]
        next_hands = stream[frame_steps[np.ceil(positions).astype(int)]]
        weights = (positions % 1) * (rng.random() > REPEATED_FRAME_PROBABILITY)
        weights = weights[:, None] * (_is_present(previous_hands) & _is_present(next_hands))
        streams[index] = previous_hands + (next_hands - previous_hands) * weights[..., None, None].astype(np.float32)


def drop_detections(streams: Array, max_rate: float, rng: Generator) -> Array:
    """Return the streams with runs of steps at which the hand is lost: it is held, and absent after the timeout."""
    stream_count, step_count = streams.shape[:2]
    steps = np.arange(step_count)
    has_hand = _is_present(streams).any(axis=-1)
    speeds = _compute_speeds(streams).max(axis=-1)
    rates = max_rate * rng.random((stream_count, 1)) ** 2 * (1 + BLUR_SENSITIVITY * np.minimum(speeds, 1))
    run_lengths = rng.geometric(1 - DROPOUT_CONTINUATION_PROBABILITY, rates.shape) * (rng.random(rates.shape) < rates)
    is_lost = np.maximum.accumulate(steps + run_lengths, axis=1) > steps

    # A hand that leaves is held exactly, without the noise that augmentation has added.
    for offset in range(1, TRACK_TIMEOUT_STEPS + 1):
        is_lost[:, :-offset] |= ~has_hand[:, offset:]
    is_lost[:, 1:] &= has_hand[:, :-1] & has_hand[:, 1:]
    source_steps = np.maximum.accumulate(np.where(is_lost, 0, steps), axis=1)
    streams = streams[np.arange(stream_count)[:, None], source_steps]
    streams[steps - source_steps > TRACK_TIMEOUT_STEPS] = 0
    return streams


def _compute_speeds(streams: Array) -> Array:
    """Return `(streams, steps, hands)`: how far each palm has moved since the previous step, in hand sizes."""
    palms = streams[..., PALM, :]
    return np.linalg.norm(np.diff(palms, axis=1, prepend=palms[:, :1]), axis=-1) / PALM_LENGTH


def _is_present(hands: Array) -> Array:
    return np.asarray(hands[..., 0, :].any(axis=-1))
