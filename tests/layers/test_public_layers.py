"""The one harness that every public layer passes, with each layer's equations in NumPy."""

from functools import partial

import keras
import numpy as np
import pytest

from handgcn_zoo import layers
from tests.layers.support import create_noise, randomize_weights, softmax

pytestmark = pytest.mark.backend
ADJACENCY = layers.adjacency(layers.MEDIAPIPE_EDGES, layers.MEDIAPIPE_JOINTS)


def mix_kernels(weights, name, clip):
    """Return the kernel and bias of Eq. 2-4."""
    biases = weights[f"{name}/biases"]
    attention = np.ones(1)
    if len(biases) > 1:
        hidden = np.maximum(clip.mean(axis=(0, 1)) @ weights[f"{name}/squeeze"], 0)
        logits = hidden @ weights[f"{name}/route"] + weights[f"{name}/route_bias"]
        attention = softmax(logits / weights[f"{name}/temperature"])
    kernels = np.split(weights[f"{name}/kernels"], len(biases))
    return np.tensordot(attention, kernels, 1), attention @ biases


def compute_batch_norm(weights, name, x):
    if weights["training"]:
        axes = tuple(range(x.ndim - 1))
        mean = x.mean(axes)
        variance = x.var(axes)
    else:
        mean = weights[f"{name}/moving_mean"]
        variance = weights[f"{name}/moving_variance"]
    return (x - mean) / np.sqrt(variance + 1e-5) * weights[f"{name}/gamma"] + weights[f"{name}/beta"]


