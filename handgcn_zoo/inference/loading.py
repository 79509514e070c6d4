"""Opening a model for inference, without Keras where possible."""

from collections.abc import Callable

import handgcn_zoo
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.onnx_classifier import OnnxClassifier
from handgcn_zoo.presets.registry import find_shipped_export
from handgcn_zoo.utils.filesystem import PathLike


def open_classifier(
    source: Classifier | PathLike, load: Callable[..., Classifier] | None = None, threads: int = 0
) -> Classifier:
    """Open an ONNX file or an official streaming preset with ONNX Runtime, and any other source with Keras.

    Args:
        source: A classifier, an ONNX file, or anything that `handgcn_zoo.load` takes.
        load: Replaces `handgcn_zoo.load`, which imports Keras on first access.
        threads: As for `OnnxClassifier`.
    """
    if isinstance(source, Classifier):
        return source
    onnx_path = source if str(source).lower().endswith(".onnx") else find_shipped_export(source)
    if onnx_path:
        return OnnxClassifier(onnx_path, threads)
    load_keras_model = load or handgcn_zoo.load
    return load_keras_model(source)
