"""The one model class."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.datasets import adapters
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.execution import steps
from handgcn_zoo.inference.base_classifier import BATCH_SIZE, Classifier
from handgcn_zoo.layers.base import serializable
from handgcn_zoo.models import attention, builder, inspection
from handgcn_zoo.models.base import ClipModel, create_unique_name
from handgcn_zoo.models.batching import create_batcher
from handgcn_zoo.models.seeding import use_seed
from handgcn_zoo.models.source_models import merge_provenance, record_source_models
from handgcn_zoo.models.subnetwork import Subnetwork
from handgcn_zoo.models.weights import assign_weights, compute_weights_fingerprint, get_named_weights, name_variables
from handgcn_zoo.presets.hdf5 import cast_for_storage
from handgcn_zoo.presets.manifest import ModelSpec, Provenance, read_provenance, read_spec
from handgcn_zoo.presets.migrations import FORMAT_VERSION
from handgcn_zoo.presets.output_directory import check_destination, list_training_files
from handgcn_zoo.presets.writer import write_preset
from handgcn_zoo.skeletons.labels import create_placeholder_labels
from handgcn_zoo.skeletons.skeleton import HAND, Skeleton, resolve_skeleton
from handgcn_zoo.tasks.classification.metrics import Evaluation
from handgcn_zoo.tasks.registry import get_task
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.transforms.timebase import LEAD_STEPS, TAIL_STEPS
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike, claim_directory
from handgcn_zoo.utils.typing import Array


@serializable
class GestureClassifier(Classifier, ClipModel):
    """A Keras model from `(batch, frames, 22, 3)` in hand space to probabilities, with `classify` on top.

    `load`, `create`, `train` and `finetune` return one.

    Attributes:
        spec: Its architecture, labels and everything else but the weights.
        report: The held-out evaluation, on a model that `finetune` has just returned.
        source_models: By name, the provenance of each preset that its registered network loads or contains.
        source_name: What `load` was given, on a model that it has returned.
    """

    def __init__(self, spec: ModelSpec, **kwargs: Any) -> None:
        spec = get_architecture(spec.architecture).resolve_network(spec)
        clips = builder.create_clips_input(spec)
        with record_source_models() as source_models:
            members = [builder.build_member(spec, name) for name in spec.streams]
        logits = builder.build_logits(clips, spec, members)
        probabilities = keras.layers.Softmax(name="probabilities", dtype="float32")(logits)
        kwargs.setdefault("name", create_unique_name(spec.architecture))
        super().__init__(spec, clips, probabilities, **kwargs)
        self.source_models = source_models
        self.source_name: str | None = None
        self._provenance = Provenance()
        self._fingerprint: str | None = None
        self._run_step: Callable[..., dict[str, Array]] | None = None
        self._predict_batch: steps.PredictFunction | None = None
        self.report: Evaluation | None = None
        if source_models:
            self.provenance = merge_provenance(source_models)

    @property
    def provenance(self) -> Provenance:
        """Where the weights came from, and what was measured on them. Changing them drops the recipe and results."""
        fingerprint = compute_weights_fingerprint(self.weights)
        self._fingerprint = self._fingerprint or fingerprint
        if fingerprint == self._fingerprint:
            return self._provenance
        return self._provenance.drop_measurements()

    @provenance.setter
    def provenance(self, provenance: Provenance) -> None:
        self._provenance = provenance
        self._fingerprint = compute_weights_fingerprint(self.weights)

    def make_train_function(self, force: bool = False) -> None:
        # A `.keras` file of format version 1 has no fingerprint, so it is taken before training changes it.
        self._fingerprint = self._fingerprint or compute_weights_fingerprint(self.weights)
        if force or self.train_function is None:
            super().make_train_function(force)
            steps.install_train_function(self)

    def make_predict_function(self, force: bool = False) -> None:
        # Keras discards its function when the model is compiled or quantised, which outdates ours too.
        if force or self.predict_function is None:
            self._predict_batch = steps.create_predict_function(self)
            super().make_predict_function(force)

    def get_classifier(self) -> GestureClassifier:
        return self

    def member(self, name: str) -> keras.Model:
        """Return `logit_model([name])`: one member, from prepared clips to a logit for each label."""
        return self.logit_model([name])

    def logit_model(self, streams: Sequence[str] | None = None) -> keras.Model:
        """Return a model that shares this one's input and weights, and ends at a logit for each label.

        Args:
            streams: The members to fuse; all by default.
        """
        return Subnetwork(self, "logits", streams)

    def get_backbone(self, pooled: bool = True) -> keras.Model:
        """Return a model that shares this one's input, preprocessing and weights, and has no head.

        Inside a registered network's function, it takes that function's input, and so does `logit_model`.

        Args:
            pooled: End at `(batch, features)`, as `embed` does. Otherwise end at a dict of every block's output, such
                as `{"joint/block1": (batch, frames, joints, channels)}`. Two hands add an axis after the batch.
        """
        return Subnetwork(self, "features" if pooled else "blocks")

    def embed(self, clips: Iterable[ArrayLike]) -> Array:
        """Return `(clips, features)`: what the last layer reads, with each member's features side by side."""
        network = self.get_backbone()
        predict_batch = steps.create_predict_function(network)
        rows = [_predict_padded_batch(predict_batch, batch) for batch in self.prepare_batches(clips)]
        return np.concatenate([np.zeros((0, network.output_shape[-1]), np.float32), *rows])

    def compute_attention_maps(self, clips: Iterable[ArrayLike], *, per_channel: bool = False) -> dict[str, Array]:
        """Return what each DAGC, dynamic convolution and SLCAM computes for `clips`, by `member/block/map`.

        The first axis is the clip. Two hands add an axis after it. A network without such layers has no maps.

        Args:
            clips: As for `classify_batch`.
            per_channel: Keep the channel axis of DAGC's `adjacency`, which is otherwise averaged.
        """
        return attention.compute_attention_maps(self.logit_model(), self.prepare_batches(clips), per_channel)

    def create_tf_dataset(
        self,
        data: GestureDataset,
        batch_size: int = 32,
        augment: bool | Augmentation = False,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
    ) -> Any:
        """Return a `tf.data.Dataset` of `(clips, targets)` with this model's frames, framing, hands and label order.

        Labels are matched as in `evaluate`. The arguments are those of `GestureDataset.to_tf_dataset`.
        """
        return adapters.create_tf_dataset(create_batcher(self, data), batch_size, augment, shuffle, seed)

    def create_numpy_dataset(
        self,
        data: GestureDataset,
        batch_size: int = 32,
        augment: bool | Augmentation = False,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
    ) -> adapters.NumpyDataset:
        """Return the batches of `create_tf_dataset` as NumPy arrays. Each iteration over the result is a new epoch."""
        return adapters.NumpyDataset(create_batcher(self, data), batch_size, augment, shuffle, seed)

    def create_torch_dataset(self, data: GestureDataset, augment: bool | Augmentation = False) -> adapters.TorchDataset:
        """Return the clips of `create_tf_dataset` as `(clip, target)` pairs for `torch.utils.data.DataLoader`."""
        return adapters.TorchDataset(create_batcher(self, data), augment)

    def get_member_network(self, name: str) -> keras.Model:
        """Return a member's own layers. They take one hand's joints after preprocessing, not a prepared clip."""
        if name not in self.spec.streams:
            raise HandGCNError(f"The model has no member {name!r}. Expected one of {', '.join(self.spec.streams)}.")
        return self.get_layer(name)

    def get_members(self, names: Sequence[str] | None = None) -> list[keras.Model]:
        """Return the member networks of these names; all by default."""
        return [self.get_member_network(name) for name in names or self.spec.streams]

    def get_member_weights(self, name: str) -> dict[str, Array]:
        """Return one member's weights by name."""
        weights = get_named_weights(self.get_member_network(name))
        return {key: np.asarray(weight.numpy()) for key, weight in weights.items()}

    def set_member_weights(self, name: str, arrays: dict[str, Array]) -> None:
        """Assign all of one member's weights by name."""
        assign_weights(get_named_weights(self.get_member_network(name)), arrays)

    def count_trainable(self) -> int:
        """Return the number of trainable parameters."""
        return sum(int(np.prod(weight.shape)) for weight in self.trainable_weights)

    def count_flops(self) -> int | None:
        """Return the FLOPs of the matrix products for one clip, two for each multiply-add.

        Our layers and Keras's dense and convolution layers are counted. With other kernels the result is `None`.
        """
        return inspection.count_flops(self, self.get_members(), self.hands, LEAD_STEPS + self.frames + TAIL_STEPS)

    def learned_adjacency(self, member: str | None = None) -> dict[str, Array]:
        """Return what training added to each block's graph in one member, by default the first."""
        return inspection.compute_adjacency_changes(self._select_member(member))

    def salient_positions(self, clip: ArrayLike, member: str | None = None) -> Array:
        """Return `(frames, joints)`: how many of one member's SLCAM blocks select each position of a clip."""
        network = self.member(self._select_member(member).name)
        maps = attention.compute_attention_maps(network, [self.prepare(clip)[None]], per_channel=False)
        return inspection.count_salient_positions(maps, self.frames, self.skeleton.joint_count)

    def _select_member(self, name: str | None) -> keras.Model:
        return self.get_member_network(name or next(iter(self.spec.streams)))

    def predict_probabilities(self, batch: Array) -> Array:
        """Run the network on prepared clips."""
        self.make_predict_function()
        assert self._predict_batch is not None
        return _predict_padded_batch(self._predict_batch, batch)

    def run_step(self, inputs: dict[str, Array], state: Array | None) -> dict[str, Array]:
        """Advance a streaming model by some frames. `StreamingModel` describes the inputs and outputs."""
        if self._run_step is None:
            # Only its method is kept: as an attribute, Keras would save the streaming model with this one.
            self._run_step = get_task(self.spec.architecture).build_streaming_model(self.spec, self.get_members()).run
        return self._run_step(inputs, state)

    def build_training_model(self, member_names: Sequence[str] | None = None) -> keras.Model:
        """Return a model that shares these members' weights, and whose outputs the task's loss reads."""
        model = get_task(self.spec.architecture).build_training_model(self.spec, self.get_members(member_names))
        steps.name_torch_parameters(model, name_variables(model.variables))
        return model

    def save_preset(self, folder: PathLike, *, overwrite: bool = False, half: bool = False) -> None:
        """Write a preset directory, with its model card, that `load` opens.

        Args:
            folder: The preset's directory.
            overwrite: Replace a preset that is there, with the export and the training files that describe it.
            half: Store the kernels as float16, in half the space. Results are dropped if that rounds any.
        """
        directory = Path(folder)
        with claim_directory(directory):
            check_destination(directory, overwrite)
            outdated_files = list_training_files(directory)
            self.write_preset(directory, half)
            for name in outdated_files:
                (directory / name).unlink(missing_ok=True)

    def write_preset(self, directory: Path, half: bool = False) -> None:
        """Write the preset into a directory that the caller has claimed."""
        provenance = self.provenance
        members = {}
        for name in self.spec.streams:
            weights = self.get_member_weights(name)
            members[name] = cast_for_storage(weights, half)
            if half and any((members[name][key] != weight).any() for key, weight in weights.items()):
                provenance = provenance.model_copy(update={"results": ()})
        write_preset(
            directory,
            members,
            model=self.spec,
            provenance=provenance,
            parameters=self.count_trainable(),
            flops=self.count_flops(),
        )

    def _get_weighted_layers(self) -> list[keras.Layer]:
        return [layer for layer in self._flatten_layers() if layer.weights]

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "spec": self.spec.model_dump_json(),
            "provenance": self.provenance.model_dump_json(),
            "fingerprint": compute_weights_fingerprint(self.weights),
            "frozen": [index for index, layer in enumerate(self._get_weighted_layers()) if not layer.trainable],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> GestureClassifier:
        model = cls(read_spec(config["spec"], config["format_version"]), name=config["name"])
        model._provenance = read_provenance(config["provenance"], config["format_version"])
        model._fingerprint = config.get("fingerprint")
        # Each layer comes before those inside it, to which it passes its setting on.
        for index, layer in enumerate(model._get_weighted_layers()):
            layer.trainable = index not in config.get("frozen", ())
        return model


