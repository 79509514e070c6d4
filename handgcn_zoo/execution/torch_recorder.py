"""Records the ATen operators that a function runs, backward pass included, as an FX graph.

`make_fx` does the same, but builds a fake-tensor mode for each result. That takes several times as long, and leaves
the heap a gigabyte larger.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

aten = torch.ops.aten


def record_graph(
    function: Callable[..., Any], inputs: Sequence[torch.Tensor], branch_count: int
) -> torch.fx.GraphModule:
    """Call `function(*inputs)`, and return its graph. The graph refers to all other tensors, such as weights, in place.

    Args:
        function: Returns a nested structure of tensors.
        inputs: They become the graph's arguments.
        branch_count: How many times `function` may branch on a tensor. The graph keeps the branches that it took.

    Raises:
        RuntimeError: `function` reads a tensor's value, which the graph would keep as a constant.
    """
    recorder = _Recorder(inputs, branch_count)
    with _ConversionGuard(), recorder:
        outputs = function(*inputs)
    recorder.graph.output(recorder.replace_tensors(outputs))
    recorder.graph.eliminate_dead_code()
    return torch.fx.GraphModule(recorder.attributes, recorder.graph)


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: Sequence[torch.Tensor], branch_count: int) -> None:
        super().__init__()
        self.graph = torch.fx.Graph()
        self.attributes: dict[str, torch.Tensor] = {}
        self.remaining_branch_count = branch_count
        # Weak keys let intermediate results be freed as they are in an eager call.
        self.nodes = WeakIdKeyDictionary()
        self.constants = WeakIdKeyDictionary()
        for index, tensor in enumerate(inputs):
            self.nodes[tensor] = self.graph.placeholder(f"input{index}")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func is aten._local_scalar_dense.default and isinstance(result, bool) and self.remaining_branch_count:
            self.remaining_branch_count -= 1
        elif _depends_on_values(func, args):
            raise RuntimeError(f"the result or the shape of {func} depends on a tensor's value")
        elif func is aten.lift_fresh.default or (func is aten._to_copy.default and self._is_constant(args[0])):
            # A constant from Python is kept on its final device, since a CUDA graph cannot copy from the host.
            self.constants[result] = result._version
            constant_node = self._get_node(result.clone())
            self.nodes[result] = self.graph.call_function(aten.clone.default, (constant_node,))
        else:
            node = self.graph.call_function(func, self.replace_tensors(args), self.replace_tensors(kwargs))
            self._bind_result(result, node)
        return result

    def replace_tensors(self, structure: Any) -> Any:
        """Return `structure` with each tensor replaced by its node."""
        return torch.fx.node.map_aggregate(
            structure, lambda leaf: self._get_node(leaf) if torch.is_tensor(leaf) else leaf
        )

    def _is_constant(self, tensor: torch.Tensor) -> bool:
        return self.constants.get(tensor) == tensor._version

    def _get_node(self, tensor: torch.Tensor) -> torch.fx.Node:
        if tensor not in self.nodes:
            name = f"tensor{len(self.attributes)}"
            self.attributes[name] = tensor
            self.nodes[tensor] = self.graph.get_attr(name)
        return self.nodes[tensor]

    def _bind_result(self, result: Any, node: torch.fx.Node) -> None:
        if torch.is_tensor(result):
            self.nodes[result] = node
        elif isinstance(result, list | tuple):
            for index, item in enumerate(result):
                self._bind_result(item, self.graph.call_function(operator.getitem, (node, index)))


def _depends_on_values(func: Any, args: Any) -> bool:
    """Return whether an operator gives Python a tensor's value, directly or as the shape of a boolean selection."""
    if func is aten.index.Tensor:
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    return torch.Tag.data_dependent_output in func.tags or torch.Tag.dynamic_output_shape in func.tags


class _ConversionGuard(TorchFunctionMode):
    """Refuses conversions to NumPy and to lists, which call no operator."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.__array__):
            raise RuntimeError(f"it reads a tensor's value with `{func.__name__}`")
        return func(*args, **(kwargs or {}))
