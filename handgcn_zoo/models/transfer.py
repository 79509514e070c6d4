"""Copying weights into a model with other labels, another skeleton or another length."""

import logging

import keras
import numpy as np

from handgcn_zoo.layers.base import HEAD_NAME
from handgcn_zoo.models.builder import build_member
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.seeding import use_seed
from handgcn_zoo.models.weights import get_named_weights
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.skeleton import Skeleton
from handgcn_zoo.tasks.base import HeadMapping
from handgcn_zoo.utils.errors import format_names
from handgcn_zoo.utils.typing import Array

logger = logging.getLogger(__name__)


def transfer_weights(model: GestureClassifier, source: GestureClassifier, head_mapping: HeadMapping | None) -> None:
    """Copy into each member of `model` the member of its name in `source`, or else the first.

    Weights that depend on the joints or the length keep their initial values if `source` has others, which is logged.

    Args:
        model: A newly built model.
        source: It is not modified.
        head_mapping: From the outputs of `source` to those of `model`. `None` copies the head.

    Raises:
        HandGCNError: The networks differ in anything else, such as their width.
    """
    reset_names = _find_input_dependent_weights(model, source.spec)
    for member in model.get_members():
        source_name = member.name if member.name in source.spec.streams else next(iter(source.spec.streams))
        weights = source.get_member_weights(source_name)
        head_ids = {id(variable) for variable in member.get_layer(HEAD_NAME).weights}
        for name, variable in get_named_weights(member).items():
            if name in reset_names:
                weights[name] = np.asarray(variable.numpy())
            elif head_mapping and id(variable) in head_ids and name in weights:
                weights[name] = _map_head_weight(weights[name], np.asarray(variable.numpy()), head_mapping)
        model.set_member_weights(member.name, weights)
    if reset_names:
        logger.warning(
            "The pretrained weights are for %d frames of the skeleton %s, and the model has %d of %s. "
            "In each member, %d weights depend on that and need training: %s. The other %d were copied.",
            source.frames,
            source.skeleton,
            model.frames,
            model.skeleton,
            len(reset_names),
            format_names(reset_names, len(reset_names)),
            len(weights) - len(reset_names),
        )


def _find_input_dependent_weights(model: GestureClassifier, source_spec: ModelSpec) -> list[str]:
    """Return the names of the weights that depend on how the input of `model` differs from that of `source_spec`.

    They are those whose shape changes in a member built for another input, so this holds for any architecture.
    """
    spec = model.spec
    probe_specs = []
    if (spec.frames, spec.skeleton) != (source_spec.frames, source_spec.skeleton):
        probe_specs.append(spec.copy_with(frames=source_spec.frames, skeleton=source_spec.skeleton))
    if spec.skeleton != source_spec.skeleton and spec.skeleton.joint_count == source_spec.skeleton.joint_count:
        probe_specs.append(spec.copy_with(skeleton=_append_joint(spec.skeleton)))
    member = model.get_members()[0]
    with use_seed(0):
        # `Centre` has no weights, and accepts only the hand.
        probes = [_get_shapes(build_member(probe.copy_with(centred=False), member.name)) for probe in probe_specs]
    shapes = _get_shapes(member)
    return [name for name, shape in shapes.items() if any(probe.get(name) != shape for probe in probes)]


def _get_shapes(member: keras.Model) -> dict[str, tuple[int, ...]]:
    return {name: tuple(variable.shape) for name, variable in get_named_weights(member).items()}


def _append_joint(skeleton: Skeleton) -> Skeleton:
    joints = [str(index) for index in range(skeleton.joint_count + 1)]
    return Skeleton(joints=joints, edges=[*skeleton.get_edge_indices(), (0, skeleton.joint_count)])


def _map_head_weight(pretrained_value: Array, initial_value: Array, head_mapping: HeadMapping) -> Array:
    inherited_value = pretrained_value @ head_mapping.matrix
    if inherited_value.shape != initial_value.shape:
        return inherited_value  # Another feature count, which assigning it reports.
    return np.where(head_mapping.is_inherited, inherited_value, initial_value)
