"""From a recipe's `training` section to Keras's optimiser and learning rate schedule."""

import math
from typing import Any

import keras
from keras import ops

from handgcn_zoo.execution.devices import is_accelerator_in_use
from handgcn_zoo.execution.steps import install_train_function
from handgcn_zoo.layers.base import HEAD_NAME, Tensor
from handgcn_zoo.models.weights import MEMBER_SCOPE_PREFIX
from handgcn_zoo.training.config import Training
from handgcn_zoo.training.sharpness import create_sharpness_aware_class

_OPTIMIZER_CLASSES = {
    "adamw": keras.optimizers.AdamW,
    "adam": keras.optimizers.Adam,
    "sgd": keras.optimizers.SGD,
    "muon": keras.optimizers.Muon,
}
_HEAD_PATTERN = rf"^({MEMBER_SCOPE_PREFIX}\w+/)?{HEAD_NAME}/"


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then a cosine or tenfold drops, and a linear cool-down."""

    def __init__(self, settings: Training, steps_per_epoch: int) -> None:
        self._config = {"settings": settings.model_dump(mode="json"), "steps_per_epoch": steps_per_epoch}
        self.peak_rate = settings.learning_rate
        self.calls_per_step = count_calls_per_step(settings)
        self.total_steps = settings.epochs * steps_per_epoch
        self.drop_steps = [epoch * steps_per_epoch for epoch in settings.drops]
        # A run that was shortened on the command line must still finish its warm-up.
        self.warmup_steps = max(min(settings.warmup_epochs * steps_per_epoch, self.total_steps / 2), 1)
        self.cosine_steps = max(settings.cosine_epochs * steps_per_epoch, self.total_steps)
        self.cooldown_steps = settings.cooldown_epochs * steps_per_epoch

    def __call__(self, call_count: Tensor) -> Tensor:
        step = ops.cast(call_count // self.calls_per_step, "float32")
        if self.drop_steps:
            drop_count = sum(ops.cast(step >= drop_step, "float32") for drop_step in self.drop_steps)
            decay = 0.1**drop_count
        else:
            progress = (step - self.warmup_steps) / max(self.cosine_steps - self.warmup_steps, 1)
            decay = (1 + ops.cos(ops.clip(progress, 0, 1) * math.pi)) / 2
        if self.cooldown_steps:
            decay = decay * ops.clip((self.total_steps - step) / self.cooldown_steps, 0, 1)
        warmup = ops.minimum((step + 1) / self.warmup_steps, 1)
        return self.peak_rate * warmup * decay

    def get_config(self) -> dict[str, Any]:
        return self._config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Schedule:
        return cls(Training(**config["settings"]), config["steps_per_epoch"])


def count_micro_batches(settings: Training) -> int:
    """Return the number of parts that a batch is split into."""
    if settings.cpu_batch_size is None or is_accelerator_in_use():
        return 1
    return math.ceil(settings.batch_size / settings.cpu_batch_size)


def count_calls_per_step(settings: Training) -> int:
    """Return the number of gradients in a step: one for each micro-batch, or two if training is sharpness-aware."""
    return count_micro_batches(settings) * (2 if settings.sharpness else 1)


def compile_network(network: keras.Model, settings: Training, schedule: Schedule, loss: Any, metric: Any) -> None:
    """Compile a network that returns logits, and build its optimiser."""
    optimizer = _create_optimizer(settings, schedule)
    if settings.optimizer == "adamw":
        optimizer.exclude_from_weight_decay([weight for weight in network.trainable_weights if not _is_kernel(weight)])
    elif settings.optimizer in ("adam", "sgd"):
        for weight in network.trainable_weights:
            weight.regularizer = weight.regularizer or keras.regularizers.L2(settings.weight_decay / 2)
    network.compile(optimizer, loss, metrics=[metric], jit_compile=settings.xla)
    network.optimizer.build(network.trainable_variables)
    install_train_function(network)


def _create_optimizer(settings: Training, schedule: Schedule) -> keras.Optimizer:
    call_count = count_calls_per_step(settings)
    optimizer_class = _OPTIMIZER_CLASSES[settings.optimizer]
    if settings.sharpness:
        optimizer_class = create_sharpness_aware_class(optimizer_class, settings.sharpness)
    arguments: dict[str, dict[str, Any]] = {
        "adamw": {"weight_decay": settings.weight_decay},
        "adam": {},
        "sgd": {"momentum": 0.9, "nesterov": True},
        "muon": {
            "weight_decay": settings.weight_decay,
            "adam_weight_decay": 0,
            "adam_beta_2": 0.99,
            "exclude_layers": [_HEAD_PATTERN],
        },
    }
    return optimizer_class(
        schedule,
        global_clipnorm=settings.clip_norm,
        gradient_accumulation_steps=call_count if call_count > 1 else None,
        **arguments[settings.optimizer],
    )


def _is_kernel(weight: keras.Variable) -> bool:
    return len(weight.shape) > 1 and "bias" not in weight.name and weight.name != "adjacency"
