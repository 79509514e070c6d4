import keras
import numpy as np
import pytest
import yaml

import handgcn_zoo as zoo
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.presets.migrations import FORMAT_VERSION
from handgcn_zoo.presets.recipe_files import list_recipe_names
from handgcn_zoo.tasks.base import TaskInputs
from handgcn_zoo.tasks.classification.data_loader import ClipDataLoader
from handgcn_zoo.tasks.classification.task import ClassificationTask
from handgcn_zoo.training.callbacks import FitContext
from handgcn_zoo.training.config import Training
from handgcn_zoo.training.environment import use_training_environment
from handgcn_zoo.training.optimizers import Schedule
from handgcn_zoo.training.planning import plan_run
from handgcn_zoo.training.recipe_loading import format_recipe, is_same_recipe, load_recipe
from handgcn_zoo.training.trainer import Trainer
from handgcn_zoo.training.training_log import TrainingLog

RECIPES = {
    name: load_recipe(name) for name in list_recipe_names() if not name.startswith("finetune/") and "_live" not in name
}
DATASET = zoo.datasets.synthetic(2, ["grab", "shake"])


def list_distinct_recipes():
    """Return one recipe for each architecture, argument and stream. Frames, classes and data change no code path."""
    name_by_key = {}
    for name, recipe in RECIPES.items():
        model = recipe.model
        streams = tuple(model.streams) if model.architecture == "td_gcn" else ()
        name_by_key.setdefault((model.architecture, str(model.arguments), model.framing, streams), name)
    return list(name_by_key.values())


def create_nested_aliases(depth):
    """Return YAML in which each list holds the previous one nine times."""
    lines = ["a0: &a0 [1]"]
    for level in range(depth):
        items = ", ".join([f"*a{level}"] * 9)
        lines.append(f"a{level + 1}: &a{level + 1} [{items}]")
    return "\n".join(lines)


def train_network(network, spec, settings, augmentation=None, steps_per_epoch=1):
    """Train `network` on `DATASET`, and return its loss in each epoch."""
    loader = ClipDataLoader(TaskInputs(spec, DATASET, batch_size=settings.batch_size, augmentation=augmentation))
    history = keras.callbacks.History()
    trainer = Trainer(ClassificationTask(), loader, settings, steps_per_epoch, callbacks=[history])
    trainer.train(network, FitContext("", "joint", lambda: network), 0, TrainingLog(None))
    return history.history["loss"]


@pytest.mark.parametrize("name", list_distinct_recipes())
def test_every_network_variant_trains_for_a_step(name):
    recipe = RECIPES[name]
    arguments = dict(recipe.model.arguments)
    if recipe.model.architecture != "hp_gcn":
        arguments["width"] = 8
    changes = {"frames": 8, "arguments": arguments, "labels": DATASET.labels}
    model = zoo.GestureClassifier(ModelSpec(**dict(recipe.model) | changes))
    weights_before = [weight.numpy().copy() for weight in model.trainable_weights]
    settings = recipe.training.model_copy(update={"epochs": 1, "batch_size": 4})
    train_network(model.build_training_model(), model.spec, settings, recipe.augmentation)
    weights_after = [weight.numpy() for weight in model.trainable_weights]
    is_unchanged = list(map(np.array_equal, weights_before, weights_after, strict=True))
    assert all(np.isfinite(weight).all() for weight in weights_after)
    assert np.mean(is_unchanged) < 0.6


def test_every_recipes_network_builds_at_full_size():
    models = [recipe.model for recipe in RECIPES.values()]
    networks = {(model.architecture, str(model.arguments), model.frames): model for model in models}
    for network in networks.values():
        model = zoo.GestureClassifier(ModelSpec(**dict(network) | {"streams": ["joint"], "labels": DATASET.labels}))
        assert (model.input_shape, model.output_shape) == ((None, network.frames, 22, 3), (None, 2))


def test_paper_recipes_have_the_published_settings():
    stda = RECIPES["paper/stda_gcn_shrec28"]
    assert (stda.training.optimizer, stda.training.epochs, stda.training.drops) == ("adam", 100, (30, 70))
    assert (list(stda.model.streams), stda.model.frames) == (["joint", "bone", "motion"], 180)
    td = RECIPES["paper/td_gcn_dhg14_bone"]
    assert (td.training.optimizer, td.data.classes) == ("sgd", 14)
    assert (list(td.model.streams), td.model.frames) == (["bone"], 150)
    assert RECIPES["paper/stda_gcn_dhg28_motion_no_slcam"].model.arguments == {"slcam": False}
    assert not any(recipe.distillation for name, recipe in RECIPES.items() if name.startswith("paper/"))


@pytest.mark.parametrize("name", ["finetune/default", "finetune/head", "finetune/scratch", "finetune/streaming"])
def test_finetune_recipes_never_mirror_and_round_trip_through_yaml(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "copy.yaml").write_text(format_recipe(recipe))
    assert load_recipe(tmp_path / "copy.yaml") == recipe
    assert recipe.augmentation.mirror == 0


