"""`predict`."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.output import print_error
from handgcn_zoo.cli.process import discard_native_logs
from handgcn_zoo.cli.reading import read_frames
from handgcn_zoo.utils.errors import HandGCNError, add_error_context


@app.command()
def predict(
    model: common.Model,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Landmark files or videos, a gesture each.")],
    as_json: common.Json = False,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Classify each file. An invalid file is reported and skipped; the exit status is then 1."""
    import numpy as np

    from handgcn_zoo.export.cache import get_cached_export
    from handgcn_zoo.inference.base_classifier import BATCH_SIZE

    options = common.parse_read_options(layout, mirrored, image_size)
    cached_export = None if backend else get_cached_export(model)
    classifier = common.open_model(str(cached_export or model))
    errors: list[str] = []

    with discard_native_logs():
        for batch_files in itertools.batched(files, BATCH_SIZE):
            valid_files = []
            clips = []
            for file in batch_files:
                with _continue_on_error(errors):
                    frames = read_frames(file, classifier, options, landmarker)
                    with add_error_context(file):
                        clips.append(classifier.prepare(frames))
                    valid_files.append(file)
            if not clips:
                continue
            batch_probabilities = classifier.predict_probabilities(np.stack(clips))
            for file, probabilities in zip(valid_files, batch_probabilities, strict=True):
                with _continue_on_error(errors), add_error_context(file):
                    prediction = classifier.create_prediction(probabilities)
                    _print_prediction(file, prediction.label, prediction.score, as_json)
    if errors:
        raise typer.Exit(1)


@contextmanager
def _continue_on_error(errors: list[str]) -> Iterator[None]:
    """Print a `HandGCNError` from the block and append its message to `errors`, instead of raising it."""
    try:
        yield
    except HandGCNError as error:
        print_error(error)
        errors.append(str(error))


def _print_prediction(file: str, label: str, score: float, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"file": file, "label": label, "score": round(score, 6)}))
    else:
        print(f"{file}\t{label}\t{score:.3f}")
