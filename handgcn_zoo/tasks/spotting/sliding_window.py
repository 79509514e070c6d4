"""Spotting with a clip classifier: sliding windows are classified, and the majority label is reported."""

import math
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.geometry import compute_chirality, compute_hand_size
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.tasks.spotting.events import Event, Hand
from handgcn_zoo.transforms.timebase import TRACK_TIMEOUT_MS
from handgcn_zoo.transforms.tracking import HandTracker
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT, mark_absent_hands
from handgcn_zoo.utils.typing import Array

HOP_SECONDS = 0.125
"""The interval at which windows are classified."""
WINDOW_COUNT = 5
"""The number of window lengths that are classified at each hop."""
MIN_WINDOW_RATIO = 0.7
"""A window that is truncated by the previous event is at least this fraction of the model's short clips."""
MAX_WINDOW_RATIO = 1.2
"""The longest window, relative to the model's long clips."""
MIN_VOTE_COUNT = 3
"""The number of windows that must agree on an event's label."""
STILL_TIMEOUT_SECONDS = 0.5
"""The time without a better window after which a gesture is reported, if the hand is still."""
MOVING_TIMEOUT_SECONDS = 1.5
"""The same while the hand moves."""
MAX_ENTRY_SECONDS = 1
"""The motion of a hand that has just appeared is ignored for at most this long."""
SPEED_INTERVAL_SECONDS = 2 * HOP_SECONDS
"""The interval over which speed is measured."""
MOVING_SPEED = 0.6
"""In hand sizes per second. A slower hand is still."""
FAST_SPEED = 2 * MOVING_SPEED
MAX_BUFFERED_FRAMES = 1024


class SlidingWindowDetector:
    """Classifies the windows of each track: one hand, or both if the model takes two."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.threshold = 0.7
        self._track_class = _Track if NONE_LABEL in classifier.labels else _MotionGatedTrack
        self._reset()

    def process_frames(self, frames: Array, times: Array, first_index: int) -> list[Event]:
        """Return the events that `(frames, 2, 22, 3)` complete. `first_index` is the index of the first frame."""
        frames = self._hand_tracker.order_hands(mark_absent_hands(frames))
        frames = frames.reshape(len(frames), -1, self.classifier.hands, JOINT_COUNT, 3)
        events = []
        for frame_index, (frame, time) in enumerate(zip(frames, times.tolist(), strict=True), first_index):
            for slot, hands in enumerate(frame):
                events += self._update_track(slot, hands, time, frame_index)
        return events

    def flush(self) -> list[Event]:
        """Return the pending events, and reset the state."""
        events = []
        for track in self._tracks.values():
            events += track.resolve_votes()
        self._reset()
        return events

    def get_probabilities(self) -> list[Array]:
        """Return the `(labels,)` of each window that a track classified at its latest hop."""
        probabilities = []
        for track in self._tracks.values():
            probabilities += track.window_probabilities
        return probabilities

    def _reset(self) -> None:
        self._hand_tracker = HandTracker()
        self._tracks: dict[int, _Track] = {}

    def _update_track(self, slot: int, hands: Array, time: float, frame_index: int) -> list[Event]:
        events = []
        if slot in self._tracks and time - self._tracks[slot].last_frame_time > TRACK_TIMEOUT_MS / 1000:
            events += self._tracks.pop(slot).close()
        if np.isnan(hands[:, 0, 0]).all():
            return events
        if slot not in self._tracks:
            self._tracks[slot] = self._track_class(self.classifier, time, is_entering=frame_index > 0)
        return events + self._tracks[slot].add_frame(hands, time, frame_index, self.threshold)


class _History(NamedTuple):
    """A track's buffered frames, `(frames, hands, 22, 3)`, with their times and their indices in the stream."""

    times: Array
    frame_indices: Array
    frames: Array

    def compute_speed(self, index: int) -> float:
        """Return the faster hand's mean joint speed at an index into the history, in hand sizes per second."""
        start = int(np.searchsorted(self.times, self.times[index] - SPEED_INTERVAL_SECONDS))
        start = max(min(start, index - 1), 0)
        joint_distances = np.linalg.norm(self.frames[index] - self.frames[start], axis=-1)
        hand_distances = joint_distances.mean(axis=-1) / compute_hand_size(self.frames[index])
        duration = max(self.times[index] - self.times[start], HOP_SECONDS)
        return float(np.nan_to_num(hand_distances).max() / duration)


