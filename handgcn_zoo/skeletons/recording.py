"""The one container for recorded frames, from the readers to the batches."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from handgcn_zoo.skeletons.labels import check_utf8, normalize_label
from handgcn_zoo.utils.typing import Array

DEFAULT_FPS = 30
"""The frame rate of a recording that has no timestamps."""
PAUSE_FACTOR = 10
"""An interval of more than this many median intervals is a pause, which does not count towards the frame rate."""

CUE_TOLERANCE_SECONDS = 0.5
"""Under the `cue` rule, a gesture may end this long after its span."""

MatchingRule = Literal["sfinge", "shrec22", "cue"]


class Span(NamedTuple):
    """A gesture's label with the indices of its first and last frame.

    Its `repr` is part of the dataset fingerprint that a run directory stores.
    """

    label: str
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Recording:
    """A sequence of frames with its timestamps and annotations. A labelled clip has one span, over all frames.

    Attributes:
        frames: `(frames, 1 or 2, 22, 3)` in hand space, NaN where a hand is absent.
        times: Each frame's time in seconds, non-decreasing. `None` if unknown.
        gestures: The annotated spans, in order.
        name: What reports call it, usually its file name.
        subject: Who performed it. Empty if unknown.
        source: The collection that `subject` belongs to.
        centred: The hand's trajectory was subtracted from the frames.
        webcam: It was tracked from an ordinary camera.
        matching_rule: How its benchmark matches events to `gestures`.
        input_format: How the reader interpreted the file, in words.
        assumptions: What the reader assumed, because neither the file nor the caller stated it.
    """

    frames: Array
    times: Array | None = None
    gestures: tuple[Span, ...] = ()
    name: str = ""
    subject: str = ""
    source: str = ""
    centred: bool = False
    webcam: bool = False
    matching_rule: MatchingRule = "sfinge"
    input_format: str = ""
    assumptions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_utf8(self.source, "The source")
        check_utf8(self.subject, "The subject")
        gestures = tuple(Span(normalize_label(label), first, last) for label, first, last in self.gestures)
        object.__setattr__(self, "gestures", gestures)

    @property
    def label(self) -> str:
        """A clip's label. Empty unless there is exactly one span."""
        return self.gestures[0].label if len(self.gestures) == 1 else ""

    @property
    def hand_counts(self) -> Array:
        """The number of hands in each frame."""
        return np.count_nonzero(~np.isnan(self.frames[:, :, 0, 0]), axis=1)

    @property
    def fps(self) -> float | None:
        """The mean frame rate outside pauses. `None` without timestamps."""
        if self.times is None or self.times[-1] <= self.times[0]:
            return None
        intervals = np.diff(self.times)
        max_interval = PAUSE_FACTOR * np.median(intervals[intervals > 0])
        return float(1 / intervals[intervals <= max_interval].mean())

    def get_times(self, default_fps: float) -> Array:
        """Return `times`, or evenly spaced ones at `default_fps` if there are none."""
        if self.times is None:
            return np.arange(len(self.frames)) / default_fps
        return self.times


def create_clip_spans(label: str, frame_count: int) -> tuple[Span, ...]:
    """Return the `gestures` of a clip: one span over all frames, or none if `label` is empty."""
    return (Span(label, 0, frame_count - 1),) if label else ()
