"""The input-dependent weights that DAGC, the dynamic convolutions and SLCAM compute for each clip."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import keras
import numpy as np
from keras import ops

from handgcn_zoo.execution.steps import create_predict_function
from handgcn_zoo.layers.base import Tensor, record_attention_maps
from handgcn_zoo.models.blocks import find_blocks
from handgcn_zoo.models.builder import split_hand_axis
from handgcn_zoo.models.subnetwork import Subnetwork
from handgcn_zoo.utils.typing import Array


class _AttentionModel(keras.Model):
    """Maps prepared clips to the attention maps that `network`'s layers report, as a step that can be traced."""

    def __init__(self, network: Subnetwork, per_channel: bool) -> None:
        super().__init__(name="attention_maps")
        self.network = network
        self.per_channel = per_channel
        self.prefixes = _name_layers(network.get_members())
        self.built = True

    def call(self, clips: Tensor, training: bool = False) -> dict[str, Tensor]:
        with record_attention_maps() as records:
            self.network(clips, training=False)
        maps = {}
        key_counts = Counter[str]()
        for layer, name, values in records:
            key = f"{self.prefixes[str(id(layer))]}/{name}"
            key_counts[key] += 1
            if key_counts[key] > 1:
                key = f"{key}#{key_counts[key]}"
            if name == "adjacency" and not self.per_channel:
                values = ops.mean(values, axis=2)
            maps[key] = split_hand_axis(ops.cast(values, "float32"), self.network.spec.hands)
        return maps


def compute_attention_maps(network: Subnetwork, batches: Iterable[Array], per_channel: bool) -> dict[str, Array]:
    """Run a classifier's logit model on batches of prepared clips, and return the maps in the order of the blocks."""
    model = _AttentionModel(network, per_channel)
    predict_batch = create_predict_function(model)
    parts = defaultdict[str, list[Array]](list)
    for batch in batches:
        for key, values in predict_batch(batch).items():
            parts[key].append(values)
    prefixes = list(model.prefixes.values())
    keys = sorted(parts, key=lambda key: (prefixes.index(key.rpartition("/")[0]), key))
    return {key: np.concatenate(parts[key]) for key in keys}


def _name_layers(members: Sequence[keras.Model]) -> dict[str, str]:
    """Return `member/block` by the `id` of every layer and sublayer. A layer outside the blocks gives its own name."""
    prefixes = {}
    for member in members:
        block_names: dict[str, str] = {}
        for block_name, layers in find_blocks(member).items():
            block_names |= dict.fromkeys((layer.name for layer in layers), block_name)
        for layer in member.layers:
            for sublayer in layer._flatten_layers():
                prefixes[str(id(sublayer))] = f"{member.name}/{block_names.get(layer.name, layer.name)}"
    return prefixes
