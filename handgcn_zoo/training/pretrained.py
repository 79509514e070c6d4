"""Initialising a model from a pretrained one, and freezing what must not change."""

from typing import Any

import numpy as np
from keras import ops

from handgcn_zoo.layers.base import HEAD_NAME
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.transfer import transfer_weights
from handgcn_zoo.tasks.base import HeadMapping
from handgcn_zoo.utils.errors import add_error_context
from handgcn_zoo.utils.typing import Array


def copy_pretrained_weights(model: GestureClassifier, start: GestureClassifier, head_mapping: HeadMapping) -> None:
    """Transfer the weights of `start`, and freeze the head's columns that `head_mapping` keeps."""
    with add_error_context("The starting point"):
        transfer_weights(model, start, head_mapping)
    if head_mapping.is_trainable is not None:
        for member in model.get_members():
            kernel = member.get_layer(HEAD_NAME).kernel
            _freeze_columns(kernel, head_mapping.is_trainable)
            kernel.regularizer = head_mapping.regularizers.get(member.name)


def freeze_backbone(model: GestureClassifier) -> None:
    """Make the members' heads the only trainable layers."""
    for member in model.get_members():
        for layer in member.layers:
            layer.trainable = layer.name == HEAD_NAME


def _freeze_columns(kernel: Any, is_trainable: Array) -> None:
    frozen_value = np.array(kernel.numpy())
    kernel.constraint = lambda variable: ops.where(is_trainable, variable.value, frozen_value)
