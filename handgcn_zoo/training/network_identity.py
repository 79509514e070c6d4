"""A hash of a built network that is the same on every backend, in every process and for any weights."""

import hashlib
import inspect
import itertools
import json
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import keras
import numpy as np

from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.models import builder
from handgcn_zoo.presets.manifest import ModelSpec, Network
from handgcn_zoo.skeletons.labels import NONE_LABEL

_LIBRARY_PACKAGES = ("keras", "handgcn_zoo")
"""Their code is not hashed, so that a run resumes after an upgrade."""
_VOLATILE_KEYS = ("name", "module", "seed", "shared_object_id")


def compute_network_fingerprint(network: Network) -> str:
    """Build one member, and hash its operations, their settings and connections, and the code of a user's layers."""
    settings = {name: getattr(network, name) for name in Network.model_fields}
    spec = ModelSpec(**settings, labels=("gesture", NONE_LABEL))
    spec = get_architecture(network.architecture).resolve_network(spec)
    member = builder.build_member(spec, next(iter(spec.streams)))
    description = json.dumps(_describe_graph(member), sort_keys=True)
    return hashlib.sha256(description.encode()).hexdigest()[:32]


def _describe_graph(graph: keras.Function) -> list[Any]:
    """List the calls in execution order. Tensors and operations are numbered, since Keras's names vary by build."""
    indices: dict[int, int] = {}

    def get_index(item: object) -> int:
        return indices.setdefault(id(item), len(indices))

    def describe_argument(argument: object) -> Any:
        if isinstance(argument, keras.KerasTensor):
            return {"tensor": get_index(argument)}
        return _describe_value(argument)

    calls = []
    for depth in sorted(graph._nodes_by_depth, reverse=True):
        for node in graph._nodes_by_depth[depth]:
            arguments = keras.tree.flatten([node.arguments.args, node.arguments.kwargs])
            inputs = [describe_argument(argument) for argument in arguments if argument is not None]
            outputs = [(get_index(tensor), tensor.shape) for tensor in node.outputs]
            calls.append([get_index(node.operation), _describe_operation(node.operation), inputs, outputs])
    return calls


def _describe_operation(operation: keras.Operation) -> Any:
    if isinstance(operation, keras.Function):
        return _describe_graph(operation)
    description: dict[str, Any] = {"class": type(operation).__name__, "code": _describe_methods(type(operation))}
    functions = {name: getattr(operation, name, None) for name in ("function", "activation")}
    description["functions"] = _describe_value(functions)
    if not isinstance(operation, keras.Sequential):
        with suppress(NotImplementedError):  # A user's layer need not be serializable.
            description["config"] = _describe_value(operation.get_config())
    if isinstance(operation, keras.Layer):
        description["weights"] = sorted((tuple(weight.shape), weight.trainable) for weight in operation.weights)
        sublayers = operation._flatten_layers(include_self=False, recursive=False)
        description["sublayers"] = [_describe_operation(layer) for layer in sublayers]
    return description


def _describe_methods(operation_class: type) -> list[Any]:
    # The backend's own base classes follow Keras's in the method resolution order.
    user_classes = itertools.takewhile(lambda base: not _is_library_code(base), operation_class.__mro__)
    attributes = itertools.chain.from_iterable(vars(base).values() for base in user_classes)
    return [_describe_value(attribute) for attribute in attributes if isinstance(attribute, FunctionType)]


def _is_library_code(item: type | FunctionType) -> bool:
    return (item.__module__ or "").partition(".")[0] in _LIBRARY_PACKAGES


def _describe_value(value: object) -> Any:
    """Return `value` as JSON data, without names and memory addresses."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return f"{value:.5g}"
        case np.ndarray() | np.generic():
            return _describe_value(value.tolist())
        case {"class_name": "__lambda__"} | {"config": {"trainable": _}}:
            # A serialized function holds line numbers, and a serialized sublayer names. Both are described separately.
            return None
        case dict():
            # A new release usually adds its config keys with one of these defaults.
            items = {key: item for key, item in value.items() if item is not None and item is not False}
            return {str(key): _describe_value(item) for key, item in items.items() if key not in _VOLATILE_KEYS}
        case list() | tuple():
            return [_describe_value(item) for item in value]
        case slice():
            return _describe_value([value.start, value.stop, value.step])
        case FunctionType():
            return _describe_function(value)
        case CodeType():
            return [value.co_code.hex(), value.co_names, _describe_value(value.co_consts)]
        case _ if keras.ops.is_tensor(value):
            return _describe_value(keras.ops.convert_to_numpy(value))
        case _:
            return type(value).__name__


def _describe_function(function: FunctionType) -> Any:
    if _is_library_code(function):
        return function.__name__
    captured = inspect.getclosurevars(function).nonlocals
    constants = {name: value for name, value in captured.items() if isinstance(value, int | float | str)}
    return _describe_value([function.__code__, function.__defaults__, function.__kwdefaults__, constants])
