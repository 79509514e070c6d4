import numpy as np
import pytest

from handgcn_zoo import resample
from handgcn_zoo.datasets import Augmentation, GestureDataset, synthetic
from handgcn_zoo.datasets.batching import sample_batch_indices
from handgcn_zoo.skeletons.coordinates import mirror_clip
from tests.support import to_camera_space

DATASET = synthetic(3)
ALL_INDICES = np.arange(len(DATASET))
RESAMPLED_CLIPS = np.stack([resample(clip, 16) for clip in DATASET.clips])
ZERO_AMOUNTS = {"rotation": 0, "scale": 0, "crop": 0, "warp": 0, "noise": 0}


def create_augmented_batch(**amounts):
    return DATASET.create_batcher(16).create_batch(ALL_INDICES, Augmentation(**ZERO_AMOUNTS | amounts))


def test_tf_dataset_holds_every_clip_once_and_unchanged():
    batches = DATASET.to_tf_dataset(frames=16, batch_size=8)
    x, y = (np.concatenate(part) for part in zip(*batches.as_numpy_iterator(), strict=True))
    assert len(batches) == 4
    np.testing.assert_allclose(x, RESAMPLED_CLIPS, atol=1e-6)
    np.testing.assert_array_equal(y, DATASET.targets)


def test_tf_dataset_augments_each_epoch_differently_and_reproducibly():
    def read_two_epochs():
        batches = DATASET.to_tf_dataset(frames=16, batch_size=64, augment=True, shuffle=False)
        return [next(batches.as_numpy_iterator())[0] for _ in range(2)]

    first, second = read_two_epochs()
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_array_equal(read_two_epochs()[1], second)


def test_torch_data_loader_accepts_a_dataset():
    import torch

    [(x, y)] = torch.utils.data.DataLoader(DATASET.to_torch_dataset(frames=16), batch_size=64)
    np.testing.assert_allclose(x, RESAMPLED_CLIPS, atol=1e-6)
    np.testing.assert_array_equal(y, DATASET.targets)
    loader = torch.utils.data.DataLoader(DATASET.to_torch_dataset(augment=True), batch_size=64)
    assert (next(iter(loader))[0] - next(iter(loader))[0]).abs().max() > 0.01


def test_lone_hand_keeps_the_more_active_hand():
    moving_hand = DATASET.clips[15]
    static_hand = np.repeat(moving_hand[:1], len(moving_hand), axis=0) + np.float32([0.4, 0, 0])
    dataset = GestureDataset([np.stack([static_hand, moving_hand], axis=1)], [0])
    x, _ = dataset.create_batcher(8).create_batch(np.zeros(1, int), Augmentation(lone_hand=1))
    assert x.any(axis=(0, 1, 3, 4)).tolist() == [False, True]


def test_zero_augmentation_is_the_identity():
    np.testing.assert_allclose(create_augmented_batch()[0], RESAMPLED_CLIPS, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in Augmentation.model_fields if name != "lone_hand"])
def test_each_augmentation_changes_the_batch(name):
    amount = {"rotation": 20, "hand_rotation": 20, "frame_step": 8}.get(name, 0.3)
    assert np.abs(create_augmented_batch(**{name: amount})[0] - RESAMPLED_CLIPS).max() > 1e-3


def test_rotations_preserve_distances():
    def compute_distances(x):
        return np.linalg.norm(np.diff(to_camera_space(x), axis=-2), axis=-1)

    x, _ = create_augmented_batch(rotation=40, hand_rotation=40, path_scale=1)
    np.testing.assert_allclose(compute_distances(x), compute_distances(RESAMPLED_CLIPS), atol=1e-5)


def test_mirroring_exchanges_directions():
    x, y = create_augmented_batch(mirror=1)
    expected = mirror_clip(RESAMPLED_CLIPS)
    np.testing.assert_allclose(x - x[:, :1, :1], expected - expected[:, :1, :1], atol=1e-5)
    pairs = {DATASET.labels[before]: DATASET.labels[after] for before, after in zip(DATASET.targets, y, strict=True)}
    assert (pairs["swipe_left"], pairs["rotation_cw"], pairs["grab"]) == ("swipe_right", "rotation_ccw", "grab")


def test_padding_and_absent_hands_stay_zeros():
    x, _ = DATASET.create_batcher(80, "pad", hands=2).create_batch(ALL_INDICES, Augmentation(lone_hand=1))
    assert not x[:, :, 1].any()
    assert x[:, :, 0].any(axis=(2, 3)).sum(axis=1).tolist() == [len(clip) for clip in DATASET.clips]


def test_training_batches_are_full_and_sample_clips_equally():
    batches = sample_batch_indices(10, 4, 5, (0,))
    assert batches.shape == (5, 4)
    assert np.bincount(batches.ravel()).tolist() == [2] * 10
