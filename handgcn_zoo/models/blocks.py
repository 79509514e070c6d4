"""The blocks of a member network, found from its layers' names."""

import re
from collections import defaultdict

import keras

from handgcn_zoo.layers.base import HEAD_NAME, Tensor

_BLOCK_LAYER_NAME = re.compile(r"(\w*?block\d+)(_|$)")
_BLOCK_ENDINGS = ("Add", "Relu", "ReLU")
"""The classes of the operations that finish a block after its last named layer."""


def find_blocks(member: keras.Model) -> dict[str, list[keras.Layer]]:
    """Return each block's layers, in execution order.

    `block1_graph` and `block1_temporal` belong to `block1`. In a network without such names, each layer that has
    weights is a block, since the names that Keras generates differ between builds.
    """
    blocks = defaultdict[str, list[keras.Layer]](list)
    for layer in member.layers:
        if match := _BLOCK_LAYER_NAME.match(layer.name):
            blocks[match[1]].append(layer)
    if blocks:
        return dict(blocks)
    weighted_layers = [layer for layer in member.layers if layer.weights and layer.name != HEAD_NAME]
    return {f"block{number}": [layer] for number, layer in enumerate(weighted_layers, 1)}


def find_block_outputs(member: keras.Model) -> dict[str, Tensor]:
    """Return each block's output: that of its last layer, after any residual sum and ReLU that follow it."""
    nodes = []
    for depth in sorted(member._nodes_by_depth, reverse=True):
        nodes += member._nodes_by_depth[depth]
    outputs = {}
    for name, layers in find_blocks(member).items():
        output = [node for node in nodes if node.operation in layers][-1].outputs[-1]
        for ending in _BLOCK_ENDINGS:
            consumers = [node for node in nodes if any(tensor is output for tensor in node.input_tensors)]
            if len(consumers) == 1 and type(consumers[0].operation).__name__ == ending:
                [output] = consumers[0].outputs
        outputs[name] = output
    return outputs
