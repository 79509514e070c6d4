"""`watch`."""

import dataclasses
import json
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app, print_status
from handgcn_zoo.cli.process import discard_native_logs, interrupt_once
from handgcn_zoo.cli.reading import log_stored_options

if TYPE_CHECKING:
    from handgcn_zoo.tasks.spotting.events import Event


@app.command()
def watch(
    model: common.Model,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A camera's index (0), a video or a landmark file.")],
    as_json: common.Json = False,
    only: Annotated[str | None, typer.Option(metavar="LABELS", help="Report only these: swipe_left,grab.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the video with skeleton and label; q ends it.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="VIDEO.mp4", help="Save that video.")] = None,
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
    """Print each gesture in a camera's stream, a video or a landmark file, as it finishes."""
    from handgcn_zoo.tasks.spotting import watching

    options = common.parse_read_options(layout, mirrored, image_size)
    labels = None if only is None else [label.strip() for label in only.split(",")]
    classifier = common.open_model(model)
    is_camera = source.isdecimal()
    if not is_camera:
        log_stored_options(source, classifier, options)
    # An interrupt is the normal end of a camera's stream. For a file, the exit status reports it.
    interrupt_handling = suppress(KeyboardInterrupt) if is_camera else nullcontext()
    event_count = 0
    with discard_native_logs():
        events = watching.watch(
            source,
            classifier,
            only=labels,
            threshold=threshold,
            fps=fps,
            show=show,
            save=save,
            overwrite=overwrite,
            landmarker=landmarker,
            **options,
        )
        if is_camera:
            print_status("Watching. Ctrl-C ends it.")
        with interrupt_handling, interrupt_once(), closing(events):
            for event in events:
                event_count += 1
                print(_format_event(event, as_json), flush=True)
    if event_count == 0:
        print_status("No gesture found. Try a lower --threshold; for a file of one gesture, use `predict`.")


def _format_event(event: Event, as_json: bool) -> str:
    if as_json:
        return json.dumps(dataclasses.asdict(event))
    return f"{event.label}\t{event.score:.2f}\tframes {event.first}-{event.last}\t{event.time:.2f} s\t{event.hand}"
