"""The subprocess of `exporter`: it converts a stored model, and prints the result's largest difference from Keras."""

import json
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.datasets.synthetic_gestures import synthetic
from handgcn_zoo.export.functions import create_exported_function
from handgcn_zoo.inference.onnx_classifier import OnnxClassifier
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.loading import load
from handgcn_zoo.presets.migrations import FORMAT_VERSION
from handgcn_zoo.skeletons.coordinates import CAMERA_DISTANCE
from handgcn_zoo.skeletons.skeleton import (
    HAND,
)
from handgcn_zoo.utils.filesystem import DISK_FULL_ERRNOS
from handgcn_zoo.utils.typing import Array

ONNX_OPSET = 17

Predictor = Callable[[Array], Array]
"""Maps prepared clips to probabilities."""


def convert_to_onnx(model: GestureClassifier, path: Path) -> Predictor:
    """Write an ONNX file, and return a predictor that runs it."""
    import onnx
    import tf2onnx

    function = create_exported_function(model, static_shapes=False).create_tf_function()
    handlers = {"SelectV2": (_convert_select_to_where, ())}
    onnx_model, _ = tf2onnx.convert.from_function(
        function, function.input_signature, opset=ONNX_OPSET, custom_op_handlers=handlers
    )
    onnx.helper.set_model_props(onnx_model, _create_onnx_metadata(model))
    onnx.save(onnx_model, path)
    return OnnxClassifier(path).predict_probabilities


def _convert_select_to_where(graph: Any, node: Any, *_: Any, **__: Any) -> None:
    # tf2onnx would multiply by 0 and 1, which takes five nodes and propagates NaN.
    node.type = "Where"


def _create_onnx_metadata(model: GestureClassifier) -> dict[str, str]:
    metadata = {
        "labels": json.dumps(model.labels),
        "frames": str(model.frames),
        "framing": model.spec.framing,
        "hands": str(model.hands),
        "format_version": str(FORMAT_VERSION),
        "spec": model.spec.model_dump_json(),
        "provenance": model.provenance.model_dump_json(include={"trained_on", "seen"}),
    }
    if flops := model.count_flops():
        metadata["flops"] = str(flops)
    return metadata


def convert_to_litert(model: GestureClassifier, path: Path) -> Predictor:
    """Write a LiteRT file, and return a predictor that runs it."""
    from ai_edge_litert.interpreter import Interpreter
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    exported_function = create_exported_function(model, static_shapes=True)
    function = exported_function.create_tf_function()
    concrete_function = function.get_concrete_function()
    frozen_function = convert_variables_to_constants_v2(concrete_function)
    output_names = sorted(concrete_function.structured_outputs)

    def run_with_output_names(*inputs: Any) -> dict[str, Any]:
        # Freezing flattens the outputs into a list, sorted by name.
        return dict(zip(output_names, frozen_function(*inputs), strict=True))

    module = tf.Module()
    module.run = tf.function(run_with_output_names, input_signature=function.input_signature)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([module.run.get_concrete_function()], module)
    path.write_bytes(converter.convert())
    return partial(exported_function.predict_probabilities, Interpreter(str(path)).get_signature_runner())


def compute_max_difference(model: GestureClassifier, predict: Predictor) -> float:
    """Return the largest difference between the probabilities of `model` and `predict`, at two batch sizes."""
    batch = _create_test_batch(model)
    expected = np.asarray(model(batch, training=False))
    differences = [np.abs(predict(batch[:size]) - expected[:size]).max() for size in (1, len(batch))]
    # Unlike the built-in `max`, this propagates NaN.
    return float(np.max(differences))


def _create_test_batch(model: GestureClassifier) -> Array:
    if model.skeleton != HAND:
        # Random walks from random poses, at a hand's size and distance.
        rng = np.random.default_rng(0)
        poses = rng.normal((0, 0, CAMERA_DISTANCE), 0.03, (4, 1, model.skeleton.joint_count, 3))
        return (poses + rng.normal(0, 0.003, (4, *model.spec.clip_shape)).cumsum(axis=1)).astype(np.float32)
    clips = list(synthetic(1).clips)
    if model.hands == 2:
        first_hand = clips[0][:40]
        second_hand = clips[4][:40] + np.array([0.6, 0, 0], np.float32)
        clips.append(np.stack([first_hand, second_hand], axis=1))
    return np.stack([model.prepare(clip) for clip in clips])


def main(source: str, output_path: str) -> None:
    """Convert `source` and print the difference. Standard input is empty, or the parent's pickled architecture."""
    if pickled_architecture := sys.stdin.buffer.read():
        architecture = pickle.loads(pickled_architecture)
        ARCHITECTURES[architecture.name] = architecture
    model = load(source)
    convert = convert_to_onnx if output_path.lower().endswith(".onnx") else convert_to_litert
    predict = convert(model, Path(output_path))
    print(compute_max_difference(model, predict))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        if error.errno in DISK_FULL_ERRNOS:
            sys.exit(error.errno)  # The parent process raises it again.
        raise
