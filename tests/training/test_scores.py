"""A score states its overlap with the training data, and describes the run that produced it."""

import shutil

import keras
import numpy as np
import pytest
from keras import layers, ops

import handgcn_zoo as zoo
from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.presets.manifest import Network
from handgcn_zoo.training.network_identity import compute_network_fingerprint
from tests.support import TINY_OVERRIDES

LITE_RECIPE = "zoo/hp_gcn_lite_sam_shrec28"
FROZEN_START = {
    "start_from": "hp_gcn_lite_shrec14",
    "augmentation": None,
    "data.score": None,
    "training.epochs": 1,
    "training.passes": 1,
    "training.learning_rate": 1e-7,
}


def test_a_report_states_the_overlap(lite_model, small_shrec):
    report = zoo.evaluate(lite_model, zoo.datasets.shrec17(small_shrec, "train"))
    assert report.as_dict()["overlap"] == "SHREC'17's subjects 2, 3"
    assert "Overlap with training data: SHREC'17's subjects 2, 3" in str(report)
    assert "subjects 2, 3" in str(report.as_result())
    test_split = zoo.datasets.shrec17(small_shrec, "test")
    assert zoo.evaluate(lite_model, test_split).as_dict()["overlap"] == "none"
    modified_model = zoo.load("hp_gcn_lite_shrec14")
    modified_model.set_weights([0.5 * weight for weight in modified_model.get_weights()])
    assert zoo.evaluate(modified_model, test_split).overlap == "unknown"


def test_a_stream_report_states_the_overlap(lite_model, small_shrec):
    report = zoo.evaluate(lite_model, [zoo.datasets.shrec17(small_shrec, "train")[0]])
    assert report.as_dict()["overlap"] == "SHREC'17's subject 2"
    assert str(report).endswith("\nOverlap with training data: SHREC'17's subject 2")


def test_an_onnx_file_gives_the_overlap_from_its_metadata(lite_model, get_export_path, small_shrec, tmp_path):
    onnx = pytest.importorskip("onnx")
    graph = onnx.load(get_export_path("hp_gcn_live"))
    metadata = {entry.key: entry.value for entry in graph.metadata_props if entry.key != "provenance"}
    data = zoo.datasets.shrec17(small_shrec, "train").subset([0])
    cases = {"unknown": {}, "SHREC'17's subject 2": {"provenance": lite_model.provenance.model_dump_json()}}
    for expected, provenance in cases.items():
        onnx.helper.set_model_props(graph, metadata | provenance)
        onnx.save(graph, tmp_path / "model.onnx")
        assert zoo.evaluate(zoo.OnnxClassifier(tmp_path / "model.onnx"), data).overlap == expected


def test_an_official_preset_recognises_its_clips_without_their_subjects(lite_model, shrec):
    clips = zoo.datasets.shrec17(shrec, "train").clips[:5]
    assert zoo.evaluate(lite_model, GestureDataset(clips, ["grab"] * 5)).overlap == "5 of the same recordings"


def test_a_copy_in_another_directory_is_recognised(linear_recipe, tmp_path):
    for label in ("grab", "shake"):
        for seed, subject in enumerate(("ann", "bo")):
            (tmp_path / "clips" / label / subject).mkdir(parents=True)
            np.save(tmp_path / "clips" / label / subject / "0.npy", create_synthetic_clip(label, seed))
    model = zoo.train(linear_recipe, tmp_path / "clips", tmp_path / "run", {"data.score": None})
    copy = zoo.datasets.load(shutil.copytree(tmp_path / "clips", tmp_path / "copy"))
    assert zoo.evaluate(model, copy).overlap == "4 of the same recordings"


def test_training_data_is_refused_as_a_test_set(linear_recipe, two_label_data, small_shrec, tmp_path):
    with pytest.raises(zoo.HandGCNError, match="2 of the recordings to score are also in the training data"):
        zoo.train(linear_recipe, two_label_data, tmp_path, score=two_label_data.subset([0, 7]))
    with pytest.raises(zoo.HandGCNError, match="28 of the recordings to score"):
        zoo.train(linear_recipe, small_shrec, tmp_path, {"data.score": "fit"})
    assert not list(tmp_path.iterdir())


def test_a_test_set_of_the_training_subjects_states_the_overlap(linear_recipe, two_label_data, tmp_path):
    dataset = GestureDataset(two_label_data.clips, two_label_data.targets, subjects=["ann"] * 8)
    zoo.train(linear_recipe, dataset[1:7], tmp_path, score=dataset.subset([0, 7]))
    assert zoo.load(tmp_path).provenance.results[0].overlap.endswith("subject ann")
    assert "subject ann" in (tmp_path / "README.md").read_text()


def test_a_benchmark_is_not_read_as_a_directory_of_labels(lite_model, small_shrec):
    with pytest.raises(zoo.HandGCNError, match="holds SHREC'17 or DHG"):
        zoo.finetune(lite_model, small_shrec)


class Double(keras.Layer):
    def call(self, x):
        return 2 * x


class Triple(keras.Layer):
    def call(self, x):
        return 3 * x


Triple.__name__ = "Double"


