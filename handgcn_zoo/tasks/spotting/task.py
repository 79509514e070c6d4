"""The task of reporting each gesture of an unsegmented stream once."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.special import log_softmax

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.step_protocol import pool_step_probabilities
from handgcn_zoo.layers.base import HEAD_NAME, Tensor
from handgcn_zoo.layers.preprocessing import HandRows
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.tasks.base import HeadMapping, Task, TaskInputs
from handgcn_zoo.tasks.spotting import exemplars, losses
from handgcn_zoo.tasks.spotting.data_loader import StreamDataLoader, get_class_names
from handgcn_zoo.tasks.spotting.network import SPAN_OUTPUT_COUNT, compute_step_outputs, compute_step_probabilities
from handgcn_zoo.tasks.spotting.recall_check import check_clips_are_spotted
from handgcn_zoo.tasks.spotting.streaming_model import StreamingModel
from handgcn_zoo.transforms.interpolation import fill_missing_frames
from handgcn_zoo.transforms.resampling import resample
from handgcn_zoo.transforms.timebase import LEAD_STEPS, TAIL_STEPS
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

INHERITANCE_SHARPNESS = 0.3
"""A new class inherits from each pretrained one in proportion to its peak probability to this power."""


class SpottingTask(Task[StreamDataLoader]):
    """Causal members give each step's class logits and the gesture's span."""

    description = "spots gestures in streams"
    alternative = "a clip classifier, such as hp_gcn"
    unused_keys = (
        "distillation",
        "training.mixup",
        "training.label_smoothing",
        "augmentation.crop",
        "augmentation.hold",
        "augmentation.warp",
    )
    finetune_recipe = "finetune/streaming"
    keep_recipe = "finetune/keep"

    def get_member_frame_count(self, spec: ModelSpec) -> None:
        return None

    def build_head(self, features: Tensor, spec: ModelSpec) -> Tensor:
        shape = getattr(features, "shape", ())
        if len(shape) != 3:
            raise HandGCNError(f"it must return a tensor of (batch, steps, features), got {shape or features}.")
        output_count = len(spec.class_labels) + SPAN_OUTPUT_COUNT
        return keras.layers.Dense(output_count, use_bias=False, name=HEAD_NAME)(features)

    def build_member_inputs(self, clips: Tensor, spec: ModelSpec) -> Tensor:
        return HandRows(hold=(LEAD_STEPS, TAIL_STEPS))(clips)

    def build_logits(self, member_inputs: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> Tensor:
        outputs = compute_step_outputs(member_inputs, spec, members)
        step_probabilities = compute_step_probabilities(outputs, spec)
        probabilities = pool_step_probabilities(ops, step_probabilities, spec.labels.index(NONE_LABEL))
        return ops.log(probabilities + 1e-30)

    def build_training_model(self, spec: ModelSpec, members: Sequence[keras.Model]) -> keras.Model:
        steps = keras.Input((None, spec.hands, JOINT_COUNT, 3), dtype="float32")
        return keras.Model(steps, compute_step_outputs(HandRows()(steps), spec, members))

    def build_streaming_model(self, spec: ModelSpec, members: Sequence[keras.Model]) -> StreamingModel:
        return StreamingModel(spec, members)

    def create_data_loader(self, inputs: TaskInputs) -> StreamDataLoader:
        return StreamDataLoader(inputs)

    def create_loss(self, loader: StreamDataLoader) -> Callable[[Tensor, Tensor], Tensor]:
        settings = loader.stream_sampler.settings
        none_index = loader.class_names.index(NONE_LABEL)
        false_event_weight = settings.false_event_weight
        delay_penalty = 0 if settings.exact_spans else settings.delay_penalty

        def compute_loss(targets: Tensor, outputs: Tensor) -> Tensor:
            return losses.compute_spotting_loss(targets, outputs, none_index, false_event_weight, delay_penalty)

        return compute_loss

    def create_metric(self) -> keras.Metric:
        metric = keras.metrics.MeanMetricWrapper(losses.compute_recall, name="accuracy")
        metric._direction = "up"  # Callbacks that monitor it read this.
        return metric

    def collect_exemplars(self, loader: StreamDataLoader, members: Sequence[keras.Model]) -> dict[str, str]:
        return exemplars.collect_exemplars(loader, members)

    def check_finetuned_model(self, model: Classifier, dataset: GestureDataset) -> None:
        check_clips_are_spotted(model, dataset)

    def compute_head_mapping(
        self, loader: StreamDataLoader, start: Any, start_members: Sequence[keras.Model]
    ) -> HeadMapping:
        """A class starts as a blend of those that its clips activate, so it already rejects what is no gesture.

        A class without clips starts as the pretrained class of its name. With `keep`, the pretrained classes are
        copied, and only the classes that have recordings are trainable.
        """
        dataset = loader.inputs.dataset
        start_classes = get_class_names(start.spec)
        kept_count = len(start_classes) if loader.inputs.kept_spec else 0
        start_spec = start.spec.copy_with(hands=loader.spec.hands)
        peaks_by_label = self._compute_peaks(dataset, start_spec, start_members) if dataset.is_segmented else {}
        matrix = np.zeros((len(start_classes), len(loader.class_names)), np.float32)
        for column, name in enumerate(loader.class_names):
            if column < kept_count:
                matrix[column, column] = 1
            elif name != NONE_LABEL and name in peaks_by_label:
                weights = np.exp(INHERITANCE_SHARPNESS * peaks_by_label[name])
                weights[start_classes.index(NONE_LABEL)] = 0
                matrix[:, column] = weights / weights.sum()
            elif name in start_classes:
                matrix[start_classes.index(name), column] = 1

        matrix = np.pad(matrix, (0, SPAN_OUTPUT_COUNT))
        matrix[-SPAN_OUTPUT_COUNT:, -SPAN_OUTPUT_COUNT:] = np.eye(SPAN_OUTPUT_COUNT)
        is_inherited = np.ones(matrix.shape[1], bool)
        if not kept_count:
            return HeadMapping(matrix, is_inherited)

        trained_labels = loader.stream_sampler.labels
        is_trainable = np.pad(np.isin(loader.class_names, trained_labels), (0, SPAN_OUTPUT_COUNT))
        start_exemplars = start.provenance.exemplars
        kept_exemplars = {label: text for label, text in start_exemplars.items() if label not in trained_labels}
        kernels = {member.name: member.get_layer(HEAD_NAME).kernel.numpy() @ matrix for member in start_members}
        none_index = loader.class_names.index(NONE_LABEL)
        regularizers = exemplars.create_exemplar_penalties(kept_exemplars, kernels, none_index, is_trainable)
        return HeadMapping(matrix, is_inherited, is_trainable, regularizers)

    def _compute_peaks(
        self, dataset: GestureDataset, spec: ModelSpec, members: Sequence[keras.Model]
    ) -> dict[str, Array]:
        """Return, for each label, the mean over its clips of each pretrained class's peak log-probability."""
        clips = [resample(fill_missing_frames(clip, spec.hands), spec.frames, spec.framing) for clip in dataset.clips]
        steps = np.reshape(clips, (len(clips), spec.frames, spec.hands, JOINT_COUNT, 3))
        steps = np.pad(steps, [(0, 0), (LEAD_STEPS, TAIL_STEPS), (0, 0), (0, 0), (0, 0)], "edge")
        outputs = self.build_training_model(spec, members).predict(steps, batch_size=256, verbose=0)
        peaks = log_softmax(outputs[..., :-SPAN_OUTPUT_COUNT], axis=-1).max(axis=1)
        targets = np.unique(dataset.targets)
        return {dataset.labels[target]: peaks[dataset.targets == target].mean(axis=0) for target in targets}
