"""A dry run: the steps of each run, and its duration on this machine from a few timed steps."""

import itertools
import statistics
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import keras

from handgcn_zoo.datasets.loading import load_splits
from handgcn_zoo.training.jobs import Job, is_finished
from handgcn_zoo.training.optimizers import count_calls_per_step
from handgcn_zoo.training.run import TrainingRun
from handgcn_zoo.training.run_directory import check_run_directory

WARMUP_CALL_COUNT = 2
"""These first calls of the training function trace or compile it."""
MIN_TIMED_CALL_COUNT = 3
MIN_TIMED_SECONDS = 2


@dataclass(frozen=True)
class RunEstimate:
    """What one run would do.

    Attributes:
        directory: Where it would be written.
        title: Its recipe, with the overrides.
        step_count: The optimiser's steps, over all members.
        seconds: The time to build, compile and train it from its first epoch, without scoring; 0 if it has finished.
    """

    directory: Path
    title: str
    step_count: int
    seconds: float


class _Timing(NamedTuple):
    startup_seconds: float
    call_seconds: float


def estimate_runs(jobs: Iterable[Job]) -> list[RunEstimate]:
    """Return an estimate for each distinct run of `jobs`. Nothing is written in their directories."""
    call_counts: dict[tuple[str, int], int] = {}
    timings: dict[str, _Timing] = {}
    estimates = []
    for directory, run in _generate_runs(jobs):
        has_finished = is_finished(directory) and not run.recipe.refit
        if has_finished:
            check_run_directory(directory, run.record)
        # Seeds and folds share the timing. Folds of one size also share the call count.
        network_key = run.recipe.model_dump_json(exclude={"description": True, "training": {"seed"}})
        size_key = (network_key, len(run.splits.train))
        is_timed = not has_finished and network_key not in timings
        if is_timed or size_key not in call_counts:
            probe = _run_probe(run, is_timed)
            call_counts[size_key] = probe.call_count
            if is_timed:
                timings[network_key] = probe.compute_timing()
        network_count = 1 if run.recipe.train_jointly else len(run.network.streams)
        call_count = network_count * call_counts[size_key]
        seconds = 0.0
        if not has_finished:
            timing = timings[network_key]
            seconds = network_count * timing.startup_seconds + call_count * timing.call_seconds
        step_count = call_count // count_calls_per_step(run.recipe.training)
        estimates.append(RunEstimate(directory, run.title, step_count, seconds))
    return estimates


def _generate_runs(jobs: Iterable[Job]) -> Iterator[tuple[Path, TrainingRun]]:
    """Yield each run once, although the rows of a table may share it."""
    directories = set()
    for job in jobs:
        for directory, run in job.plan_runs().items():
            if directory in directories:
                continue
            directories.add(directory)
            if run.splits.scored or not run.recipe.refit:
                yield directory, run
            if run.recipe.refit:
                all_data = load_splits(job.source, run.recipe.data.model_copy(update={"holdout": 0}))
                yield directory, replace(run, title=f"{run.title}, refit on all clips", splits=all_data)


class _ProbeFinished(Exception):
    """Ends a probed run before its other members are trained, and before it is scored."""


class _Probe(keras.callbacks.Callback):
    """Reads the number of calls in the first member's training and, with `is_timed`, times its first calls."""

    def __init__(self, is_timed: bool) -> None:
        super().__init__()
        self.call_count = 0
        self._is_timed = is_timed
        self._start_time = time.perf_counter()
        self._call_end_times: list[float] = []

    def on_train_begin(self, logs: Any = None) -> None:
        self.call_count = self.params["epochs"] * self.params["steps"]
        if not self._is_timed:
            raise _ProbeFinished

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._call_end_times.append(time.perf_counter())
        times = self._call_end_times[WARMUP_CALL_COUNT - 1 :]
        if len(times) > MIN_TIMED_CALL_COUNT and times[-1] - times[0] >= MIN_TIMED_SECONDS:
            raise _ProbeFinished

    def on_train_end(self, logs: Any = None) -> None:
        raise _ProbeFinished

    def compute_timing(self) -> _Timing:
        times = self._call_end_times[WARMUP_CALL_COUNT - 1 :]
        intervals = [end - start for start, end in itertools.pairwise(times)]
        call_seconds = statistics.median(intervals or [0])
        elapsed_seconds = self._call_end_times[-1] - self._start_time
        return _Timing(elapsed_seconds - len(self._call_end_times) * call_seconds, call_seconds)


def _run_probe(run: TrainingRun, is_timed: bool) -> _Probe:
    probe = _Probe(is_timed)
    with suppress(_ProbeFinished):
        replace(run, callbacks=[probe]).execute(None)
    keras.backend.clear_session()
    return probe
