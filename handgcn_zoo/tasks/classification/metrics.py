"""Scoring a classifier on labelled clips."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.data_leakage import UNKNOWN_OVERLAP, check_compatibility, describe_overlap, get_found_overlap
from handgcn_zoo.presets.manifest import Result
from handgcn_zoo.skeletons.labels import create_placeholder_labels
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike, write_atomically
from handgcn_zoo.utils.typing import Array

_FORMULA_PREFIXES = tuple("=+-@\t\r")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A classifier's results. Accuracies are in percent.

    Attributes:
        data: The name of what was scored.
        labels: The classifier's labels.
        confusion: Counts, with a row for each true label and a column for each predicted one.
        predictions: For each clip its name, its true label, and the predicted one with its score.
        overlap: The subjects and recordings that the model was also trained on, or `"none"`. It is `"unknown"` if
            the model has no complete record of its training data.
    """

    data: str
    labels: list[str]
    confusion: Array
    predictions: list[tuple[str, str, str, float]] = field(default_factory=list, repr=False)
    overlap: str = UNKNOWN_OVERLAP

    @property
    def clips(self) -> int:
        """The number of clips scored."""
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        """Top-1 accuracy."""
        return 100 * float(np.trace(self.confusion)) / self.clips

    @property
    def per_class(self) -> dict[str, float]:
        """The accuracy on each label that has clips."""
        accuracies = {}
        for index, label in enumerate(self.labels):
            if clip_count := int(self.confusion[index].sum()):
                accuracies[label] = 100 * int(self.confusion[index, index]) / clip_count
        return accuracies

    def __str__(self) -> str:
        label_width = max(map(len, self.labels))
        cell_width = len(str(max(self.confusion.max(), len(self.labels)))) + 1
        column_numbers = "".join(f"{number:{cell_width}}" for number in range(1, len(self.labels) + 1))
        lines = [
            f"{self.data}: top-1 {self.accuracy:.2f}% of {self.clips} clips",
            f"Overlap with training data: {self.overlap}",
            "",
            f"{'':{label_width + 4}}  top-1 {column_numbers}  <- predicted",
        ]
        accuracies = self.per_class
        for index, label in enumerate(self.labels):
            accuracy = f"{accuracies[label]:.1f}" if label in accuracies else ""
            cells = "".join(f"{count or '.':>{cell_width}}" for count in self.confusion[index])
            lines.append(f"{index + 1:3} {label:<{label_width}} {accuracy:>6} {cells}")
        return "\n".join(lines)

    def as_result(self) -> Result:
        """Return the entry that a manifest stores."""
        overlap = get_found_overlap(self.overlap)
        return Result(data=self.data, clips=self.clips, accuracy=round(self.accuracy, 2), overlap=overlap)

    def as_dict(self) -> dict[str, Any]:
        """Return everything, ready for JSON."""
        return self.as_result().model_dump(exclude_defaults=True) | {
            "overlap": self.overlap,
            "per_class": self.per_class,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
        }

    def save_csv(self, path: PathLike) -> None:
        """Write the confusion matrix."""
        rows = [[label, *counts] for label, counts in zip(self.labels, self.confusion.tolist(), strict=True)]
        write_csv(path, [["true \\ predicted", *self.labels], *rows])

    def save_predictions(self, path: PathLike) -> None:
        """Write a row for each clip."""
        write_csv(path, [("clip", "true", "predicted", "score"), *self.predictions])


def match_labels(model: Classifier, dataset: GestureDataset) -> list[str]:
    """Return the label in `dataset` of each of the model's outputs. Placeholder labels are matched by their order."""
    labels = model.labels
    if labels == create_placeholder_labels(len(dataset.labels)) and set(labels).isdisjoint(dataset.labels):
        labels = dataset.labels
    if unknown_labels := sorted({clip.label for clip in dataset} - set(labels)):
        raise HandGCNError(
            f"{dataset.name} has labels that the model lacks: {', '.join(unknown_labels)}. "
            f"It knows {', '.join(labels)}."
        )
    return labels


def evaluate_clips(model: Classifier, dataset: GestureDataset) -> Evaluation:
    """Classify every clip of `dataset`."""
    check_compatibility(model, dataset)
    labels = match_labels(model, dataset)
    results = model.classify_batch(dataset.get_clips(model.spec.framing, model.spec.fps))
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    predictions = []
    for clip, result in zip(dataset, results, strict=True):
        predicted_index = int(result.probabilities.argmax())
        confusion[labels.index(clip.label), predicted_index] += 1
        predictions.append((clip.name, clip.label, labels[predicted_index], round(result.score, 6)))
    return Evaluation(dataset.name, labels, confusion, predictions, describe_overlap(model, dataset))


def write_csv(path: PathLike, rows: Iterable[Iterable[object]]) -> None:
    """Write a table for a spreadsheet. Text that it would run as a formula gets a leading apostrophe."""
    with (
        write_atomically(Path(path), overwrite=True) as temporary_path,
        temporary_path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        csv.writer(file).writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell
