import keras
import numpy as np
import pytest

import handgcn_zoo as zoo

pytestmark = [
    pytest.mark.backend,
    pytest.mark.skipif(keras.backend.backend() != "torch", reason="only PyTorch has `train` and `eval`"),
]
CLIPS = zoo.datasets.synthetic(1).clips[:4]
BATCH = np.stack([zoo.resample(clip, 8) for clip in CLIPS])


def create_model():
    return zoo.create("st_gcn", 2, width=4, blocks=1, frames=8, dropout=(0.5, 0.5), seed=0)


def call_model(model, **options):
    return keras.ops.convert_to_numpy(model(BATCH, **options))


@pytest.mark.parametrize("method", ["get_classifier", "logit_model", "get_backbone"])
def test_train_and_eval_equal_the_training_argument(method):
    import torch

    module, reference = (getattr(create_model(), method)() for _ in range(2))
    assert not module.training
    np.testing.assert_array_equal(call_model(module), call_model(reference, training=False))
    parent = torch.nn.Sequential(module).train()
    np.testing.assert_array_equal(call_model(parent), call_model(reference, training=True))
    for actual, expected in zip(module.get_weights(), reference.get_weights(), strict=True):
        np.testing.assert_array_equal(actual, expected)
    parent.eval()
    np.testing.assert_array_equal(call_model(parent), call_model(reference, training=False))


def test_subnetworks_share_the_mode_of_their_classifier(lite_model):
    assert not lite_model.training
    model = create_model()
    earlier = model.logit_model()
    model.train()
    later = model.get_backbone()
    assert (model.training, earlier.training, later.training) == (True, True, True)
    assert not np.array_equal(call_model(earlier), call_model(earlier))


def test_inference_methods_ignore_and_preserve_training_mode():
    model = create_model()
    expected_probabilities = model.classify(CLIPS[0]).probabilities
    expected_features = model.embed(CLIPS)
    weights = model.get_weights()
    model.train()
    np.testing.assert_array_equal(model.classify(CLIPS[0]).probabilities, expected_probabilities)
    np.testing.assert_array_equal(model.embed(CLIPS), expected_features)
    np.testing.assert_allclose(call_model(model, training=False)[0], expected_probabilities, atol=1e-5)
    model.count_flops()
    assert model.training
    for actual, expected in zip(model.get_weights(), weights, strict=True):
        np.testing.assert_array_equal(actual, expected)
