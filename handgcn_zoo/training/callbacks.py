"""Adapting a user's Keras callbacks to a run, which calls `fit` once for each member.

Keras's own callbacks assume a single `fit` of the final model, with a learning rate that they may set.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from keras.callbacks import Callback, CSVLogger, EarlyStopping, ModelCheckpoint, TensorBoard

from handgcn_zoo.training.training_log import LogRow
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.imports import import_optional

_SCHEDULE_REASON = "the recipe's schedule sets the learning rate. Use training.drops or training.cooldown_epochs"
_UNSUPPORTED_CALLBACKS = {
    keras.callbacks.ReduceLROnPlateau: _SCHEDULE_REASON,
    keras.callbacks.LearningRateScheduler: _SCHEDULE_REASON,
    keras.callbacks.BackupAndRestore: "a run writes its own checkpoints, and the same call resumes it",
    keras.callbacks.OrbaxCheckpoint: "it would store one member's training graph. Use ModelCheckpoint",
    keras.callbacks.SwapEMAWeights: "a recipe's optimiser keeps no moving average",
}


@dataclass(frozen=True)
class FitContext:
    """One call of `fit`.

    Attributes:
        run_name: The run's name within its experiment. Empty for a single run.
        member_name: What the log calls the network.
        create_snapshot: Returns a `GestureClassifier` of the trained members, with their current weights.
    """

    run_name: str
    member_name: str
    create_snapshot: Callable[[], keras.Model]


def check_callbacks(callbacks: Sequence[Callback], run_name: str, fit_count: int, has_validation: bool) -> None:
    """Raise for a callback that would fail or lose data in a run that calls `fit` `fit_count` times."""
    for callback in callbacks:
        name = type(callback).__name__
        if not isinstance(callback, Callback):
            raise HandGCNError(f"callbacks must be keras.callbacks.Callback instances, got {callback!r}.")
        for callback_class, reason in _UNSUPPORTED_CALLBACKS.items():
            if isinstance(callback, callback_class):
                raise HandGCNError(f"{name} cannot be used: {reason}.")
        if isinstance(callback, TensorBoard):
            import_optional("tensorboard", "tensorboard")
        if isinstance(callback, ModelCheckpoint):
            _check_checkpoint_path(callback.filepath, run_name, fit_count)
        if isinstance(callback, EarlyStopping) or (isinstance(callback, ModelCheckpoint) and callback.save_best_only):
            _check_monitor(name, callback.monitor, has_validation)


def adapt_callbacks(callbacks: Sequence[Callback], context: FitContext, rows: Sequence[LogRow]) -> list[Callback]:
    """Return the callbacks for one `fit`. `rows` are the epochs that a resumed run has already completed."""
    adapted_callbacks = []
    for callback in callbacks:
        if isinstance(callback, ModelCheckpoint):
            callback = _adapt_checkpoint(callback, context, rows)
        elif isinstance(callback, CSVLogger):
            callback = _MemberCSVLogger(callback, context, is_resumed=bool(rows))
        elif isinstance(callback, TensorBoard):
            callback = copy.copy(callback)
            callback.log_dir = "/".join(filter(None, (callback.log_dir, context.run_name, context.member_name)))
        adapted_callbacks.append(callback)
    return adapted_callbacks


def _check_checkpoint_path(path: str, run_name: str, fit_count: int) -> None:
    if fit_count > 1 and "{member}" not in path:
        raise HandGCNError(
            f"The {fit_count} members are trained in turn, so each would overwrite ModelCheckpoint's {path}. "
            'Put {member} in the path, as in "best_{member}.keras", or set train_jointly=true.'
        )
    if run_name and "{run}" not in path:
        raise HandGCNError(
            f"Each run of the experiment would overwrite ModelCheckpoint's {path}. "
            'Put {run} in the path, as in "checkpoints/{run}/best.keras".'
        )


def _check_monitor(callback_name: str, monitor: str, has_validation: bool) -> None:
    if monitor.startswith("val_") and not has_validation:
        raise HandGCNError(
            f"{callback_name} monitors {monitor}, but this run has no validation data: a test set is hidden from "
            'callbacks, and a fine-tune ends on all clips. Monitor "loss", or `train` with held-out data '
            "(data.holdout, or data.train=fit and data.score=validation)."
        )


def _adapt_checkpoint(callback: ModelCheckpoint, context: FitContext, rows: Sequence[LogRow]) -> ModelCheckpoint:
    """Return a copy that saves a classifier, and does not replace a resumed run's best epoch by a worse one."""
    checkpoint = copy.copy(callback)
    checkpoint.filepath = callback.filepath.replace("{run}", context.run_name).replace("{member}", context.member_name)
    checkpoint.set_model = lambda network: callback.__class__.set_model(checkpoint, _SnapshotSaver(network, context))
    column = callback.monitor.replace("val_", "validation_")
    values = [value for row in rows if not math.isnan(value := getattr(row, column, math.nan))]
    if values and Path(checkpoint.filepath).exists():
        # The log has accuracies in percent.
        checkpoint.best = max(values) / 100 if column.endswith("accuracy") else min(values)
    return checkpoint


class _SnapshotSaver:
    """Stands in for a member's training graph, and saves a model that `load` opens."""

    def __init__(self, network: keras.Model, context: FitContext) -> None:
        self._network = network
        self._create_snapshot = context.create_snapshot

    def __getattr__(self, name: str) -> Any:
        return getattr(self._network, name)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self._create_snapshot().save(*args, **kwargs)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        self._create_snapshot().save_weights(*args, **kwargs)


class _MemberCSVLogger(Callback):
    """Makes a `CSVLogger` keep the rows of every `fit`, with columns that tell them apart."""

    def __init__(self, csv_logger: CSVLogger, context: FitContext, is_resumed: bool) -> None:
        super().__init__()
        self._csv_logger = csv_logger
        self._csv_logger.append |= is_resumed
        self._names = {"member": context.member_name}
        if context.run_name:
            self._names["run"] = context.run_name

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._csv_logger.on_train_begin(logs)
        self._csv_logger.append = True

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        self._csv_logger.on_epoch_end(epoch, (logs or {}) | self._names)

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._csv_logger.on_train_end(logs)
