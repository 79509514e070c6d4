"""The task of giving one label to each clip."""

from collections.abc import Sequence

import keras

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.layers.base import HEAD_NAME, Tensor
from handgcn_zoo.layers.fusion import Fusion, Merge
from handgcn_zoo.layers.preprocessing import Normalize
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.skeleton import (
    serialize_skeleton,
)
from handgcn_zoo.tasks.base import HeadMapping, Task, TaskInputs, map_head_by_label
from handgcn_zoo.tasks.classification import losses
from handgcn_zoo.tasks.classification.data_loader import ClipDataLoader
from handgcn_zoo.utils.errors import HandGCNError


class ClassificationTask(Task[ClipDataLoader]):
    """Members map a standardised clip to logits, which are averaged."""

    description = "classifies clips"
    alternative = "a streaming network, such as hp_gcn_live's"
    unused_keys = ("keep", "synthesis", "model.score_power")
    finetune_recipe = "finetune/default"

    def get_member_frame_count(self, spec: ModelSpec) -> int:
        return spec.frames

    def build_head(self, features: Tensor, spec: ModelSpec) -> Tensor:
        shape = getattr(features, "shape", ())
        if len(shape) != 2:
            raise HandGCNError(f"it must return a tensor of (batch, features), got {shape or features}.")
        return keras.layers.Dense(len(spec.class_labels), name=HEAD_NAME)(features)

    def build_member_inputs(self, clips: Tensor, spec: ModelSpec) -> Tensor:
        return Normalize(bool(spec.standardize), serialize_skeleton(spec.skeleton), name="normalize")(clips)

    def build_logits(self, member_inputs: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> Tensor:
        member_weights = [spec.streams[member.name] for member in members]
        member_logits = [member(member_inputs) for member in members]
        logits = Fusion(member_weights, spec.hands, name="fusion")(member_logits)
        if spec.merge:
            logits = Merge(spec.merge, name="merge")(logits)
        return logits

    def build_training_model(self, spec: ModelSpec, members: Sequence[keras.Model]) -> keras.Model:
        clips = keras.Input(spec.clip_shape, dtype="float32", name="clips")
        return keras.Model(clips, self.build_logits(self.build_member_inputs(clips, spec), spec, members))

    def create_data_loader(self, inputs: TaskInputs) -> ClipDataLoader:
        return ClipDataLoader(inputs)

    def create_loss(self, loader: ClipDataLoader) -> keras.Loss:
        return losses.create_loss()

    def create_metric(self) -> keras.Metric:
        return losses.create_metric()

    def compute_head_mapping(
        self, loader: ClipDataLoader, start: Classifier, start_members: Sequence[keras.Model]
    ) -> HeadMapping:
        """A label that `start` knows gets its column, or the mean of those that `start` merges into it."""
        return map_head_by_label(start.spec.class_labels, loader.spec.labels)
