"""Measure the manual's figures that no `handgcn` command gives by itself."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer

import handgcn_zoo as zoo
from handgcn_zoo.cli.backend import retain_freed_memory
from handgcn_zoo.cli.common import Overrides, parse_overrides
from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.labels import mirror_label
from handgcn_zoo.utils.typing import Array

app = typer.Typer(add_completion=False)


@app.command("finetuning")
def measure_finetuning(
    directory: Path,
    shots: int = 0,
    recipe: str = "finetune/default",
    model: str = "hp_gcn_shrec28",
    overrides: Overrides = None,
    seeds: int = 1,
    validation: bool = False,
) -> None:
    """Train on each label's first SHOTS clips (0: all but the last quarter), and score on the last quarter.

    With --validation that quarter is dropped, and the last quarter of the other clips is scored.
    """
    retain_freed_memory()
    training_data, scored_data = split_by_file_order(zoo.datasets.load(directory, mirrored=False))
    if validation:
        training_data, scored_data = split_by_file_order(training_data)
    if shots:
        training_data = training_data.subset(get_indices_in_class(training_data) < shots)
    for seed in range(seeds):
        settings = {"holdout": 0, "training.seed": seed} | parse_overrides(overrides)
        start_time = time.perf_counter()
        tuned = zoo.finetune(model, training_data, recipe=recipe, overrides=settings)
        seconds = time.perf_counter() - start_time
        result = zoo.evaluate(tuned, scored_data).as_result()
        print(f"{directory.name}, {len(training_data)} clips, {tuned.provenance.recipe}: {result}, {seconds:.0f} s")


@app.command("skeletons")
def compare_skeletons(directory: Path) -> None:
    """Train a small ST-GCN on two-handed clips: with the hands' logits averaged, and with both as one graph."""
    retain_freed_memory()
    network = zoo.create("st_gcn", 2, frames=16, blocks=3, width=16, kernel_size=5)
    for skeleton in (zoo.skeletons.HAND, zoo.skeletons.TWO_HANDS):
        training_data, test_data = split_by_file_order(zoo.datasets.load(directory, mirrored=False, skeleton=skeleton))
        model = zoo.finetune(network, training_data, recipe="finetune/scratch", holdout=0, steps=[1000, 1000])
        print(f"{skeleton}: {zoo.evaluate(model, test_data).as_result()}")


def split_by_file_order(dataset: GestureDataset) -> tuple[GestureDataset, GestureDataset]:
    """Return each label's first three quarters of clips, and its last quarter."""
    class_sizes = np.bincount(dataset.targets)
    training_sizes = class_sizes - np.ceil(class_sizes / 4)
    is_scored = get_indices_in_class(dataset) >= training_sizes[dataset.targets]
    return dataset.subset(~is_scored), dataset.subset(is_scored)


def get_indices_in_class(dataset: GestureDataset) -> Array:
    """Return each clip's index among those of its label. `datasets.load` orders clips by label."""
    return np.concatenate([np.arange(size) for size in np.bincount(dataset.targets)])


@app.command("robustness")
def measure_robustness(model: Path, shrec: Path) -> None:
    """Score an exported 14-class model on the test split, under several transformations."""
    classifier = zoo.OnnxClassifier(model)
    test_data = zoo.datasets.shrec17(shrec, "test")
    rng = np.random.default_rng(0)
    transforms: dict[str, Callable[[Array], Array]] = {
        "unchanged": lambda clip: clip,
        "half the frame rate": lambda clip: clip[::2],
        "moved": lambda clip: clip + np.array([0.2, -0.1, 0.15]),
        "a quarter larger": lambda clip: 1.25 * clip,
        "15% of frames lost": lambda clip: np.where(rng.random((len(clip), 1, 1)) < 0.15, np.nan, clip),
        "left hand": mirror_clip,
    }
    for title, transform in transforms.items():
        labels = [clip.label for clip in test_data]
        if transform is mirror_clip:
            labels = list(map(mirror_label, labels))
        dataset = GestureDataset(map(transform, test_data.clips), labels)
        print(f"{title}: {zoo.evaluate(classifier, dataset).accuracy:.2f}")


if __name__ == "__main__":
    app()
