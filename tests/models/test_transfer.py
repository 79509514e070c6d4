"""Pretrained weights in a model with other labels, frames or joints."""

import itertools

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.presets.manifest import Provenance

PRESET = "hp_gcn_lite_shrec14"
CLIPS = zoo.datasets.synthetic(1).clips[:3]
JOINT_WEIGHTS = {
    "block1_graph/adjacency",
    *(f"input_norm/{name}" for name in ("gamma", "beta", "moving_mean", "moving_variance")),
}
SHORT_TRAINING = {"steps": [1, 1], "training.epochs": 1, "training.batch_size": 4}


def create_chain(joint_count):
    return zoo.Skeleton(joints=list(map(str, range(joint_count))), edges=list(itertools.pairwise(range(joint_count))))


def save_random_preset(model, directory):
    rng = np.random.default_rng(0)
    model.set_weights([rng.uniform(0.1, 0.9, weight.shape).astype(np.float32) for weight in model.get_weights()])
    model.save_preset(directory)
    return directory


def find_changed_weights(model, source):
    source_weights = source.get_member_weights("joint")
    weights = model.get_member_weights("joint")
    return {name for name, weight in weights.items() if not np.array_equal(weight, source_weights[name])}


@pytest.fixture(scope="module")
def preset_directory(tmp_path_factory):
    model = zoo.create("st_gcn", labels=["a", "b"], width=4, blocks=1, frames=8)
    return save_random_preset(model, tmp_path_factory.mktemp("transfer") / "preset")


@pytest.fixture(scope="module")
def chain_data():
    clips = np.random.default_rng(0).normal(size=(8, 10, 4, 3))
    return zoo.datasets.GestureDataset(clips, ["a", "b"] * 4, skeleton=create_chain(4))


def test_new_labels_replace_only_the_head(lite_model):
    model = zoo.load(PRESET, labels=["new", "tap"])
    assert model.labels == ["new", "tap"]
    assert find_changed_weights(model, lite_model) == {"head/kernel", "head/bias"}
    tap_columns = lite_model.get_member_weights("joint")["head/kernel"][:, 2:4]
    np.testing.assert_allclose(model.get_member_weights("joint")["head/kernel"][:, 1], tap_columns.mean(axis=1))
    assert model.provenance == Provenance(trained_on=lite_model.provenance.trained_on, seen=lite_model.provenance.seen)


def test_unchanged_settings_keep_the_results(lite_model):
    model = zoo.load(PRESET, labels=lite_model.labels, frames=lite_model.frames, skeleton="hand")
    assert model.provenance == lite_model.provenance
    assert model.provenance.results


def test_streaming_head_keeps_known_classes_and_span_outputs(tmp_path):
    source = zoo.create("hp_tcn", labels=["a", "b", "none"], width=4, dilations=[1])
    model = zoo.load(save_random_preset(source, tmp_path / "preset"), labels=["none", "b"])
    expected = source.get_member_weights("joint")["head/kernel"][:, [2, 1, 3, 4]]
    np.testing.assert_array_equal(model.get_member_weights("joint")["head/kernel"], expected)


def test_another_length_resets_only_the_frame_embedding(lite_model, caplog):
    model = zoo.load(PRESET, frames=2 * lite_model.frames)
    assert find_changed_weights(model, lite_model) == {"hand_embedding/bias"}
    assert "need training: hand_embedding/bias." in caplog.text
    assert not model.provenance.results


def test_graph_convolutions_take_any_length(preset_directory, caplog):
    model = zoo.load(preset_directory, frames=16)
    assert model.input_shape == (None, 16, 22, 3)
    assert not find_changed_weights(model, zoo.load(preset_directory))
    assert not caplog.text


@pytest.mark.backend
@pytest.mark.parametrize("joint_count", [4, 22])
def test_another_skeleton_resets_exactly_the_joint_weights(preset_directory, joint_count, caplog):
    model = zoo.load(preset_directory, skeleton=create_chain(joint_count))
    assert find_changed_weights(model, zoo.load(preset_directory)) == JOINT_WEIGHTS
    assert not model.learned_adjacency()["block1"].any()
    assert all(name in caplog.text for name in JOINT_WEIGHTS)


def test_joint_weights_of_a_registered_network_are_found(tmp_path):
    @zoo.register_architecture("flat_joints")
    def build_network(x):
        x = keras.layers.Reshape((x.shape[1], -1))(keras.layers.Dense(22, name="each")(x))
        return keras.layers.GlobalAveragePooling1D()(keras.layers.Dense(4, name="flat")(x))

    source = zoo.create("flat_joints", 2)
    model = zoo.load(save_random_preset(source, tmp_path / "preset"), skeleton=create_chain(22))
    assert find_changed_weights(model, source) == {"flat/kernel"}


def test_network_that_needs_a_hand_says_so():
    with pytest.raises(zoo.HandGCNError, match="hp_gcn needs the skeleton hand"):
        zoo.load(PRESET, skeleton="two_hands")


def test_finetune_takes_a_dataset_of_another_skeleton(preset_directory, chain_data):
    model = zoo.finetune(preset_directory, chain_data, overrides=SHORT_TRAINING, holdout=0)
    assert model.skeleton == chain_data.skeleton
    assert find_changed_weights(model, zoo.load(preset_directory)) >= JOINT_WEIGHTS


def test_finetune_of_the_head_alone_on_another_skeleton_is_an_error(preset_directory, chain_data):
    with pytest.raises(zoo.HandGCNError, match="Set scope=all"):
        zoo.finetune(preset_directory, chain_data, overrides=SHORT_TRAINING, scope="head", holdout=0)


def test_start_from_of_another_width_is_an_error(preset_directory, chain_data, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("model: {architecture: st_gcn, frames: 8, arguments: {width: 4, blocks: 1}}")
    overrides = SHORT_TRAINING | {"start_from": str(preset_directory)}
    assert zoo.train(recipe, chain_data, tmp_path / "same", overrides=overrides).skeleton == chain_data.skeleton
    with pytest.raises(zoo.HandGCNError, match="The starting point: the weights do not fit: block1_spatial"):
        zoo.train(recipe, chain_data, tmp_path / "wider", overrides=overrides | {"model.arguments.width": 8})
