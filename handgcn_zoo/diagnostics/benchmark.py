"""Timing a model on this machine, with synthetic clips."""

import functools
import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psutil

from handgcn_zoo.datasets import Augmentation, synthetic
from handgcn_zoo.execution.hints import expect_calls
from handgcn_zoo.inference.base_classifier import BATCH_SIZE, Classifier
from handgcn_zoo.inference.onnx_classifier import OnnxClassifier


@dataclass(frozen=True)
class Timings:
    """What `benchmark` measured. Clips come in their own lengths, so checking and resampling are included.

    Attributes:
        runtime: The backend, or ONNX Runtime.
        load_seconds: Starting the runtime and loading the model.
        first_call_seconds: The first `classify`, which compiles.
        one_clip_ms: Later ones, which on PyTorch replay a trace.
        batch_clips_per_second: `classify_batch`.
        memory_mb: The process's resident memory after those.
        training_clips_per_second: Epochs of `fit` at batch 32 with AdamW, through all members.
        pipeline_clips_per_second: Resampling and augmenting those batches.
        training_memory_mb: The resident memory after training.
    """

    runtime: str
    load_seconds: float
    first_call_seconds: float
    one_clip_ms: float
    batch_clips_per_second: float
    memory_mb: float
    training_clips_per_second: float | None = None
    pipeline_clips_per_second: float | None = None
    training_memory_mb: float | None = None


def measure_median_seconds(action: Callable[[], object], budget_seconds: float) -> float:
    """Return an action's median time after a warm-up call, over at least three calls and about `budget_seconds`."""
    action()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_seconds:
        start_time = time.perf_counter()
        action()
        times.append(time.perf_counter() - start_time)
    return statistics.median(times)


def run_benchmark(open_model: Callable[[], Classifier], seconds: float = 2.0, training: bool = True) -> Timings:
    """Load a model and time it, spending about `seconds` on each figure. An ONNX file has no training figures."""
    dataset = synthetic(8)
    clips = dataset.clips[: 2 * BATCH_SIZE]
    start_time = time.perf_counter()
    model = open_model()
    load_end_time = time.perf_counter()
    model.classify(clips[0])
    first_call_seconds = time.perf_counter() - load_end_time
    with expect_calls():
        clip_seconds = measure_median_seconds(lambda: model.classify(clips[1]), seconds)
        batch_seconds = measure_median_seconds(lambda: model.classify_batch(clips), seconds)
    is_onnx = isinstance(model, OnnxClassifier)
    timings = Timings(
        runtime="onnxruntime" if is_onnx else sys.modules["keras"].backend.backend(),
        load_seconds=load_end_time - start_time,
        first_call_seconds=first_call_seconds,
        one_clip_ms=1000 * clip_seconds,
        batch_clips_per_second=len(clips) / batch_seconds,
        memory_mb=_get_memory_mb(),
    )
    if is_onnx or not training:
        return timings

    batcher = dataset.create_batcher(model.frames, model.spec.framing, model.hands)
    create_batch = functools.partial(batcher.create_batch, np.arange(BATCH_SIZE), Augmentation())
    step_seconds = _measure_training_step(model, create_batch()[0], seconds)
    return replace(
        timings,
        training_clips_per_second=BATCH_SIZE / step_seconds,
        pipeline_clips_per_second=BATCH_SIZE / measure_median_seconds(create_batch, seconds),
        training_memory_mb=_get_memory_mb(),
    )


def _measure_training_step(model: Any, x: np.ndarray, seconds: float) -> float:
    from handgcn_zoo.models.loading import rebuild_model
    from handgcn_zoo.tasks.classification.losses import create_loss, create_metric
    from handgcn_zoo.training.config import Training
    from handgcn_zoo.training.environment import use_training_environment
    from handgcn_zoo.training.optimizers import Schedule, compile_network

    network = rebuild_model(model).logit_model()
    settings = Training(learning_rate=1e-6)
    compile_network(network, settings, Schedule(settings, 1000), create_loss(), create_metric())
    class_count = network.output_shape[-1]
    y = np.full((len(x), class_count), 1 / class_count, np.float32)
    with use_training_environment(settings), expect_calls():
        return measure_step_seconds(network, x, y, seconds)


def measure_step_seconds(network: Any, x: np.ndarray, y: np.ndarray, seconds: float) -> float:
    """Train a compiled `network` on one batch for about `seconds`, and return a step's time in the median epoch."""
    import keras

    from handgcn_zoo.execution.steps import create_synchronization_callbacks

    def time_epochs(epoch_count: int, step_count: int) -> np.ndarray:
        end_times = []
        timer = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: end_times.append(time.perf_counter()))
        callbacks = [timer, *create_synchronization_callbacks()]
        batches = ((x, y) for _ in range((epoch_count + 1) * step_count))
        # The first epoch is not timed: it may compile the step.
        network.fit(
            batches, epochs=epoch_count + 1, steps_per_epoch=step_count, callbacks=callbacks, shuffle=False, verbose=0
        )
        return np.diff(end_times) / step_count

    [estimate] = time_epochs(1, 2)
    return float(np.median(time_epochs(3, max(math.ceil(seconds / 3 / estimate), 1))))


def _get_memory_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6
