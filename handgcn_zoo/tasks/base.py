"""The interface between a task and the code that builds and trains models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.presets.manifest import ModelSpec, Network
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

# Importing Keras here would import the model class, which imports this module.
type KerasModel = Any
type Tensor = Any

Batch = tuple[Array, Array]
"""Inputs and targets."""


@dataclass(frozen=True)
class TaskInputs:
    """The data of a run, and the recipe's settings that decide its batches.

    Attributes:
        network: What is built.
        dataset: What it is trained on.
        extra_streams: Annotated streams to learn from as well.
        kept_spec: The model whose labels and classes are kept, with `keep`.
        teachers: Models whose probabilities are `teacher_share` of each target.
    """

    network: Network
    dataset: GestureDataset
    extra_streams: GestureDataset | None = None
    kept_spec: ModelSpec | None = None
    teachers: Sequence[Classifier] = ()
    teacher_share: float = 0
    batch_size: int = 32
    seed: int = 0
    augmentation: Augmentation | None = None
    synthesis: Synthesis | None = None
    mixup: float = 0
    label_smoothing: float = 0
    live: bool = False
    none_windows: bool = False

    def create_spec(self, labels: Sequence[str], merge: Sequence[int] | None = None) -> ModelSpec:
        """Return `network` with its labels, and with the frame rate, clip lengths and read options of `dataset`."""
        fields = self.network.get_network_fields()
        fields |= {"fps": self.dataset.fps, "reading": self.dataset.reading or ReadOptions()}
        if self.dataset.is_segmented:
            fields["clip_frames"] = select_gesture_clips(self.dataset).compute_length_range()
        return ModelSpec(**fields, labels=tuple(labels), merge=tuple(merge) if merge else None)


class DataLoader(ABC):
    """Creates training batches. Each depends only on its seed, so a resumed run gets the same batches.

    Attributes:
        spec: The model whose inputs and classes the batches fit.
    """

    spec: ModelSpec

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of examples in one pass over the data."""

    @abstractmethod
    def generate_epoch(self, step_count: int, seed: tuple[int, ...]) -> Iterator[Batch]:
        """Yield one epoch's batches."""

    @abstractmethod
    def create_validation_batch(self, datasets: Sequence[GestureDataset]) -> Batch:
        """Return held-out examples to score after every epoch."""


class HeadMapping(NamedTuple):
    """How a new head is initialised from a pretrained one.

    Attributes:
        matrix: `(pretrained outputs, new outputs)`. The new weights are the pretrained ones times this.
        is_inherited: For each new output, whether it uses `matrix`. The others keep their random weights.
        is_trainable: For each new output, whether training may change it. `None` if all may change.
        regularizers: By member, a function of the new head's kernel that is added to the loss.
    """

    matrix: Array
    is_inherited: Array
    is_trainable: Array | None = None
    regularizers: Mapping[str, Callable[[Tensor], Tensor]] = {}


def map_head_by_label(class_labels: Sequence[str], labels: Sequence[str], extra_output_count: int = 0) -> HeadMapping:
    """Give each of `labels` the mean of the pretrained classes that have it, and keep the outputs after the classes."""
    is_same_output = np.pad(np.equal.outer(class_labels, labels), (0, extra_output_count))
    is_same_output[len(class_labels) :, len(labels) :] = np.eye(extra_output_count, dtype=bool)
    source_counts = is_same_output.sum(axis=0)
    matrix = is_same_output / np.maximum(source_counts, 1)
    return HeadMapping(matrix.astype(np.float32), is_inherited=source_counts > 0)


class Task[Loader: DataLoader](ABC):
    """What a network is trained to do: its inputs and outputs, its batches, its loss and its metric.

    Attributes:
        description: Completes "The architecture ..." in messages.
        alternative: The kind of network that uses `unused_keys`.
        unused_keys: The recipe keys that have no effect on this task. Setting one is an error.
        finetune_recipe: The default recipe of `finetune`.
        keep_recipe: The default recipe of `finetune` with `keep`. `None` if labels cannot be kept.
    """

    description: ClassVar[str]
    alternative: ClassVar[str]
    unused_keys: ClassVar[tuple[str, ...]]
    finetune_recipe: ClassVar[str]
    keep_recipe: ClassVar[str | None] = None

    @abstractmethod
    def get_member_frame_count(self, spec: ModelSpec) -> int | None:
        """Return the length of a member's input, or `None` if it takes any length."""

    @abstractmethod
    def build_head(self, features: Tensor, spec: ModelSpec) -> Tensor:
        """Map an architecture's output to one member's output."""

    @abstractmethod
    def build_member_inputs(self, clips: Tensor, spec: ModelSpec) -> Tensor:
        """Map prepared clips to the members' input, which has a row for each hand."""

    @abstractmethod
    def build_logits(self, member_inputs: Tensor, spec: ModelSpec, members: Sequence[KerasModel]) -> Tensor:
        """Return the members' fused logits, `(batch, labels)`."""

    @abstractmethod
    def build_training_model(self, spec: ModelSpec, members: Sequence[KerasModel]) -> KerasModel:
        """Return the model from a data loader's inputs to the outputs that the loss reads."""

    def build_streaming_model(self, spec: ModelSpec, members: Sequence[KerasModel]) -> KerasModel:
        """Return the model that maps frames and a state to events and the next state."""
        raise HandGCNError(f"{spec.architecture} {self.description}, so it has no streaming step.")

    @abstractmethod
    def create_data_loader(self, inputs: TaskInputs) -> Loader:
        """Return the source of training batches."""

    @abstractmethod
    def create_loss(self, loader: Loader) -> Any:
        """Return a Keras loss for the training model's outputs and the targets of `loader`."""

    @abstractmethod
    def create_metric(self) -> Any:
        """Return the Keras metric that the log calls accuracy."""

    def collect_exemplars(self, loader: Loader, members: Sequence[KerasModel]) -> dict[str, str]:
        """Return `Provenance.exemplars` for the labels that `members` were trained on."""
        return {}

    def check_finetuned_model(self, model: Classifier, dataset: GestureDataset) -> None:  # noqa: B027
        """Raise if `model` is unusable although it was fine-tuned on `dataset` without an error."""

    @abstractmethod
    def compute_head_mapping(
        self, loader: Loader, start: Classifier, start_members: Sequence[KerasModel]
    ) -> HeadMapping:
        """Return how the head for `loader.spec` inherits from the head of `start`."""


def select_gesture_clips(dataset: GestureDataset) -> GestureDataset:
    """Return the clips that are not labelled `none`."""
    is_gesture = [clip.label != NONE_LABEL for clip in dataset]
    if not any(is_gesture):
        raise HandGCNError(f'There is no gesture among the clips, only "{NONE_LABEL}".')
    return dataset.subset(is_gesture)
