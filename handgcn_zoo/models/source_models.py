"""Pretrained models inside a registered network: the input that they get, and the provenance that they pass on."""

import functools
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras

from handgcn_zoo.models.base import ClipModel
from handgcn_zoo.presets.manifest import ModelSpec, Provenance, get_modality
from handgcn_zoo.utils.context import use_value
from handgcn_zoo.utils.errors import HandGCNError

_enclosing_spec: ContextVar[ModelSpec | None] = ContextVar("enclosing_spec", default=None)
_source_models: ContextVar[dict[str, Provenance] | None] = ContextVar("source_models", default=None)


@contextmanager
def use_enclosing_network(spec: ModelSpec) -> Iterator[None]:
    """Declare that the block runs the builder function of `spec`'s architecture."""
    with use_value(_enclosing_spec, spec):
        yield


def adapt_to_enclosing_network(spec: ModelSpec) -> ModelSpec:
    """Return `spec`, without the preprocessing that a running builder function's input has already had."""
    enclosing_spec = _enclosing_spec.get()
    if enclosing_spec is None:
        return spec
    return spec.copy_with(hands=1, standardize=spec.standardize and not _standardizes(enclosing_spec))


@contextmanager
def record_source_models() -> Iterator[dict[str, Provenance]]:
    """Yield a dict that receives, by name, the provenance of each model that is loaded or nested in the block."""
    source_models: dict[str, Provenance] = {}
    with use_value(_source_models, source_models):
        yield source_models


def add_source_model(classifier: Any) -> None:
    """Report a `GestureClassifier` to the enclosing `record_source_models`, if there is one."""
    source_models = _source_models.get()
    if source_models is None:
        return
    provenance = classifier.provenance
    if classifier.source_name or provenance != Provenance():
        source_models[classifier.source_name or classifier.name] = provenance


def add_nested_models(member: keras.Model, spec: ModelSpec) -> None:
    """Check that the models in `member`'s graph take its input, and report them. One may have been loaded earlier."""
    for layer in member._flatten_layers():
        if isinstance(layer, ClipModel):
            _check_nested_model(layer, spec, get_modality(member.name))
            add_source_model(layer.get_classifier())


def merge_provenance(source_models: Mapping[str, Provenance]) -> Provenance:
    """Return the provenance of an untrained network that contains `source_models`."""
    sources = source_models.values()
    data_names = dict.fromkeys(source.trained_on for source in sources if source.trained_on)
    seen = functools.reduce(operator.or_, (source.seen for source in sources))
    return Provenance(trained_on="; ".join(data_names) or None, seen=seen)


def _standardizes(spec: ModelSpec) -> bool:
    return bool(spec.standardize) and not spec.streaming


def _check_nested_model(model: ClipModel, spec: ModelSpec, modality: str) -> None:
    """Raise if `model` would get other values than its weights were trained on, in a tensor of the right shape."""
    classifier = model.get_classifier()
    name = classifier.source_name or classifier.name
    if modality != "joint":
        raise HandGCNError(
            f'{name} reads joints, but the member has the modality "{modality}". Set `streams` to [joint].'
        )
    if model.spec.skeleton != spec.skeleton:
        raise HandGCNError(
            f"{name} has the skeleton {model.spec.skeleton}, expected {spec.skeleton}. Load it with skeleton=skeleton."
        )
    if _standardizes(spec) and not _standardizes(classifier.spec):
        raise HandGCNError(
            f"{name} reads the camera's coordinates, but this network's input is standardised. "
            "Register it with standardize=False."
        )
    standardization_count = _standardizes(spec) + _standardizes(model.spec)
    if standardization_count != _standardizes(classifier.spec):
        raise HandGCNError(
            f"The input of {name} would be standardised {standardization_count} times, expected once. "
            "Call its get_backbone() or logit_model() inside the registered function, and use the result."
        )
