"""The one training loop."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from handgcn_zoo.execution.hints import expect_calls
from handgcn_zoo.execution.steps import choose_steps_per_execution, create_synchronization_callbacks
from handgcn_zoo.tasks.base import Batch, DataLoader, Task
from handgcn_zoo.training.callbacks import FitContext, adapt_callbacks
from handgcn_zoo.training.checkpoints import restore_checkpoint, save_checkpoint
from handgcn_zoo.training.config import Training
from handgcn_zoo.training.optimizers import Schedule, compile_network, count_calls_per_step, count_micro_batches
from handgcn_zoo.training.prefetch import prefetch_batches
from handgcn_zoo.training.training_log import LogRow, TrainingLog
from handgcn_zoo.utils.errors import HandGCNError

MAX_CHECKPOINT_TIME_FRACTION = 0.03
"""An epoch's checkpoint is skipped while writing them would take more than this fraction of the time."""


@dataclass(frozen=True)
class Trainer:
    """Trains networks on the batches of `data_loader`, with the loss of `task`.

    Attributes:
        validation_batch: Scored after every epoch.
        validation_is_test: Log that score as `test_accuracy`, and hide it from `callbacks`.
        callbacks: The caller's own.
    """

    task: Task[Any]
    data_loader: DataLoader
    settings: Training
    steps_per_epoch: int
    validation_batch: Batch | None = None
    validation_is_test: bool = False
    callbacks: Sequence[keras.callbacks.Callback] = ()

    def train(
        self,
        network: keras.Model,
        context: FitContext,
        member_index: int,
        log: TrainingLog,
        checkpoint_path: Path | None = None,
    ) -> int:
        """Train `network`, and return the number of epochs that it has completed.

        Args:
            network: From `build_training_model`.
            context: Its name for the progress bar and `log`, and what the caller's callbacks need.
            member_index: Seeds the batches, so that the members of one model make different errors.
            log: Gets a row for every epoch.
            checkpoint_path: Written between epochs, and resumed from if it exists.
        """
        name = context.member_name
        settings = self.settings
        calls_per_epoch = self.steps_per_epoch * count_calls_per_step(settings)
        schedule = Schedule(settings, self.steps_per_epoch)
        loss = self.task.create_loss(self.data_loader)
        compile_network(network, settings, schedule, loss, self.task.create_metric())
        if not self.callbacks:  # The caller's may need to see each step.
            network.steps_per_execution = choose_steps_per_execution(calls_per_epoch, settings.batch_size)

        rows = []
        if checkpoint_path and checkpoint_path.exists():
            rows = restore_checkpoint(checkpoint_path, network)
        first_epoch = len(rows)
        # The optimiser counts calls, and another machine may split a step into another number of them.
        network.optimizer.variables[0].assign(first_epoch * calls_per_epoch)
        log.update(name, rows)
        if first_epoch >= settings.epochs:
            return first_epoch

        progress_bar = tqdm(
            desc=name,
            total=settings.epochs * calls_per_epoch,
            initial=first_epoch * calls_per_epoch,
            unit="step",
            mininterval=0.2 if sys.stderr.isatty() else 15,
        )
        recorder = _EpochRecorder(self, schedule, rows, name, log, checkpoint_path, progress_bar, network)
        batches = prefetch_batches(self._generate_batches(member_index, first_epoch), network.steps_per_execution + 1)
        with progress_bar, closing(batches), expect_calls((settings.epochs - first_epoch) * calls_per_epoch):
            network.fit(
                self._generate_calls(batches, progress_bar),
                epochs=settings.epochs,
                initial_epoch=first_epoch,
                steps_per_epoch=calls_per_epoch,
                validation_data=self.validation_batch,
                validation_batch_size=settings.batch_size // count_micro_batches(settings),
                callbacks=[
                    keras.callbacks.LambdaCallback(on_epoch_end=recorder.record_epoch),
                    *create_synchronization_callbacks(),
                    *adapt_callbacks(self.callbacks, context, rows),
                ],
                shuffle=False,
                verbose=0,
            )
        return len(rows)

    def _generate_batches(self, member_index: int, first_epoch: int) -> Iterator[Batch]:
        for epoch in range(first_epoch, self.settings.epochs):
            yield from self.data_loader.generate_epoch(self.steps_per_epoch, (self.settings.seed, member_index, epoch))

    def _generate_calls(self, batches: Iterable[Batch], progress_bar: tqdm[Any]) -> Iterator[Batch]:
        """Yield the input of each call of the training function: a micro-batch, twice if sharpness-aware."""
        micro_batch_count = count_micro_batches(self.settings)
        repeat_count = count_calls_per_step(self.settings) // micro_batch_count
        for inputs, targets in batches:
            input_parts = np.array_split(inputs, micro_batch_count)
            target_parts = np.array_split(targets, micro_batch_count)
            for micro_batch in zip(input_parts, target_parts, strict=True):
                for _ in range(repeat_count):
                    # Not in a callback on each batch, which would make Keras wait for every step of a GPU.
                    progress_bar.update()
                    yield micro_batch


@dataclass
class _EpochRecorder:
    """Writes each epoch to the log, the checkpoint and the progress bar."""

    trainer: Trainer
    schedule: Schedule
    rows: list[LogRow]
    name: str
    log: TrainingLog
    checkpoint_path: Path | None
    progress_bar: tqdm[Any]
    network: keras.Model

    def __post_init__(self) -> None:
        self._epoch_start_time = self._next_checkpoint_time = time.perf_counter()

    def record_epoch(self, epoch: int, logs: dict[str, Any]) -> None:
        if not np.isfinite(logs["loss"]):
            raise HandGCNError(f"Training diverged in epoch {epoch + 1}. Lower training.learning_rate.")
        self.rows.append(self._create_row(epoch + 1, logs))
        epoch_count = self.trainer.settings.epochs
        now = time.perf_counter()
        if self.checkpoint_path and (now >= self._next_checkpoint_time or epoch + 1 == epoch_count):
            save_checkpoint(self.checkpoint_path, self.network, self.rows)
            self._next_checkpoint_time = now + (time.perf_counter() - now) / MAX_CHECKPOINT_TIME_FRACTION
        self.log.update(self.name, self.rows)
        self.progress_bar.set_postfix(epoch=f"{epoch + 1}/{epoch_count}", loss=f"{logs['loss']:.3f}", refresh=False)
        self._epoch_start_time = time.perf_counter()

    def _create_row(self, epoch_number: int, logs: dict[str, Any]) -> LogRow:
        test_accuracy = np.nan
        if self.trainer.validation_is_test:
            # Later callbacks get this same dict, and must not be able to choose an epoch by it.
            test_accuracy = logs.pop("val_accuracy", np.nan)
            logs.pop("val_loss", None)
        call_count = epoch_number * self.trainer.steps_per_epoch * self.schedule.calls_per_step
        return LogRow(
            epoch=epoch_number,
            loss=logs["loss"],
            accuracy=100 * logs["accuracy"],
            learning_rate=float(self.schedule(call_count - 1)),
            seconds=time.perf_counter() - self._epoch_start_time,
            validation_accuracy=100 * logs.get("val_accuracy", np.nan),
            test_accuracy=100 * test_accuracy,
            validation_loss=logs.get("val_loss", np.nan),
        )
