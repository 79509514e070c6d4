"""HP-TCN, the streaming network: dilated causal convolutions over one hand's pose and motion."""

from typing import Annotated

from keras import initializers, layers
from pydantic import Field

from handgcn_zoo.architectures.blocks import Count, Rate, Width, apply_dropout
from handgcn_zoo.architectures.registry import register_architecture
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.streaming import Lagged, StepFeatures


@register_architecture("hp_tcn", modalities=["joint"], streaming=True)
def hp_tcn(
    x: Tensor,
    *,
    width: Width = 96,
    dilations: Annotated[tuple[Count, ...], Field(max_length=64)] = (1, 2, 4, 8, 16, 8),
    dropout: tuple[Rate, Rate] = (0.05, 0.1),
) -> Tensor:
    """Map steps, `(batch, steps, 22, 3)`, to `(batch, steps, features)`.

    No layer has a bias, so a history without a hand is all zeros, and so is the state that a stream starts from.

    Args:
        x: The joints, 20 times a second; zeros without a hand.
        width: Channels.
        dilations: One for each residual block. The receptive field is twice their sum, in steps.
        dropout: Rates for the input's channels, and for each block's.
    """
    input_rate, block_rate = dropout
    x = StepFeatures(name="features")(x)
    x = apply_dropout(x, input_rate, "input_dropout", whole_channels=True)
    x = _create_relu_layer(2 * width, "entry")(x)
    x = _create_linear_layer(width, variance_scale=2, name="narrow")(x)
    for index, dilation in enumerate(dilations):
        name = f"block{index + 1}"
        y = Lagged(dilation, name=f"{name}_past")(x)
        y = _create_relu_layer(width, f"{name}_temporal")(y)
        y = apply_dropout(y, block_rate, f"{name}_dropout", whole_channels=True)
        y = _create_linear_layer(width, variance_scale=0.1, name=f"{name}_mix")(y)
        x = layers.Add()([x, y])
    return x


def _create_relu_layer(units: int, name: str) -> layers.Dense:
    return layers.Dense(units, "relu", use_bias=False, kernel_initializer="he_normal", name=name)


def _create_linear_layer(units: int, variance_scale: float, name: str) -> layers.Dense:
    initializer = initializers.VarianceScaling(variance_scale)
    return layers.Dense(units, use_bias=False, kernel_initializer=initializer, name=name)
