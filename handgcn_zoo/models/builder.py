"""Building a model's Keras graphs: its members, and the networks over them."""

import inspect
from collections.abc import Sequence

import keras
from keras import ops
from pydantic import ConfigDict, validate_call

from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.layers.base import HEAD_NAME, Tensor
from handgcn_zoo.layers.fusion import Fusion
from handgcn_zoo.layers.preprocessing import Centre, Modality
from handgcn_zoo.models.base import create_unique_name
from handgcn_zoo.models.blocks import find_block_outputs
from handgcn_zoo.models.seeding import use_seed
from handgcn_zoo.models.source_models import add_nested_models, record_source_models, use_enclosing_network
from handgcn_zoo.models.weights import MEMBER_SCOPE_PREFIX
from handgcn_zoo.presets.manifest import ModelSpec, Network, Provenance, get_modality
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.skeletons.skeleton import serialize_skeleton
from handgcn_zoo.tasks.registry import get_task
from handgcn_zoo.utils.errors import HandGCNError, add_error_context


def create_clips_input(spec: ModelSpec) -> Tensor:
    """Return the input of a model that takes prepared clips."""
    return keras.Input(spec.clip_shape, dtype="float32", name="clips")


def build_member(spec: ModelSpec, name: str) -> keras.Model:
    """Build one member, from one hand's joints to the logits of the network's own classes."""
    task = get_task(spec.architecture)
    validate_arguments = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
    build_network = validate_arguments(get_architecture(spec.architecture).build)
    arguments = dict(spec.arguments)
    if "skeleton" in inspect.signature(build_network).parameters:
        arguments["skeleton"] = spec.skeleton
    joints = keras.Input((task.get_member_frame_count(spec), spec.skeleton.joint_count, 3), dtype="float32")
    scope_name = create_unique_name(f"{MEMBER_SCOPE_PREFIX}{name}")
    with keras.name_scope(scope_name), use_enclosing_network(spec), add_error_context(spec.architecture):
        x = Centre()(joints) if spec.centred else joints
        x = Modality(get_modality(name), serialize_skeleton(spec.skeleton))(x)
        features = build_network(x, **arguments)
        outputs = task.build_head(features, spec)
        member = _create_nested_model(joints, outputs, name)
        add_nested_models(member, spec)
    return member


def find_source_models(network: Network) -> dict[str, Provenance]:
    """Return the `source_models` that a model of `network` will have, before its labels are known."""
    architecture = get_architecture(network.architecture)
    if architecture.build.__module__.startswith("handgcn_zoo."):  # Ours load nothing, and take seconds to build.
        return {}
    spec = architecture.resolve_network(ModelSpec(**network.get_network_fields(), labels=("gesture", NONE_LABEL)))
    with use_seed(0), record_source_models() as source_models:
        for name in spec.streams:
            build_member(spec, name)
    return source_models


def build_logits(clips: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> Tensor:
    """Return the members' fused logits, one for each label."""
    task = get_task(spec.architecture)
    return task.build_logits(task.build_member_inputs(clips, spec), spec, members)


def build_features(clips: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> Tensor:
    """Return the inputs of the members' heads, concatenated, and averaged over the hands and any steps."""
    member_inputs = get_task(spec.architecture).build_member_inputs(clips, spec)
    member_features = []
    for member in members:
        backbone = _create_nested_model(member.input, member.get_layer(HEAD_NAME).input, member.name)
        member_features.append(backbone(member_inputs))
    features = ops.concatenate(member_features, axis=-1)
    if len(features.shape) == 3:
        features = ops.mean(features, axis=1)
    return Fusion([1], spec.hands)([features])


def build_block_outputs(clips: Tensor, spec: ModelSpec, members: Sequence[keras.Model]) -> dict[str, Tensor]:
    """Return the output of every block, by `member/block`."""
    member_inputs = get_task(spec.architecture).build_member_inputs(clips, spec)
    outputs = {}
    for member in members:
        block_outputs = find_block_outputs(member)
        if not block_outputs:
            raise HandGCNError(f"{spec.architecture} has no block, nor a layer with weights. Pass pooled=True.")
        network = _create_nested_model(member.input, block_outputs, member.name)
        results = network(member_inputs)
        for block_name in block_outputs:
            outputs[f"{member.name}/{block_name}"] = split_hand_axis(results[block_name], spec.hands)
    return outputs


def split_hand_axis(rows: Tensor, hand_count: int) -> Tensor:
    """Map `(batch * 2, ...)` to `(batch, 2, ...)` for two hands. One hand has no such axis."""
    if hand_count == 1:
        return rows
    return ops.reshape(rows, (-1, hand_count, *rows.shape[1:]))


def _create_nested_model(inputs: Tensor, outputs: Tensor | dict[str, Tensor], name: str) -> keras.Model:
    model = keras.Model(inputs, outputs, name=name)
    # Under mixed precision Keras would round a nested model's input before the modalities take their differences.
    model.autocast = False
    return model
