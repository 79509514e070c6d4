"""Preset directories and `.keras` files to models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import keras

from handgcn_zoo.layers.base import HEAD_NAME
from handgcn_zoo.models.base import create_unique_name
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.source_models import add_source_model
from handgcn_zoo.models.transfer import transfer_weights
from handgcn_zoo.presets.hdf5 import read_arrays
from handgcn_zoo.presets.manifest import ModelSpec, Provenance, read_manifest
from handgcn_zoo.presets.resolver import get_weight_path, resolve_preset
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.skeleton import Skeleton, resolve_skeleton
from handgcn_zoo.tasks.base import map_head_by_label
from handgcn_zoo.utils.archives import verify_zip_checksums
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike, check_hash


def load(
    source: PathLike,
    *,
    labels: Sequence[str] | None = None,
    frames: int | None = None,
    skeleton: Skeleton | PathLike | None = None,
    hands: Literal[1, 2] | None = None,
    sha256: str | None = None,
) -> GestureClassifier:
    """Load a trained model. Every weight file is checked against its SHA-256, and no code is run from a preset.

    With other `labels`, `frames` or `skeleton`, the provenance keeps the training data but no recipe or results.

    Args:
        source: An official preset's name, a preset directory, a zip or tar archive of one, an https URL of either,
            `hf://user/repo`, or a `.keras` file.
        labels: Give the model a new head for these classes. One that it already has keeps its weights.
        frames: Build it for this length. Weights that depend on the length are initialised anew, and logged.
        skeleton: Build it for these joints. Weights that depend on the joints are initialised anew, and logged.
        hands: Build it for this many hands, with the same weights.
        sha256: What the archive or `.keras` file, or else the manifest, must hash to.
    """
    if str(source).endswith(".keras") and "://" not in str(source):
        model = _load_keras_file(Path(source), sha256)
        if hands not in (None, model.hands):
            model = rebuild_model(model, hands=hands)
    else:
        model = _load_preset(source, hands, sha256)
    with add_error_context(source):
        spec = _change_spec(model.spec, labels, frames, skeleton, hands)
        if spec != model.spec:
            model = _adapt_model(model, spec)
    model.source_name = str(source)
    add_source_model(model)
    return model


def _change_spec(
    spec: ModelSpec,
    labels: Sequence[str] | None,
    frames: int | None,
    skeleton: Skeleton | PathLike | None,
    hands: int | None,
) -> ModelSpec:
    changes: dict[str, Any] = {}
    if labels is not None and tuple(labels) != spec.labels:
        changes |= {"labels": labels, "merge": None}
    if frames is not None:
        changes["frames"] = frames
    new_skeleton = spec.skeleton if skeleton is None else resolve_skeleton(skeleton)
    if new_skeleton != spec.skeleton:
        changes |= {"skeleton": new_skeleton, "hands": hands or 1, "centred": False, "reading": ReadOptions()}
    return spec.copy_with(**changes)


def _adapt_model(source: GestureClassifier, spec: ModelSpec) -> GestureClassifier:
    model = GestureClassifier(spec)
    head_mapping = None
    if spec.class_labels != source.spec.class_labels:
        output_count = source.get_members()[0].get_layer(HEAD_NAME).units
        extra_output_count = output_count - len(source.spec.class_labels)
        head_mapping = map_head_by_label(source.spec.class_labels, spec.labels, extra_output_count)
    transfer_weights(model, source, head_mapping)
    provenance = source.provenance
    model.provenance = Provenance(trained_on=provenance.trained_on, seen=provenance.seen)
    return model


def _load_preset(source: PathLike, hands: int | None, sha256: str | None) -> GestureClassifier:
    directory = resolve_preset(source, sha256)
    manifest = read_manifest(directory)
    files = {member: get_weight_path(directory, entry) for member, entry in manifest.weights.items()}
    with add_error_context(directory):
        model = GestureClassifier(manifest.model.copy_with(hands=hands or manifest.model.hands))
    for member, path in files.items():
        arrays = read_arrays(path)
        with add_error_context(path):
            model.set_member_weights(member, arrays)
    model.provenance = manifest.provenance
    return model


def rebuild_model(model: GestureClassifier, **changes: object) -> GestureClassifier:
    """Return a copy of a model with some of its spec changed."""
    copy = GestureClassifier(model.spec.copy_with(**changes))
    for member in copy.spec.streams:
        copy.set_member_weights(member, model.get_member_weights(member))
    copy.provenance = model.provenance
    return copy


def _load_keras_file(path: Path, expected_hash: str | None) -> GestureClassifier:
    if not path.is_file():
        raise HandGCNError(f"{path} does not exist.")
    check_hash(path, expected_hash)
    verify_zip_checksums(path)  # Keras seeks in the weights, which turns `zipfile`'s own check off.
    try:
        model = keras.models.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, KeyError, AttributeError, RuntimeError) as error:
        if isinstance(error.__context__, HandGCNError):  # Keras wraps what `from_config` raises.
            raise HandGCNError(f"{path}: {error.__context__}") from error
        raise HandGCNError(f"{path} is damaged, or no Keras file of ours: {str(error).splitlines()[0]}") from error
    if not isinstance(model, GestureClassifier):
        raise HandGCNError(f"{path} holds a {type(model).__name__}, not a GestureClassifier.")
    model.provenance = model.provenance  # Ties it to these weights, which a file of format version 1 did not.
    model.name = create_unique_name(model.spec.architecture)  # The stored name may be in use in this process.
    return model
