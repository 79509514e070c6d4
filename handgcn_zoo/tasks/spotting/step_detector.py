"""Spotting with a streaming model. Its step detects the events, and this module converts frames and times."""

import numpy as np

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.step_protocol import create_step_inputs
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.tasks.spotting.events import HANDS_BY_CODE, Event
from handgcn_zoo.transforms.timebase import MAX_FRAME_GAP_MS, SCORE_STEPS, STEP_MS, accumulate_frame_gaps
from handgcn_zoo.utils.typing import Array

MAX_FRAMES_PER_CALL = 256
"""The step's memory is quadratic in this."""
HISTORY_MS = 4000
"""How long frame times are kept. No event begins earlier than this before it is reported."""
_FLUSH_OFFSETS_MS = np.cumsum([MAX_FRAME_GAP_MS, MAX_FRAME_GAP_MS, SCORE_STEPS * STEP_MS])
"""The times of the empty frames that end a stream: every track times out, and its last event is reported."""


class StepDetector:
    """Runs a streaming model's step, carries its state, and converts its clock to frame indices and stream times."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.threshold = 0.35
        self._reset()

    def process_frames(self, frames: Array, times: Array, first_index: int) -> list[Event]:
        """Return the events that `(frames, 2, 22, 3)` complete. `first_index` is the index of the first frame."""
        events = []
        for start in range(0, len(frames), MAX_FRAMES_PER_CALL):
            chunk = slice(start, start + MAX_FRAMES_PER_CALL)
            clock_ms = self._extend_history(times[chunk], first_index + start)
            events += self._run_step(frames[chunk], clock_ms)
            self._trim_history()
        return events

    def flush(self) -> list[Event]:
        """Return the pending events, and reset the state."""
        if not len(self._times):
            return []
        empty_frames = np.zeros((len(_FLUSH_OFFSETS_MS), 2, JOINT_COUNT, 3), np.float32)
        events = self._run_step(empty_frames, self._clock_ms[-1] + _FLUSH_OFFSETS_MS)
        self._reset()
        return events

    def get_probabilities(self) -> list[Array]:
        """Return each track's `(labels,)` at the latest step."""
        return self._probabilities

    def _reset(self) -> None:
        self._probabilities: list[Array] = []
        self._step_count = 0
        self._state: Array | None = None
        # The history: the recent frames' times in the stream and on the network's clock, and the first one's index.
        self._times: Array = np.zeros(0)
        self._clock_ms: Array = np.zeros(0, np.int64)
        self._first_index = 0

    def _extend_history(self, times: Array, first_index: int) -> Array:
        """Append frames to the history, and return their times on the network's clock."""
        clock_origin_ms = self._clock_ms[0] if len(self._clock_ms) else 0
        self._first_index = first_index - len(self._times)
        self._times = np.concatenate([self._times, times])
        self._clock_ms = clock_origin_ms + accumulate_frame_gaps(np.rint(1000 * self._times))
        return self._clock_ms[-len(times) :]

    def _trim_history(self) -> None:
        expired_count = int(self._clock_ms.searchsorted(self._clock_ms[-1] - HISTORY_MS))
        self._times = self._times[expired_count:]
        self._clock_ms = self._clock_ms[expired_count:]
        self._first_index += expired_count

    def _run_step(self, frames: Array, clock_ms: Array) -> list[Event]:
        inputs = create_step_inputs(frames, clock_ms, self.threshold)
        outputs = self.classifier.run_step(inputs, self._state)
        self._state = outputs["next_state"]
        self._update_probabilities(outputs["probabilities"], int(clock_ms[-1]))
        event_rows = [row for row in outputs["events"].tolist() if row[0]]
        # The rows are grouped by hand. The last column is the event's age, so this orders them by time.
        event_rows.sort(key=lambda row: -row[-1])
        return [self._create_event(row, int(clock_ms[-1])) for row in event_rows]

    def _update_probabilities(self, step_probabilities: Array, now_ms: int) -> None:
        """Keep the last completed step of `(tracks, steps, labels)`. The steps after it are padding."""
        new_step_count = now_ms // STEP_MS + 1 - self._step_count
        self._step_count += new_step_count
        if new_step_count:
            self._probabilities = list(step_probabilities[:, new_step_count - 1])

    def _create_event(self, row: list[float], now_ms: int) -> Event:
        score, label_index, hand_code, start_age_ms, end_age_ms, report_age_ms = row
        frame_indices = self._first_index + np.arange(len(self._times))
        first = np.interp(now_ms - start_age_ms, self._clock_ms, frame_indices)
        last = np.interp(now_ms - end_age_ms, self._clock_ms, frame_indices)
        time = np.interp(now_ms - report_age_ms, self._clock_ms, self._times)
        label = self.classifier.labels[round(label_index)]
        return Event(label, score, round(first), round(last), round(float(time), 3), HANDS_BY_CODE[round(hand_code)])
