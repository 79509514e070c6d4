"""Keras layers, usable in any model. All are channels last: `(batch, frames, joints, channels)`."""

import keras  # noqa: F401  # First, since its import hook imports every layer, and none may be half-initialised.

from handgcn_zoo.layers.dagc import DAGC
from handgcn_zoo.layers.dynamic_conv import DynamicConv
from handgcn_zoo.layers.multi_scale_temporal import MultiScaleTemporal
from handgcn_zoo.layers.neighbours import Neighbours
from handgcn_zoo.layers.slcam import SLCAM
from handgcn_zoo.layers.temporal_conv import TemporalConv
from handgcn_zoo.skeletons.graph import MEDIAPIPE_EDGES, MEDIAPIPE_JOINTS, adjacency

__all__ = [
    "DAGC",
    "MEDIAPIPE_EDGES",
    "MEDIAPIPE_JOINTS",
    "SLCAM",
    "DynamicConv",
    "MultiScaleTemporal",
    "Neighbours",
    "TemporalConv",
    "adjacency",
]
