"""The TD-GCN authors' weight initialisation, which the `paper/` recipes of TD-GCN and STDA-GCN follow."""

import math
from collections.abc import Iterator

import keras

from handgcn_zoo.layers.dagc import DAGC
from handgcn_zoo.layers.dynamic_conv import KernelMixer
from handgcn_zoo.layers.multi_scale_temporal import MultiScaleTemporal
from handgcn_zoo.layers.temporal_conv import TemporalConv


def initialize_by_fan_out(member: keras.Model) -> None:
    """Draw the kernels of `member`'s graph, temporal and dense layers from a normal with variance `2 / fan_out`."""
    for layer in member.layers:
        for kernel, fan_out in _get_fan_outs(layer):
            initializer = keras.initializers.RandomNormal(stddev=math.sqrt(2 / fan_out))
            kernel.assign(initializer(kernel.shape))


def _get_fan_outs(layer: keras.Layer) -> Iterator[tuple[keras.Variable, float]]:
    """Yield each kernel with its fan-out. A kernel that serves several subsets or branches has that of one."""
    match layer:
        case DAGC():
            yield _get_mixer_fan_out(layer.query, layer.query_channels)
            yield _get_mixer_fan_out(layer.value, layer.filters)
            yield _get_mixer_fan_out(layer.expand, layer.filters)
        case MultiScaleTemporal():
            if layer.is_dynamic:
                yield _get_mixer_fan_out(layer.entry.mixer, layer.branch_filters)
            else:
                yield layer.entry.kernel, layer.branch_filters
            yield from _get_fan_outs(layer.near)
            yield from _get_fan_outs(layer.far)
        case TemporalConv():
            yield layer.kernel, layer.filters * layer.kernel_size
        case keras.layers.Dense():
            yield layer.kernel, layer.units


def _get_mixer_fan_out(mixer: KernelMixer, filters: int) -> tuple[keras.Variable, float]:
    # The initial attention averages the kernels, which divides their variance by their count.
    return mixer.kernels, filters / mixer.kernel_count