def compute_fingerprint(width=4, activation="relu", rate=0.1, factor=2, offset=1, layer=Double, residual=False):
    @zoo.register_architecture("edited")
    def build_edited(x):
        first = layers.Dense(width, activation)(layers.Flatten()(x))
        second = layers.Dropout(rate)(layer()(first))
        third = layers.Lambda(lambda value: value + offset)(second)
        return ops.multiply(third + (first if residual else second), factor)

    try:
        return compute_network_fingerprint(Network(architecture="edited"))
    finally:
        del ARCHITECTURES["edited"]


def test_each_edit_of_a_network_changes_its_fingerprint():
    edits = {"width": 5, "activation": "tanh", "rate": 0.2, "factor": 3, "offset": 2, "layer": Triple, "residual": True}
    original = compute_fingerprint()
    assert compute_fingerprint() == original
    assert [name for name, value in edits.items() if compute_fingerprint(**{name: value}) == original] == []


@pytest.mark.backend
def test_a_fingerprint_is_the_same_on_every_backend():
    # Stored runs hold such values: if this one changes, a killed run no longer resumes.
    network = Network(architecture="hp_gcn", frames=8, arguments={"widths": [8, 8], "blocks": [1, 0]})
    assert compute_network_fingerprint(network) == "3c51ecf973c29199d36c2188daef8194"


def test_an_edited_network_is_refused_in_the_same_directory(linear_recipe, two_label_data, tmp_path):
    first = zoo.experiment(linear_recipe, two_label_data, tmp_path, seeds=[0])
    assert zoo.experiment(linear_recipe, two_label_data, tmp_path, seeds=[0]) == first

    @zoo.register_architecture("linear")
    def build_edited(x, *, activation: str = "tanh"):
        return layers.Dense(4, activation)(layers.Flatten()(x))

    with pytest.raises(zoo.HandGCNError, match="holds a run with other network"):
        zoo.experiment(linear_recipe, two_label_data, tmp_path, seeds=[0, 1])
    with pytest.raises(zoo.HandGCNError, match="holds a run with other network"):
        zoo.train(linear_recipe, two_label_data, tmp_path / "seed_0", {"training.seed": 0})


@pytest.mark.parametrize("labels", [None, ["swipe_up", "swipe_left", "grab"]])
def test_start_from_keeps_the_head_for_known_labels(lite_model, labels, tmp_path):
    clips = zoo.datasets.synthetic(2, ["grab", "swipe_left", "swipe_up"]).clips
    data = GestureDataset(clips, np.repeat(["grab", "swipe_left", "swipe_up"], 2), labels or lite_model.labels)
    model = zoo.train(LITE_RECIPE, data, tmp_path, FROZEN_START)
    assert zoo.evaluate(model, data).accuracy == zoo.evaluate(lite_model, data).accuracy == 100


def test_start_from_decides_standardize(linear_recipe, two_label_data, tmp_path):
    zoo.create("linear", 2, frames=4, standardize=False).save_preset(tmp_path / "start")
    overrides = {"start_from": str(tmp_path / "start")}
    assert zoo.train(linear_recipe, two_label_data, tmp_path / "run", overrides).spec.standardize is False
    with pytest.raises(zoo.HandGCNError, match="standardize is True, but start_from was trained with False"):
        zoo.train(linear_recipe, two_label_data, tmp_path / "other", overrides | {"model.standardize": True})


def test_early_stopping_is_recorded(linear_recipe, two_label_data, tmp_path):
    callback = keras.callbacks.EarlyStopping("loss", min_delta=100, patience=1)
    zoo.train(linear_recipe, two_label_data, tmp_path, {"training.epochs": 9}, callbacks=[callback])
    assert zoo.load(tmp_path).provenance.stopped_after == {"joint": 2}
    assert "joint stopped after epoch 2" in (tmp_path / "README.md").read_text()


def test_divergence_in_the_last_step_writes_no_preset(two_label_data, tmp_path):
    overrides = TINY_OVERRIDES | {
        "training.epochs": 1,
        "training.passes": 1,
        "training.learning_rate": 1e30,
        "half": False,
    }
    with pytest.raises(zoo.HandGCNError, match="diverged: the weights or outputs"):
        zoo.train("zoo/hp_gcn_shrec28", two_label_data, tmp_path, overrides | {"data.score": None})
    assert not (tmp_path / "manifest.json").exists()


def test_a_nested_preset_counts_in_the_provenance_and_the_leakage_check(small_shrec, tmp_path, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "nested", None)

    @zoo.register_architecture("nested", modalities=["joint"])
    def build_nested(x):
        return zoo.load("hp_gcn_lite_shrec14").get_backbone()(x)

    recipe = tmp_path / "nested.yaml"
    recipe.write_text("model: {architecture: nested}\ntraining: {epochs: 1}")
    with pytest.raises(zoo.HandGCNError, match="hp_gcn_lite_shrec14 has learned from SHREC'17's subject 3"):
        zoo.train(recipe, small_shrec, tmp_path / "leaking", {"data.train": "fit", "data.score": "validation"})
    provenance = zoo.train(recipe, zoo.datasets.synthetic(2), tmp_path / "run").provenance
    assert provenance.trained_on == "SHREC'17 train, then synthetic"
    assert "3" in provenance.seen.subjects["SHREC'17"]
