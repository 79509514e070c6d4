"""Any skeleton, from its declaration to an exported file."""

import json

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.datasets import Augmentation, GestureDataset
from handgcn_zoo.skeletons import HAND, MEDIAPIPE, OPENXR, TWO_HANDS
from handgcn_zoo.skeletons.coordinates import TO_BONES
from handgcn_zoo.skeletons.graph import create_spatial_subsets
from handgcn_zoo.training.recipe_loading import get_recipe_skeleton, load_recipe
from tests.support import as_mediapipe, run_cli

CHAIN = zoo.Skeleton(joints=["a", "b", "c"], edges=[(0, 1), (1, 2)], root="b", mirror_pairs=[("a", "c")])
CHAIN_YAML = "joints: [a, b, c]\nedges: [[0, 1], [1, 2]]\nroot: b\nmirror_pairs: [[a, c]]\n"
RECIPE = (
    "model: {architecture: st_gcn, frames: 8, arguments: {blocks: 1, width: 8, kernel_size: 3}}\n"
    "augmentation: {rotation: 5}\ntraining: {epochs: 12, passes: 8, batch_size: 8, learning_rate: 0.02}\n"
)
NO_AUGMENTATION = {"rotation": 0, "scale": 0, "crop": 0, "warp": 0, "noise": 0}


def create_chain_clip(label, seed=0):
    """Return a horizontal chain whose last joint rises or falls."""
    clip = np.tile(np.float32([[-1, 0, 0], [0, 0, 0], [1, 0, 0]]), (12, 1, 1))
    clip[:, 2, 1] = np.linspace(0, 1 if label == "rise" else -1, 12)
    return clip + np.random.default_rng(seed).normal(0, 0.02, clip.shape).astype(np.float32)


@pytest.fixture
def chain_dataset():
    labels = ["rise", "fall"] * 6
    return GestureDataset([create_chain_clip(label, seed) for seed, label in enumerate(labels)], labels, skeleton=CHAIN)


def test_built_in_skeletons_have_their_joint_counts_and_are_connected():
    for skeleton, joint_count in ((HAND, 22), (MEDIAPIPE, 21), (OPENXR, 26), (TWO_HANDS, 44)):
        has_parent = skeleton.compute_bone_matrix().any(axis=1)
        assert (skeleton.joint_count, has_parent.sum()) == (joint_count, joint_count - 1)


def test_the_hand_skeleton_has_the_papers_graph_and_bones():
    renamed_hand = zoo.Skeleton(joints=list(map(str, range(22))), edges=HAND.edges, centre=1)
    np.testing.assert_array_equal(HAND.compute_adjacency(), create_spatial_subsets())
    np.testing.assert_array_equal(renamed_hand.compute_bone_matrix(), TO_BONES)


def test_bones_point_away_from_the_root():
    bones = CHAIN.compute_bone_matrix() @ np.float32([[1], [10], [100]])
    assert bones.ravel().tolist() == [-9, 0, 90]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"edges": [(0, 3)]}, "edges names the joint 3, expected an index from 0 to 2 or one of a, b, c"),
        ({"edges": [("a", "z")]}, "edges names the joint 'z'"),
        ({"root": "z"}, "root names the joint 'z'"),
        ({"joints": ["a", "a", "b"]}, "distinct names"),
        ({"mirror_pairs": [(0, 1), ("a", 2)]}, "each joint once"),
    ],
)
def test_an_invalid_skeleton_is_an_error(fields, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.Skeleton(**{"joints": ["a", "b", "c"], "edges": [(0, 1)]} | fields)


def test_another_joint_count_is_an_error_with_both_values(tmp_path):
    with pytest.raises(zoo.HandGCNError, match=r"\(frames, 3, 3\).*got \(9, 22, 3\)"):
        GestureDataset([np.ones((9, 22, 3))], ["a"], skeleton=CHAIN)
    np.save(tmp_path / "six.npy", np.random.default_rng(0).random((9, 6, 3)))
    with pytest.raises(zoo.HandGCNError, match="6 joints, expected 3"):
        zoo.read_clip(tmp_path / "six.npy", skeleton=CHAIN)


@pytest.mark.parametrize("architecture", ["hp_gcn", "hp_tcn", "hg_gcn"])
def test_what_needs_a_hand_says_so(architecture):
    with pytest.raises(zoo.HandGCNError, match=r"needs the skeleton hand \(22 joints\), got custom \(3 joints\)"):
        zoo.create(architecture, labels=["a", "none"], skeleton=CHAIN)


@pytest.mark.backend
@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [("st_gcn", {"blocks": 1}), ("hg_gcn", {"blocks": 1, "added_edges": []}), ("td_gcn", {}), ("stda_gcn", {})],
)
def test_graph_networks_take_any_skeleton(architecture, arguments):
    model = zoo.create(architecture, 2, skeleton=CHAIN, frames=8, width=4, **arguments)
    assert model.input_shape == (None, 8, 3, 3)
    assert model.classify(create_chain_clip("rise")).probabilities.sum() == pytest.approx(1)


