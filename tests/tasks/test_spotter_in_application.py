"""`Spotter` as an application uses it: opened by name, and asked for its current probabilities."""

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.inference.step_protocol import create_step_inputs
from handgcn_zoo.presets.registry import find_shipped_export
from handgcn_zoo.transforms.interpolation import pad_to_two_hands
from tests.support import run_python

SWIPE = np.pad(create_synthetic_clip("swipe_left"), [(30, 45), (0, 0), (0, 0)], "edge")


def collect_probabilities(spotter, frames):
    """Return `(frames, labels)`: the spotter's probabilities after each push."""
    rows = []
    for frame in frames:
        spotter.push(frame)
        rows.append(list(spotter.probabilities.values()))
    return np.array(rows)


def test_official_streaming_presets_and_exported_files_open_without_keras():
    names = [info.name for info in zoo.list_presets() if info.streaming]
    script = (
        "import sys, handgcn_zoo as zoo\n"
        "for source in sys.argv[1:]: print(zoo.Spotter(source, fps=30).push(None))\n"
        "sys.exit(bool({'keras', 'tensorflow', 'torch'} & set(sys.modules)))"
    )
    process = run_python("-c", script, *names, find_shipped_export("hp_gcn_live"))
    assert (process.returncode, process.stdout.split()) == (0, ["[]"] * 3), process.stderr


def test_an_unknown_name_is_an_error():
    with pytest.raises(zoo.HandGCNError, match='Did you mean "hp_gcn_live"'):
        zoo.Spotter("hp_gcn_liv")


@pytest.mark.parametrize("open_model", [str, zoo.load], ids=["onnx", "keras"])
def test_probabilities_are_those_of_the_latest_step(open_model):
    frames = SWIPE[::3]
    inputs = create_step_inputs(pad_to_two_hands(frames[:, None]), 100 * np.arange(len(frames)), threshold=1)
    step_probabilities = zoo.OnnxClassifier(find_shipped_export("hp_gcn_live")).run_step(inputs, None)["probabilities"]
    # At 10 fps, each push completes two steps.
    expected = step_probabilities[0, ::2]
    spotter = zoo.Spotter(open_model("hp_gcn_live"), fps=10)
    # While the hand rests, the empty slot's constant probabilities may be returned, whose `none` is 0.98.
    np.testing.assert_allclose(collect_probabilities(spotter, frames), expected, atol=0.02)
    assert expected[:, spotter.classifier.labels.index("swipe_left")].max() > 0.8
    spotter.flush()
    assert not any(spotter.probabilities.values())


def test_probabilities_follow_the_gesturing_hand_of_two():
    still_hand = np.broadcast_to(SWIPE[0] + (0.4, 0, 0), SWIPE.shape)
    spotter = zoo.Spotter("hp_gcn_live", fps=30)
    peaks = collect_probabilities(spotter, np.stack([still_hand, SWIPE], axis=1)).max(axis=0)
    assert peaks[spotter.classifier.labels.index("swipe_left")] > 0.8


def test_a_clip_classifier_has_probabilities_only_while_it_classifies_windows():
    spotter = zoo.Spotter("hp_gcn_lite_shrec14", fps=30)
    probabilities = collect_probabilities(spotter, SWIPE)
    assert not probabilities[:30].any()
    assert spotter.classifier.labels[probabilities.sum(axis=0).argmax()] == "swipe_left"
