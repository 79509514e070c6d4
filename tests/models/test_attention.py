import keras
import numpy as np
import pytest
from scipy.special import softmax
from typer.testing import CliRunner

import handgcn_zoo as zoo
from handgcn_zoo.cli import app

CLIPS = zoo.datasets.synthetic(1).clips[:3]


@zoo.register_architecture("attention_layers", standardize=False)
def build_network(x):
    x = zoo.layers.DAGC(4, kernels=2, name="block1_graph")(x)
    x = zoo.layers.SLCAM(positions=3, name="block2_slcam")(x)
    return keras.layers.GlobalAveragePooling2D()(x)


def create_random_model(**settings):
    model = zoo.create("attention_layers", 2, frames=6, **settings)
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(size=weight.shape).astype(np.float32) for weight in model.get_weights()])
    return model


def project_with_mixer(x, pooled, weights, name):
    """Return a dynamic convolution of `(batch, ..., channels)`, and its kernels' weights (STDA-GCN, Eq. 2-5)."""
    mixer = {key.rpartition("/")[2]: value for key, value in weights.items() if key.startswith(f"block1_graph/{name}/")}
    logits = np.maximum(pooled @ mixer["squeeze"], 0) @ mixer["route"] + mixer["route_bias"]
    attention = softmax(logits / mixer["temperature"], axis=-1)
    kernels = mixer["kernels"].reshape(2, x.shape[-1], -1)
    outputs = np.einsum("b...c,kcf->b...kf", x, kernels) + mixer["biases"]
    return np.einsum("b...kf,bk->b...f", outputs, attention), attention


@pytest.mark.backend
def test_maps_equal_a_numpy_computation():
    model = create_random_model(streams=["bone", "joint"])
    maps = model.compute_attention_maps(CLIPS, per_channel=True)
    weights = model.get_member_weights("joint")
    x = np.stack([model.prepare(clip) for clip in CLIPS])
    for name in ("query", "value"):
        projected, attention = project_with_mixer(x, x.mean(axis=(1, 2)), weights, name)
        np.testing.assert_allclose(maps[f"joint/block1/{name}_weights"], attention, atol=1e-5)

    values = projected.reshape(3, 6, 22, 3, 4)
    means = values.mean(axis=-1).transpose(0, 3, 1, 2)
    frame_adjacency = weights["block1_graph/gamma"] * np.tanh(means[..., :, None] - means[..., None, :])
    np.testing.assert_allclose(maps["joint/block1/frame_adjacency"], frame_adjacency, atol=1e-5)
    output = np.einsum("bscuw,btwsc->btuc", maps["joint/block1/adjacency"], values)
    output += np.einsum("bstuw,btwsc->btuc", frame_adjacency, values)
    block_output = model.get_backbone(pooled=False).predict_on_batch(x)["joint/block1"]
    np.testing.assert_allclose(block_output, output, rtol=1e-3, atol=1e-3)

    saliency = np.square(output @ weights["block2_slcam/query"] + weights["block2_slcam/query_bias"]).sum(axis=-1)
    positions = maps["joint/block2/positions"]
    np.testing.assert_allclose(positions.sum(axis=(1, 2)), 3, atol=1e-4)
    # Near ties share their weight, so the selected saliency is compared, not the indices.
    top_saliency = np.sort(saliency.reshape(3, -1))[:, -3:].sum(axis=1)
    np.testing.assert_allclose((positions * saliency).sum(axis=(1, 2)), top_saliency, rtol=2e-3)
    averaged = model.compute_attention_maps(CLIPS)["bone/block1/adjacency"]
    np.testing.assert_allclose(averaged, maps["bone/block1/adjacency"].mean(axis=2), atol=1e-5)


def test_first_axis_is_the_clip_across_batches_and_hands():
    expected = create_random_model().compute_attention_maps(CLIPS)
    maps = create_random_model(hands=2).compute_attention_maps(CLIPS * 11)
    assert list(maps) == list(expected)
    for key in ("joint/block1/adjacency", "joint/block1/value_weights"):
        assert maps[key].shape[:2] == (33, 2)
        np.testing.assert_allclose(maps[key][30:, 1], expected[key], atol=1e-4)


def test_stda_gcn_reports_every_block_in_order():
    maps = zoo.create("stda_gcn", 2, width=4, frames=8).compute_attention_maps(CLIPS[:1])
    assert [key.split("/")[1] for key in maps][::7] == [f"block{number}" for number in range(1, 11)]
    assert {key.split("/")[2]: values.shape for key, values in maps.items() if "/block10/" in key} == {
        "adjacency": (1, 3, 22, 22),
        "frame_adjacency": (1, 3, 2, 22, 22),
        "positions": (1, 2, 22),
        **dict.fromkeys(["query_weights", "value_weights", "expand_weights", "mixer_weights"], (1, 4)),
    }


@pytest.mark.backend
def test_network_without_attention_has_no_maps(lite_model):
    assert lite_model.compute_attention_maps(CLIPS) == {}


def test_plots_take_any_member(tmp_path):
    model = create_random_model(streams=["joint", "bone"])
    expected = model.compute_attention_maps(CLIPS[:1])["bone/block2/positions"][0]
    figure = zoo.plots.salient_positions(model, CLIPS[0], member="bone")
    np.testing.assert_allclose(figure.axes[1].images[0].get_array(), expected.T, atol=1e-5)
    change = model.get_member_weights("bone")["block1_graph/adjacency"] - zoo.skeletons.HAND.compute_adjacency()
    np.testing.assert_allclose(model.learned_adjacency("bone")["block1"], change.sum(axis=0), atol=1e-6)

    model.save_preset(tmp_path / "preset")
    for member in ("joint", "bone"):
        arguments = ["plot", "adjacency", tmp_path / "preset", "--member", member, "--out", tmp_path / f"{member}.png"]
        assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    assert (tmp_path / "joint.png").read_bytes() != (tmp_path / "bone.png").read_bytes()
