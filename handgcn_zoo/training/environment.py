"""The seed, precision and devices that a run builds and trains its models with."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import keras

from handgcn_zoo.execution.devices import use_tensor_float32
from handgcn_zoo.models.seeding import use_seed
from handgcn_zoo.training.config import Training
from handgcn_zoo.utils.errors import HandGCNError


@contextmanager
def use_training_environment(settings: Training) -> Iterator[None]:
    """Apply the seed, precision and devices of `settings` during the block, and restore the host's afterwards."""
    distribution = _create_distribution(settings)
    with ExitStack() as stack:
        stack.callback(keras.config.set_dtype_policy, keras.config.dtype_policy())
        stack.callback(keras.distribution.set_distribution, keras.distribution.distribution())
        stack.enter_context(use_seed(settings.seed))  # Batches have generators of their own.
        keras.config.set_dtype_policy(settings.precision)
        keras.distribution.set_distribution(distribution)
        stack.enter_context(use_tensor_float32(True))
        yield


def _create_distribution(settings: Training) -> keras.distribution.DataParallel | None:
    if settings.devices == 1:
        return None
    if keras.backend.backend() != "jax":
        raise HandGCNError("Keras's distribution API needs JAX. Pass --backend jax, or set training.devices=1.")
    devices = keras.distribution.list_devices()
    if len(devices) < settings.devices or settings.batch_size % settings.devices:
        raise HandGCNError(
            f"training.devices is {settings.devices}: it must divide the batch size ({settings.batch_size}) "
            f"and be at most the {len(devices)} that JAX sees."
        )
    return keras.distribution.DataParallel(devices=devices[: settings.devices], auto_shard_dataset=False)
