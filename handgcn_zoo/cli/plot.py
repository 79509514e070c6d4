"""`plot` and its subcommands."""

from pathlib import Path
from typing import Annotated

import typer

from handgcn_zoo import plots
from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.process import discard_native_logs
from handgcn_zoo.cli.reading import read_frames
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import check_distinct_paths, check_overwrite

plot_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Draw a clip, a result or a model's internals."
)
app.add_typer(plot_app, name="plot")

OutputPath = Annotated[Path, typer.Option("--out", help="The output file: .png, .svg or .pdf; .gif for a clip.")]
InputPath = Annotated[Path, typer.Argument(metavar="FILE", help="A landmark file or a video.")]
MemberName = Annotated[str | None, typer.Option(help="The member to draw, such as bone. The default is the first.")]


def _check_output_path(path: Path, overwrite: bool, animated: bool = False) -> None:
    check_overwrite(path, overwrite)
    from handgcn_zoo.plots.saving import check_suffix

    check_suffix(path, animated)


@plot_app.command("clip")
def plot_clip(
    file: InputPath,
    output_path: OutputPath,
    model: Annotated[str | None, typer.Option(help="Show this model's prediction as the title.")] = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """A clip as an animation."""
    check_distinct_paths([output_path], [file])
    _check_output_path(output_path, overwrite, animated=True)
    options = common.parse_read_options(layout, mirrored, image_size)
    classifier = common.open_model(model) if model else None
    with discard_native_logs():
        frames = read_frames(file, classifier, options, landmarker)
    prediction = classifier.classify(frames) if classifier else None
    figure = plots.clip_animation(frames, prediction, skeleton=classifier.skeleton if classifier else "hand")
    plots.save(figure, output_path, overwrite=overwrite)


@plot_app.command("salient")
def plot_salient(
    model: common.KerasModel,
    file: InputPath,
    output_path: OutputPath,
    member: MemberName = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """The joints and frames of a clip that SLCAM selected."""
    _check_output_path(output_path, overwrite)
    options = common.parse_read_options(layout, mirrored, image_size)
    classifier = common.open_keras_model(model)
    with discard_native_logs():
        frames = read_frames(file, classifier, options, landmarker)
    figure = plots.salient_positions(classifier, frames, member=member)
    plots.save(figure, output_path, overwrite=overwrite)


@plot_app.command("adjacency")
def plot_adjacency(
    model: common.KerasModel,
    output_path: OutputPath,
    member: MemberName = None,
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """The learned adjacency, drawn on the hand."""
    _check_output_path(output_path, overwrite)
    figure = plots.adjacency(common.open_keras_model(model), member=member)
    plots.save(figure, output_path, overwrite=overwrite)


@plot_app.command("confusion")
def plot_confusion(
    result_path: Annotated[Path, typer.Argument(metavar="RESULT.json", help="What `evaluate --json` printed.")],
    output_path: OutputPath,
    overwrite: common.Overwrite = False,
) -> None:
    """A confusion matrix. `evaluate --plot` draws one directly."""
    import numpy as np
    from pydantic import NonNegativeInt, TypeAdapter

    from handgcn_zoo.inference.data_leakage import UNKNOWN_OVERLAP
    from handgcn_zoo.tasks.classification.metrics import Evaluation
    from handgcn_zoo.utils.serialization import parse_json

    _check_output_path(output_path, overwrite)
    try:
        document = parse_json(result_path.read_bytes())
        data_name = TypeAdapter(str).validate_python(document["data"])
        labels = TypeAdapter(list[str]).validate_python(document["labels"])
        counts = TypeAdapter(list[list[NonNegativeInt]]).validate_python(document["confusion"])
        overlap = TypeAdapter(str).validate_python(document.get("overlap", UNKNOWN_OVERLAP))
        evaluation = Evaluation(data_name, labels, np.array(counts, np.int64), overlap=overlap)
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise HandGCNError(f"{result_path} is not what `handgcn evaluate --json` prints for clips.") from error
    plots.save(plots.confusion_matrix(evaluation), output_path, overwrite=overwrite)


@plot_app.command("curves")
def plot_curves(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's directory, or an official preset.")],
    output_path: OutputPath,
    overwrite: common.Overwrite = False,
) -> None:
    """Loss, accuracy and learning rate by epoch."""
    _check_output_path(output_path, overwrite)
    plots.save(plots.training_curves(run), output_path, overwrite=overwrite)


@plot_app.command("zoo")
def plot_zoo(
    output_path: OutputPath,
    classes: Annotated[int, typer.Option(help="14 or 28.")] = 14,
    overwrite: common.Overwrite = False,
) -> None:
    """Accuracy against cost, for the zoo and the published peers."""
    _check_output_path(output_path, overwrite)
    plots.save(plots.accuracy_against_cost(classes), output_path, overwrite=overwrite)
