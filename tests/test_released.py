"""What format versions 1 and 2 stored still opens, gives its stored probabilities, or resumes."""

import json
import shutil

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.training.recipe_loading import is_same_recipe, load_recipe


@pytest.fixture(scope="module")
def released(find_recorded):
    return find_recorded("inputs/released")


@pytest.mark.backend
@pytest.mark.parametrize(
    ("open_model", "name"),
    [
        (zoo.load, "live_preset"),
        (zoo.load, "live.keras"),
        (keras.models.load_model, "live.keras"),
        (zoo.OnnxClassifier, "live.onnx"),
    ],
)
def test_models_give_their_stored_probabilities(released, open_model, name):
    model = open_model(released / name)
    stored = json.loads((released / "clip_probabilities.json").read_text())
    assert model.labels == list(stored)
    actual = model.classify(np.load(released / "clip.npy")).probabilities
    np.testing.assert_allclose(actual, list(stored.values()), atol=1e-4)
    assert model.spec.reading.mirrored is False
    if not name.endswith(".onnx"):
        assert model.provenance.recipe.startswith("finetune/default")


@pytest.mark.backend
@pytest.mark.parametrize(
    ("open_model", "name", "result_key"),
    [
        (zoo.load, "streaming_preset", "streaming"),
        (zoo.load, "streaming.keras", "streaming"),
        (zoo.OnnxClassifier, "streaming.onnx", "streaming"),
        (zoo.load, "two_streams_preset", "two_streams"),
        (zoo.load, "two_streams.keras", "two_streams"),
        (keras.models.load_model, "two_streams.keras", "two_streams"),
    ],
)
def test_version_2_models_give_their_stored_probabilities(released, open_model, name, result_key):
    model = open_model(released / "2" / name)
    expected = json.loads((released / "2/results.json").read_text())[result_key]["probabilities"]
    probabilities = model.classify(np.load(released / "clip.npy")).probabilities
    assert model.labels == list(expected)
    np.testing.assert_allclose(probabilities, list(expected.values()), atol=1e-4)


def test_a_recorded_clip_needs_no_option(released, lite_model):
    clip = zoo.read_clip(released / "recorded/swipe_left/001.csv")
    assert lite_model.classify(clip).label == zoo.load(released / "live_preset").classify(clip).label == "swipe_left"


def test_a_stored_live_preset_still_spots(released):
    clip = np.pad(np.load(released / "clip.npy"), [(60, 90), (0, 0), (0, 0)], "edge")
    spotter = zoo.Spotter(zoo.OnnxClassifier(released / "live.onnx"))
    assert [event.label for frame in clip for event in spotter.push(frame)] == ["swipe_left"]


def test_stitching_settings_migrate_to_synthesis(released, tmp_path):
    directory = released / "2/streaming_preset"
    stored_settings = json.loads((directory / "manifest.json").read_text())["provenance"]["settings"]
    (tmp_path / "recipe.yaml").write_text(json.dumps(stored_settings))
    recipe_settings = load_recipe(tmp_path / "recipe.yaml").synthesis
    assert recipe_settings == Synthesis(**zoo.load(directory).provenance.settings["synthesis"])
    assert (recipe_settings.step_count, recipe_settings.min_progress) == (112, 0.3)
    assert (recipe_settings.return_probability, recipe_settings.false_event_weight) == (0.2, 0.5)


def test_recipes_open(released):
    stored = load_recipe(released / "recipe.yaml")
    previous_teacher = {"description": stored.description, "distillation.teachers": ["hp_gcn_shrec28"]}
    assert is_same_recipe(stored, load_recipe("zoo/stda_gcn_shrec28_joint", previous_teacher))
    assert load_recipe(released / "live_preset/finetune.yaml").steps == (300, 300)


@pytest.mark.parametrize(
    ("name", "recipe", "first_loss"),
    [("killed_run", "zoo/hp_gcn_lite_shrec28", "3.41893"), ("2/killed_run", "zoo/hp_gcn_lite_sam_shrec28", "3.48567")],
)
def test_a_killed_run_resumes(released, shrec, tmp_path, name, recipe, first_loss):
    run_directory = shutil.copytree(released / name, tmp_path / "run", copy_function=shutil.copyfile)
    for directory in (run_directory, run_directory / "checkpoints"):
        directory.chmod(0o755)
    overrides = {"training.epochs": 6, "training.warmup_epochs": 1, "model.arguments.widths": [8, 16]}
    model = zoo.train(recipe, shrec, run_directory, overrides)
    rows = [line.split(",") for line in (run_directory / "log.csv").read_text().splitlines()[1:]]
    assert ([row[1] for row in rows], rows[0][2]) == (list("123456"), first_loss)
    assert float(rows[1][2]) < 3.3
    assert model.provenance.results[0].accuracy > 20
