"""Writing a model as one self-contained ONNX or LiteRT file."""

import importlib.machinery
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from handgcn_zoo.presets.registry import find_official_directory
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import DISK_FULL_ERRNOS, PathLike, claim_file, write_atomically
from handgcn_zoo.utils.imports import create_missing_extra_error, import_optional

if TYPE_CHECKING:
    from handgcn_zoo.models.classifier import GestureClassifier

TOLERANCE = 1e-4
_EXTRAS_BY_MODULE = {
    ".onnx": {"onnx": "onnx", "tf2onnx": "onnx", "tensorflow": ""},
    ".tflite": {"ai_edge_litert": "litert", "tensorflow": ""},
}
"""For each file suffix, the modules that its export needs with their extras. `""` is the base install."""


def export_onnx(model: GestureClassifier | PathLike, path: PathLike, *, overwrite: bool = False) -> float:
    """Export a model with its preprocessing and labels. A streaming model is exported as its step.

    The file is moved to `path` only after its outputs in ONNX Runtime have matched Keras's.

    Args:
        model: A model, or anything that `load` takes.
        path: The `.onnx` file.
        overwrite: Replace an existing file.

    Returns:
        The largest difference between the two runtimes' probabilities.
    """
    return _export_model(model, Path(path), ".onnx", overwrite)


def export_litert(model: GestureClassifier | PathLike, path: PathLike, *, overwrite: bool = False) -> float:
    """Like `export_onnx`, for a `.tflite` file with built-in operators only. It takes one clip or frame at a time."""
    return _export_model(model, Path(path), ".tflite", overwrite)


def find_missing_module(suffix: str) -> str | None:
    """Return a module that the export to this file suffix needs and that is not installed."""
    for module in _EXTRAS_BY_MODULE[suffix]:
        if importlib.machinery.PathFinder.find_spec(module) is None:
            return module
    return None


def _export_model(model: GestureClassifier | PathLike, path: Path, suffix: str, overwrite: bool) -> float:
    if path.suffix.lower() != suffix:
        raise HandGCNError(
            f"{path} should end in {suffix}, because the other commands detect the format by its suffix."
        )
    if module := find_missing_module(suffix):
        raise create_missing_extra_error(module, _EXTRAS_BY_MODULE[suffix][module])
    with claim_file(path, overwrite=overwrite), write_atomically(path, overwrite=overwrite) as temporary_path:
        if find_official_directory(model):
            difference = _run_converter(str(model), temporary_path)
        else:
            keras_path = temporary_path.with_suffix(".keras")
            pickled_architecture = _serialize_model(model, keras_path)
            difference = _run_converter(str(keras_path), temporary_path, pickled_architecture)
        # A NaN fails this comparison too.
        if not difference <= TOLERANCE:
            raise HandGCNError(f"The exported file differs from Keras by {difference:.1e}, so {path} was not written.")
    return difference


def _serialize_model(model: GestureClassifier | PathLike, keras_path: Path) -> bytes:
    """Save a model, and return its architecture pickled by value: a subprocess cannot import one from a notebook."""
    from handgcn_zoo.architectures.registry import get_architecture
    from handgcn_zoo.models.loading import load

    keras_model = load(model) if isinstance(model, str | os.PathLike) else model
    keras_model.save(keras_path)
    architecture = get_architecture(keras_model.spec.architecture)
    return import_optional("cloudpickle", "onnx").dumps(architecture)


def _run_converter(source: str, output_path: Path, pickled_architecture: bytes = b"") -> float:
    """Convert `source` in a subprocess, and return the largest difference between the file and Keras."""
    environment = os.environ | {
        # The converters need the TensorFlow backend, and a process has only one.
        "KERAS_BACKEND": "tensorflow",
        # A GPU may multiply in TensorFloat-32, whose error exceeds TOLERANCE.
        "CUDA_VISIBLE_DEVICES": "-1",
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    command = [sys.executable, "-m", "handgcn_zoo.export.converter", source, str(output_path)]
    process = subprocess.run(command, input=pickled_architecture, env=environment, capture_output=True, check=False)
    if process.returncode in DISK_FULL_ERRNOS:
        raise OSError(process.returncode, os.strerror(process.returncode))
    if process.returncode:
        error_output = process.stderr.decode(errors="replace").strip()
        raise HandGCNError(f"The model could not be converted: {error_output[-500:]}")
    return float(process.stdout.split()[-1])
