import numpy as np
import pytest

from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.skeletons.labels import IGNORE_LABEL
from handgcn_zoo.skeletons.recording import Recording, Span
from handgcn_zoo.tasks.spotting.events import Event
from handgcn_zoo.tasks.spotting.metrics import score_events


def create_event(label, first, last):
    return Event(label=label, score=1, first=first, last=last, time=(last + 2) / 10)


def score_stream(spans, events, rule):
    stream = Recording(np.ones((601, 1, 22, 3), np.float32), np.arange(601) / 10, tuple(spans))
    return score_events(GestureDataset.from_streams([stream]), [events], rule)


def test_repeated_and_mislabelled_events_are_false_and_ignored_spans_do_not_count():
    spans = [Span("grab", 100, 120), Span("tap", 200, 220), Span(IGNORE_LABEL, 300, 320)]
    events = [create_event("grab", first, first + 20) for first in (100, 105, 200, 300)]
    evaluation = score_stream(spans, events, "sfinge")
    assert evaluation.events == {"grab": (1, 1, 2), "tap": (1, 0, 0)}
    assert evaluation.delays == pytest.approx([0.2])
    assert evaluation.as_dict()["false_per_minute"] == 2


@pytest.mark.parametrize(
    ("rule", "first", "last", "found_count"),
    [
        ("sfinge", 80, 90, 1),
        ("sfinge", 79, 90, 0),
        ("shrec22", 110, 130, 1),
        ("shrec22", 111, 130, 0),
        ("shrec22", 90, 131, 0),
        ("cue", 125, 130, 1),
        ("cue", 126, 130, 0),
    ],
)
def test_matching_rule_boundaries(rule, first, last, found_count):
    evaluation = score_stream([Span("grab", 100, 120)], [create_event("grab", first, last)], rule)
    assert evaluation.events == {"grab": (1, found_count, 1 - found_count)}
