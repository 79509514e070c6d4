import numpy as np

from handgcn_zoo.datasets import GestureDataset, synthetic
from handgcn_zoo.skeletons.labels import IGNORE_LABEL
from handgcn_zoo.skeletons.recording import Recording, Span
from handgcn_zoo.tasks.classification.windows import add_none_class
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.streams import StreamSampler

GRABS = synthetic(4, ["grab"]).clips


def test_a_static_pose_is_not_sampled_as_idle_motion():
    fists = [np.repeat(clip[-1:], 40, axis=0) for clip in GRABS]
    dataset = GestureDataset(GRABS + fists, ["grab"] * 4 + ["fist"] * 4)
    assert StreamSampler(dataset, Synthesis(), 1, 30).pose_labels == {"fist"}
    windows = add_none_class(dataset)
    assert windows.labels == ["fist", "grab", "none"]
    assert np.bincount(windows.targets).min() > 100


def test_a_long_recording_of_none_is_split_into_windows():
    idle_clip = np.repeat(GRABS[0][:1], 900, axis=0)
    windows = add_none_class(GestureDataset([*GRABS, idle_clip], ["grab"] * 4 + ["none"]), add_idle_motion=False)
    none_lengths = [len(clip.frames) for clip in windows if clip.label == "none"]
    assert np.median(none_lengths) < 90


def test_an_ignored_span_is_no_class():
    frames = np.pad(GRABS[0], [(0, 300), (0, 0), (0, 0)], "edge")[:, None]
    stream = Recording(frames, gestures=(Span(IGNORE_LABEL, 0, 40),))
    windows = add_none_class(GestureDataset(GRABS, ["grab"] * 4), [stream], add_idle_motion=False)
    assert windows.labels == ["grab", "none"]
