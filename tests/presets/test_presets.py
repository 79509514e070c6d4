import json
import re
import shutil

import h5py
import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.benchmarks import live_corpus
from handgcn_zoo.export.cache import get_cached_export
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.presets.hdf5 import read_arrays
from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.model_card import render_card
from handgcn_zoo.presets.registry import list_official_directories
from handgcn_zoo.presets.resolver import get_weight_path, resolve_preset
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.labels import mirror_label
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.recipe_loading import is_same_recipe, load_recipe

DIRECTORIES = list_official_directories()
FAST_PRESETS = ("hp_gcn_shrec14", "hp_gcn_lite_shrec28", "hp_gcn_live", "hp_gcn_live_shrec22")


@pytest.fixture
def preset_copy(tmp_path):
    return shutil.copytree(DIRECTORIES["hp_gcn_lite_shrec28"], tmp_path / "copy")


def edit_manifest(directory, change):
    manifest = json.loads((directory / "manifest.json").read_text())
    change(manifest)
    (directory / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", DIRECTORIES)
def test_official_presets_are_complete_and_match_their_recipes(name):
    manifest = read_manifest(DIRECTORIES[name])
    assert (DIRECTORIES[name] / "README.md").read_text(encoding="utf-8") == render_card(manifest)
    for entry in manifest.weights.values():
        assert (get_weight_path(DIRECTORIES[name], entry).parent / "log.csv").exists()
    recipes = [load_recipe(recipe) for recipe in manifest.provenance.recipe.split(", ")]
    if len(recipes) == 1:
        description = manifest.provenance.description
        assert is_same_recipe(Recipe(**manifest.provenance.settings, description=description), recipes[0])


def test_each_weight_file_is_stored_once_within_55_mb():
    files = [file for directory in DIRECTORIES.values() for file in directory.glob("*.h5")]
    hashes = set()
    for directory in DIRECTORIES.values():
        hashes.update(entry.sha256 for entry in read_manifest(directory).weights.values())
    assert len(files) == len(hashes)
    assert sum(file.stat().st_size for file in files) <= 55e6


@pytest.mark.parametrize(
    "name", [name if name in FAST_PRESETS else pytest.param(name, marks=pytest.mark.slow) for name in DIRECTORIES]
)
def test_presets_reproduce_their_manifest_results(shrec, name):
    model = zoo.load(name)
    if name == "hp_gcn_live":
        parts = live_corpus.load_scored_datasets(shrec.parent, "test", model.labels)
    elif name == "hp_gcn_live_shrec22":
        parts = [zoo.datasets.shrec22(shrec.parent / "shrec22.tar.gz", "test")]
    else:
        parts = [zoo.datasets.shrec17(shrec, "test", len(model.labels))]
    assert tuple(zoo.evaluate(open_classifier(name), part).as_result() for part in parts) == model.provenance.results
    keras.backend.clear_session()


@pytest.mark.backend
@pytest.mark.parametrize("name", [name for name in DIRECTORIES if "_live" in name])
def test_a_shipped_export_matches_its_weights(name):
    clips = zoo.datasets.synthetic(1).clips
    keras_model = zoo.load(name)
    onnx_model = open_classifier(name)
    assert isinstance(onnx_model, zoo.OnnxClassifier)
    assert onnx_model.spec == keras_model.spec
    expected = [result.probabilities for result in keras_model.classify_batch(clips)]
    actual = [result.probabilities for result in onnx_model.classify_batch(clips)]
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    stream = np.concatenate([np.pad(clip, [(30, 30), (0, 0), (0, 0)], "edge") for clip in clips[3:]])
    expected_events = spot_events(keras_model, stream)
    assert spot_events(onnx_model, stream) == expected_events
    assert expected_events or name == "hp_gcn_live_shrec22"  # Its labels include none of these motions.


def spot_events(model, stream):
    return [(event.label, event.first, event.time) for event in zoo.Spotter(model, 30).spot(stream)]


def drop_random_frames(clip):
    is_dropped = np.random.default_rng(len(clip)).random(len(clip)) < 0.15
    return np.where(is_dropped[:, None, None], np.nan, clip)


@pytest.mark.parametrize(
    "change",
    [
        lambda clip: clip[::2],
        lambda clip: clip + np.float32([0.2, -0.1, 0.15]),
        lambda clip: 1.25 * clip,
        drop_random_frames,
    ],
)
def test_hp_gcn_loses_at_most_a_point(shrec_test, get_export_path, change):
    model = zoo.OnnxClassifier(get_export_path("hp_gcn_shrec14"))
    changed = zoo.datasets.GestureDataset(map(change, shrec_test.clips), shrec_test.targets, shrec_test.labels)
    assert zoo.evaluate(model, changed).accuracy >= zoo.evaluate(model, shrec_test).accuracy - 1


def test_the_live_model_takes_either_hand(shrec_test, get_export_path):
    model = zoo.OnnxClassifier(get_export_path("hp_gcn_live"))
    names = [mirror_label(shrec_test.labels[target]) for target in shrec_test.targets]
    mirrored_dataset = zoo.datasets.GestureDataset(map(mirror_clip, shrec_test.clips), names)
    assert zoo.evaluate(model, mirrored_dataset).accuracy >= zoo.evaluate(model, shrec_test).accuracy - 3


@pytest.mark.parametrize("label", ["rotation_cw", "swipe_left", "swipe_up", "grab"])
def test_the_live_model_on_webcam_clips(get_export_path, find_recorded, label):
    clip = zoo.read_clip(find_recorded(f"inputs/webcam/{label}.csv"), mirrored=True)
    assert zoo.OnnxClassifier(get_export_path("hp_gcn_live")).classify(clip).label == label


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stda_gcn_shrec", 'Did you mean "stda_gcn_shrec14"'),
        ("stda_gcn_dhg14", "no published weights.*handgcn train paper/stda_gcn_dhg14 --data"),
        ("runs/none", "does not exist"),
        ("none.keras", "does not exist"),
    ],
)
def test_unknown_name_is_an_error(name, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.load(name)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "joint.h5").write_bytes((path / "joint.h5").read_bytes()[:-9]), "joint.h5 is damaged"),
        (lambda path: (path / "joint.h5").unlink(), "joint.h5 is missing"),
        (lambda path: (path / "manifest.json").write_text("{"), "damaged JSON"),
        (lambda path: edit_manifest(path, lambda manifest: manifest.update(format_version=99, new=1)), "Upgrade"),
        (
            lambda path: edit_manifest(path, lambda manifest: manifest["weights"]["joint"].update(file="../joint.h5")),
            "weights.joint.file",
        ),
        (
            lambda path: edit_manifest(path, lambda manifest: manifest["model"].update(architecture="os.system")),
            "model.architecture",
        ),
        (
            lambda path: edit_manifest(path, lambda manifest: manifest["model"]["arguments"].update(widths=[48, 64])),
            "do not fit",
        ),
        (
            lambda path: edit_manifest(
                path, lambda manifest: manifest["model"]["arguments"].update(widths=[10**6, 64])
            ),
            "widths.0.*2048",
        ),
        (
            lambda path: edit_manifest(path, lambda manifest: manifest["model"]["arguments"].update(blocks=[1, 10**6])),
            "blocks.1.*64",
        ),
        (lambda path: (path / "manifest.json").write_text("[" * 10**6), "nesting"),
    ],
)
def test_damaged_preset_error_names_the_cause(preset_copy, damage, message):
    damage(preset_copy)
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.load(preset_copy)


