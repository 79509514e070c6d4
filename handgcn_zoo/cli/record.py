"""`record`."""

import itertools
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app, print_status
from handgcn_zoo.cli.process import discard_native_logs, interrupt_once
from handgcn_zoo.utils.errors import HandGCNError


@app.command()
def record(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The gesture's name; `none` for idle motion.")],
    output_directory: Annotated[Path, typer.Argument(metavar="DIRECTORY", help="Clips are added to DIRECTORY/LABEL.")],
    clips: Annotated[int, typer.Option(min=1, help="The number of clips to record.")] = 5,
    seconds: Annotated[float, typer.Option(min=0.2, max=30, help="Each clip's length.")] = 2.0,
    pause: Annotated[float, typer.Option(min=0, help="Seconds to get ready before each.")] = 2.0,
    source: Annotated[str, typer.Option(help="A camera's index, or a video.")] = "0",
    show: Annotated[bool, typer.Option(help="Show the camera, where there is a display.")] = True,
    mirrored: common.Mirrored = None,
    landmarker: common.Landmarker = None,
) -> None:
    """Record clips of one gesture for `finetune`: wait for GO, then make it once."""
    from handgcn_zoo.video.capture import VideoFrame, open_video
    from handgcn_zoo.video.overlay import FrameOutput, has_display
    from handgcn_zoo.video.recorder import get_label_directory, record_clips, save_clip

    label_directory = get_label_directory(output_directory, label)
    saved_count = 0
    last_caption = ""
    with (
        discard_native_logs(),
        interrupt_once(),
        closing(open_video(source, landmarker)) as video,
        FrameOutput(show and video.is_camera and has_display(), None, video.fps, flip=not mirrored) as screen,
        suppress(KeyboardInterrupt),
    ):

        def show_prompt(frame: VideoFrame, prompt: str) -> None:
            nonlocal last_caption
            caption = f"{label} {saved_count + 1}/{clips}: {prompt}"
            if caption != last_caption:
                print_status(caption)
                last_caption = caption
            if not screen.show_frame(frame, caption):
                raise KeyboardInterrupt

        for frames in itertools.islice(record_clips(video, seconds, pause, show_prompt), clips):
            path = save_clip(frames, label_directory, bool(mirrored))
            print(path, flush=True)
            saved_count += 1
    if saved_count < clips:
        raise HandGCNError(
            f"Recording ended after {saved_count} of {clips} clips. Those are kept; run it again to add more."
        )