def test_a_registered_network_gets_the_skeleton_and_standardised_bones(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "flat", None)
    received_skeletons = []

    @zoo.register_architecture("flat")
    def build_flat(x, *, skeleton):
        received_skeletons.append(skeleton)
        return keras.layers.Flatten()(x)

    model = zoo.create("flat", 2, skeleton=CHAIN, frames=4, streams=["bone"])
    clip = np.tile(np.float32([[4, 7, 7], [7, 7, 7], [7, 8, 7]]), (4, 1, 1))
    # The bones are 3, 0 and 1 long, and three times their mean is 4.
    expected_bones = np.float32([[-3, 0, 0], [0, 0, 0], [0, 1, 0]]) / 4
    np.testing.assert_allclose(model.embed([clip]).reshape(4, 3, 3)[0], expected_bones, atol=1e-5)
    assert received_skeletons == [CHAIN]


def test_mirroring_exchanges_paired_joints():
    clip = np.tile(np.float32([[-1, 5, 0], [0, 0, 0], [2, 0, 0]]), (4, 1, 1))
    batcher = GestureDataset([clip], ["a"], skeleton=CHAIN).create_batcher(4)
    batch, _ = batcher.create_batch(np.zeros(1, int), Augmentation(mirror=1, **NO_AUGMENTATION))
    np.testing.assert_allclose(batch[0, 0], [[-2, 0, 0], [0, 0, 0], [1, 5, 0]], atol=1e-5)


def test_tf_batches_have_the_skeletons_joints(chain_dataset):
    clips, _ = next(iter(chain_dataset.to_tf_dataset(frames=8, batch_size=5, augment=True)))
    assert clips.shape == (5, 8, 3, 3)


@pytest.mark.parametrize("header", ["", "a_x,a_y,a_z,b_x,b_y,b_z,c_x,c_y,c_z"])
def test_a_table_is_read_as_it_is(tmp_path, header):
    clip = create_chain_clip("rise")
    np.savetxt(tmp_path / "clip.csv", clip.reshape(12, 9), delimiter=",", header=header, comments="")
    np.testing.assert_array_equal(zoo.read_clip(tmp_path / "clip.csv", skeleton=CHAIN), clip)


def test_named_columns_are_put_in_the_skeletons_order(tmp_path):
    clip = create_chain_clip("rise")
    header = "c_x,c_y,c_z,b_x,b_y,b_z,a_x,a_y,a_z"
    np.savetxt(tmp_path / "clip.csv", clip[:, ::-1].reshape(12, 9), delimiter=",", header=header, comments="")
    np.testing.assert_array_equal(zoo.read_clip(tmp_path / "clip.csv", skeleton=CHAIN), clip)


def test_mediapipe_landmarks_stay_as_they_are():
    landmarks = as_mediapipe(zoo.datasets.synthetic(1, ["grab"]).clips[0]).astype(np.float32)
    np.testing.assert_array_equal(zoo.read_clip(landmarks, skeleton="mediapipe"), landmarks)
    unflipped = zoo.read_clip(landmarks, skeleton=MEDIAPIPE, mirrored=True)
    np.testing.assert_allclose(unflipped[..., 0], 1 - landmarks[..., 0])


