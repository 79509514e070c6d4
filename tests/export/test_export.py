import json

import numpy as np
import onnxruntime
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.export import exporter
from handgcn_zoo.inference.step_protocol import create_step_inputs
from tests.support import run_python

CLIPS = zoo.datasets.synthetic(1, seed=5).clips


def assert_same_predictions(model, path):
    onnx_predictions = zoo.OnnxClassifier(path).classify_batch(CLIPS)
    for actual, expected in zip(onnx_predictions, model.classify_batch(CLIPS), strict=True):
        assert actual.label == expected.label
        np.testing.assert_allclose(actual.probabilities, expected.probabilities, atol=1e-4)


@pytest.mark.backend
def test_export_from_any_backend(lite_model, get_export_path):
    path = get_export_path("hp_gcn_lite_shrec14")
    assert_same_predictions(lite_model, path)
    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["labels"]), metadata["frames"]) == (lite_model.labels, "32")
    assert session.run(["probabilities"], {"clips": np.ones((3, 32, 22, 3), np.float32)})[0].shape == (3, 14)
    assert not [file for file in path.parent.iterdir() if file.suffix != ".onnx"]


def test_the_exported_step_matches_the_shipped_file_and_shares_its_state(tmp_path, get_export_path):
    zoo.export_onnx("hp_gcn_live", tmp_path / "live.onnx")
    exported_model = zoo.OnnxClassifier(tmp_path / "live.onnx")
    shipped_model = zoo.OnnxClassifier(get_export_path("hp_gcn_live"))
    hand = np.pad(create_synthetic_clip("swipe_left"), [(30, 40), (0, 0), (0, 0)], "edge")
    frames = np.stack([hand, hand[::-1] + np.float32([0.6, 0, 0])], axis=1)
    frames[10:25, 1] = 0
    frames[::3] = frames[::3, ::-1].copy()
    state = None
    event_count = 0
    for indices in np.array_split(np.arange(len(frames)), 20):
        inputs = create_step_inputs(frames[indices], 33 * indices, 0.35)
        expected = shipped_model.run_step(inputs, state)
        for name, actual in exported_model.run_step(inputs, state).items():
            np.testing.assert_allclose(actual, expected[name], rtol=1e-3, atol=1e-3, err_msg=name)
        state = expected["next_state"]
        event_count += np.count_nonzero(expected["events"][:, 0])
    assert event_count > 0


def test_dynamic_layers_export(get_export_path):
    assert_same_predictions(zoo.load("stda_gcn_shrec14_joint"), get_export_path("stda_gcn_shrec14_joint"))


def test_two_hand_padded_hg_gcn_exports_from_a_low_precision_device(tmp_path, monkeypatch):
    model = zoo.create("hg_gcn", 4, width=4, blocks=2, hands=2, frames=72, framing="pad")
    predict = zoo.GestureClassifier.predict_probabilities
    with monkeypatch.context() as patch:
        patch.setattr(zoo.GestureClassifier, "predict_probabilities", lambda self, batch: predict(self, batch) + 0.01)
        zoo.export_onnx(model, tmp_path / "a.onnx")
    assert_same_predictions(model, tmp_path / "a.onnx")


def test_an_export_beyond_the_tolerance_keeps_the_existing_file(lite_model, tmp_path, monkeypatch):
    (tmp_path / "a.onnx").write_text("earlier")
    with pytest.raises(zoo.HandGCNError, match="already exists"):
        zoo.export_onnx(lite_model, tmp_path / "a.onnx")
    monkeypatch.setattr(exporter, "TOLERANCE", 1e-12)
    with pytest.raises(zoo.HandGCNError, match="differs from Keras"):
        zoo.export_onnx(lite_model, tmp_path / "a.onnx", overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.onnx", "earlier")]
    with pytest.raises(zoo.HandGCNError, match="damaged"):
        zoo.OnnxClassifier(tmp_path / "a.onnx")


def test_onnx_classifier_imports_no_backend(get_export_path):
    script = (
        "import sys, handgcn_zoo as zoo; zoo.list_presets()\n"
        "model = zoo.OnnxClassifier(sys.argv[1]); zoo.Spotter(model).push(None)\n"
        "print(model.classify(zoo.datasets.synthetic(1, ['swipe_up']).clips[0]).label)\n"
        "print({'keras', 'tensorflow', 'jax', 'torch'} & set(sys.modules))"
    )
    assert run_python("-c", script, get_export_path("hp_gcn_lite_shrec14")).stdout.split() == ["swipe_up", "set()"]


@pytest.mark.parametrize(
    "name", ["hp_gcn_lite_shrec14", "hp_gcn_live", pytest.param("td_gcn_shrec14", marks=pytest.mark.slow)]
)
def test_litert_files_have_built_in_operators_and_their_labels(name, tmp_path):
    from ai_edge_litert.interpreter import Interpreter

    assert zoo.export_litert(name, tmp_path / "a.tflite") < 1e-4
    assert b"Flex" not in (tmp_path / "a.tflite").read_bytes()
    run = Interpreter(str(tmp_path / "a.tflite")).get_signature_runner()
    inputs = {key: np.ones(details["shape"], details["dtype"]) for key, details in run.get_input_details().items()}
    outputs = run(**inputs)
    assert json.loads(outputs["labels"].tobytes()) == zoo.load(name).labels
