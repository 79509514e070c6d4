"""What every command imports: the application, the shared options and their parsers, model loading and printing.

Commands import the library inside their functions, so that `--help` starts quickly.
"""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handgcn_zoo.cli.backend import USER_MODULES
from handgcn_zoo.cli.loading import open_keras_model as open_keras_model
from handgcn_zoo.cli.loading import open_model as open_model
from handgcn_zoo.cli.output import print_figures as print_figures
from handgcn_zoo.cli.output import print_status as print_status
from handgcn_zoo.utils.errors import HandGCNError, add_error_context

if TYPE_CHECKING:
    pass

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class BackendName(StrEnum):
    """Keras's backends."""

    tensorflow = "tensorflow"
    jax = "jax"
    torch = "torch"


def _select_backend(backend: BackendName | None) -> BackendName | None:
    if backend:
        os.environ["KERAS_BACKEND"] = BackendName(backend).value
    return backend


Backend = Annotated[
    BackendName | None,
    typer.Option(help="Keras backend. The default is Keras's own setting.", callback=_select_backend),
]
Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="MODULE",
        help="A module or .py file that registers an architecture.",
        callback=lambda modules: USER_MODULES.extend(modules or ()),
    ),
]
Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A preset's name, directory, archive or URL, or a .keras or .onnx file.")
]
KerasModel = Annotated[
    str, typer.Argument(metavar="MODEL", help="A preset's name, directory, archive or URL, or a .keras file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe key: training.epochs=3.")
]
LayoutOption = Annotated[
    str | None,
    typer.Option("--layout", help="shrec, mediapipe, mediapipe_world, leap_sdk, leap_unity, hololens, or a YAML file."),
]
SkeletonOption = Annotated[
    str | None,
    typer.Option("--skeleton", help="hand, two_hands, mediapipe, openxr, or a YAML file with joints and edges."),
]
Mirrored = Annotated[
    bool | None,
    typer.Option("--mirrored/--no-mirrored", help="The image is a mirror (selfie) view.", show_default=False),
]
ImageSize = Annotated[str | None, typer.Option(metavar="WxH", help="The image's size. The default is 4:3.")]
Only = Annotated[str | None, typer.Option(metavar="NAMES", help="Use only these annotated streams: 1-36,40.")]
Fps = Annotated[float | None, typer.Option(min=1, help="The files' frame rate, in place of any timestamps.")]
Threshold = Annotated[
    float | None, typer.Option(min=0, max=1, help="An event's minimum score. Lower also gives more false events.")
]
Landmarker = Annotated[
    Path | None, typer.Option(help="MediaPipe's hand_landmarker.task, for video. The default downloads it once.")
]


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from handgcn_zoo import __version__

        print(__version__)
        raise typer.Exit


@app.callback()
def parse_global_options(
    backend: Backend = None,
    imports: Imports = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Recognise hand gestures from skeletons. Start with `handgcn demo`."""


def parse_read_options(layout: str | None, mirrored: bool | None, image_size: str | None) -> dict[str, Any]:
    """Return the keyword arguments of `read_clip` that the user gave, validated."""
    from handgcn_zoo.readers.loading import create_read_options

    size = _parse_image_size(image_size) if image_size else None
    return create_read_options(layout, mirrored, size).to_keyword_arguments()


def _parse_image_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[x:,](\d+)", text.lower())
    if not match:
        raise HandGCNError(f'--image-size takes a width and a height, such as 1280x720, not "{text}".')
    return int(match[1]), int(match[2])


def parse_overrides(pairs: list[str] | None) -> dict[str, Any]:
    """Parse `KEY=VALUE` strings. Values are YAML."""
    from handgcn_zoo.utils.serialization import parse_yaml

    overrides = {}
    for pair in pairs or []:
        key, separator, value = pair.partition("=")
        if not separator:
            raise HandGCNError(f'--set takes KEY=VALUE, such as training.epochs=3, not "{pair}".')
        with add_error_context(f"--set {key}"):
            overrides[key] = parse_yaml(value)
    return overrides


def parse_only(names: str | None) -> list[str] | None:
    """Expand `1-3,7,walk` to stream names."""
    if names is None:
        return None
    stream_names: list[str] = []
    for item in map(str.strip, names.split(",")):
        if bounds := re.fullmatch(r"(\d{1,6})-(\d{1,6})", item):
            numbers = range(int(bounds[1]), int(bounds[2]) + 1)
            stream_names.extend(map(str, numbers))
        else:
            stream_names.append(item)
    return stream_names
