"""Checks the backend's device against the CPU, with untrained networks and synthetic clips."""

import importlib
import platform
import time
from dataclasses import dataclass

import keras
import numpy as np

from handgcn_zoo import __version__
from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.datasets import synthetic
from handgcn_zoo.diagnostics.benchmark import measure_median_seconds, measure_step_seconds
from handgcn_zoo.execution.devices import get_device_name, use_tensor_float32
from handgcn_zoo.execution.hints import expect_calls
from handgcn_zoo.execution.steps import create_predict_function, install_train_function
from handgcn_zoo.models.classifier import GestureClassifier, create
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.tasks.classification.losses import create_loss, create_metric
from handgcn_zoo.training.config import Training
from handgcn_zoo.training.environment import use_training_environment
from handgcn_zoo.utils.typing import Array

MOTIONS = ("swipe_left", "swipe_up", "grab", "shake")
CLIPS_PER_MOTION = 4
TRAINING_STEP_COUNT = 20
OUTPUT_TOLERANCE = 1e-3
GRADIENT_TOLERANCE = 3e-2
"""Rounding switches a few ReLUs, which moves a deep network's gradient by up to 1%. A wrong one is off by far more."""


@dataclass(frozen=True)
class ArchitectureReport:
    """What `check_architecture` measured, in float32 without TensorFloat-32.

    Attributes:
        output_error: The norm of the logits' difference from the CPU's, relative to the norm of the CPU's.
        gradient_error: The same for the gradient of all trainable weights.
        first_loss: The loss on one batch before a short training on it.
        last_loss: The loss after it.
        first_step_seconds: The first training step, which compiles.
        training_step_ms: Later ones.
        inference_ms: Classifying the batch.
    """

    output_error: float
    gradient_error: float
    first_loss: float
    last_loss: float
    first_step_seconds: float
    training_step_ms: float
    inference_ms: float

    @property
    def passed(self) -> bool:
        """Whether the device agrees with the CPU, and the training lowered the loss."""
        agrees = self.output_error <= OUTPUT_TOLERANCE and self.gradient_error <= GRADIENT_TOLERANCE
        return agrees and self.last_loss < self.first_loss


def describe_environment() -> dict[str, str]:
    """Return the device and the versions in use. It holds no path, host name or user name."""
    backend = keras.backend.backend()
    return {
        "device": get_device_name(),
        "backend": backend,
        "backend_version": importlib.import_module(backend).__version__,
        "keras_version": keras.__version__,
        "handgcn_zoo_version": __version__,
        "python_version": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def check_architecture(name: str) -> ArchitectureReport:
    """Run the architecture `name` on the CPU and on the default device, from equal weights, and train it there."""
    data = synthetic(CLIPS_PER_MOTION, MOTIONS)
    with use_tensor_float32(False):
        with keras.device("cpu"):
            model = _create_model(name)
            x = np.concatenate([*model.prepare_batches(data.clips)])
            y = np.eye(len(model.labels), dtype=np.float32)[data.targets]
            reference = _compile_logit_model(model)
            weights = _perturb_weights(reference)
            expected_logits = create_predict_function(reference)(x)
            _, expected_gradient = _compute_gradient(reference, x, y)

        network = _compile_logit_model(_create_model(name))
        network.set_weights(weights)
        predict_batch = create_predict_function(network)
        with expect_calls():
            logits = predict_batch(x)
            start_time = time.perf_counter()
            first_loss, gradient = _compute_gradient(network, x, y)
            first_step_seconds = time.perf_counter() - start_time

            network.set_weights(weights)
            # The first step then moves the weights by 0.1, whatever the architecture's scale.
            network.optimizer.learning_rate = 0.1 / np.linalg.norm(expected_gradient)
            losses = [network.train_on_batch(x, y)[0] for _ in range(TRAINING_STEP_COUNT)]
            step_seconds = measure_step_seconds(network, x, y, seconds=1)
            inference_seconds = measure_median_seconds(lambda: predict_batch(x), budget_seconds=0.3)
    return ArchitectureReport(
        output_error=_compute_relative_error(logits, expected_logits),
        gradient_error=_compute_relative_error(gradient, expected_gradient),
        first_loss=first_loss,
        last_loss=float(losses[-1]),
        first_step_seconds=first_step_seconds,
        training_step_ms=1000 * step_seconds,
        inference_ms=1000 * inference_seconds,
    )


def _create_model(name: str) -> GestureClassifier:
    """Build the architecture with the same dropout seeds each time."""
    labels = [*MOTIONS, NONE_LABEL] if get_architecture(name).streaming else MOTIONS
    with use_training_environment(Training()):
        return create(name, labels=labels)


def _compile_logit_model(model: GestureClassifier) -> keras.Model:
    network = model.logit_model()
    network.compile(keras.optimizers.SGD(learning_rate=1.0), create_loss(), metrics=[create_metric()])
    install_train_function(network)
    return network


def _perturb_weights(network: keras.Model) -> list[Array]:
    """Add noise to the trainable weights, and return all weights. Those that start at 0 would hide whole branches."""
    generator = np.random.default_rng(0)
    for weight in network.trainable_weights:
        noise = generator.normal(scale=0.02, size=weight.shape)
        weight.assign(weight.numpy() + noise.astype(np.float32))
    return network.get_weights()


def _compute_gradient(network: keras.Model, x: Array, y: Array) -> tuple[float, Array]:
    """Return the loss, and the gradient as the change of the weights in one step at a learning rate of 1."""
    weights_before = _flatten_trainable_weights(network)
    loss, _ = network.train_on_batch(x, y)
    return float(loss), weights_before - _flatten_trainable_weights(network)


def _flatten_trainable_weights(network: keras.Model) -> Array:
    return np.concatenate([np.ravel(weight.numpy()) for weight in network.trainable_weights])


def _compute_relative_error(actual: Array, expected: Array) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
