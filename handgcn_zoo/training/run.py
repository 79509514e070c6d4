"""One run, from data to a scored model. `train`, `finetune` and `experiment` all execute it."""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from handgcn_zoo.datasets import fingerprints
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Splits
from handgcn_zoo.models.builder import find_source_models
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.loading import load
from handgcn_zoo.models.weights import compute_weights_fingerprint
from handgcn_zoo.presets.hdf5 import cast_for_storage
from handgcn_zoo.presets.manifest import MANIFEST_FILE, Network, Provenance, TrainingDataRecord
from handgcn_zoo.presets.output_directory import CHECKPOINT_DIRECTORY, JOINT_TRAINING_NAME
from handgcn_zoo.skeletons.labels import check_utf8
from handgcn_zoo.tasks.base import DataLoader, Task, TaskInputs
from handgcn_zoo.tasks.evaluation import evaluate
from handgcn_zoo.tasks.registry import get_task
from handgcn_zoo.training.callbacks import FitContext, check_callbacks
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.environment import use_training_environment
from handgcn_zoo.training.initialization import initialize_by_fan_out
from handgcn_zoo.training.network_identity import compute_network_fingerprint
from handgcn_zoo.training.pretrained import copy_pretrained_weights, freeze_backbone
from handgcn_zoo.training.run_directory import RunRecord, commit_preset, lock_run_directory
from handgcn_zoo.training.trainer import Trainer
from handgcn_zoo.training.training_log import TrainingLog
from handgcn_zoo.utils.errors import HandGCNError


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """Everything that decides a model's weights and its results.

    Attributes:
        recipe: The settings, as they are stored.
        title: What the model card calls `recipe`.
        network: What is built.
        splits: What it is trained on and scored on.
        start: The model whose weights it starts from.
        teachers: The models that it learns from, by their names in `recipe`.
        extra_streams: Annotated streams that it learns from as well.
        callbacks: For Keras.
        name: Its directory within an experiment. Empty for a single run.
    """

    recipe: Recipe
    title: str
    network: Network
    splits: Splits
    start: GestureClassifier | None = None
    teachers: dict[str, GestureClassifier] = field(default_factory=dict)
    extra_streams: GestureDataset | None = None
    callbacks: Sequence[keras.callbacks.Callback] = ()
    name: str = ""

    @functools.cached_property
    def task(self) -> Task[Any]:
        """The task of `network`."""
        return get_task(self.network.architecture)

    @property
    def source_models(self) -> dict[str, GestureClassifier]:
        """The models that this run inherits from, by what messages call them."""
        if self.start is None:
            return self.teachers
        return {"The starting point": self.start} | self.teachers

    @functools.cached_property
    def nested_presets(self) -> dict[str, Provenance]:
        """The presets that a registered architecture loads, by name."""
        return find_source_models(self.network)

    @property
    def inherited_records(self) -> dict[str, TrainingDataRecord]:
        """The training data of each source model and nested preset, by what messages call it."""
        provenances = {name: model.provenance for name, model in self.source_models.items()} | self.nested_presets
        return {name: provenance.seen for name, provenance in provenances.items()}

    @property
    def training_datasets(self) -> list[GestureDataset]:
        """Everything that it is trained on."""
        return [dataset for dataset in (self.splits.train, self.extra_streams) if dataset]

    @functools.cached_property
    def record(self) -> RunRecord:
        """What a run directory stores, to distinguish this run from another."""
        datasets = self.training_datasets
        groups = {
            "training data": [dataset for dataset in datasets if dataset.is_segmented],
            "streams": [dataset for dataset in datasets if not dataset.is_segmented],
            "data to score": list(self.splits.scored),
        }
        identity = {
            key: " ".join(map(fingerprints.compute_dataset_fingerprint, group)) for key, group in groups.items()
        }
        source_weights = [compute_weights_fingerprint(model.weights)[:32] for model in self.source_models.values()]
        identity["teachers or starting weights"] = " ".join(source_weights)
        identity["timestamps"] = " ".join(map(fingerprints.compute_timestamp_fingerprint, datasets))
        # The same recipe builds another network after its architecture's function is edited.
        with use_training_environment(self.recipe.training):
            identity["network"] = compute_network_fingerprint(self.network)
        return RunRecord(self.recipe, {key: value for key, value in identity.items() if value}, self._data_name)

    def find_data_leakage(self) -> str:
        """Describe a source model that was trained on the scored subjects. The result is empty if there is none."""
        for name, record in self.inherited_records.items():
            for dataset in self.splits.scored:
                if overlap := fingerprints.find_overlap(record, dataset):
                    return f"{name} has learned from {overlap}"
        return ""

    def execute(self, output_directory: Path | None) -> GestureClassifier:
        """Train and score. With `output_directory`, resume what is there and write a preset."""
        self._check_names(output_directory)
        self._check_data_leakage()
        self.check_callbacks()
        with use_training_environment(self.recipe.training):
            data_loader = self.task.create_data_loader(self._create_task_inputs())
            model = self._create_model(data_loader)
            trainer = self._create_trainer(data_loader)
        if output_directory is None:
            return self._train_and_score(model, trainer, None)
        with lock_run_directory(output_directory, self.record):
            if (output_directory / MANIFEST_FILE).exists():
                return load(output_directory)
            model = self._train_and_score(model, trainer, output_directory)
            commit_preset(output_directory, functools.partial(model.write_preset, half=self.recipe.half))
        return model

    def check_callbacks(self) -> None:
        """Raise for a callback that cannot work in this run."""
        check_callbacks(self.callbacks, self.name, len(self._group_members()), self.splits.is_validation)

    def _group_members(self) -> dict[str, list[str]]:
        """Return the members of each call of `fit`, by what the log calls it."""
        if self.recipe.train_jointly:
            return {JOINT_TRAINING_NAME: list(self.network.streams)}
        return {name: [name] for name in self.network.streams}

    def _check_names(self, output_directory: Path | None) -> None:
        """Refuse text that the manifest could not store at the end of the run."""
        check_utf8(self.title, "The recipe")
        check_utf8(self.recipe.start_from or "", "start_from")
        for name in self.teachers:
            check_utf8(name, "The teacher")
        if output_directory:
            check_utf8(output_directory.resolve().name, "The output directory")

    def _check_data_leakage(self) -> None:
        """Refuse to score recordings that are trained on. Subjects may be shared, which the result then states."""
        for dataset in self.splits.scored:
            if count := fingerprints.count_shared_recordings(self._training_data_record, dataset):
                raise HandGCNError(
                    f"{count} of the recordings to score are also in the training data, {self._data_name}. "
                    "Remove them from one of the two, or score on another split."
                )
        if leakage := self.find_data_leakage():
            raise HandGCNError(
                f"{leakage}, on whom this run is scored. Set distillation=null and start_from=null, or use a model "
                "that has not seen them."
            )

    @property
    def _data_name(self) -> str:
        return ", ".join(dataset.name for dataset in self.training_datasets)

    @functools.cached_property
    def _training_data_record(self) -> TrainingDataRecord:
        return functools.reduce(operator.or_, map(fingerprints.create_training_data_record, self.training_datasets))

    def _create_task_inputs(self) -> TaskInputs:
        recipe = self.recipe
        return TaskInputs(
            network=self.network,
            dataset=self.splits.train,
            extra_streams=self.extra_streams,
            kept_spec=self.start.spec if self.start and recipe.keep else None,
            teachers=list(self.teachers.values()),
            teacher_share=recipe.distillation.share if recipe.distillation else 0,
            batch_size=recipe.training.batch_size,
            seed=recipe.training.seed,
            augmentation=recipe.augmentation,
            synthesis=recipe.synthesis,
            mixup=recipe.training.mixup,
            label_smoothing=recipe.training.label_smoothing,
            live=recipe.data.live,
            none_windows=recipe.data.none_windows,
        )

    def _create_model(self, data_loader: DataLoader) -> GestureClassifier:
        model = GestureClassifier(data_loader.spec)
        if self.recipe.initialization == "fan_out":
            for member in model.get_members():
                initialize_by_fan_out(member)
        if self.start:
            head_mapping = self.task.compute_head_mapping(data_loader, self.start, self.start.get_members())
            copy_pretrained_weights(model, self.start, head_mapping)
        if self.recipe.scope == "head" or self.recipe.keep:
            freeze_backbone(model)
        return model

    def _create_trainer(self, data_loader: DataLoader) -> Trainer:
        settings = self.recipe.training
        steps_per_epoch = settings.passes * len(data_loader) / settings.batch_size
        if self.recipe.steps:
            min_steps, max_steps = self.recipe.steps
            steps_per_epoch = min(max(steps_per_epoch, min_steps / settings.epochs), max_steps / settings.epochs)
        validation_batch = None
        if self.splits.scored and (self.splits.is_validation or self.recipe.data.log_test_accuracy):
            validation_batch = data_loader.create_validation_batch(self.splits.scored)
        return Trainer(
            task=self.task,
            data_loader=data_loader,
            settings=settings,
            steps_per_epoch=math.ceil(steps_per_epoch),
            validation_batch=validation_batch,
            validation_is_test=not self.splits.is_validation,
            callbacks=self.callbacks,
        )

    def _train_and_score(
        self, model: GestureClassifier, trainer: Trainer, output_directory: Path | None
    ) -> GestureClassifier:
        log = TrainingLog(output_directory)
        stopped_after: dict[str, int] = {}
        with use_training_environment(self.recipe.training):
            for index, (name, group) in enumerate(self._group_members().items()):
                checkpoint_path = output_directory and output_directory / CHECKPOINT_DIRECTORY / f"{name}.h5"
                context = FitContext(self.name, name, self._create_snapshot_function(model, group))
                epoch_count = trainer.train(model.build_training_model(group), context, index, log, checkpoint_path)
                if epoch_count < self.recipe.training.epochs:
                    stopped_after |= dict.fromkeys(group, epoch_count)

        # What is scored is what is stored: float32 layers, with the weights as the file will hold them.
        stored_model = GestureClassifier(model.spec)
        for name in model.spec.streams:
            stored_model.set_member_weights(name, cast_for_storage(model.get_member_weights(name), self.recipe.half))
        _check_finite(stored_model, trainer.data_loader)
        exemplars = self.task.collect_exemplars(trainer.data_loader, stored_model.get_members())
        if self.start and self.recipe.keep:
            exemplars = self.start.provenance.exemplars | exemplars
        # `evaluate` reads the overlap from the provenance.
        provenance = stored_model.provenance = self._create_provenance(stopped_after)
        results = tuple(evaluate(stored_model, dataset).as_result() for dataset in self.splits.scored)
        stored_model.provenance = provenance.model_copy(update={"results": results, "exemplars": exemplars})
        return stored_model

    def _create_snapshot_function(
        self, model: GestureClassifier, member_names: list[str]
    ) -> Callable[[], GestureClassifier]:
        """Return a function that gives a classifier of these members, with their current weights and no results."""
        streams = {name: model.spec.streams[name] for name in member_names}
        get_snapshot = functools.cache(lambda: GestureClassifier(model.spec.copy_with(streams=streams)))

        def update_snapshot() -> GestureClassifier:
            snapshot = get_snapshot()
            for name in member_names:
                snapshot.set_member_weights(name, model.get_member_weights(name))
            provenance = self._create_provenance({})
            snapshot.provenance = Provenance(trained_on=provenance.trained_on, seen=provenance.seen)
            return snapshot

        return update_snapshot

    def _create_provenance(self, stopped_after: Mapping[str, int]) -> Provenance:
        title = self.title
        if stopped_after:
            stops = [f"{member} stopped after epoch {epoch_count}" for member, epoch_count in stopped_after.items()]
            title += f" ({', '.join(stops)})"
        origins = [self.start.provenance] if self.start else self.nested_presets.values()
        data_names = [origin.trained_on for origin in origins if origin.trained_on]
        return Provenance(
            description=self.recipe.description,
            recipe=title,
            settings=self.recipe.model_dump(mode="json", exclude={"description"}),
            stopped_after=dict(stopped_after),
            trained_on=", then ".join(dict.fromkeys([*data_names, self._data_name])),
            seen=functools.reduce(operator.or_, self.inherited_records.values(), self._training_data_record),
        )


def _check_finite(model: GestureClassifier, data_loader: DataLoader) -> None:
    """Refuse a model that diverged in its last step, which no logged loss shows."""
    inputs, _ = next(data_loader.generate_epoch(1, seed=(0,)))
    outputs = model.build_training_model().predict_on_batch(inputs[:1])
    if not all(np.isfinite(array).all() for array in (outputs, *model.get_weights())):
        raise HandGCNError("Training diverged: the weights or outputs are not finite. Lower training.learning_rate.")
