"""Architectures by name: the built-in ones, those that a program registers, and those of installed packages."""

import functools
import importlib
import importlib.metadata
import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from handgcn_zoo import architectures
from handgcn_zoo.presets.manifest import ARCHITECTURE_NAME, MODALITIES, ModelSpec, Network, get_modality
from handgcn_zoo.skeletons.skeleton import (
    check_hand,
)
from handgcn_zoo.utils.errors import HandGCNError, format_suggestion

ENTRY_POINT_GROUP = "handgcn_zoo.architectures"


@dataclass(frozen=True)
class Architecture:
    """A builder function and its properties. `register_architecture` describes the fields."""

    name: str
    build: Callable[..., Any]
    modalities: tuple[str, ...]
    standardize: bool
    streaming: bool
    needs_hand: bool

    def resolve_network[Spec: Network](self, network: Spec) -> Spec:
        """Validate `network` against this architecture, and return it with its unset fields resolved."""
        if any(get_modality(stream) not in self.modalities for stream in network.streams):
            raise HandGCNError(
                f"{self.name} reads {' and '.join(self.modalities)}, and has no other stream. "
                f"Got `streams` {list(network.streams)}."
            )
        if (network.standardize or network.centred) and not self.standardize:
            raise HandGCNError(
                f"{self.name} needs the camera's coordinates. Set `standardize` and `centred` to false, or omit them."
            )
        remedy = "Use st_gcn, td_gcn or stda_gcn."
        if self.needs_hand or self.streaming:
            check_hand(network.skeleton, self.name, remedy)
        if network.hands == 2 or network.centred:
            check_hand(network.skeleton, "`hands: 2` or `centred`", "Omit that setting.")
        fields = {name: getattr(network, name) for name in network.model_fields_set}
        if network.standardize is None:
            fields["standardize"] = self.standardize
        if isinstance(network, ModelSpec):
            fields["streaming"] = self.streaming
        return network.model_validate(fields)


ARCHITECTURES: dict[str, Architecture] = {}


def register_architecture[Builder: Callable[..., Any]](
    name: str,
    *,
    modalities: Sequence[str] = MODALITIES,
    standardize: bool = True,
    streaming: bool = False,
    needs_hand: bool = False,
) -> Callable[[Builder], Builder]:
    """Return a decorator that makes a network known to `create`, recipes, presets and export.

    It decorates a function from a Keras tensor of `(batch, frames, joints, 3)` to one of `(batch, features)`. The
    function's keyword arguments are a recipe's `model.arguments`, and are checked against their annotations. If one
    is named `skeleton`, it gets the model's `Skeleton`.

    Args:
        name: Its name in recipes and manifests.
        modalities: Which of `joint`, `bone` and `motion` it can read.
        standardize: `False` if it needs the camera's own coordinates, not centred and scaled ones.
        streaming: It maps raw steps, `(batch, steps, 22, 3)`, to `(batch, steps, features)`, reads earlier steps
            only through `layers.streaming`, and gives zeros where there has been no hand.
        needs_hand: It works only on the 22 joints of `skeletons.HAND`, as a streaming network does.
    """
    if not (isinstance(name, str) and re.fullmatch(ARCHITECTURE_NAME, name)):
        raise HandGCNError(
            f'`name` must consist of letters, digits, "_" and "-", got {name!r}. Use @register_architecture("my_net").'
        )

    def register_builder(build: Builder) -> Builder:
        if not _is_builtin(build) and name in _load_builtin_names():
            raise HandGCNError(f'"{name}" is the name of a built-in architecture. Choose another name.')
        ARCHITECTURES[name] = Architecture(name, build, tuple(modalities), standardize, streaming, needs_hand)
        return build

    return register_builder


def get_architecture(name: str) -> Architecture:
    """Return an architecture's record. Its name is only looked up, never imported."""
    if name not in _load_builtin_names() and name not in ARCHITECTURES:
        for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name=name):
            entry_point.load()
    if name not in ARCHITECTURES:
        raise HandGCNError(
            f'No architecture "{name}".{format_suggestion(name, ARCHITECTURES)} '
            f"Expected one of {', '.join(sorted(ARCHITECTURES))}. "
            "For another, first import the module that registers it; on the command line, pass --import MODULE."
        )
    return ARCHITECTURES[name]


def list_architectures() -> list[str]:
    """Return the names of the built-in architectures and of those that have been registered."""
    return sorted(_load_builtin_names() | ARCHITECTURES.keys())


def _is_builtin(build: Callable[..., Any]) -> bool:
    return build.__module__.startswith(f"{architectures.__name__}.")


@functools.cache
def _load_builtin_names() -> set[str]:
    for module in pkgutil.iter_modules(architectures.__path__):
        importlib.import_module(f"{architectures.__name__}.{module.name}")
    return {name for name, architecture in ARCHITECTURES.items() if _is_builtin(architecture.build)}
