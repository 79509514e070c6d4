"""`load_splits`: the data to train on and to score, from any type of source."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from handgcn_zoo.datasets import directory_loader, splits
from handgcn_zoo.datasets.annotations import annotated_streams
from handgcn_zoo.datasets.benchmarks import live_corpus
from handgcn_zoo.datasets.benchmarks.files import SplitName
from handgcn_zoo.datasets.benchmarks.lille import dhg, shrec17
from handgcn_zoo.datasets.benchmarks.shrec22 import shrec22
from handgcn_zoo.datasets.detection import BENCHMARK_TITLES, detect_source_type
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.presets.manifest import Record
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    check_hand,
)
from handgcn_zoo.skeletons.subjects import DHG_SUBJECTS
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike

logger = logging.getLogger(__name__)

Source = GestureDataset | PathLike
BenchmarkName = Literal["shrec17", "dhg", "shrec22", "live"]
Fold = int | str | None
"""The subject that is left out of training and scored."""
_UNUSED_KEYS = {
    "shrec17": ("holdout",),
    "dhg": ("holdout", "train", "score"),
    "shrec22": ("holdout", "classes"),
    "live": ("holdout", "classes"),
}


class Data(Record):
    """What is trained on and scored.

    Attributes:
        dataset: The benchmark that the recipe is meant for. `dhg` runs the leave-one-subject-out folds. `shrec22`
            and `live`, the sets of `hp_gcn_live`, are streams.
        classes: 14 or 28, of SHREC'17 and DHG.
        train: The benchmark's split to train on.
        score: Its split that is scored once, after the last epoch; `null` for none. `validation` is also logged.
        log_test_accuracy: Also score a test set after every epoch, for the log's `test_accuracy` column. Its maximum
            shows what choosing an epoch on the test set would add. Callbacks never see it, and the weights and the
            result stay the last epoch's.
        holdout: Of your own data, the fraction of the subjects, or else of the clips, that is held out; 0 for none.
        without: Subjects to leave out: of a benchmark's training split, or of your own data.
        live: For a clip classifier, add a `none` class and loosely cut windows, from constructed streams. A streaming
            network always has that class.
        none_windows: For a clip classifier whose data has a `none` class, cut those clips into windows, which is how
            `Spotter` will see them. `live` implies it.
    """

    dataset: BenchmarkName | None = None
    classes: Literal[14, 28] = 28
    train: Literal["train", "fit"] = "train"
    score: SplitName | None = "test"
    log_test_accuracy: bool = False
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    without: tuple[str, ...] = ()
    live: bool = False
    none_windows: bool = False

    @model_validator(mode="after")
    def _check_disjoint_splits(self) -> Self:
        if (self.train, self.score) == ("train", "validation"):
            raise ValueError('the validation subjects are part of "train"; to score on them, train on "fit"')
        return self


@dataclass(frozen=True)
class Splits:
    """The data of one run.

    Attributes:
        train: What it trains on.
        scored: What it is scored on, with a figure for each dataset.
        is_validation: `scored` is validation data, so settings may be chosen by it. Otherwise it is test data.
    """

    train: GestureDataset
    scored: tuple[GestureDataset, ...] = ()
    is_validation: bool = False


def read_source(source: Source, skeleton: Skeleton = HAND, **options: Any) -> GestureDataset | Path:
    """Read a user's clips or streams with `read_clip`'s `options`. A benchmark stays a path until a split is chosen."""
    if isinstance(source, GestureDataset):
        return source
    source_type = detect_source_type(Path(source))
    if source_type != "clips":
        check_hand(skeleton, f"{source}, a benchmark or a table of streams,", "Omit --skeleton.")
    if source_type in BENCHMARK_TITLES:
        return Path(source)
    if source_type == "streams":
        return annotated_streams(source, **options)
    return directory_loader.load(source, skeleton=skeleton, **options)


def load_splits(
    source: Source,
    config: Data,
    fold: Fold = None,
    test_source: Source | None = None,
    reported_labels: Collection[str] | None = None,
) -> Splits:
    """Return the data to train on and to score.

    Args:
        source: A dataset, or the path of a benchmark, of labelled clips, or of a table of annotated streams.
        config: The recipe's `data` section.
        fold: The subject to leave out and score on.
        test_source: A user's test set. Nothing is then held out of `source`.
        reported_labels: The gestures that a streaming network reports. In the live corpus, others expect no event.
    """
    source = read_source(source)
    if isinstance(source, GestureDataset):
        source = _drop_subjects(source, config.without)
        # A benchmark's recipe sets `classes`, and may be used on any data.
        _log_unused_keys(config, ("train",) if config.dataset else ("train", "classes"), source.name)
    if test_source is not None:
        test_data = read_source(test_source, getattr(source, "skeleton", HAND))
        if isinstance(source, Path) or isinstance(test_data, Path) or fold is not None:
            raise HandGCNError("A test set of your own goes with training data of your own, and with no fold.")
        return Splits(source, (test_data,))
    if isinstance(source, GestureDataset):
        return _split_dataset(source, config, fold)
    result = _split_benchmark(source, config, fold, reported_labels)
    return replace(result, train=_drop_subjects(result.train, config.without))


def list_folds(source: GestureDataset | Path, config: Data) -> Sequence[int | str]:
    """Return the subjects that leave-one-subject-out validation iterates over."""
    if isinstance(source, GestureDataset):
        return splits.list_subjects(source)
    name = resolve_benchmark(source, config.dataset)
    if name == "dhg":
        return DHG_SUBJECTS
    return splits.list_subjects(load_benchmark(name, source, config.train, config.classes))


def resolve_benchmark(path: Path, name: BenchmarkName | None) -> BenchmarkName:
    """Return `name`, or without one the benchmark at `path`. DHG has SHREC'17's layout, so it must be named."""
    source_type = name or detect_source_type(path)
    return "shrec17" if source_type in ("lille", "streams", "clips") else source_type


def load_benchmark(name: BenchmarkName, path: Path, split: Any, classes: int, fold: Fold = None) -> GestureDataset:
    """Load one split of a benchmark. `classes` applies to SHREC'17 and DHG, and `fold` to DHG."""
    match name:
        case "shrec17":
            return shrec17(path, split, classes)
        case "dhg":
            if not str(fold).isdecimal():
                raise HandGCNError("A DHG recipe needs a fold, 1 to 20. `cross_validate` runs all of them.")
            return dhg(path, split, int(str(fold)), classes)
        case "shrec22":
            return shrec22(path, split)
        case "live":
            return live_corpus.load_training_streams(path, split)


