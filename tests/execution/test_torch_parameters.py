import keras
import numpy as np
import pytest

import handgcn_zoo as zoo

pytestmark = pytest.mark.skipif(keras.backend.backend() != "torch", reason="only PyTorch has `parameters`")


@pytest.mark.parametrize(
    "get_module", [lambda model: model, zoo.GestureClassifier.logit_model], ids=["model", "logits"]
)
def test_state_dict_copies_every_member(get_module):
    source, target = (zoo.create("hp_gcn", 3, streams=["joint", "joint2"], widths=[8, 8]) for _ in range(2))
    assert len(list(get_module(source).parameters())) == len(source.variables)
    get_module(target).load_state_dict(get_module(source).state_dict())
    for actual, expected in zip(target.get_weights(), source.get_weights(), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_a_users_own_model_holds_every_members_parameters():
    model = zoo.create("stda_gcn", 3, streams=["joint", "bone"], width=4, dropout=[0.1, 0.1])
    inputs = keras.Input(model.input_shape[1:])
    assert len(list(keras.Model(inputs, model(inputs)).parameters())) == len(model.variables)