def test_two_hands_are_ordered_from_left_to_right_and_a_lone_hand_is_copied():
    left = zoo.datasets.synthetic(1, ["grab"]).clips[0]
    right = left + np.float32([0.4, 0, 0])
    expected = np.concatenate([left, right], axis=1)
    clips = [np.stack([right, left], axis=1), left[:, None], np.concatenate([right, left], axis=1)]
    from_tracker, lone, joined = GestureDataset(clips, ["a"] * 3, skeleton=TWO_HANDS).clips
    np.testing.assert_array_equal(from_tracker, expected)
    np.testing.assert_array_equal(lone, np.concatenate([left, left], axis=1))
    np.testing.assert_array_equal(joined, clips[2])


def test_training_presets_plots_and_export(chain_dataset, tmp_path):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    zoo.train(tmp_path / "recipe.yaml", chain_dataset, tmp_path / "run")
    model = zoo.load(tmp_path / "run")
    clip = create_chain_clip("fall", seed=99)
    prediction = model.classify(clip)
    assert (model.skeleton, prediction.label) == (CHAIN, "fall")

    model.save(tmp_path / "model.keras")
    zoo.export_onnx(model, tmp_path / "model.onnx")
    for copy in (zoo.load(tmp_path / "model.keras"), zoo.OnnxClassifier(tmp_path / "model.onnx")):
        np.testing.assert_allclose(copy.classify(clip).probabilities, prediction.probabilities, atol=1e-4)

    assert len(zoo.plots.adjacency(model).axes[0].collections[0].get_segments()) == 2
    assert len(zoo.plots.clip_gallery([clip], ["fall"], CHAIN).axes[0].collections[0].get_segments()) == 2
    with pytest.raises(zoo.HandGCNError, match=r"has the skeleton hand .*expected the model's custom"):
        zoo.evaluate(model, zoo.datasets.synthetic(1))
    with pytest.raises(zoo.HandGCNError, match="Spotting in a stream needs the skeleton hand"):
        zoo.Spotter(model)


def test_the_command_line_takes_a_yaml_skeleton(chain_dataset, tmp_path):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    (tmp_path / "chain.yaml").write_text(CHAIN_YAML)
    for clip in chain_dataset:
        (tmp_path / "clips" / clip.label).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "clips" / clip.label / f"{clip.name}.npy", clip.frames[:, 0])
    commands = (
        "train recipe.yaml --data clips --skeleton chain.yaml --out run --backend jax",
        "evaluate run --data clips --json --backend jax",
        "predict run clips/rise/0.npy --json --backend jax",
    )
    results = [run_cli(*command.split(), cwd=tmp_path) for command in commands]
    assert [result.returncode for result in results] == [0, 0, 0], [result.stderr for result in results]
    assert json.loads(results[1].stdout)["accuracy"] == 100
    assert json.loads(results[2].stdout)["label"] == "rise"


def test_reading_a_mirror_image_exchanges_paired_joints():
    clip = create_chain_clip("rise")
    np.testing.assert_array_equal(
        zoo.read_clip(clip[:, ::-1] * np.float32([-1, 1, 1]), skeleton=CHAIN, mirrored=True), clip
    )


def test_joined_hands_that_cross_keep_their_halves():
    pose = zoo.datasets.synthetic(1, ["grab"]).clips[0][0]
    offsets = np.linspace(-0.15, 0.15, 6, dtype=np.float32)[:, None, None] * np.float32([1, 0, 0])
    clip = np.concatenate([pose + offsets, pose - offsets], axis=1)
    np.testing.assert_array_equal(GestureDataset([clip], ["a"], skeleton=TWO_HANDS).clips[0], clip)


def test_a_recipe_reads_clips_with_its_starting_points_skeleton(tmp_path):
    zoo.create("st_gcn", 2, skeleton=CHAIN, blocks=1, width=4).save_preset(tmp_path)
    assert get_recipe_skeleton(load_recipe("finetune/default", {"start_from": str(tmp_path)})) == CHAIN
