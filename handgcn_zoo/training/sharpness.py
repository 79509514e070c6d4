"""Sharpness-aware minimisation (Foret et al., 2021), as an optimiser that any backend's own training step can call."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Tensor


def create_sharpness_aware_class(optimizer_class: Any, radius: float) -> Any:
    """Return a subclass of `optimizer_class` that must be given each batch twice, and accumulate over both calls.

    The first gradient only perturbs the weights, by `radius` in its own direction. The second is taken at the
    perturbed weights, and updates the unperturbed ones.
    """

    class SharpnessAware(optimizer_class):
        def build(self, variables: Sequence[keras.Variable]) -> None:
            if not self.built:
                super().build(variables)
                # Checkpoints store these variables under the name "climb".
                self.perturbations = [self.add_variable_from_reference(variable, "climb") for variable in variables]

        def apply(self, grads: Sequence[Tensor], trainable_variables: Sequence[keras.Variable] | None = None) -> None:
            weights = trainable_variables or self._trainable_variables
            gradients = [
                ops.zeros_like(weight) if gradient is None else ops.convert_to_tensor(gradient)
                for weight, gradient in zip(weights, grads, strict=True)
            ]
            call_count = self.variables[0]
            is_second_call = ops.cast(call_count % 2, "float32")
            squared_norm = sum(ops.sum(gradient * gradient) for gradient in gradients)
            ascent_scale = (1 - is_second_call) * radius * ops.rsqrt(squared_norm + 1e-18)
            for weight, perturbation in zip(weights, self.perturbations, strict=True):
                weight.assign_sub(perturbation)
            # Accumulation averages the two calls, so the second gradient is doubled.
            super().apply([2 * is_second_call * gradient for gradient in gradients], weights)
            for weight, perturbation, gradient in zip(weights, self.perturbations, gradients, strict=True):
                perturbation.assign(ascent_scale * gradient)
                weight.assign_add(perturbation)

    return SharpnessAware
