"""Damaged stored files, a full disk and an unwritable cache."""

import errno
import os
import shutil
import sys

import keras
import numpy as np
import onnx
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.export import cache
from handgcn_zoo.presets.hdf5 import write_arrays
from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.registry import find_shipped_export, get_official_directory
from handgcn_zoo.presets.resolver import resolve_preset
from handgcn_zoo.training.checkpoints import restore_checkpoint, save_checkpoint
from handgcn_zoo.training.training_log import LogRow
from tests.support import TINY_OVERRIDES, format_set_options, run_python, write_clip_directory

NAME = "hp_gcn_lite_shrec28"
requires_rlimit = pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")


def zero_bytes(path, offset):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(bytes(2048))


def run_with_full_disk(*arguments):
    script = (
        "import resource; from handgcn_zoo.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); main()"
    )
    return run_python("-c", script, *arguments, PYTHONDONTWRITEBYTECODE="1")


@requires_rlimit
def test_full_disk_ends_training_with_one_message(small_shrec, tmp_path):
    process = run_with_full_disk(
        "train", f"zoo/{NAME}", "--data", small_shrec, "--out", tmp_path, *format_set_options(TINY_OVERRIDES)
    )
    assert (process.returncode, "Traceback" in process.stderr) == (1, False)
    assert process.stderr.endswith(f"{os.strerror(errno.EFBIG)}: '{tmp_path / 'checkpoints/joint.h5'}'\n")


@requires_rlimit
def test_full_cache_does_not_stop_predict(small_shrec, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDGCN_CACHE", str(tmp_path))
    clip_path = min(small_shrec.rglob("skeletons_world.txt"))
    process = run_with_full_disk("predict", NAME, clip_path)
    assert (process.returncode, "Traceback" in process.stderr) == (0, False)
    assert process.stdout.split("\t")[1] == zoo.load(NAME).classify(zoo.read_clip(clip_path)).label
    assert not list((tmp_path / "exports").iterdir())


def test_archives_open_with_an_unwritable_cache(small_shrec, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HANDGCN_CACHE", str(tmp_path / "file/cache"))
    preset_archive = shutil.make_archive(tmp_path / "preset", "zip", get_official_directory(NAME))
    clip_directory = write_clip_directory(tmp_path / "clips", {"a": "grab", "b": "swipe_left"}, count=2)
    clip_archive = shutil.make_archive(clip_directory, "zip", clip_directory)
    shrec_archive = shutil.make_archive(tmp_path / "shrec", "tar", small_shrec)
    assert read_manifest(resolve_preset(preset_archive)).name == NAME
    assert len(zoo.datasets.load(clip_archive, mirrored=False)) == 4
    assert len(zoo.datasets.shrec17(shrec_archive, "test")) == 28


def test_damaged_cached_export_is_rebuilt(tmp_path, monkeypatch):
    exported_names = []

    def export_onnx(name, path, **_):
        exported_names.append(name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"x" * 4096)

    monkeypatch.setenv("HANDGCN_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "export_onnx", export_onnx)
    path = cache.get_cached_export(NAME)
    assert (cache.get_cached_export(NAME), len(exported_names)) == (path, 1)
    zero_bytes(path, 1000)
    assert cache.get_cached_export(NAME).read_bytes() == b"x" * 4096


@pytest.mark.parametrize("fraction", [0, 0.3, 0.6, 0.9, 0.9995])
def test_damaged_keras_file_is_an_error(lite_model, tmp_path, fraction):
    path = tmp_path / "model.keras"
    lite_model.save(path)
    zero_bytes(path, int(fraction * path.stat().st_size))
    with pytest.raises(zoo.HandGCNError, match="model.keras is cut or damaged"):
        zoo.load(path)


@pytest.fixture
def network():
    model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(32)])
    model.compile("sgd", "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def test_damaged_checkpoint_is_an_error(network, tmp_path):
    path = tmp_path / "joint.h5"
    save_checkpoint(path, network, [LogRow(1, 1, 1, 1, 1)])
    content = path.read_bytes()
    assert len(restore_checkpoint(path, network)) == 1
    kernel_offset = content.index(network.get_weights()[0].tobytes())
    for offset in (0, 100, 1000, kernel_offset):
        path.write_bytes(content)
        zero_bytes(path, offset)
        with pytest.raises(zoo.HandGCNError, match="joint.h5 is damaged.*Delete it"):
            restore_checkpoint(path, network)


def test_checkpoint_without_a_log_is_an_error(network, tmp_path):
    write_arrays(tmp_path / "joint.h5", {"format_version": np.array(2)})
    with pytest.raises(zoo.HandGCNError, match="no log"):
        restore_checkpoint(tmp_path / "joint.h5", network)


@pytest.mark.parametrize(
    "changes", [{"format_version": "x"}, {"flops": "0"}, {"flops": "nan"}, {"format_version": "1", "spec": "[]"}]
)
def test_damaged_onnx_metadata_is_an_error(tmp_path, changes):
    graph = onnx.load(find_shipped_export("hp_gcn_live"))
    onnx.helper.set_model_props(graph, {item.key: item.value for item in graph.metadata_props} | changes)
    onnx.save(graph, tmp_path / "model.onnx")
    with pytest.raises(zoo.HandGCNError, match="model.onnx: its metadata is damaged"):
        zoo.OnnxClassifier(tmp_path / "model.onnx")
