"""Preprocessing against its equations, and what the harness of the public layers does not cover."""

import keras
import numpy as np
import pytest

from handgcn_zoo import layers
from handgcn_zoo.layers.hand_features import Distances, PartFeatures
from handgcn_zoo.layers.preprocessing import Coordinates, Modality, Normalize
from tests.layers.support import create_noise, randomize_weights

pytestmark = pytest.mark.backend


def apply_layer(layer, x):
    return keras.ops.convert_to_numpy(layer(x))


def test_dynamic_conv_anneals_its_temperature_only_in_training():
    layer = layers.DynamicConv(4, temperature=30, anneal_steps=2)
    x = create_noise(2, 3, 8)
    temperatures = []
    for training in (False, True, False, True, True):
        layer(x, training=training)
        temperatures.append(float(layer.mixer.temperature.numpy()))
    assert temperatures == [30, 15.5, 15.5, 1, 1]


def test_slcam_is_continuous_at_a_tie():
    layer = layers.SLCAM(positions=1)
    x = 0.01 * create_noise(1, 1, 6, 4)
    x[0, 0, :2] = create_noise(2, 4)
    layer.build(x.shape)
    randomize_weights(layer)
    layer.query_bias.assign(np.zeros(2, np.float32))
    query_norms = np.linalg.norm(x[0, 0, :2] @ layer.query.numpy(), axis=1)
    x[0, 0, :2] *= 2 / query_norms[:, None]
    outputs = []
    for factor in (1 - 1e-6, 1 + 1e-6):
        perturbed = x.copy()
        perturbed[0, 0, 0] *= factor
        outputs.append(apply_layer(layer, perturbed))
    np.testing.assert_allclose(*outputs, atol=0.02)


def test_modalities_include_the_last_bone_and_no_motion_into_padding():
    x = create_noise(1, 6, 22, 3)
    x[:, 4:] = 0
    bones = apply_layer(Modality("bone"), x)
    motion = apply_layer(Modality("motion"), x)
    np.testing.assert_allclose(bones[:, :, 21], x[:, :, 21] - x[:, :, 20], atol=1e-6)
    np.testing.assert_allclose(motion[:, :3], x[:, 1:4] - x[:, :3], atol=1e-6)
    assert not motion[:, 3:].any()


def test_normalize_is_invariant_to_translation_scale_and_padding():
    x = create_noise(2, 6, 22, 3)
    transformed = np.pad(1.25 * x + np.float32([0.3, -0.2, 0.1]), [(0, 0), (0, 3), (0, 0), (0, 0)])
    actual = apply_layer(Normalize(), transformed)
    np.testing.assert_allclose(actual[:, :6], apply_layer(Normalize(), x), atol=1e-5)
    assert not actual[:, 6:].any()


def test_hg_gcn_coordinates_match_the_equations():
    joints = 0.03 * create_noise(2, 4, 22, 3) + np.float32([0.4, -0.3, 0.5])
    x, y, z = np.moveaxis(joints, -1, 0)
    radius = np.sqrt(x**2 + y**2 + z**2)
    u = 440.44232 * x / z
    v = -461.0357 * y / z
    spherical = [radius, np.arccos(z / radius), np.arctan(y / x)]
    polar = [np.hypot(u, v), np.arctan(v / u)]
    channels = np.stack([x, y, z, *spherical, u, v, *polar], axis=-1)
    actual = apply_layer(Coordinates(["world", "spherical", "image", "polar"]), joints)
    np.testing.assert_allclose(actual, channels - channels[:, :1, :1], atol=1e-3)


@pytest.mark.parametrize(("half_turn", "degrees"), [(False, [45, 135, -135, -45]), (True, [45, -45, 45, -45])])
def test_hg_gcn_angles_in_each_quadrant(half_turn, degrees):
    joints = np.float32([[1, 1, 1], [-1, 1, 1], [-1, -1, 1], [1, -1, 1]])[None, :, None].repeat(22, axis=2)
    actual = apply_layer(Coordinates(["spherical"], relative=False, half_turn=half_turn), joints)
    np.testing.assert_allclose(np.degrees(actual[0, :, 0, 2]), degrees, atol=1e-3)


@pytest.mark.parametrize("changes", [False, True])
def test_part_features_of_the_index_fingertip(changes):
    palm, parent, tip = 1, 8, 9
    x = create_noise(2, 4, 22, 3)
    motion = np.pad(np.diff(x, axis=1), [(0, 0), (0, 1), (0, 0), (0, 0)])
    motion /= ((motion**2).sum(axis=-1, keepdims=True) + 1e-3) ** 0.25
    relative_position = x[:, :, tip] - x[:, :, palm]
    if changes:
        relative_position -= relative_position.mean(axis=1, keepdims=True)
    bone = x[:, :, tip] - x[:, :, parent]
    relative_motion = motion[:, :, tip] - motion[:, :, palm]
    expected = np.concatenate([x[:, :, tip], relative_position, bone, motion[:, :, tip], relative_motion], axis=-1)
    np.testing.assert_allclose(apply_layer(PartFeatures(changes), x)[:, :, 2, 3::4], expected, atol=1e-5)


def test_distances_of_the_last_joint_pair():
    x = create_noise(2, 4, 22, 3)
    distances = np.linalg.norm(x[:, :, 19] - x[:, :, 21], axis=-1)
    np.testing.assert_allclose(apply_layer(Distances(), x)[..., -1], distances, atol=1e-4)
    expected = np.stack([distances, distances - distances.mean(axis=1, keepdims=True)], axis=-1)
    np.testing.assert_allclose(apply_layer(Distances(changes=True), x)[..., 65::66], expected, atol=1e-4)


def test_layers_train_and_reload_in_a_custom_model(tmp_path):
    zoo_layers = [layers.DynamicConv(8), layers.DAGC(8), layers.SLCAM(4), layers.MultiScaleTemporal(8, stride=2)]
    model = keras.Sequential([keras.Input((6, 22, 3)), *zoo_layers, keras.layers.GlobalAveragePooling2D()])
    x = create_noise(4, 6, 22, 3)
    initial_weights = [layer.get_weights() for layer in zoo_layers]
    model.compile("adam", "mse")
    model.fit(x, create_noise(4, 8), epochs=2, verbose=0)
    for layer, weights in zip(zoo_layers, initial_weights, strict=True):
        assert any((new != old).any() for new, old in zip(layer.get_weights(), weights, strict=True))
    model.save(tmp_path / "custom.keras")
    reloaded = keras.models.load_model(tmp_path / "custom.keras")
    np.testing.assert_allclose(reloaded.predict(x, verbose=0), model.predict(x, verbose=0), atol=1e-6)


def test_errors_name_the_invalid_argument():
    with pytest.raises(ValueError, match="filters must be a multiple of 4.*got 6"):
        layers.MultiScaleTemporal(6)
    with pytest.raises(ValueError, match="kernel_size must be odd, got 2"):
        layers.TemporalConv(4, kernel_size=2)
    with pytest.raises(ValueError, match="learn must be.*got 'none'"):
        layers.Neighbours(np.eye(3)[None], learn="none")
    with pytest.raises(ValueError, match="adjacency"):
        layers.DAGC(8)(create_noise(1, 4, 21, 3))
