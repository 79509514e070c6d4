"""The two kinds of function that a model is exported as. This module needs the TensorFlow backend."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from handgcn_zoo.inference.step_protocol import classify_by_steps
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.tasks.spotting.streaming_model import INPUT_SPECS, InputSpecs, StreamingModel
from handgcn_zoo.transforms.timebase import MAX_FRAME_GAP_MS, STEP_MS
from handgcn_zoo.utils.typing import Array

Runner = Callable[..., dict[str, Array]]
"""Runs an exported file: from its inputs as keywords to its outputs."""


class ExportedFunction(ABC):
    """A model's inputs and outputs in an exported file.

    Args:
        model: The model to export.
        static_shapes: Fix the dynamic axis, of clips or frames, at 1.
    """

    input_specs: InputSpecs

    def __init__(self, model: GestureClassifier, static_shapes: bool) -> None:
        self.model = model
        self.static_shapes = static_shapes

    @abstractmethod
    def compute_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the file's outputs."""

    @abstractmethod
    def predict_probabilities(self, run: Runner, batch: Array) -> Array:
        """Classify prepared clips with a file that has static shapes."""

    def create_tf_function(self) -> Any:
        """Return `compute_outputs` as a `tf.function` with positional inputs and an `input_signature`."""
        dynamic_size = 1 if self.static_shapes else None
        signature = []
        for name, (shape, dtype) in self.input_specs.items():
            signature.append(tf.TensorSpec([size or dynamic_size for size in shape], dtype, name))

        def compute_outputs(*inputs: Tensor) -> dict[str, Tensor]:
            return self.compute_outputs(dict(zip(self.input_specs, inputs, strict=True)))

        return tf.function(compute_outputs, input_signature=signature)

    def _encode_labels(self) -> Array:
        """Return the `labels` output, for runtimes that cannot read metadata: a JSON list as bytes."""
        return np.frombuffer(json.dumps(self.model.labels).encode(), np.uint8)


class ClipFunction(ExportedFunction):
    """From prepared clips to probabilities."""

    def __init__(self, model: GestureClassifier, static_shapes: bool) -> None:
        super().__init__(model, static_shapes)
        self.input_specs = {"clips": (model.input_shape, "float32")}

    def compute_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = {"probabilities": self.model(inputs["clips"], training=False)}
        # The static export is a LiteRT file, which has no metadata.
        if self.static_shapes:
            outputs["labels"] = self._encode_labels()
        return outputs

    def predict_probabilities(self, run: Runner, batch: Array) -> Array:
        return np.concatenate([run(clips=clip[None])["probabilities"] for clip in batch])


class StepFunction(ExportedFunction):
    """From landmarks and a state to events, as `tasks.spotting.streaming_model` describes."""

    def __init__(self, model: GestureClassifier, static_shapes: bool) -> None:
        super().__init__(model, static_shapes)
        self._step = StreamingModel(model.spec, model.get_members())
        self.input_specs = INPUT_SPECS | {"state": ((self._step.state_size,), "float32")}

    def compute_outputs(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = self._step.compute_step(inputs, inputs["state"], self._create_step_indices)
        return outputs | {"labels": self._encode_labels()}

    def predict_probabilities(self, run: Runner, batch: Array) -> Array:
        def run_each_frame(inputs: dict[str, Array], state: Array | None) -> dict[str, Array]:
            if state is None:
                state = np.zeros(self._step.state_size, np.float32)
            probabilities = []
            for index in range(len(inputs["milliseconds"])):
                frame_inputs = {name: inputs[name][index : index + 1] for name in ("landmarks", "milliseconds")}
                outputs = run(**inputs | frame_inputs, state=state)
                state = outputs["next_state"]
                # A clip's frames are one step apart, so the other steps are padding.
                probabilities.append(outputs["probabilities"][:, :1])
            return {"probabilities": np.concatenate(probabilities, axis=1)}

        return classify_by_steps(run_each_frame, batch, self.model.labels)

    def _create_step_indices(self, step_count: Tensor) -> Tensor:
        if self.static_shapes:
            max_steps_per_frame = MAX_FRAME_GAP_MS // STEP_MS
            return tf.range(max_steps_per_frame, dtype=tf.float32)
        return tf.range(tf.maximum(step_count, 1))


def create_exported_function(model: GestureClassifier, static_shapes: bool) -> ExportedFunction:
    """Return the kind of function that `model` is exported as."""
    function_class = StepFunction if model.spec.streaming else ClipFunction
    return function_class(model, static_shapes)
