"""A preset inside a registered network."""

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.models.builder import find_source_models

CLIPS = zoo.datasets.synthetic(1).clips[:3]
PRESET = "hp_gcn_lite_shrec14"


@pytest.mark.backend
@pytest.mark.parametrize("standardize", [True, False])
def test_nested_backbone_gives_the_features_of_the_preset(lite_model, standardize):
    @zoo.register_architecture("on_preset", standardize=standardize)
    def build_network(x):
        return zoo.load(PRESET).get_backbone()(x)

    model = zoo.create("on_preset", 2, frames=lite_model.frames)
    np.testing.assert_allclose(model.embed(CLIPS), lite_model.embed(CLIPS), atol=1e-4)
    assert model.source_models == find_source_models(model.spec) == {PRESET: lite_model.provenance}


@pytest.mark.backend
def test_new_model_inherits_the_training_data_and_reloads(lite_model, tmp_path):
    @zoo.register_architecture("on_logits")
    def build_network(x):
        return zoo.load(PRESET).logit_model()(x)

    model = zoo.create("on_logits", 2, frames=lite_model.frames)
    expected = lite_model.provenance
    assert (model.provenance.seen, model.provenance.trained_on) == (expected.seen, expected.trained_on)
    assert not model.provenance.results
    model.set_weights([weight * np.float32(1.05) for weight in model.get_weights()])
    assert not model.provenance.lists_all_training_data

    model.save_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for path in (tmp_path / "preset", tmp_path / "model.keras"):
        reloaded = zoo.load(path)
        assert reloaded.provenance == model.provenance
        for actual, expected_weight in zip(reloaded.get_weights(), model.get_weights(), strict=True):
            np.testing.assert_array_equal(actual, expected_weight)


def test_preset_that_was_loaded_earlier_is_a_source(lite_model):
    @zoo.register_architecture("on_global")
    def build_network(x):
        return lite_model.get_backbone()(x)

    assert list(zoo.create("on_global", 2, frames=lite_model.frames).source_models) == [PRESET]


def test_input_that_the_preset_was_not_trained_on_is_an_error():
    inner = zoo.create("st_gcn", 2, width=4, blocks=1)
    in_metres = zoo.create("hg_gcn", 2, width=4, blocks=1)
    zoo.register_architecture("twice_standardized")(lambda x: inner(x))
    zoo.register_architecture("on_bones")(lambda x: inner.get_backbone()(x))
    zoo.register_architecture("on_metres")(lambda x: in_metres.get_backbone()(x))
    with pytest.raises(zoo.HandGCNError, match="standardised 2 times, expected once"):
        zoo.create("twice_standardized", 2)
    with pytest.raises(zoo.HandGCNError, match='reads joints, but the member has the modality "bone"'):
        zoo.create("on_bones", 2, streams=["bone"])
    with pytest.raises(zoo.HandGCNError, match="standardize=False"):
        zoo.create("on_metres", 2)


def test_nested_preset_trains_by_recipe_and_keeps_its_own_head(lite_model, tmp_path):
    @zoo.register_architecture("frozen_preset")
    def build_network(x):
        network = zoo.load(PRESET).logit_model()
        network.trainable = False
        return keras.layers.Dense(4)(network(x))

    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        f"model: {{architecture: frozen_preset, frames: {lite_model.frames}}}\ntraining: {{epochs: 1, batch_size: 4}}"
    )
    zoo.train(recipe, zoo.datasets.synthetic(4, ["grab", "shake"]), tmp_path / "run")
    model = zoo.load(tmp_path / "run", labels=["a", "b", "c"])
    weights = model.get_member_weights("joint")
    np.testing.assert_array_equal(weights["head/kernel"], lite_model.get_member_weights("joint")["head/kernel"])
    assert weights["head/kernel#2"].shape == (4, 3)
