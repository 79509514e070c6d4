import functools

import pytest

from handgcn_zoo.presets.recipe_files import merge_settings, read_variants
from handgcn_zoo.training.recipe_loading import load_recipe
from handgcn_zoo.utils.errors import HandGCNError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training: {epochs: 1}\nhalf: true\ntraining: {seed: 2}", 'line 3 repeats the key "training" of line 1'),
        ("training: {epochs: 1, 'epochs': 2}", 'repeats the key "epochs"'),
        ("name: '{a'\nmatrix: {a: {x: {}}}", '`name` is "{a"'),
        ("name: '{a:d}'\nmatrix: {a: {x: {}}}", '`name` is "{a:d}"'),
    ],
)
def test_invalid_recipe_is_an_error(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(HandGCNError, match=message):
        read_variants(tmp_path / "recipe.yaml")


def test_yaml_merge_key_may_be_overridden(tmp_path):
    (tmp_path / "recipe.yaml").write_text("a: &base {x: 1, y: 2}\nb: {<<: *base, x: 3}")
    assert read_variants(tmp_path / "recipe.yaml")[""][0]["b"] == {"x": 3, "y": 2}


def test_repeated_parent_is_resolved_once(tmp_path):
    for index in range(25):
        (tmp_path / f"{index}.yaml").write_text(f"extends: [{index + 1}.yaml, ./{index + 1}.yaml]\nlevel: {index}")
    (tmp_path / "25.yaml").write_text("level: 25")
    assert len(read_variants(tmp_path / "0.yaml")[""]) <= 2 * 26


def test_last_parent_wins_with_what_it_inherits(tmp_path):
    files = {
        "base": "{x: 0, y: 0}",
        "first": "{extends: base, x: 1, z: 1}",
        "second": "{extends: base, y: 2}",
        "child": "extends: [first, second]",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert functools.reduce(merge_settings, read_variants(tmp_path / "child")[""]) == {"x": 0, "y": 2, "z": 1}


def test_inheritance_depth_is_limited(tmp_path):
    for index in range(110):
        (tmp_path / f"{index}.yaml").write_text(f"extends: {index + 1}.yaml")
    with pytest.raises(HandGCNError, match="100 levels"):
        read_variants(tmp_path / "0.yaml")


def test_a_hand_written_recipe_is_not_migrated(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "extends: zoo/hp_gcn_shrec28\ndata: {holdout: 0.5}\n"
        "training: {seed: 1, precision: mixed_bfloat16, xla: true, devices: 1}"
    )
    recipe = load_recipe(tmp_path / "a.yaml")
    assert (recipe.refit, recipe.data.holdout) == (False, 0.5)
