"""Subnetworks of a classifier, alone and inside a user's graph."""

import random

import keras
import numpy as np
import pytest
from keras.ops import convert_to_numpy

import handgcn_zoo as zoo

CLIPS = zoo.datasets.synthetic(1).clips[:3]
PRESET = "hp_gcn_lite_shrec14"


def prepare_clips(model):
    return np.stack([model.prepare(clip) for clip in CLIPS])


def test_member_takes_a_prepared_clip(lite_model):
    clips = prepare_clips(lite_model)
    probabilities = convert_to_numpy(keras.ops.softmax(lite_model.member("joint")(clips)))
    np.testing.assert_allclose(probabilities, lite_model.predict_probabilities(clips), atol=1e-5)
    with pytest.raises(zoo.HandGCNError, match="no member 'bone'. Expected one of joint"):
        lite_model.member("bone")


@pytest.mark.backend
@pytest.mark.parametrize(
    ("architecture", "settings", "block_count", "last_shape"),
    [
        ("st_gcn", {"width": 4, "blocks": 3, "streams": ["joint", "bone"]}, 3, (2, 22, 16)),
        ("hg_gcn", {"width": 4, "blocks": 1, "plain": True}, 1, (8, 22, 4)),
        ("td_gcn", {"width": 4}, 10, (2, 22, 16)),
        ("hp_gcn", {"widths": (4, 6), "hands": 2}, 3, (2, 2, 6)),
        ("hp_tcn", {"width": 4, "dilations": (1, 2)}, 2, None),
    ],
)
def test_pooling_the_last_block_gives_the_backbone_output(architecture, settings, block_count, last_shape):
    model = zoo.create(architecture, labels=["a", "none"], frames=8, seed=0, **settings)
    clips = prepare_clips(model)
    pyramid = model.get_backbone(pooled=False)
    outputs = pyramid.predict_on_batch(clips)
    pooled_outputs = []
    for member in model.spec.streams:
        keys = [key for key in pyramid.output if key.startswith(f"{member}/")]
        assert len(keys) == block_count
        last_output = outputs[keys[-1]]
        assert last_output.shape == (len(clips), *(last_shape or last_output.shape[1:]))
        pooled_outputs.append(last_output.reshape(len(clips), -1, last_output.shape[-1]).mean(axis=1))
    np.testing.assert_allclose(np.concatenate(pooled_outputs, axis=1), model.embed(CLIPS), rtol=1e-3, atol=1e-4)


def test_registered_network_has_a_block_for_each_layer_with_weights():
    @zoo.register_architecture("two_dense_layers")
    def build_network(x):
        x = keras.layers.ReLU()(keras.layers.Dense(5)(x))
        return keras.layers.GlobalAveragePooling2D()(keras.layers.Dense(7)(x))

    model = zoo.create("two_dense_layers", 2, frames=8)
    outputs = model.get_backbone(pooled=False).predict_on_batch(prepare_clips(model))
    assert {key: value.shape[-1] for key, value in outputs.items()} == {"joint/block1": 5, "joint/block2": 7}
    assert outputs["joint/block1"].min() == 0


@pytest.mark.backend
def test_one_preset_twice_in_a_graph_trains_and_reloads(tmp_path):
    first, second = zoo.load(PRESET), zoo.load(PRESET)
    frozen_backbone = second.get_backbone()
    frozen_backbone.trainable = False
    inputs = keras.Input(first.input_shape[1:])
    block_output = keras.layers.Flatten()(first.get_backbone(pooled=False)(inputs)["joint/hand_block1"])
    features = keras.layers.Concatenate()([first(inputs), block_output, frozen_backbone(inputs), second(inputs)])
    graph = keras.Model(inputs, keras.layers.Dense(2)(features))
    clips = prepare_clips(first)
    graph.compile("sgd", "mse")
    graph.train_on_batch(clips, np.ones((len(clips), 2), np.float32))
    graph.save(tmp_path / "graph.keras")

    reloaded = keras.models.load_model(tmp_path / "graph.keras", compile=False)
    np.testing.assert_allclose(reloaded.predict_on_batch(clips), graph.predict_on_batch(clips), atol=1e-5)
    for model in (graph, reloaded):
        assert len({variable.path for variable in model.weights}) == 2 * len(first.weights) + 2
        assert len(model.trainable_weights) == len(first.trainable_weights) + 4
        if keras.backend.backend() == "torch":
            assert len(list(model.parameters())) == len(model.variables)


def test_one_keras_file_twice_in_a_graph(tmp_path):
    model = zoo.create("st_gcn", 2, width=4, blocks=1, frames=8)
    model.save(tmp_path / "model.keras")
    inputs = keras.Input(model.input_shape[1:])
    graph = keras.Model(inputs, [model(inputs), zoo.load(tmp_path / "model.keras")(inputs)])
    np.testing.assert_array_equal(*graph.predict_on_batch(prepare_clips(model)))


@pytest.mark.backend
def test_seed_fixes_weights_and_dropout_and_preserves_the_global_generator():
    python_state = random.getstate()
    settings = {"width": 4, "blocks": 1, "frames": 8, "dropout": (0.5, 0.5)}
    models = [zoo.create("st_gcn", 2, seed=seed, **settings) for seed in (1, 1, 2)]
    assert random.getstate() == python_state
    clips = prepare_clips(models[0])
    first, same, other = (convert_to_numpy(model(clips, training=True)) for model in models)
    np.testing.assert_array_equal(first, same)
    assert np.abs(first - other).max() > 1e-3
