import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.architectures.registry import ARCHITECTURES
from tests.support import run_python

CLIPS = zoo.datasets.synthetic(1).clips
PLUGIN_SOURCE = """
import keras, handgcn_zoo as zoo

class Double(keras.Layer):
    def call(self, x):
        return 2 * x

@zoo.register_architecture("custom")
def build_custom(x, *, width: int = 4):
    x = keras.layers.Flatten()(x)
    x = Double()(x)
    return keras.layers.Dense(width)(x)
"""


@pytest.fixture
def register_plain_architecture():
    @zoo.register_architecture("plain")
    def build_plain(x: keras.KerasTensor, *, width: int = 4):
        x = keras.layers.Flatten()(x)
        x = keras.layers.Dense(width)(x)
        x = keras.layers.Dense(width)(x)
        if width > 4:  # The FLOPs of a nested model cannot be counted.
            x = keras.Sequential([keras.layers.Dense(width), keras.layers.Dense(width)])(x)
        return x

    yield
    ARCHITECTURES.pop("plain", None)


@pytest.mark.backend
@pytest.mark.parametrize(("width", "flops"), [(4, 2 * (8 * 66 * 4 + 16 + 8)), (5, None)])
def test_unnamed_layers_reload_and_have_an_exact_flop_count_or_none(
    register_plain_architecture, tmp_path, width, flops
):
    model = zoo.create("plain", 2, frames=8, width=width, standardize=False)
    model.save_preset(tmp_path / "a")
    model.save(tmp_path / "a.keras")
    np.testing.assert_array_equal(zoo.load(tmp_path / "a").embed(CLIPS), model.embed(CLIPS))
    assert model.count_flops() == flops
    del ARCHITECTURES["plain"]
    for source in ("a", "a.keras"):
        with pytest.raises(zoo.HandGCNError, match='No architecture "plain".*import the module.*--import'):
            zoo.load(tmp_path / source)


def test_builtin_names_are_reserved():
    with pytest.raises(zoo.HandGCNError, match="built-in architecture"):
        zoo.register_architecture("hp_gcn")(lambda x: x)


def test_a_registered_architecture_exports_and_loads_from_an_entry_point(tmp_path):
    script = "model = zoo.create('custom', 2); model.save_preset('a'); zoo.export_onnx(model, 'a.onnx')"
    process = run_python("-c", PLUGIN_SOURCE + script, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    (tmp_path / "plugin.py").write_text(PLUGIN_SOURCE)
    (tmp_path / "plugin-1.dist-info").mkdir()
    (tmp_path / "plugin-1.dist-info/METADATA").write_text("Name: plugin\nVersion: 1")
    (tmp_path / "plugin-1.dist-info/entry_points.txt").write_text("[handgcn_zoo.architectures]\ncustom = plugin")
    assert run_python("-c", "import handgcn_zoo as zoo; print(zoo.load('a').name)", cwd=tmp_path).stdout == "custom\n"
