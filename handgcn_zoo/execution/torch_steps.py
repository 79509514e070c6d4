"""Training and inference steps on PyTorch, which replay a trace in place of Keras's Python once that is cheaper."""

import logging
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import keras
import torch

from handgcn_zoo.execution.hints import is_worth_tracing
from handgcn_zoo.execution.torch_trace import TensorFunction, trace_function

logger = logging.getLogger(__name__)

MAX_REASON_LENGTH = 250


class ReplayedStep:
    """Calls `step` eagerly at first, and then replays one trace for each input shape and optimiser phase.

    Args:
        model: Whose variables `step` reads and updates.
        step: Maps a nested structure of tensors to another.
        optimizer: The optimiser that `step` applies, if any.
    """

    def __init__(
        self, model: keras.Model, step: Callable[[Any], Any], optimizer: keras.Optimizer | None = None
    ) -> None:
        self.model = model
        self.step = step
        self.optimizer = optimizer
        self.accumulation_steps = optimizer.gradient_accumulation_steps if optimizer else None
        self.is_traceable = True
        self.call_counts = Counter[Hashable]()
        self.traces: dict[Hashable, TensorFunction] = {}
        self.state: list[torch.Tensor] = []
        self.state_layout: Hashable = ()

    def __call__(self, data: Any) -> Any:
        leaves = keras.tree.flatten(data)
        inputs = [leaf for leaf in leaves if leaf is not None]
        shapes = tuple(None if leaf is None else (leaf.shape, leaf.dtype, leaf.device) for leaf in leaves)
        signature = (shapes, self._is_update_step())
        if self.traces and self._get_state_layout() != self.state_layout:
            self.traces.clear()
            self.call_counts.clear()
        self.call_counts[signature] += 1
        should_trace = self.model.jit_compile or is_worth_tracing(self.call_counts[signature])
        if should_trace and self.is_traceable and signature not in self.traces:
            self._add_trace(signature, data, inputs)
        replay = self.traces.get(signature)
        if replay is None:
            return self.step(data)
        return replay(*inputs)

    def _is_update_step(self) -> bool:
        """Return the condition on which an optimiser that accumulates gradients branches in Python."""
        if not (self.optimizer and self.accumulation_steps):
            return True
        call_count = int(self.optimizer.variables[0].value)
        return (call_count + 1) % self.accumulation_steps == 0

    def _get_state_layout(self) -> Hashable:
        """Return a value that changes when a variable is frozen, unfrozen or moved to another device."""
        return tuple((tensor.data_ptr(), tensor.requires_grad) for tensor in self.state)

    def _add_trace(self, signature: Hashable, data: Any, inputs: Sequence[torch.Tensor]) -> None:
        def call_step(*tensors: torch.Tensor) -> Any:
            remaining = iter(tensors)
            leaves = [None if leaf is None else next(remaining) for leaf in keras.tree.flatten(data)]
            return self.step(keras.tree.pack_sequence_as(data, leaves))

        variables = list(self.model.variables)
        if self.optimizer:
            variables += self.model.metrics_variables + self.optimizer.variables
        self.state = [variable.value for variable in variables]
        self.state_layout = self._get_state_layout()
        branch_count = 1 if self.accumulation_steps else 0
        updated_state = self.state if self.optimizer else []
        try:
            trace = trace_function(call_step, inputs, updated_state, branch_count, fuse=bool(self.model.jit_compile))
        except Exception as error:  # If tracing is not the cause, the eager call raises the error again.
            self.is_traceable = False
            reason = textwrap.shorten(str(error), MAX_REASON_LENGTH)
            logger.warning("%s runs eagerly, which is slower, because it cannot be traced: %s", self.model.name, reason)
        else:
            self.traces[signature] = trace


def create_train_function(model: keras.Model) -> Callable[[Sequence[Any]], Any]:
    """Return a `train_function` for a compiled `model`."""
    step = ReplayedStep(model, model.train_step, model.optimizer)

    def train_on_batches(batches: Sequence[Any]) -> Any:
        logs = {}
        for batch in batches:
            logs = step(batch)
        return logs

    return train_on_batches


def create_predict_function(model: keras.Model) -> Callable[[Any], Any]:
    """Return a function from a NumPy batch to `model`'s NumPy output."""
    step = ReplayedStep(model, lambda batch: model(batch, training=False))

    @torch.inference_mode(False)  # A trace that is made in inference mode cannot be replayed outside it.
    @torch.no_grad()
    def predict_batch(batch: Any) -> Any:
        output = step(keras.tree.map_structure(keras.ops.convert_to_tensor, batch))
        return keras.tree.map_structure(lambda tensor: tensor.numpy(force=True), output)

    return predict_batch
