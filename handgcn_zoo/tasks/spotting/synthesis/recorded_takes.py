"""Takes whose strokes are recorded: cut around their gestures, and retimed."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from handgcn_zoo.datasets.movement_model import SWIPE_DIRECTIONS, Z_AXIS
from handgcn_zoo.skeletons.coordinates import FINGERTIPS, FROM_CAMERA, PALM
from handgcn_zoo.skeletons.geometry import compute_hand_size
from handgcn_zoo.skeletons.labels import POSE_LABELS
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.tasks.spotting.synthesis.annotation import create_segments, find_pose_labels, is_clip
from handgcn_zoo.tasks.spotting.synthesis.ranges import Range, sample_sign
from handgcn_zoo.tasks.spotting.synthesis.segments import (
    EventTarget,
    Segment,
    concatenate_segments,
    create_pose_target,
    has_hand,
    hold_pose,
)
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.takes import add_holds, add_return_strokes
from handgcn_zoo.transforms.rotation import rotate_points
from handgcn_zoo.utils.typing import Array

SPEED_KNOT_STEPS = 12
POSE_STRIDE = 7
HAND_SIZE = Range(0.5, 2)
POSE_HOLD_STEPS = Range(10, 60)
TRIM_PROBABILITY = 0.5
"""A clip may begin with its performer's preparation."""
TRIM_FRACTION = Range(0, 0.8)
NEXT_GESTURE_PROBABILITY = 0.4
REDIRECTION_PROBABILITY = 0.6

MIN_GAP_STEPS = 25
GAP_SPEED = Range(0.67, 2, is_logarithmic=True)
GAP_PATH_CHANGE = Range(-0.5, 0.5)
GAP_MAX_DEGREES = 25


