"""The device that the backend computes on, and its float32 precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras


def is_accelerator_in_use() -> bool:
    """Return whether new tensors go to a device other than the CPU."""
    tensor = keras.ops.zeros(())
    return "cpu" not in str(tensor.device).lower()


def get_device_name() -> str:
    """Return the model name of the accelerator in use, or `cpu`."""
    if not is_accelerator_in_use():
        return "cpu"
    device = keras.ops.zeros(()).device
    match keras.backend.backend():
        case "jax":
            return device.device_kind
        case "torch":
            import torch

            return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
        case _:
            import tensorflow as tf

            details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
            return details.get("device_name", device)


@contextmanager
def use_tensor_float32(enabled: bool) -> Iterator[None]:
    """Let a GPU multiply float32 matrices in TensorFloat-32 within the block, or forbid it."""
    match keras.backend.backend():
        case "jax":
            import jax

            # JAX's default is TensorFloat-32. A precision that the user has set is preserved.
            precision = jax.config.jax_default_matmul_precision if enabled else "highest"
            with jax.default_matmul_precision(precision):
                yield
        case "torch":
            import torch

            previous_precision = torch.backends.cuda.matmul.fp32_precision
            if not enabled or previous_precision == "none":
                torch.backends.cuda.matmul.fp32_precision = "tf32" if enabled else "ieee"
            try:
                yield
            finally:
                torch.backends.cuda.matmul.fp32_precision = previous_precision
        case _:
            import tensorflow as tf

            was_enabled = tf.config.experimental.tensor_float_32_execution_enabled()
            tf.config.experimental.enable_tensor_float_32_execution(enabled and was_enabled)
            try:
                yield
            finally:
                tf.config.experimental.enable_tensor_float_32_execution(was_enabled)
