"""Replays a recorded step on PyTorch: operator by operator, or as one CUDA graph."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import keras
import torch

from handgcn_zoo.execution.torch_recorder import record_graph

TensorFunction = Callable[..., Any]
"""Takes tensors as positional arguments, and returns a nested structure of tensors."""

CUDA_GRAPHS_VARIABLE = "HANDGCN_CUDA_GRAPHS"
"""CUDA graphs are opt-in, because `_CudaGraph` has not been run on a GPU."""

_TRACING_LOCK = threading.Lock()
"""Only one CUDA graph may be captured at a time."""


def trace_function(
    function: TensorFunction,
    inputs: Sequence[torch.Tensor],
    state: Sequence[torch.Tensor],
    branch_count: int = 0,
    fuse: bool = False,
) -> TensorFunction:
    """Return a function that repeats the operators of `function(*inputs)` on new inputs of the same shapes.

    Args:
        function: What is traced. It may update `state` in place.
        inputs: Example inputs.
        state: Every tensor that `function` updates. Tracing leaves their values as they were, and clears their `grad`.
        branch_count: How many times `function` may branch on a tensor. The trace keeps the branches that it took.
        fuse: Generate fused kernels with `torch.compile`.

    Raises:
        RuntimeError: `function` reads a tensor's value, which a trace would keep as a constant.
    """
    device = inputs[0].device
    state_guard = _restore_state(state, device) if state else nullcontext()
    with _TRACING_LOCK, state_guard:
        graph_module = record_graph(function, inputs, branch_count)
        replay = torch.compile(graph_module, fullgraph=True, dynamic=False) if fuse else graph_module.forward
        replay = torch.no_grad()(replay)
        if device.type == "cuda" and os.environ.get(CUDA_GRAPHS_VARIABLE) == "1":
            return _CudaGraph(replay, inputs)
        if fuse:
            replay(*inputs)
        return replay


@contextmanager
def _restore_state(state: Sequence[torch.Tensor], device: torch.device) -> Iterator[None]:
    """Undo what the block does to `state` and to PyTorch's random generators."""
    saved_values = [tensor.detach().clone() for tensor in state]
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        for tensor, value in zip(state, saved_values, strict=True):
            tensor.data.copy_(value)
            tensor.grad = None


class _CudaGraph:
    """Launches all of a function's kernels with one call."""

    def __init__(self, function: TensorFunction, inputs: Sequence[torch.Tensor]) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        self.graph = torch.cuda.CUDAGraph()
        self.lock = threading.Lock()
        # The first call allocates library workspaces and compiles kernels, which a capture forbids.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function(*self.inputs)
        # Keras reads the logs of earlier steps on other threads.
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            self.outputs = function(*self.inputs)

    def __call__(self, *inputs: torch.Tensor) -> Any:
        with self.lock:
            for buffer, tensor in zip(self.inputs, inputs, strict=True):
                buffer.copy_(tensor)
            self.graph.replay()
            return keras.tree.map_structure(torch.clone, self.outputs)