def test_inheritance_and_overrides(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: paper/stda_gcn_shrec28\ntraining: {learning_rate: 3e-3}", "utf-8-sig")
    (tmp_path / "b.yaml").write_text("extends: a.yaml\nmodel: {streams: {bone: 2}}")
    recipe = load_recipe(tmp_path / "b.yaml", {"training.epochs": 3})
    assert (recipe.training.learning_rate, recipe.training.epochs, recipe.training.optimizer) == (0.003, 3, "adam")
    assert recipe.model.streams == {"bone": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training: {epoch: 3}", 'unknown key "training.epoch"'),
        ("training: {epochs: -1}", "training.epochs.*found -1"),
        ("data: {score: validation}", 'train on "fit"'),
        ("training: {", "not valid YAML"),
        ("training: {batch_size: 1000000}", "training.batch_size"),
        pytest.param("model: " + "[" * 10**5, "nesting", id="deep"),
        pytest.param(create_nested_aliases(depth=9), "200,000 values", id="aliases"),
        ("extends: a.yaml", "extends itself"),
        ("extends: zoo/hp_gcn_shrec2", 'Did you mean "zoo/hp_gcn_shrec28"'),
    ],
)
def test_invalid_recipe_is_an_error(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text if "extends" in text else f"extends: zoo/hp_gcn_shrec28\n{text}")
    with pytest.raises(zoo.HandGCNError, match=message):
        load_recipe(tmp_path / "a.yaml")


@pytest.mark.backend
def test_learning_rate_schedules():
    stepwise = Schedule(Training(epochs=10, learning_rate=1, warmup_epochs=2, drops=(5, 8)), 10)
    assert [float(stepwise(step)) for step in (9, 49, 50, 80)] == pytest.approx([0.5, 1, 0.1, 0.01])
    cosine = Schedule(Training(epochs=10, learning_rate=1, warmup_epochs=2), 10)
    assert [float(cosine(step)) for step in (20, 60, 100)] == pytest.approx([1, 0.5, 0], abs=1e-6)
    truncated = Schedule(Training(epochs=7, cosine_epochs=10, cooldown_epochs=2, learning_rate=1, warmup_epochs=2), 10)
    assert [float(truncated(step)) for step in (50, 60, 70)] == pytest.approx([float(cosine(50)), 0.25, 0], abs=1e-6)


@pytest.mark.backend
@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_the_dynamic_layers_train_in_mixed_precision(precision):
    use_xla = keras.backend.backend() != "torch" and precision == "mixed_bfloat16"
    training = Training(
        epochs=12, batch_size=4, learning_rate=0.02, precision=precision, xla=True if use_xla else "auto"
    )
    with use_training_environment(training):
        layers = [zoo.layers.DAGC(8), zoo.layers.SLCAM(), zoo.layers.MultiScaleTemporal(8, stride=2)]
        head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2)]
        network = keras.Sequential([keras.Input((8, 22, 3)), *layers, *head])
    assert layers[0].compute_dtype == precision.removeprefix("mixed_")
    spec = ModelSpec(architecture="stda_gcn", frames=8, labels=DATASET.labels)
    losses = train_network(network, spec, training, steps_per_epoch=2)
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("zoo/hp_gcn_shrec28", "keep", True),
        ("zoo/hp_gcn_shrec28", "synthesis", {"step_count": 64}),
        ("zoo/hp_gcn_shrec28", "model.score_power", 2),
        ("zoo/hp_gcn_live_shrec22", "distillation", {"teachers": ["hp_gcn_live"]}),
        ("zoo/hp_gcn_live_shrec22", "training.mixup", 0.2),
        ("zoo/hp_gcn_live_shrec22", "training.label_smoothing", 0.2),
        ("zoo/hp_gcn_live_shrec22", "augmentation.crop", 0.2),
        ("zoo/hp_gcn_live_shrec22", "augmentation.hold", 0.2),
        ("zoo/hp_gcn_live_shrec22", "augmentation.warp", 0.2),
    ],
)
def test_a_key_that_the_task_ignores_is_an_error(name, key, value):
    with pytest.raises(zoo.HandGCNError, match=f"{key} is set, but .* has no effect"):
        plan_run(load_recipe(name, {key: value}), name, DATASET)


@pytest.mark.parametrize("name", [name for name in list_recipe_names() if "_live" in name])
def test_packaged_streaming_recipes_set_no_ignored_key(name):
    assert plan_run(load_recipe(name, {"start_from": None}), name, DATASET).network.architecture == "hp_tcn"


def test_a_stored_recipe_states_its_format_version(tmp_path):
    stored = yaml.safe_load(format_recipe(RECIPES["zoo/hp_gcn_shrec28"]))
    assert stored["format_version"] == FORMAT_VERSION
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(stored | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(zoo.HandGCNError, match="Upgrade handgcn_zoo"):
        load_recipe(tmp_path / "recipe.yaml")


@pytest.mark.parametrize(("stored_crop", "expected_crop"), [(0.3, 0), (0.1, 0.1)], ids=["set", "default"])
def test_an_unversioned_stored_recipe_with_ignored_keys_opens(tmp_path, stored_crop, expected_crop):
    expected = load_recipe("zoo/hp_gcn_live_shrec22", {"augmentation.crop": expected_crop})
    stored = yaml.safe_load(format_recipe(expected))
    del stored["format_version"]
    stored["training"]["mixup"] = 0.4
    stored["augmentation"]["crop"] = stored_crop
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(stored, sort_keys=False))
    migrated = load_recipe(tmp_path / "recipe.yaml")
    assert is_same_recipe(migrated, expected)
    assert plan_run(migrated, "stored", DATASET).network.architecture == "hp_tcn"


def test_short_keys_work_in_files_and_overrides(tmp_path):
    short_keys = {"holdout": 0.5, "live": False, "score_power": 2}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump({"extends": "finetune/streaming"} | short_keys))
    for recipe in (load_recipe(tmp_path / "a.yaml"), load_recipe("finetune/streaming", short_keys)):
        assert (recipe.data.holdout, recipe.data.live, recipe.model.score_power) == (0.5, False, 2)


def test_head_scope_needs_a_starting_point():
    with pytest.raises(zoo.HandGCNError, match="Set start_from, or scope=all"):
        plan_run(load_recipe("zoo/hp_gcn_shrec28", {"scope": "head"}), "head", DATASET)