def _split_dataset(dataset: GestureDataset, config: Data, fold: Fold) -> Splits:
    if fold is not None:
        training_data, test_data = splits.leave_subject_out(dataset, fold)
        return Splits(training_data, (test_data,))
    training_data, held_out = splits.hold_out(dataset, config.holdout if config.score else 0)
    if held_out is None:
        return Splits(training_data)
    return Splits(training_data, (held_out,), is_validation=True)


def _split_benchmark(path: Path, config: Data, fold: Fold, reported_labels: Collection[str] | None) -> Splits:
    name = resolve_benchmark(path, config.dataset)
    _log_unused_keys(config, _UNUSED_KEYS[name], f"the benchmark {name}")
    if name == "dhg":
        training_data = load_benchmark(name, path, "train", config.classes, fold)
        return Splits(training_data, (load_benchmark(name, path, "test", config.classes, fold),))
    if fold is not None and name != "shrec17":
        raise HandGCNError("A benchmark of streams has no folds. data.without leaves subjects out.")
    training_data = load_benchmark(name, path, config.train, config.classes)
    if fold is not None:
        return _split_dataset(training_data, config, fold)
    if config.score is None:
        return Splits(training_data)
    if name == "live":
        scored = live_corpus.load_scored_datasets(path, config.score, reported_labels)
    else:
        scored = [load_benchmark(name, path, config.score, config.classes)]
    return Splits(training_data, tuple(scored), is_validation=config.score == "validation")


def _log_unused_keys(config: Data, keys: Sequence[str], data_name: str) -> None:
    """They are no error, because one recipe may be used on several types of source."""
    for key in keys:
        if (value := getattr(config, key)) != Data.model_fields[key].default:
            logger.warning(f"data.{key} is {value}, which has no effect on {data_name}.")


def _drop_subjects(dataset: GestureDataset, subjects: Sequence[str]) -> GestureDataset:
    if not subjects:
        return dataset
    subject_names = dataset.get_subject_names()
    if unknown_subjects := sorted(set(subjects) - set(subject_names)):
        raise HandGCNError(f'data.without: no training recording is of a subject "{unknown_subjects[0]}".')
    return dataset.subset(~np.isin(subject_names, subjects))
