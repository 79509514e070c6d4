import numpy as np
import pytest

from handgcn_zoo import create, resample
from handgcn_zoo.datasets import GestureDataset, synthetic
from handgcn_zoo.presets.manifest import Network
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.tasks.base import TaskInputs
from handgcn_zoo.tasks.spotting.data_loader import StreamDataLoader
from handgcn_zoo.tasks.spotting.exemplars import collect_exemplars
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.targets import CLASS_COLUMN, SPAN_COLUMNS, WINDOW_COLUMN


def test_a_clip_at_another_frame_rate_keeps_its_duration():
    [clip] = synthetic(1, ["swipe_left"]).clips
    recordings = []
    for fps in (60, 60, 15):
        frame_count = 2 * fps + 1
        recordings.append(Recording(resample(clip, frame_count)[:, None], np.arange(frame_count) / fps))
    dataset = GestureDataset(recordings, ["60fps", "60fps", "15fps"])
    synthesis = Synthesis(non_gesture_weight=0, speed=(1, 1), speed_variation=0, return_probability=0, exact_spans=True)
    loader = StreamDataLoader(TaskInputs(Network(architecture="hp_tcn"), dataset, batch_size=16, synthesis=synthesis))
    [(_, targets)] = loader.generate_epoch(1, seed=(0,))
    for label in dataset.labels:
        is_label = targets[..., CLASS_COLUMN] == loader.class_names.index(label)
        is_in_window = is_label & (targets[..., WINDOW_COLUMN] > 0)
        since_start, since_end = targets[is_in_window][:, SPAN_COLUMNS].T
        # The maximum, because the start of a clip is sometimes cropped.
        assert (since_start - since_end)[since_end > 0].max() == pytest.approx(2, abs=0.06)


def test_labels_without_recordings_have_no_exemplars():
    synthesis = Synthesis(labels=("swipe_left",), gesture_weight=1)
    loader = StreamDataLoader(TaskInputs(Network(architecture="hp_tcn"), synthetic(1, ["grab"]), synthesis=synthesis))
    model = create("hp_tcn", labels=loader.class_names, width=4, dilations=[1])
    assert collect_exemplars(loader, model.get_members()) == {}