def test_weight_files_cannot_point_at_other_files(tmp_path):
    (tmp_path / "secret").write_bytes(bytes(8))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("kernel", (2,), "f4", external=[(str(tmp_path / "secret"), 0, 8)])
    assert read_arrays(tmp_path / "a.h5") == {}


def test_saving_keeps_unrelated_files(lite_model, preset_copy, tmp_path):
    with pytest.raises(zoo.HandGCNError, match="already exists"):
        lite_model.save_preset(preset_copy)
    (preset_copy / "notes.txt").write_text("mine")
    lite_model.save_preset(preset_copy, overwrite=True)
    assert (len(zoo.load(preset_copy).labels), (preset_copy / "notes.txt").read_text()) == (14, "mine")
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(zoo.HandGCNError, match="is no preset"):
        lite_model.save_preset(tmp_path, overwrite=True)
    (tmp_path / "manifest.json").write_text('{"name": "My web app"}')
    with pytest.raises(zoo.HandGCNError, match="is no preset"):
        lite_model.save_preset(tmp_path, overwrite=True)
    with pytest.raises(zoo.HandGCNError, match="cannot be written"):
        lite_model.save_preset(tmp_path / "README.md" / "below")


def test_an_interrupted_save_leaves_nothing(lite_model, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("handgcn_zoo.presets.writer.write_preset_text", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lite_model.save_preset(tmp_path / "preset")
    assert not list(tmp_path.iterdir())


def test_card_escapes_labels():
    manifest = read_manifest(DIRECTORIES["hp_gcn_lite_shrec28"])
    model = manifest.model.copy_with(labels=["<b>x</b>", "[a](b)", "swipe_left"])
    card = render_card(manifest.model_copy(update={"model": model}))
    assert "&#60;b&#62;x&#60;/b&#62;, &#91;a&#93;(b), swipe_left" in card


def test_overwriting_deletes_the_previous_members_and_export(lite_model, tmp_path):
    zoo.create("hp_gcn", 2, streams=["joint", "joint2"], widths=[8, 8], blocks=[1, 0]).save_preset(tmp_path)
    (tmp_path / "model.onnx").write_text("previous export")
    lite_model.save_preset(tmp_path, overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "joint.h5", "manifest.json"]


def test_writing_keeps_a_file_that_appeared_after_the_check(lite_model, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(zoo.HandGCNError, match="README.md would be overwritten"):
        lite_model.write_preset(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "mine")]


@pytest.mark.parametrize(
    "open_model", [zoo.load, open_classifier, get_cached_export, lambda name: zoo.export_onnx(name, "model.onnx")]
)
def test_official_name_of_a_local_preset_is_ambiguous(preset_copy, monkeypatch, open_model):
    monkeypatch.chdir(preset_copy.parent)
    preset_copy.rename("hp_gcn_live")
    with pytest.raises(zoo.HandGCNError, match="both") as error_info:
        open_model("hp_gcn_live")
    sources = re.search(r"Write (.+) for the local one, or (.+) for the official", str(error_info.value)).groups()
    assert [read_manifest(resolve_preset(source)).name for source in sources] == [
        "hp_gcn_lite_shrec28",
        "hp_gcn_live",
    ]


def test_official_name_is_unambiguous_without_another_preset(tmp_path, monkeypatch):
    (tmp_path / "hp_gcn_live").mkdir()
    for working_directory in (tmp_path, DIRECTORIES["hp_gcn_live"].parent):
        monkeypatch.chdir(working_directory)
        assert resolve_preset("hp_gcn_live") == DIRECTORIES["hp_gcn_live"]
