"""What the `paper/` recipes take from the TD-GCN authors' code, and the test accuracy in their log."""

import csv

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.training.initialization import initialize_by_fan_out
from handgcn_zoo.training.recipe_loading import load_recipe
from tests.support import TINY_OVERRIDES


def test_kernels_start_with_the_authors_deviations():
    model = zoo.create("td_gcn", 28)
    initialize_by_fan_out(model.get_member_network("joint"))
    weights = model.get_member_weights("joint")
    # sqrt(2 / (output channels x taps)) of each of their convolutions.
    expected_deviations = {
        "block1_graph/value/kernels": 0.177,
        "block2_graph/query/kernels": 0.5,
        "block9_graph/expand/kernels": 0.088,
        "block2_temporal/entry/kernel": 0.354,
        "block2_temporal/far/kernel": 0.158,
        "block5_shortcut/kernel": 0.125,
        "head/kernel": 0.267,
    }
    assert {name: weights[name].std() for name in expected_deviations} == pytest.approx(expected_deviations, rel=0.12)


def test_a_recipe_applies_its_initialization(small_shrec, tmp_path):
    overrides = TINY_OVERRIDES | {"initialization": "fan_out", "training.epochs": 1, "training.learning_rate": 1e-9}
    model = zoo.train("zoo/hp_gcn_shrec28", small_shrec, tmp_path, overrides)
    assert model.get_member_weights("joint")["hand_entry/kernel"].std() == pytest.approx(0.5, rel=0.12)


def test_raw_coordinates_are_scaled_about_the_origin():
    recipe = load_recipe("paper/stda_gcn_shrec28_joint")
    batcher = zoo.datasets.synthetic(50, ["grab"]).create_batcher(180, "pad")
    original, _ = batcher.create_batch(np.arange(50))
    augmented, _ = batcher.create_batch(np.arange(50), recipe.augmentation)
    factors = (augmented * original).sum(axis=(1, 2)) / np.square(original).sum(axis=(1, 2))
    np.testing.assert_allclose(augmented, original * factors[:, None, None], atol=1e-5)
    assert 0.009 < np.abs(factors - 1).max() < 0.0101


def test_test_accuracy_is_logged_but_hidden_from_callbacks(small_shrec, tmp_path):
    history = keras.callbacks.History()
    overrides = TINY_OVERRIDES | {"data.log_test_accuracy": True, "half": False}
    model = zoo.train("zoo/hp_gcn_shrec28", small_shrec, tmp_path, overrides, callbacks=[history])
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert (len(rows), "validation_accuracy" in rows[0]) == (2, False)
    assert float(rows[-1]["test_accuracy"]) == pytest.approx(model.provenance.results[0].accuracy, abs=0.01)
    assert set(history.history) == {"loss", "accuracy"}
