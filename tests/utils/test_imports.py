import importlib.metadata
import os

import pytest

import handgcn_zoo as zoo
from handgcn_zoo.utils import imports
from tests.support import run_python


def test_wheel_install_command_lists_requirements_instead_of_the_distribution(monkeypatch):
    read_text = importlib.metadata.PathDistribution.read_text
    monkeypatch.setattr(
        importlib.metadata.PathDistribution,
        "read_text",
        lambda self, name: None if "url" in name else read_text(self, name),
    )
    command = str(imports.create_missing_extra_error("onnx", "onnx")).partition("-m pip install ")[2]
    assert '"tf2onnx>=' in command
    assert "handgcn" not in command


def test_a_missing_system_library_names_its_package(tmp_path, monkeypatch):
    (tmp_path / "needs_gl.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(zoo.HandGCNError, match="libGL.so.1.*apt install libgl1"):
        imports.import_optional("needs_gl", "video")


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported(monkeypatch):
    monkeypatch.delitem(os.environ, "ORT_DISABLE_TELEMETRY")
    script = (
        "import handgcn_zoo as zoo, os, sys; zoo.OnnxClassifier\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert run_python("-c", script).stdout.split() == ["1", "False"]
