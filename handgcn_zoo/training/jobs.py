"""A job makes one preset: it executes the runs of a plan, for one seed and fold, and derives the preset from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import keras

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Fold, Source, load_splits
from handgcn_zoo.presets.manifest import MANIFEST_FILE
from handgcn_zoo.presets.paper_tables import get_recipe_stem
from handgcn_zoo.training.derived_presets import commit_derived_preset
from handgcn_zoo.training.planning import plan_run
from handgcn_zoo.training.preset_plans import PresetPlan
from handgcn_zoo.training.recipe_loading import format_recipe_title
from handgcn_zoo.training.run import TrainingRun
from handgcn_zoo.training.run_directory import check_run_directory
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import claim_directory


@dataclass(frozen=True, eq=False)
class Job:
    """One preset to make.

    Attributes:
        plan: Its recipes, fusion and merge.
        source: The data, from `read_source`.
        root: The output directory of the whole command.
        group: The table's row or the matrix's recipe, or `""`.
        overrides: Recipe values by dotted key, for each run.
        seed: In place of the recipes' `training.seed`.
        fold: The subject to leave out and score on.
        test_source: A user's test set.
        callbacks: For Keras.
        is_in_experiment: It is compared with other jobs by its held-out result, so it skips `refit`, and its fold has
            a directory of its own.
    """

    plan: PresetPlan
    source: GestureDataset | Path
    root: Path
    group: str = ""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    fold: Fold = None
    test_source: Source | None = None
    callbacks: Sequence[keras.callbacks.Callback] = ()
    is_in_experiment: bool = False

    @property
    def name(self) -> str:
        """The preset's directory, relative to `root`."""
        return self._format_name(self.group)

    @property
    def directory(self) -> Path:
        """The preset's directory."""
        return self.root / self.name

    @property
    def run_directories(self) -> list[Path]:
        """A derived preset's runs are named after their recipes, so that the rows of a table share them."""
        if not self.plan.is_derived:
            return [self.directory]
        return [self.root / self._format_name(get_recipe_stem(recipe)) for recipe in self.plan.recipes]

    def plan_runs(self) -> dict[Path, TrainingRun]:
        """Load the data and the source models of each run, and return the runs by directory."""
        overrides = dict(self.overrides)
        if self.seed is not None:
            overrides["training.seed"] = self.seed
        runs = []
        for name, recipe in zip(self.plan.recipes, self.plan.load_recipes(overrides), strict=True):
            if self.is_in_experiment:
                recipe = recipe.model_copy(update={"refit": False})
            title = format_recipe_title(name, overrides, self.plan.variant)
            runs.append(plan_run(recipe, title, self.source, self.fold, self.test_source, callbacks=self.callbacks))
        self._check_runs(runs)
        return {
            directory: replace(run, name="/".join(directory.relative_to(self.root).parts))
            for directory, run in zip(self.run_directories, runs, strict=True)
        }

    def execute(self, runs: Mapping[Path, TrainingRun]) -> None:
        """Finish each of `runs`, which `plan_runs` has returned, and write the preset."""
        if not self.plan.is_derived:
            _finish_run(runs[self.directory], self.directory)
            return
        with claim_directory(self.directory):
            # With finished runs, the directory may hold their preset or a part of it, which the commit compares.
            if not all(map(is_finished, runs)):
                self._refuse_foreign_entries()
            for directory, run in runs.items():
                _finish_run(run, directory)
            commit_derived_preset(self.directory, self.plan, list(runs), self._load_scored_datasets(runs))

    def _check_runs(self, runs: Sequence[TrainingRun]) -> None:
        is_user_data = isinstance(self.source, GestureDataset)
        refit = any(run.recipe.refit for run in runs)
        if refit and self.plan.is_derived:
            raise HandGCNError(
                "A fused or merged preset is scored after its runs, so it has no refit. Set refit=false."
            )
        if refit and not (is_user_data and self.fold is None and self.test_source is None):
            raise HandGCNError("refit would train on a benchmark's, a fold's or your own test set. Set refit=false.")
        if self.is_in_experiment and not runs[0].splits.scored:
            raise HandGCNError("This recipe scores nothing, so its runs cannot be compared.")
        recipe_names = ", ".join(self.plan.recipes)
        members = [member for run in runs for member in run.network.streams]
        if self.plan.stream_weights and members != list(self.plan.stream_weights):
            raise HandGCNError(
                f"The fusion of {recipe_names} expects the streams {', '.join(self.plan.stream_weights)}, "
                f"got {', '.join(members)}. Remove the override of model.streams."
            )
        training_data = runs[0].splits.train
        if self.plan.merges_class_pairs and (is_user_data or len(training_data.labels) != 28):
            raise HandGCNError(
                f"This preset merges the 28 classes of SHREC'17's or DHG's files into 14, got {training_data.name} "
                f"with {len(training_data.labels)} labels. For no merge, train the 28-class preset or {recipe_names}."
            )

    def _refuse_foreign_entries(self) -> None:
        if set(self.directory.glob("[!.]*")) - set(self.run_directories):
            raise HandGCNError(f"{self.directory} already exists and holds other files. Choose another --out.")

    def _load_scored_datasets(self, runs: Mapping[Path, TrainingRun]) -> Sequence[GestureDataset]:
        run = next(iter(runs.values()))
        if not self.plan.merges_class_pairs:
            return run.splits.scored
        return load_splits(self.source, run.recipe.data.model_copy(update={"classes": 14}), self.fold).scored

    def _format_name(self, group: str) -> str:
        """Return a directory relative to `root`. No name can lead out of it."""
        parts = [group] if group else []
        if self.seed is not None:
            parts.append(f"seed_{self.seed}")
        if self.fold is not None and self.is_in_experiment:
            parts.append(f"fold_{self.fold:02}" if isinstance(self.fold, int) else f"fold_{self.fold}")
        return "/".join(quote(part, safe=" ").replace("..", "%2E%2E") for part in parts)


def is_finished(directory: Path) -> bool:
    """Tell whether a run or a job has written its preset in `directory`."""
    return (directory / MANIFEST_FILE).exists()


def _finish_run(run: TrainingRun, directory: Path) -> None:
    if is_finished(directory):
        check_run_directory(directory, run.record)
    else:
        run.execute(directory)
    keras.backend.clear_session()
