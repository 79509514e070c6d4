"""Scoring a spotter on annotated streams, by each benchmark's own rule."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.data_leakage import UNKNOWN_OVERLAP, check_compatibility, describe_overlap, get_found_overlap
from handgcn_zoo.presets.manifest import Result
from handgcn_zoo.skeletons.labels import IGNORE_LABEL
from handgcn_zoo.skeletons.recording import CUE_TOLERANCE_SECONDS, DEFAULT_FPS, MatchingRule, Recording, Span
from handgcn_zoo.tasks.spotting.events import Event
from handgcn_zoo.tasks.spotting.spotter import Spotter
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

SFINGE_TOLERANCE_FRAMES = 20


def _match_sfinge(event: Event, span: Span, times: Array) -> bool:
    return span.first - SFINGE_TOLERANCE_FRAMES <= event.first <= span.last


def _match_shrec22(event: Event, span: Span, times: Array) -> bool:
    span_length = span.last - span.first
    overlap = min(event.last, span.last) - max(event.first, span.first)
    return event.last - event.first <= 2 * span_length and 2 * overlap >= span_length


def _match_cue(event: Event, span: Span, times: Array) -> bool:
    return event.last >= span.first and times[event.first] <= times[span.last] + CUE_TOLERANCE_SECONDS


MATCHING_RULES: dict[MatchingRule, Callable[[Event, Span, Array], bool]] = {
    "sfinge": _match_sfinge,
    "shrec22": _match_shrec22,
    "cue": _match_cue,
}
"""Whether an event's frames match those of an annotated gesture."""


@dataclass(frozen=True)
class StreamEvaluation:
    """A spotter's results. An event is false if it matches no gesture, or one that was already found.

    Attributes:
        data: The name of what was scored.
        events: For each label, the counts of its annotated gestures, of those found, and of false events.
        delays: For each gesture found, the seconds from its last frame until it was recognised.
        minutes: The streams' length.
        webcam: They were tracked from an ordinary camera.
        overlap: As in `Evaluation`.
    """

    data: str
    events: dict[str, tuple[int, int, int]]
    delays: list[float]
    minutes: float
    webcam: bool = False
    overlap: str = UNKNOWN_OVERLAP

    def as_dict(self) -> dict[str, Any]:
        """Return the figures, ready for JSON. `jaccard` is SHREC'22's JI, the mean over the labels."""
        counts = self.events.values()
        gesture_count = sum(gestures for gestures, _, _ in counts)
        found_count = sum(found for _, found, _ in counts)
        false_count = sum(false for _, _, false in counts)
        jaccard_indices = [found / (gestures + false) for gestures, found, false in counts if gestures]
        return {
            "gestures": gesture_count,
            "found_percent": round(100 * found_count / gesture_count, 2) if gesture_count else None,
            "false_events": false_count,
            "false_per_gesture": round(false_count / gesture_count, 3) if gesture_count else None,
            "false_per_minute": round(false_count / self.minutes, 2),
            "jaccard": round(statistics.mean(jaccard_indices), 3) if jaccard_indices else None,
            "median_delay_seconds": round(statistics.median(self.delays), 2) if self.delays else None,
            "overlap": self.overlap,
        }

    def as_result(self) -> Result:
        """Return the entry that a manifest stores."""
        figures = self.as_dict()
        return Result(
            data=self.data,
            clips=figures["gestures"],
            accuracy=figures["found_percent"] or 0,
            events=self.events,
            minutes=round(self.minutes, 2),
            webcam=self.webcam,
            overlap=get_found_overlap(self.overlap),
        )

    def __str__(self) -> str:
        return f"{self.data}: {self.as_result().format_score()}\nOverlap with training data: {self.overlap}"


def evaluate_streams(
    model: Classifier,
    streams: Iterable[Recording],
    fps: float | None = None,
    threshold: float | None = None,
    rule: MatchingRule | None = None,
) -> StreamEvaluation:
    """Run a `Spotter` over each stream, and match its events to the annotations.

    Args:
        model: The spotter's model.
        streams: The annotated recordings.
        fps: Their frame rate, in place of their own timestamps.
        threshold: As for `Spotter`.
        rule: `"sfinge"`, `"shrec22"` or `"cue"`. The default is each stream's own.
    """
    dataset = GestureDataset.from_streams(streams)
    check_compatibility(model, dataset)
    if unknown_labels := sorted(set(dataset.labels) - set(model.labels)):
        raise HandGCNError(f"The streams have labels that the model lacks: {', '.join(unknown_labels)}.")
    if fps:
        dataset = dataset.replace_fps(fps)
    spotter = Spotter(model, fps, threshold)
    events = [spotter.spot(stream.frames, stream.get_times(spotter.fps)) for stream in dataset]
    evaluation = score_events(dataset, events, rule, spotter.fps)
    return replace(evaluation, overlap=describe_overlap(model, dataset))


def score_events(
    dataset: GestureDataset,
    events: Sequence[Sequence[Event]],
    rule: MatchingRule | None = None,
    default_fps: float = DEFAULT_FPS,
) -> StreamEvaluation:
    """Score any spotter's `events`, which has a sequence for each stream of `dataset`."""
    gesture_counts = Counter[str]()
    found_counts = Counter[str]()
    false_counts = Counter[str]()
    delays = []
    total_seconds = 0.0
    for stream, stream_events in zip(dataset, events, strict=True):
        times = stream.get_times(default_fps)
        is_match = MATCHING_RULES[rule or stream.matching_rule]
        spans = [span._replace(last=min(span.last, len(times) - 1)) for span in stream.gestures]
        ignored_spans = [span for span in spans if span.label == IGNORE_LABEL]
        unmatched_spans = [span for span in spans if span.label != IGNORE_LABEL]
        gesture_counts.update(span.label for span in unmatched_spans)
        for event in stream_events:
            matches = [span for span in unmatched_spans if span.label == event.label and is_match(event, span, times)]
            if matches:
                unmatched_spans.remove(matches[0])
                found_counts[event.label] += 1
                delays.append(event.time - float(times[matches[0].last]))
            elif not any(_match_cue(event, span, times) for span in ignored_spans):
                false_counts[event.label] += 1
        total_seconds += max(float(times[-1] - times[0]), 1e-3)

    labels = sorted(gesture_counts | false_counts)
    counts = {label: (gesture_counts[label], found_counts[label], false_counts[label]) for label in labels}
    is_webcam = all(stream.webcam for stream in dataset)
    return StreamEvaluation(dataset.name, counts, delays, total_seconds / 60, is_webcam)