class _Track:
    """One track's windows and their votes, for a model that has the label `none`."""

    def __init__(self, classifier: Classifier, time: float, is_entering: bool) -> None:
        self.classifier = classifier
        self.last_frame_time = time
        self.window_probabilities: list[Array] = []
        self._is_entering = is_entering
        self._buffer: deque[tuple[float, int, Array]] = deque(maxlen=MAX_BUFFERED_FRAMES)
        self._votes: list[Event] = []
        self._min_start_time = time
        self._last_hop_time = time
        self._last_motion_time = time
        self._last_fast_motion_time = -math.inf
        self._last_reported_label = NONE_LABEL

    def add_frame(self, hands: Array, time: float, frame_index: int, threshold: float) -> list[Event]:
        """Buffer a frame. At each hop, classify the windows that end with it, and return the event that is due."""
        self._buffer.append((time, frame_index, hands))
        self.last_frame_time = time
        if time - self._last_hop_time < HOP_SECONDS:
            return []
        self._last_hop_time = time
        history = _History(*(np.array(column) for column in zip(*self._buffer, strict=True)))
        self._update_motion(history)

        fps = self.classifier.spec.fps or (frame_index - history.frame_indices[0]) / (time - history.times[0])
        short_clip_seconds, long_clip_seconds = np.array(self.classifier.spec.clip_frames) / fps
        max_window_seconds = MAX_WINDOW_RATIO * long_clip_seconds
        # The margin of a second lets the speed be measured at the start of the longest window.
        while self._buffer[0][0] < time - max_window_seconds - 1:
            self._buffer.popleft()

        window_starts = self._select_window_starts(history, short_clip_seconds, max_window_seconds)
        self._votes += self._classify_windows(history, window_starts, threshold)
        self._suppress_held_pose(short_clip_seconds)
        return self.resolve_votes() if self._has_voting_timed_out() else []

    def close(self) -> list[Event]:
        """Return the pending event of a track that has timed out, unless it is the motion of the hand leaving."""
        if self._last_fast_motion_time == self._last_hop_time:
            return []
        return self.resolve_votes()

    def resolve_votes(self) -> list[Event]:
        """Clear the votes, and return an event for the majority label, from the shortest of its best windows."""
        votes = self._votes
        self._votes = []
        if not votes:
            return []
        [(label, vote_count)] = Counter(vote.label for vote in votes).most_common(1)
        if vote_count < MIN_VOTE_COUNT:
            return []
        votes = [vote for vote in votes if vote.label == label]
        best_vote = max(votes, key=lambda vote: (_quantize_score(vote), vote.first - vote.last))
        self._min_start_time = self._last_hop_time
        self._last_reported_label = label
        first = self._select_first_frame(best_vote, votes)
        return [Event(label, best_vote.score, first, best_vote.last, self._last_hop_time, best_vote.hand)]

    @property
    def _is_still(self) -> bool:
        return self._last_hop_time - self._last_motion_time >= SPEED_INTERVAL_SECONDS

    def _update_motion(self, history: _History) -> None:
        now = self._last_hop_time
        speed = history.compute_speed(len(history.times) - 1)
        if speed > MOVING_SPEED:
            self._last_motion_time = now
        if speed > FAST_SPEED:
            self._last_fast_motion_time = now
        # The motion with which a hand enters the image is no gesture.
        self._is_entering &= speed > MOVING_SPEED and now - history.times[0] < MAX_ENTRY_SECONDS
        if self._is_entering:
            self._min_start_time = now

    def _select_window_starts(self, history: _History, short_clip_seconds: float, max_window_seconds: float) -> Array:
        """Return the indices into `history` at which the windows of this hop start."""
        now = self._last_hop_time
        durations = np.geomspace(short_clip_seconds, max_window_seconds, WINDOW_COUNT)
        start_times = []
        for start_time in {max(now - duration, self._min_start_time) for duration in durations}:
            is_long_enough = now - start_time >= MIN_WINDOW_RATIO * short_clip_seconds
            if is_long_enough and self._accepts_window(history, start_time):
                start_times.append(start_time)
        starts = np.unique(np.searchsorted(history.times, start_times))
        return starts[starts <= len(history.times) - MIN_FRAME_COUNT]

    def _classify_windows(self, history: _History, window_starts: Array, threshold: float) -> list[Event]:
        """Return a vote for each window that is classified as a gesture."""
        predictions = self.classifier.classify_windows([history.frames[start:] for start in window_starts])
        self.window_probabilities = [prediction.probabilities for prediction in predictions]
        votes = []
        for start, prediction in zip(window_starts, predictions, strict=True):
            if prediction.label != NONE_LABEL and prediction.score >= threshold:
                first = int(history.frame_indices[self._find_onset(history, start)])
                last = int(history.frame_indices[-1])
                hand = _identify_hand(history.frames)
                votes.append(Event(prediction.label, prediction.score, first, last, self._last_hop_time, hand))
        return votes

    def _suppress_held_pose(self, short_clip_seconds: float) -> None:
        """Discard votes that repeat the last event's label directly after it."""
        now = self._last_hop_time
        repeats_label = bool(self._votes) and self._votes[0].label == self._last_reported_label
        if repeats_label and now - self._min_start_time <= short_clip_seconds + HOP_SECONDS:
            self._votes = []
            self._min_start_time = now - MIN_WINDOW_RATIO * short_clip_seconds

    def _has_voting_timed_out(self) -> bool:
        if not self._votes:
            return False
        best_vote = max(self._votes, key=_quantize_score)
        timeout_seconds = STILL_TIMEOUT_SECONDS if self._is_still else MOVING_TIMEOUT_SECONDS
        return self._last_hop_time - best_vote.time >= timeout_seconds

    def _accepts_window(self, history: _History, start_time: float) -> bool:
        """Return whether the window from `start_time` to the last frame is classified."""
        return True

    def _find_onset(self, history: _History, window_start: int) -> int:
        """Return the index into `history` at which a window's gesture starts."""
        return window_start

    def _select_first_frame(self, best_vote: Event, votes: list[Event]) -> int:
        """Return the first frame of the event that `votes` agree on."""
        return best_vote.first