class RecordedTakes:
    """Draws takes from the recordings of one dataset.

    Attributes:
        clips: The segments that are one gesture each.
        streams: The others.
        pose_labels: The labels whose clips show a held pose.
    """

    def __init__(self, recordings: Iterable[Recording], settings: Synthesis, hands: int, default_fps: float) -> None:
        self._settings = settings
        self.clips: list[Segment] = []
        self.streams: list[Segment] = []
        for recording in recordings:
            group = self.clips if is_clip(recording) else self.streams
            group += create_segments(recording, hands, default_fps, settings)
        self.pose_labels = find_pose_labels(self.clips)
        # A stream has an entry for each gesture, and more for what follows the last one.
        self._stream_entries: list[tuple[Segment, int]] = []
        for stream in self.streams:
            gesture_count = len(stream.targets)
            tail_count = 1 if gesture_count else 1 + len(stream) // settings.context_steps
            self._stream_entries += [(stream, index) for index in range(gesture_count)]
            self._stream_entries += [(stream, gesture_count)] * tail_count

    def __len__(self) -> int:
        return len(self.clips) + len(self._stream_entries)

    def list_labels(self) -> list[str]:
        """Return the label of each gesture."""
        return [target.label for segment in self.clips + self.streams for target in segment.targets]

    def collect_rest_poses(self, pose_labels: set[str]) -> Array:
        """Return `(poses, 22, 3)` from the segments that have none of `pose_labels`."""
        poses = [np.zeros((0, *(self.clips + self.streams)[0].steps.shape[2:]), np.float32)]
        for segment in self.clips + self.streams:
            if pose_labels.isdisjoint(target.label for target in segment.targets):
                poses.append(_select_present_hands(segment.steps[::POSE_STRIDE]))
        return np.concatenate(poses)

    def collect_label_poses(self, label: str) -> list[Array]:
        """Return the `(22, 3)` poses in the middle of each gesture of `label`."""
        poses: list[Array] = []
        for segment in self.clips + self.streams:
            for target in segment.targets:
                if target.label == label:
                    middle = (target.first + target.last) // 2
                    poses.extend(_select_present_hands(segment.steps[max(middle - 2, 0) : middle + 3 : 2]))
        return poses

    def sample_take(self, rng: Generator) -> Segment:
        """Return a take, without its approach and exit."""
        index = rng.integers(len(self))
        if index < len(self.clips):
            return self._sample_clip_take(self.clips[index], rng)
        return self._sample_stream_take(*self._stream_entries[index - len(self.clips)], rng)

    def _sample_clip_take(self, clip: Segment, rng: Generator) -> Segment:
        [target] = clip.targets
        clip = self._redirect_path(clip, target, rng)
        if target.label in self.pose_labels:
            steps = self._retime(clip, target.first, target.last, rng).steps
            take = concatenate_segments(Segment(steps), hold_pose(steps[-1], POSE_HOLD_STEPS.sample_count(rng)))
            # A clip classifier's windows of `none` are cut outside the span, so it covers the whole hold.
            return Segment(take.steps, [create_pose_target(target.label, 0)._replace(last=len(take) - 1)])
        if self._settings.builtin_labels and target.label in POSE_LABELS:
            # The clip may begin with the pose, so a hold before its target would be mislabelled.
            return self._retime(clip, 0, len(clip) - 1, rng)
        start = 0
        if not self._is_swipe(target) and rng.random() < TRIM_PROBABILITY:
            start = target.first + int(TRIM_FRACTION.sample(rng) * (target.earliest - target.first))
        if rng.random() < self._settings.return_probability:
            return self._sample_repeated_take(clip, target, start, len(clip) - 1, rng)
        return add_holds(self._retime(clip, start, len(clip) - 1, rng), rng)

    def _sample_stream_take(self, stream: Segment, index: int, rng: Generator) -> Segment:
        start, end = self._sample_context(stream, index, rng)
        if index == len(stream.targets):
            return self._retime(stream, start, end, rng)
        target = stream.targets[index]
        gap_start = stream.targets[index - 1].last + 10 if index else 0
        if rng.random() < self._settings.gap_probability and target.first - gap_start > MIN_GAP_STEPS:
            return _vary_gap(Segment(stream.steps[gap_start : target.first - 5]), rng)
        stream = self._redirect_path(stream, target, rng)
        if self._is_swipe(target) and rng.random() < self._settings.return_probability:
            return self._sample_repeated_take(stream, target, start, end, rng)
        return self._retime(stream, start, end, rng)

    def _sample_repeated_take(
        self, segment: Segment, target: EventTarget, start: int, end: int, rng: Generator
    ) -> Segment:
        """Return the gesture with synthetic return strokes. For a swipe, they replace the recorded one."""
        if self._is_swipe(target):
            end = target.last
            if rng.random() < TRIM_PROBABILITY:
                start = max(target.first - int(rng.integers(3)), start)
        take = self._retime(segment, start, end, rng)
        if take.targets and has_hand(take.steps[[take.targets[-1].first, -1]]).all():
            *earlier_targets, last_target = take.targets
            lead = Segment(take.steps[: last_target.first], earlier_targets)
            stroke = Segment(take.steps[last_target.first :], [last_target.shift(-last_target.first)])
            take = concatenate_segments(lead, add_return_strokes(stroke, rng))
        return add_holds(take, rng)

    def _sample_context(self, stream: Segment, index: int, rng: Generator) -> tuple[int, int]:
        """Choose the first and last step around gesture `index`. It keeps its return stroke, and no gesture is cut."""
        targets = stream.targets
        context_steps = self._settings.context_steps
        last_step = len(stream) - 1
        free_step = min(targets[index - 1].latest, last_step - 1) if index else 0
        if index == len(targets):
            start = int(rng.integers(free_step, max(last_step - 20, free_step + 1)))
            return start, min(start + 2 * context_steps, last_step)

        first = targets[index].first
        start = int(rng.integers(min(free_step + MIN_GAP_STEPS, first - 7), first - 2))
        start = min(max(start, first - context_steps, free_step, 0), first)
        while index + 1 < len(targets):
            is_overlapping = targets[index + 1].first < targets[index].latest
            if not is_overlapping and rng.random() > NEXT_GESTURE_PROBABILITY:
                break
            index += 1
        end = targets[index + 1].first - 3 if index + 1 < len(targets) else last_step
        return start, min(max(end, targets[index].last), targets[index].latest + context_steps, last_step)

    def _retime(self, segment: Segment, start: int, end: int, rng: Generator) -> Segment:
        """Return the steps from `start` to `end`, at a speed that varies."""
        length = max(end - start, 1)
        knots = np.linspace(0, length, length // SPEED_KNOT_STEPS + 2)
        mean_log_speed = rng.uniform(*np.sort(np.log(self._settings.speed)))
        log_speeds = rng.normal(mean_log_speed, self._settings.speed_variation, len(knots))
        knot_times = np.cumsum(np.exp(-log_speeds) * knots[1])
        step_count = max(round(knot_times[-1] - knot_times[0]), 1) + 1
        positions = start + np.interp(np.linspace(knot_times[0], knot_times[-1], step_count), knot_times, knots)
        return segment.resample(np.minimum(positions, len(segment) - 1))

    def _is_swipe(self, target: EventTarget) -> bool:
        return self._settings.builtin_labels and target.label in SWIPE_DIRECTIONS

    def _redirect_path(self, segment: Segment, target: EventTarget, rng: Generator) -> Segment:
        """For an undirected label, rotate and perhaps mirror the path that the index finger draws."""
        if target.label not in self._settings.undirected_labels or rng.random() > REDIRECTION_PROBABILITY:
            return segment
        indices = np.arange(len(segment)).clip(target.first, target.last)
        fingertip = segment.steps[indices, :, FINGERTIPS[1]]
        path = np.nan_to_num(fingertip - fingertip[0])
        new_path = rotate_points(path, rng.uniform(-180, 180) * Z_AXIS)
        new_path[..., 0] *= sample_sign(rng)
        return Segment(segment.steps + (new_path - path)[:, :, None], segment.targets)


def _vary_gap(gap: Segment, rng: Generator) -> Segment:
    """Vary recorded idle motion: its speed, its direction in time, the scale of its path and its orientation."""
    steps = gap.retime(GAP_SPEED.sample(rng)).steps[:: sample_sign(rng)]
    steps = steps + steps[:, :, PALM, None] * GAP_PATH_CHANGE.sample(rng)
    return Segment(rotate_points(steps, rng.uniform(-GAP_MAX_DEGREES, GAP_MAX_DEGREES, 3)))


def _select_present_hands(steps: Array) -> Array:
    """Return the hands of about the recording's median size. The others are absent, or a tracker's errors."""
    sizes = compute_hand_size(steps @ FROM_CAMERA)
    return steps[(sizes > HAND_SIZE.low) & (sizes < HAND_SIZE.high)]