def _predict_padded_batch(predict_batch: steps.PredictFunction, batch: Array) -> Array:
    # Every batch is one clip or a multiple of BATCH_SIZE, so that a short last batch compiles nothing new.
    padding_count = -len(batch) % BATCH_SIZE if len(batch) > 1 else 0
    padded_batch = np.concatenate([batch, np.repeat(batch[-1:], padding_count, axis=0)])
    return predict_batch(padded_batch)[: len(batch)]


def create(
    architecture: str,
    num_classes: int | None = None,
    *,
    labels: Sequence[str] | None = None,
    streams: Sequence[str] | dict[str, float] = ("joint",),
    skeleton: Skeleton | PathLike = HAND,
    seed: int | None = None,
    **settings: Any,
) -> GestureClassifier:
    """Build an untrained model.

    Args:
        architecture: One of ours, such as `stda_gcn` or `hp_gcn`, or one from `register_architecture`.
        num_classes: How many classes. They are named `class_0` and so on, and stand for a dataset's in its order.
        labels: The class names, instead.
        streams: Any of `joint`, `bone` and `motion`, or a dict that gives each a weight.
        skeleton: The joints of its clips: a `Skeleton`, a built-in one's name, or a YAML file.
        seed: Fixes the initial weights and the dropout masks, and leaves all global generators as they were.
            Without it the model follows `keras.utils.set_random_seed`, as any Keras model does.
        **settings: `frames`, `framing`, `hands` and `standardize`, and the architecture's own arguments.
    """
    names = create_placeholder_labels(num_classes or 0) if labels is None else labels
    if len(names) < 2 or num_classes not in (None, len(names)):
        raise HandGCNError(
            f"Expected num_classes of at least 2, or that many labels, got num_classes={num_classes}, labels={labels}."
        )
    spec_keys = settings.keys() & {"frames", "framing", "hands", "standardize"}
    fields: dict[str, Any] = {key: settings.pop(key) for key in spec_keys}
    fields |= {"architecture": architecture, "arguments": settings, "labels": names, "streams": streams}
    fields["skeleton"] = resolve_skeleton(skeleton)
    with add_error_context(architecture):
        spec = ModelSpec.model_validate(fields)
    with nullcontext() if seed is None else use_seed(seed):
        return GestureClassifier(spec)
