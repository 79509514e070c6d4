"""`evaluate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.loading import open_model
from handgcn_zoo.cli.output import print_figures
from handgcn_zoo.cli.process import discard_native_logs
from handgcn_zoo.cli.reading import log_stored_options
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import check_distinct_paths, claim_file, write_atomically

if TYPE_CHECKING:
    from handgcn_zoo.datasets.gesture_dataset import GestureDataset
    from handgcn_zoo.inference.base_classifier import Classifier


class RuleName(StrEnum):
    """The rules by which events are matched to gestures."""

    sfinge = "sfinge"
    shrec22 = "shrec22"
    cue = "cue"


@app.command()
def evaluate(
    context: typer.Context,
    model: common.Model,
    data: Annotated[
        Path, typer.Option(help="A benchmark's directory or archive, your own labelled clips, or a table of streams.")
    ],
    split: Annotated[str, typer.Option(help="Of SHREC'17 or '22: train, fit, validation or test.")] = "test",
    fold: Annotated[int | None, typer.Option(min=1, max=20, help="The data is DHG; score this subject.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE.png", help="Draw the confusion matrix.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="TABLE.csv", help="Write the confusion matrix.")] = None,
    predictions: Annotated[Path | None, typer.Option(metavar="TABLE.csv", help="Write each clip's result.")] = None,
    as_json: common.Json = False,
    only: common.Only = None,
    rule: Annotated[RuleName | None, typer.Option(help="For streams: how events are matched to gestures.")] = None,
    fps: common.Fps = None,
    threshold: common.Threshold = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Score a model: top-1, each class and the confusion matrix; on annotated streams, events found and false."""
    from handgcn_zoo.tasks.classification.metrics import evaluate_clips
    from handgcn_zoo.tasks.spotting.metrics import evaluate_streams

    if not data.exists():
        raise HandGCNError(f"{data} does not exist.")
    output_paths = [path for path in (plot, csv, predictions) if path]
    input_paths = [Path(path) for path in (data, model, layout, landmarker) if path]
    check_distinct_paths(output_paths, input_paths)
    for path in output_paths:
        _refuse_dataset_file(path, data)
        context.with_resource(claim_file(path, overwrite=overwrite))
    if plot:
        from handgcn_zoo.plots.saving import check_suffix

        check_suffix(plot)
    classifier = open_model(model)
    options = common.parse_read_options(layout, mirrored, image_size)
    with discard_native_logs():
        dataset = _load_dataset(data, classifier, split, fold, common.parse_only(only), landmarker, options)

    if not dataset.is_segmented:
        if output_paths:
            raise HandGCNError("--plot, --csv and --predictions are for clips, not streams.")
        stream_result = evaluate_streams(classifier, dataset, fps, threshold, rule.value if rule else None)
        print_figures(stream_result.as_dict(), as_json)
        return
    result = evaluate_clips(classifier, dataset)
    print(json.dumps(result.as_dict()) if as_json else result)
    for output_path, save_table in ((csv, result.save_csv), (predictions, result.save_predictions)):
        if output_path:
            with write_atomically(output_path, overwrite=overwrite) as temporary_path:
                save_table(temporary_path)
    if plot:
        from handgcn_zoo import plots

        plots.save(plots.confusion_matrix(result), plot, overwrite=overwrite)


def _load_dataset(
    path: Path,
    classifier: Classifier,
    split: str,
    fold: int | None,
    stream_names: list[str] | None,
    landmarker: Path | None,
    options: dict[str, Any],
) -> GestureDataset:
    from handgcn_zoo import datasets
    from handgcn_zoo.datasets.benchmarks.identification import identify_lille_benchmark
    from handgcn_zoo.datasets.detection import detect_source_type
    from handgcn_zoo.datasets.loading import load_benchmark, resolve_benchmark

    source_type = detect_source_type(path)
    if not fold and source_type == "lille" and identify_lille_benchmark(path) == "dhg":
        raise HandGCNError(
            f"{path} holds DHG, which has no test split. Pass --fold with the subject to score, 1 to 20."
        )
    if fold or source_type in ("lille", "shrec22"):
        benchmark = resolve_benchmark(path, "dhg" if fold else None)
        return load_benchmark(benchmark, path, split, _count_benchmark_classes(classifier.labels), fold)
    log_stored_options(path, classifier, options)
    options = options | {"landmarker": landmarker, "stored_options": classifier.spec.reading}
    if source_type == "streams":
        return datasets.annotated_streams(path, stream_names, **options)
    return datasets.load(path, hands=classifier.spec.hands, skeleton=classifier.skeleton, **options)


def _count_benchmark_classes(labels: list[str]) -> int:
    from handgcn_zoo.skeletons.labels import BENCHMARK_LABELS, create_placeholder_labels

    has_28_classes = set(labels) >= set(BENCHMARK_LABELS[28]) or labels == create_placeholder_labels(28)
    return 28 if has_28_classes else 14


def _refuse_dataset_file(output_path: Path, data_path: Path) -> None:
    """Raise if `output_path` may be a clip or an index file of the dataset. A top-level CSV file is neither."""
    from handgcn_zoo.readers.sources import READABLE_SUFFIXES

    path = output_path.resolve()
    root = data_path.resolve()
    is_readable = path.is_file() and path.suffix.lower() in READABLE_SUFFIXES
    is_top_level_table = path.parent == root and path.suffix.lower() == ".csv"
    if is_readable and path.is_relative_to(root) and not is_top_level_table:
        raise HandGCNError(f"{output_path} is a file of --data {data_path}. Choose a path outside it.")
