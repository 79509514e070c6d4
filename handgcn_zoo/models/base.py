"""What a classifier has in common with the subnetworks that share its weights."""

import itertools
from collections import defaultdict
from typing import Any

import keras

from handgcn_zoo.execution.steps import name_torch_parameters
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.models.weights import name_variables
from handgcn_zoo.presets.manifest import ModelSpec

_name_counters = defaultdict[str, "itertools.count[int]"](itertools.count)


def create_unique_name(prefix: str) -> str:
    """Return `prefix`, then `prefix_1` and so on. Keras requires distinct names within a graph."""
    index = next(_name_counters[prefix])
    return f"{prefix}_{index}" if index else prefix


class ClipModel(keras.Model):
    """A functional model whose input is a batch of prepared clips.

    Attributes:
        spec: Describes that input and its preprocessing.
        training: PyTorch's mode, which `train()` and `eval()` set. It applies to calls without a `training` argument.
    """

    training: bool

    def __init__(self, spec: ModelSpec, clips: Tensor, outputs: Any, **kwargs: Any) -> None:
        super().__init__(clips, outputs, **kwargs)
        self.spec = spec
        self.training = False
        # Inside a mixed-precision model, Keras would round the clips before they are centred.
        self.autocast = False
        name_torch_parameters(self, name_variables(self.variables))

    def call(self, inputs: Tensor, training: bool | None = None, mask: Tensor = None) -> Any:
        if training is None and self.training:
            # Keras passes `training` on to the layers in `__call__`, not in `call`.
            return self(inputs, training=True)
        return super().call(inputs, training=training, mask=mask)

    def get_classifier(self) -> Any:
        """Return the `GestureClassifier` that owns the weights."""
        raise NotImplementedError
