"""A run's state after an epoch, in one HDF5 file."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np

from handgcn_zoo.models.weights import assign_weights, get_named_weights
from handgcn_zoo.presets.hdf5 import read_arrays, write_arrays
from handgcn_zoo.presets.migrations import FORMAT_VERSION, check_version
from handgcn_zoo.training.training_log import LogRow
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import write_atomically
from handgcn_zoo.utils.typing import Array


def _get_state_variables(network: keras.Model) -> dict[str, keras.Variable]:
    variables = {f"weights/{name}": weight for name, weight in get_named_weights(network).items()}
    weight_ids = {id(weight) for weight in network.weights}
    seeds = [variable for variable in network.non_trainable_variables if id(variable) not in weight_ids]
    variables |= {f"seeds/{index}": seed for index, seed in enumerate(seeds)}
    # Between epochs the gradient accumulators are empty.
    moments = [variable for variable in network.optimizer.variables if "gradient_accumulator" not in variable.name]
    return variables | {f"optimizer/{index}": variable for index, variable in enumerate(moments)}


def save_checkpoint(path: Path, network: keras.Model, log: list[LogRow]) -> None:
    """Store the weights, the dropout seeds, the optimiser with its step count, and a log row for each epoch so far."""
    arrays = {name: np.asarray(variable.numpy()) for name, variable in _get_state_variables(network).items()}
    arrays |= {"log": np.array(log), "format_version": np.array(FORMAT_VERSION)}
    arrays["sha256"] = _compute_checksum(arrays)
    with write_atomically(path, overwrite=True) as temporary_path:
        write_arrays(temporary_path, arrays)


def _compute_checksum(arrays: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(repr((name, arrays[name].shape)).encode())
        digest.update(arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _read_checkpoint(path: Path) -> dict[str, Array]:
    """Return a checkpoint's arrays, verified. HDF5 has no checksum of its own, nor had format versions 1 and 2."""
    remedy = "Delete it to train this member from the start."
    try:
        arrays = read_arrays(path)
    except HandGCNError as error:
        raise HandGCNError(f"{error}. {remedy}") from error
    checksum = arrays.pop("sha256", None)
    if checksum is not None and not np.array_equal(checksum, _compute_checksum(arrays)):
        raise HandGCNError(f"{path} is damaged: it fails its checksum. {remedy}")
    if "format_version" not in arrays or np.ndim(arrays.get("log", 0)) != 2:
        raise HandGCNError(f"{path} is damaged: it has no format_version or no log. {remedy}")
    return arrays


def restore_checkpoint(path: Path, network: keras.Model) -> list[LogRow]:
    """Put a checkpoint into a compiled network, and return its log."""
    arrays = _read_checkpoint(path)
    with add_error_context(path):
        check_version(arrays.get("format_version"))
        state = _get_state_variables(network)
        assign_weights(state, {name: array for name, array in arrays.items() if name in state})
    return [LogRow(*row) for row in arrays["log"].tolist()]
