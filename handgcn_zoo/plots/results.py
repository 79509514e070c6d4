"""Figures of evaluation results and training logs."""

import csv
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.published import PUBLISHED_RESULTS
from handgcn_zoo.presets.registry import list_presets
from handgcn_zoo.presets.resolver import get_weight_path, resolve_preset
from handgcn_zoo.tasks.classification.metrics import Evaluation
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.fonts import find_font_families

TITLE_CHARACTERS_PER_INCH = 12


def confusion_matrix(evaluation: Evaluation) -> Figure:
    """Draw an evaluation's counts, shaded by their share of each true label."""
    counts = evaluation.confusion
    labels = [label[:40] for label in evaluation.labels]
    if counts.shape != (len(labels), len(labels)):
        raise HandGCNError(f"The confusion matrix has shape {counts.shape}, expected {len(labels)} rows and columns.")
    if not counts.any():
        raise HandGCNError(f"The confusion matrix of {evaluation.data} is all zeros: no clip was scored.")
    side_inches = min(3 + 0.3 * len(labels) + 0.06 * max(map(len, labels)), 30)
    figure = Figure((side_inches, side_inches), layout="constrained")
    axes = figure.subplots()
    row_fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(row_fractions, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        color = "white" if row_fractions[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color, fontsize=8)
    # Labels are users' text: a "$" in one must not start a formula.
    style: dict[str, Any] = {"parse_math": False, "fontfamily": find_font_families(evaluation.data + "".join(labels))}
    axes.set_xticks(range(len(labels)), labels, rotation=90, **style)
    axes.set_yticks(range(len(labels)), labels, **style)
    axes.set(xlabel="predicted", ylabel="true")
    summary = textwrap.fill(str(evaluation.as_result()), round(side_inches * TITLE_CHARACTERS_PER_INCH))
    title = f"{evaluation.data}\n{summary}"
    figure.suptitle(title, fontsize=10, **style)
    return figure


def training_curves(run: PathLike) -> Figure:
    """Draw the loss, accuracies and learning rate of a preset, a run's directory or a `log.csv`."""
    titles = {"loss": "loss", "accuracy": "accuracy on augmented clips (%)", "learning_rate": "learning rate"}
    try:
        logs = _read_logs(run)
        columns = set(next(iter(logs.values())))
    except (OSError, KeyError, ValueError, TypeError, StopIteration) as error:
        raise HandGCNError(f"{run} has no training log. `train` and `finetune` write one.") from error
    optional_titles = {"validation_accuracy": "validation accuracy (%)", "test_accuracy": "test accuracy (%)"}
    titles |= {column: title for column, title in optional_titles.items() if column in columns}
    figure = Figure((3.7 * len(titles), 3.3), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        for member, log in logs.items():
            axes.plot(log["epoch"], log[column], label=member)
        axes.set(xlabel="epoch", title=title)
    axes.legend()
    return figure


def _read_logs(run: PathLike) -> dict[str, dict[str, list[float]]]:
    """Return each member's log, as the values of each column by epoch."""
    logs: dict[str, dict[str, list[float]]] = {}
    for path in _find_log_paths(run):
        for row in csv.DictReader(path.read_text().splitlines()):
            log = logs.setdefault(row.pop("stream"), {})
            if float(row["epoch"]) in log.get("epoch", ()):  # Members that share a file repeat its rows.
                continue
            for column, value in row.items():
                log.setdefault(column, []).append(float(value))
    return logs


def _find_log_paths(run: PathLike) -> list[Path]:
    if Path(run).suffix == ".csv":
        return [Path(run)]
    directory = resolve_preset(run)
    if (directory / "log.csv").exists():
        return [directory / "log.csv"]
    # If the weight files are another preset's, the logs are in that preset's directory.
    return [get_weight_path(directory, entry).parent / "log.csv" for entry in read_manifest(directory).weights.values()]


def accuracy_against_cost(classes: int = 14) -> Figure:
    """Draw the zoo's presets and the published peers, by SHREC'17 test accuracy and FLOPs for one clip."""
    if classes not in (14, 28):
        raise HandGCNError(f"`classes` must be 14 or 28, got {classes}.")
    preset_points = [
        (info.name.replace(f"_shrec{classes}", ""), info.flops, info.accuracy)
        for info in list_presets()
        if info.classes == classes and not info.streaming and not info.name.endswith(("_joint", "_bone", "_motion"))
    ]
    published_points = [
        (result.name, result.flops, result.accuracy[classes])
        for result in PUBLISHED_RESULTS.values()
        if result.flops and "motion" not in result.name
    ]
    figure = Figure((8.5, 5), layout="constrained")
    axes = figure.subplots()
    for points, label, marker in (
        (preset_points, "this zoo, last epoch", "o"),
        (published_points, "as published", "^"),
    ):
        axes.scatter([point[1] for point in points], [point[2] for point in points], label=label, marker=marker)
        for name, flops, accuracy in points:
            axes.annotate(name, (flops, accuracy), (6, -3), textcoords="offset points", fontsize=8)
    axes.set(xscale="log", xlim=(5e6, 1.5e11), xlabel="FLOPs for one clip", ylabel=f"top-1 on SHREC-{classes} (%)")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    return figure
