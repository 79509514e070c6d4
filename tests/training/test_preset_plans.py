"""`train PRESET` repeats an official preset's training."""

import csv
import shutil

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.registry import get_official_directory, list_official_directories
from handgcn_zoo.training.derived_presets import derive_manifest
from handgcn_zoo.training.preset_plans import read_plans
from handgcn_zoo.training.recipe_loading import load_recipe

STDA_RECIPES = tuple(f"zoo/stda_gcn_shrec28_{stream}" for stream in ("joint", "bone", "motion"))
STDA_WEIGHTS = {"joint": 1, "bone": 0.25, "motion": 0.5}
EXPECTED_PLANS = {
    "hp_gcn_live": (("zoo/hp_gcn_live",), {}, False),
    "hp_gcn_live_shrec22": (("zoo/hp_gcn_live_shrec22",), {}, False),
    "hp_gcn_plain_shrec28": (("zoo/hp_gcn_shrec28",), {}, False),
    "stda_gcn_shrec28": (STDA_RECIPES, STDA_WEIGHTS, False),
    "stda_gcn_shrec14": (STDA_RECIPES, STDA_WEIGHTS, True),
}
for name_template, recipe_name in {
    "hp_gcn_shrec{}": "zoo/hp_gcn_sam_shrec28",
    "hp_gcn_lite_shrec{}": "zoo/hp_gcn_lite_sam_shrec28",
    "st_gcn_shrec{}": "zoo/st_gcn_shrec28",
    "hg_gcn_shrec{}": "zoo/hg_gcn_shrec28",
    "td_gcn_shrec{}": "zoo/td_gcn_shrec28",
    "stda_gcn_shrec{}_joint": STDA_RECIPES[0],
    "stda_gcn_shrec{}_bone": STDA_RECIPES[1],
    "stda_gcn_shrec{}_motion": STDA_RECIPES[2],
}.items():
    EXPECTED_PLANS[name_template.format(28)] = ((recipe_name,), {}, False)
    EXPECTED_PLANS[name_template.format(14)] = ((recipe_name,), {}, True)

SMALL_NETWORK = {
    "model.architecture": "dense",
    "model.frames": 4,
    "distillation": None,
    "training.epochs": 2,
    "training.passes": 1,
    "training.batch_size": 16,
    "training.precision": "float32",
}


@pytest.fixture(autouse=True)
def register_dense_architecture():
    @zoo.register_architecture("dense")
    def build_dense(x, dropout=()):
        return keras.layers.Dense(4)(keras.layers.Flatten()(x))

    yield
    del ARCHITECTURES["dense"]


def interrupt_after_first_epoch(*arguments):
    def raise_interrupt(epoch, logs):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        zoo.train(*arguments, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=raise_interrupt)])


@pytest.mark.parametrize("name", sorted({*list_official_directories(), *EXPECTED_PLANS}))
def test_each_official_preset_has_its_recipes_fusion_and_merge(name):
    [plan] = read_plans(name).values()
    assert (plan.recipes, plan.stream_weights, plan.merges_class_pairs) == EXPECTED_PLANS[name]
    members = [member for recipe in plan.load_recipes() for member in recipe.model.streams]
    assert members == list(read_manifest(get_official_directory(name)).model.streams)


def test_the_official_fusion_follows_from_its_streams():
    members = [read_manifest(get_official_directory(name.removeprefix("zoo/"))) for name in STDA_RECIPES]
    derived = derive_manifest(read_plans("stda_gcn_shrec14")[""], members, "stda_gcn_shrec14")
    official = read_manifest(get_official_directory("stda_gcn_shrec14"))
    assert derived.model == official.model
    assert derived.provenance.model_dump(exclude={"results"}) == official.provenance.model_dump(exclude={"results"})
    assert [entry.sha256 for entry in derived.weights.values()] == [entry.sha256 for entry in official.weights.values()]


def test_twelve_presets_name_the_teacher_that_they_learned_from():
    teacher = read_manifest(get_official_directory("hp_gcn_plain_shrec28"))
    assert [entry.sha256[:8] for entry in teacher.weights.values()] == ["38802113", "09e2581a", "fbc466d4", "e8d3a334"]
    students = [name for name in list_official_directories() if not name.startswith("hp_gcn")]
    assert len(students) == 14  # Twelve, and the two fusions of STDA-GCN's streams.
    for name in students:
        assert f"distilled from {teacher.name}." in read_manifest(get_official_directory(name)).provenance.description
        for recipe in read_plans(name)[""].load_recipes():
            assert recipe.distillation.teachers == (teacher.name,)


def test_a_fused_and_merged_preset_resumes_and_is_scored(small_shrec, tmp_path):
    interrupt_after_first_epoch("stda_gcn_shrec14", small_shrec, tmp_path, SMALL_NETWORK)
    first_row = (tmp_path / "stda_gcn_shrec28_joint/log.csv").read_text().splitlines()[1]
    model = zoo.train("stda_gcn_shrec14", small_shrec, tmp_path, SMALL_NETWORK)

    log_lines = (tmp_path / "log.csv").read_text().splitlines()
    assert log_lines[1] == first_row
    assert [row["stream"] for row in csv.DictReader(log_lines)] == ["joint"] * 2 + ["bone"] * 2 + ["motion"] * 2
    test_data = zoo.datasets.shrec17(small_shrec, "test", 14)
    assert model.labels == list(test_data.labels)
    assert model.provenance.results == (zoo.evaluate(model, test_data).as_result(),)

    clip = test_data.clips[0]
    logits = 0
    for stream, weight in STDA_WEIGHTS.items():
        member = zoo.load(tmp_path / f"stda_gcn_shrec28_{stream}")
        logits += weight * np.log(member.classify(clip).probabilities) / sum(STDA_WEIGHTS.values())
    expected = (np.exp(logits) / np.exp(logits).sum()).reshape(14, 2).sum(axis=1)
    np.testing.assert_allclose(model.classify(clip).probabilities, expected, atol=1e-5)

    with pytest.raises(zoo.HandGCNError, match="holds a preset with other labels"):
        zoo.train("stda_gcn_shrec28", small_shrec, tmp_path, SMALL_NETWORK)
    (tmp_path / "manifest.json").unlink()  # As after a kill during the commit.
    assert zoo.train("stda_gcn_shrec14", small_shrec, tmp_path, SMALL_NETWORK).provenance == model.provenance
    for stream in STDA_WEIGHTS:
        shutil.rmtree(tmp_path / f"stda_gcn_shrec28_{stream}")
    assert zoo.load(tmp_path).provenance == model.provenance


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("stda_gcn_shrec28", {"model.streams": ["joint"]}, "expects the streams joint, bone, motion, got joint, joint"),
        ("stda_gcn_shrec14", {"data.classes": 14}, "merges the 28 classes.*with 14 labels"),
        ("stda_gcn_shrec14", {"refit": True}, "has no refit"),
        ("stda_gcn_shrec14", {}, "already exists and holds other files"),
        ("stda_gcn_shrec", {}, 'No preset "stda_gcn_shrec". Did you mean "stda_gcn_shrec'),
        ("paper/hg_gcn_table6", {}, "is a table of 5 recipes"),
    ],
)
def test_mistakes_are_refused_before_training(small_shrec, tmp_path, name, overrides, message):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.train(name, small_shrec, tmp_path, SMALL_NETWORK | overrides)
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_a_killed_run_with_the_previous_teacher_resumes_from_its_recipe_file(small_shrec, tmp_path):
    overrides = SMALL_NETWORK | {"distillation": {"teachers": ["hp_gcn_shrec28"]}}
    interrupt_after_first_epoch("zoo/st_gcn_shrec28", small_shrec, tmp_path, overrides)
    first_row = (tmp_path / "log.csv").read_text().splitlines()[1]
    zoo.train(tmp_path / "recipe.yaml", small_shrec, tmp_path)
    assert (tmp_path / "log.csv").read_text().splitlines()[1] == first_row
    assert load_recipe(tmp_path / "recipe.yaml").distillation.teachers == ("hp_gcn_shrec28",)
