"""Inspection of a member network: its FLOPs, its learned adjacencies and its salient positions."""

import itertools
import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import record_flops
from handgcn_zoo.layers.dagc import DAGC
from handgcn_zoo.layers.neighbours import Neighbours
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

_KERAS_LINEAR_LAYERS = (keras.layers.Dense, keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D)


def compute_adjacency_changes(member: keras.Model) -> dict[str, Array]:
    """Return, by block, the learned adjacency minus the initial one, summed over subsets."""
    differences = {}
    for layer in member.layers:
        if isinstance(layer, DAGC):
            adjacency = layer.adjacency
        elif isinstance(layer, Neighbours) and layer.learn != "nothing":
            adjacency = layer.effective_adjacency()
        else:
            continue
        difference = ops.convert_to_numpy(adjacency) - layer.initial_adjacency
        differences[layer.name.removesuffix("_graph")] = difference.sum(axis=0)
    if not differences:
        raise HandGCNError("This model's graph is fixed, so it has learned no adjacency.")
    return differences


def count_flops(model: keras.Model, members: Sequence[keras.Model], hands: int, steps: int) -> int | None:
    """Return the FLOPs of one clip's matrix products, or `None` if a layer has some that cannot be counted."""
    with record_flops() as flop_counts:
        model(np.ones((1, *model.input_shape[1:]), np.float32), training=False)
    for layer in itertools.chain.from_iterable(member.layers for member in members):
        is_builtin = type(layer).__module__.startswith("handgcn_zoo.layers.")
        if isinstance(layer, _KERAS_LINEAR_LAYERS):
            position_count = math.prod(steps if size is None else size for size in layer.output.shape[1:-1])
            flop_counts.append(2 * hands * position_count * math.prod(layer.kernel.shape))
        elif not is_builtin and any(len(weight.shape) > 1 for weight in layer.weights):
            return None
    return int(sum(flop_counts))


def count_salient_positions(maps: Mapping[str, Array], frame_count: int, joint_count: int) -> Array:
    """Return `(frames, joints)`: how many SLCAM layers select each position in one clip's attention maps.

    Two hands are averaged. A selection after a stride is divided equally among the input frames that it covers.
    """
    layer_counts = []
    for key, selections in maps.items():
        if key.rpartition("/")[2].startswith("positions") and selections.shape[-1] == joint_count:
            counts = selections.reshape(-1, *selections.shape[-2:]).mean(axis=0)
            stride = math.ceil(frame_count / len(counts))
            layer_counts.append(np.repeat(counts / stride, stride, axis=0)[:frame_count])
    if not layer_counts:
        raise HandGCNError("This model has no SLCAM layer. Use one that has, such as stda_gcn_shrec14.")
    return np.sum(layer_counts, axis=0)