def compute_temporal_conv(weights, x, kernel_size, stride=1, dilation=1, prefix=""):
    taps = np.split(weights[f"{prefix}kernel"], kernel_size)
    output_frames = []
    for frame_index in range(0, x.shape[1], stride):
        total = weights.get(f"{prefix}bias", 0)
        for tap_index, tap in enumerate(taps):
            source_index = frame_index + (tap_index - kernel_size // 2) * dilation
            if 0 <= source_index < x.shape[1]:
                total = total + x[:, source_index] @ tap
        output_frames.append(total)
    return compute_batch_norm(weights, f"{prefix}norm", np.stack(output_frames, axis=1))


def compute_dynamic_conv(weights, x, name="mixer"):
    outputs = []
    for clip in x:
        kernel, bias = mix_kernels(weights, name, clip)
        outputs.append(clip @ kernel + bias)
    return np.array(outputs)


def compute_dagc(weights, x):
    def project_subset(name, clip, subset, inputs):
        kernel, bias = mix_kernels(weights, name, clip)
        return np.split(inputs @ kernel + bias, 3, axis=-1)[subset]

    y = np.zeros((*x.shape[:3], 4))
    for clip_index, subset in np.ndindex(len(x), 3):
        clip = x[clip_index]
        queries = project_subset("query", clip, subset, clip).mean(axis=0)
        values = project_subset("value", clip, subset, clip)
        relations = project_subset("expand", clip, subset, np.tanh(queries[:, None] - queries))
        for u, w in np.ndindex(21, 21):
            channel_wise = weights["adjacency"][subset, u, w] + weights["alpha"] * relations[u, w]
            frame_wise = np.tanh(values[:, u].mean(axis=-1) - values[:, w].mean(axis=-1))[:, None]
            y[clip_index, :, u] += (weights["beta"] * channel_wise + weights["gamma"] * frame_wise) * values[:, w]
    return y


def compute_slcam(weights, x, positions=8):
    outputs = []
    for clip in x.reshape(len(x), -1, 12):
        queries = clip @ weights["query"] + weights["query_bias"]
        values = clip @ weights["value"] + weights["value_bias"]
        saliency = (queries**2).sum(axis=1)
        keys = queries[np.argsort(-saliency)[:positions]]
        attended = clip + values @ softmax(keys.T @ keys / 6) @ weights["merge"] + weights["merge_bias"]
        vertices = attended.mean(axis=0) @ weights["squeeze"]
        self_attention = np.tile(softmax(weights["self_scale"] * vertices), (3, 1))
        adjacency = np.eye(3) * self_attention + weights["adjacency"]
        hidden = np.maximum(weights["graph_scale"] * vertices @ adjacency, 0)
        outputs.append(attended / (1 + np.exp(-hidden @ weights["expand"])))
    return np.reshape(outputs, x.shape)


def compute_multi_scale_temporal(weights, x, stride=1):
    if "entry/kernel" in weights:
        entry = compute_temporal_conv(weights, x, 1, prefix="entry/")
    else:
        entry = compute_batch_norm(weights, "entry_norm", compute_dynamic_conv(weights, x, "entry/mixer"))
    near, far, pooling_input, _ = np.split(np.maximum(entry, 0), 4, axis=-1)
    maxima = [pooling_input[:, max(index - 1, 0) : index + 2].max(axis=1) for index in range(0, x.shape[1], stride)]
    branches = [
        compute_temporal_conv(weights, near, 5, stride, prefix="near/"),
        compute_temporal_conv(weights, far, 5, stride, dilation=2, prefix="far/"),
        compute_batch_norm(weights, "peak_norm", np.stack(maxima, axis=1)),
        entry[:, ::stride, :, 6:],
    ]
    return np.concatenate(branches, axis=-1)


def compute_neighbours(weights, x, learn="importance"):
    adjacency = ADJACENCY
    if learn == "importance":
        adjacency = ADJACENCY * (1 + weights["adjacency"])
    elif learn == "all":
        adjacency = ADJACENCY + weights["adjacency"]
    return np.concatenate([subset @ x for subset in adjacency], axis=-1)


def create_case(compute_expected, layer_class, *args, **kwargs):
    return pytest.param(partial(layer_class, *args, **kwargs), compute_expected, id=f"{layer_class.__name__}{kwargs}")


STRIDED_DILATED = {"kernel_size": 3, "stride": 2, "dilation": 2}
CASES = [
    create_case(compute_dynamic_conv, layers.DynamicConv, 6, kernels=3),
    create_case(compute_dagc, layers.DAGC, 4, ADJACENCY, kernels=1),
    create_case(compute_dagc, layers.DAGC, 4, ADJACENCY, kernels=4),
    create_case(compute_slcam, layers.SLCAM),
    create_case(partial(compute_slcam, positions=130), layers.SLCAM, positions=130),
    create_case(compute_multi_scale_temporal, layers.MultiScaleTemporal, 8, kernels=1),
    create_case(partial(compute_multi_scale_temporal, stride=2), layers.MultiScaleTemporal, 8, stride=2),
    create_case(partial(compute_temporal_conv, **STRIDED_DILATED), layers.TemporalConv, 5, **STRIDED_DILATED),
    create_case(compute_neighbours, layers.Neighbours, ADJACENCY),
    create_case(partial(compute_neighbours, learn="all"), layers.Neighbours, ADJACENCY, learn="all"),
    create_case(partial(compute_neighbours, learn="nothing"), layers.Neighbours, ADJACENCY, learn="nothing"),
]


def create_clips(frame_count):
    return create_noise(2, frame_count, 21, 12) + create_noise(2, 1, 1, 12)


def test_every_public_layer_has_a_case():
    exports = [getattr(layers, name) for name in layers.__all__]
    public_classes = {export for export in exports if isinstance(export, type)}
    assert {case.values[0].func for case in CASES} == public_classes


@pytest.mark.parametrize(("create_layer", "compute_expected"), CASES)
def test_layer_matches_its_equations(create_layer, compute_expected):
    layer = create_layer()
    x = create_clips(5)
    symbolic_input = keras.Input((None, 21, 12))
    model = keras.Model(symbolic_input, layer(symbolic_input))
    weights = randomize_weights(layer) | {"training": False}
    expected = compute_expected(weights, x)
    assert model.output_shape == (None, None, *expected.shape[2:])
    assert layer(keras.Input((5, 21, 12))).shape == (None, *expected.shape[1:])
    for frame_count in (5, 8, 7):  # After two lengths, TensorFlow traces for an unknown one.
        clips = create_clips(frame_count)
        np.testing.assert_allclose(model.predict_on_batch(clips), compute_expected(weights, clips), atol=5e-4)

    for policy, tolerance in (("float32", 1e-4), ("mixed_float16", 0.01), ("mixed_bfloat16", 0.1)):
        clone = type(layer).from_config(layer.get_config() | {"dtype": policy})
        clone.build(x.shape)
        clone.set_weights(layer.get_weights())
        y = clone(x)
        assert keras.backend.standardize_dtype(y.dtype) == policy.removeprefix("mixed_")
        error = keras.ops.convert_to_numpy(keras.ops.cast(y, "float32")) - expected
        assert np.abs(error).mean() < tolerance * np.abs(expected).mean()

    annealed = {name: max(value - 29 / 200, 1) for name, value in weights.items() if name.endswith("temperature")}
    actual = keras.ops.convert_to_numpy(layer(x, training=True))
    np.testing.assert_allclose(actual, compute_expected(weights | annealed | {"training": True}, x), atol=5e-4)