class _MotionGatedTrack(_Track):
    """A track for a model without `none`, which labels any window. It classifies only fast motion between two rests."""

    def _accepts_window(self, history: _History, start_time: float) -> bool:
        has_fast_motion = start_time < self._last_fast_motion_time
        return self._is_still and has_fast_motion and self._was_still_at(history, start_time)

    def _find_onset(self, history: _History, window_start: int) -> int:
        """Skip the rest before the motion, which is no part of the gesture."""
        last_still_time = history.times[window_start]
        for time in np.arange(history.times[window_start], history.times[-1], HOP_SECONDS):
            if not self._was_still_at(history, time):
                break
            last_still_time = time
        onset = int(np.searchsorted(history.times, last_still_time - SPEED_INTERVAL_SECONDS))
        return max(window_start, onset)

    def _select_first_frame(self, best_vote: Event, votes: list[Event]) -> int:
        """Take the earliest onset, because the best window may cover only the end of a repetitive gesture."""
        return min(vote.first for vote in votes)

    def _was_still_at(self, history: _History, time: float) -> bool:
        if time == self._min_start_time:
            return True
        index = min(int(np.searchsorted(history.times, time)), len(history.times) - 1)
        return history.compute_speed(index) < MOVING_SPEED


def _quantize_score(vote: Event) -> float:
    """Round a vote's score, so that windows with similar scores tie."""
    return round(vote.score, 1)


def _identify_hand(frames: Array) -> Hand:
    if frames.shape[1] == 2:
        return "both"
    chiralities = compute_chirality(np, frames.reshape(-1, JOINT_COUNT * 3))
    return "left" if chiralities.sum() < 0 else "right"
