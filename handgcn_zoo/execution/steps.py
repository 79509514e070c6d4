"""The inference and training steps of whichever backend is in use."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np

from handgcn_zoo.execution.devices import is_accelerator_in_use

MAX_CLIPS_PER_EXECUTION = 1024

PredictFunction = Callable[[Any], Any]
"""Maps a NumPy array, or a nested structure of them, to another."""


def create_predict_function(model: keras.Model) -> PredictFunction:
    """Return a function from a batch to `model`'s output. It reads the current weights, and is thread-safe."""
    backend = keras.backend.backend()
    if backend == "tensorflow" or model.run_eagerly:
        return model.predict_on_batch
    if backend == "jax":
        return _create_jax_predict_function(model)
    from handgcn_zoo.execution import torch_steps

    return torch_steps.create_predict_function(model)


def _create_jax_predict_function(model: keras.Model) -> PredictFunction:
    # Keras's own function donates every variable and assigns it back. That takes longer than a clip does on a GPU,
    # and deletes the buffers that another thread is reading.
    import jax

    variables = model.trainable_variables + model.non_trainable_variables

    @jax.jit
    def compute_output(values: list[jax.Array], batch: Any) -> Any:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return model(batch, training=False)

    def predict_batch(batch: Any) -> Any:
        values = [variable.value for variable in variables]
        return keras.tree.map_structure(np.array, compute_output(values, batch))

    return predict_batch


def install_train_function(model: keras.Model) -> None:
    """On PyTorch, make `fit` and `train_on_batch` of a compiled `model` replay a trace, until it is compiled again."""
    if keras.backend.backend() != "torch" or model.run_eagerly:
        return
    import torch

    from handgcn_zoo.execution import torch_steps

    if not torch.distributed.is_initialized():
        model.train_function = torch_steps.create_train_function(model)


def choose_steps_per_execution(steps_per_epoch: int, batch_size: int) -> int:
    """Return how many training steps JAX should run in one `scan` on an accelerator, and otherwise 1.

    It divides `steps_per_epoch`, since Keras would take a remainder from the next epoch's batches.
    """
    if keras.backend.backend() != "jax" or not is_accelerator_in_use():
        return 1
    limit = max(MAX_CLIPS_PER_EXECUTION // batch_size, 1)
    return max(count for count in range(1, limit + 1) if steps_per_epoch % count == 0)


def create_synchronization_callbacks() -> list[keras.callbacks.Callback]:
    """Return the callbacks that make `fit` wait for each step on a CPU, and for none on an accelerator.

    Keras waits if a callback reads a step's logs. On a CPU, JAX would otherwise hold two steps' buffers at once.
    """
    if is_accelerator_in_use():
        return []
    return [keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None)]


def name_torch_parameters(model: keras.Model, variables: Mapping[str, keras.Variable]) -> None:
    """On PyTorch, key `model`'s parameters and `state_dict` by the names in `variables`.

    Keras keys them by path, in which it numbers unnamed layers and seed generators through the whole process.
    """
    if keras.backend.backend() == "torch":
        model.torch_params.clear()
        model.torch_params.update({name: variable.value for name, variable in variables.items()})
