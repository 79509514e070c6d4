"""Opening the model that a command names."""

from typing import TYPE_CHECKING

from handgcn_zoo.cli.backend import start_keras
from handgcn_zoo.utils.errors import HandGCNError

if TYPE_CHECKING:
    from handgcn_zoo.inference.base_classifier import Classifier
    from handgcn_zoo.models.classifier import GestureClassifier


def open_model(source: str) -> Classifier:
    """Open a model for inference, without Keras if it is an ONNX file or ships with one."""
    from handgcn_zoo.inference.loading import open_classifier

    return open_classifier(source, open_keras_model)


def open_keras_model(source: str) -> GestureClassifier:
    """Start Keras and load a preset or a `.keras` file."""
    from handgcn_zoo.presets.resolver import resolve_preset

    if source.lower().endswith(".onnx"):
        raise HandGCNError(f"This needs the Keras model, not {source}. Pass the preset that it was exported from.")
    # An unknown name is reported before the backend takes seconds to start.
    path = source if source.endswith(".keras") else resolve_preset(source)
    start_keras()
    from handgcn_zoo.models.loading import load

    return load(path)
