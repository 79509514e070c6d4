"""`inspect`."""

import re
import statistics
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.output import print_figures
from handgcn_zoo.cli.process import discard_native_logs
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import check_overwrite

if TYPE_CHECKING:
    from handgcn_zoo.skeletons.recording import Recording
    from handgcn_zoo.skeletons.skeleton import Skeleton

MAX_DRAWN_CLIPS = 12
MAX_LISTED_ITEMS = 30


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A clip, or your own labelled clips.")],
    draw: Annotated[Path | None, typer.Option(metavar="PICTURE.png", help="Draw a few clips of each label.")] = None,
    as_json: common.Json = False,
    skeleton: common.SkeletonOption = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Show how a file or a dataset is read, so that a misreading is seen before training."""
    from handgcn_zoo.datasets.directory_reader import read_clips
    from handgcn_zoo.readers.loading import create_read_options
    from handgcn_zoo.skeletons.skeleton import resolve_skeleton

    if draw:
        check_overwrite(draw, overwrite)
    options = create_read_options(**common.parse_read_options(layout, bool(mirrored), image_size))
    clip_skeleton = resolve_skeleton(skeleton)
    with discard_native_logs():
        all_clips = read_clips(path, options, landmarker, skeleton=clip_skeleton)
    clips = [clip for clip in all_clips if clip.hand_counts.any()]
    if not clips:
        raise HandGCNError(f"{path}: no clip shows a hand.")
    summary = _summarize_clips(clips)
    summary["clips_without_a_hand"] = [clip.name for clip in all_clips if not clip.hand_counts.any()]
    summary["assumed"] = _list_assumptions(clips, is_mirroring_stated=mirrored is not None)
    if not as_json:
        summary = {key.replace("_", " "): _format_value(value) for key, value in summary.items()}
    print_figures(summary, as_json)
    if draw:
        _draw_gallery(clips, clip_skeleton, draw, overwrite)


def _summarize_clips(clips: list[Recording]) -> dict[str, Any]:
    lengths = [len(clip.frames) for clip in clips]
    rates = [fps for clip in clips if (fps := clip.fps)]
    frame_counts = Counter(count for clip in clips for count in clip.hand_counts.tolist())
    percentages = {}
    for hand_count, name in enumerate(("no hand", "one hand", "two hands")):
        percentages[name] = round(100 * frame_counts[hand_count] / sum(lengths), 1)
    return {
        "form": list(dict.fromkeys(clip.input_format for clip in clips)),
        "clips": len(clips),
        "labels": dict(Counter(clip.label for clip in clips if clip.label)),
        "people": dict(Counter(clip.subject for clip in clips if clip.subject)),
        "frames": {"shortest": min(lengths), "median": int(statistics.median(lengths)), "longest": max(lengths)},
        "frame_rate": round(statistics.median(rates), 1) if rates else None,
        "percent_of_frames": percentages,
        "path": "subtracted" if any(clip.centred for clip in clips) else "kept",
    }


def _list_assumptions(clips: list[Recording], is_mirroring_stated: bool) -> list[str]:
    assumptions = list(dict.fromkeys(assumption for clip in clips for assumption in clip.assumptions))
    has_image_landmarks = any(re.search("mediapipe|holistic|2d|openpose", clip.input_format) for clip in clips)
    if has_image_landmarks and not is_mirroring_stated:
        assumptions.append("an unmirrored picture, for now (--mirrored, --no-mirrored)")
    return assumptions


def _draw_gallery(clips: list[Recording], skeleton: Skeleton, path: Path, overwrite: bool) -> None:
    """Draw the first clips of each label, in equal numbers."""
    from handgcn_zoo import plots

    label_counts = Counter[str]()
    ranks = {}
    for clip in clips:
        label_counts[clip.label] += 1
        ranks[clip] = label_counts[clip.label]
    selected_clips = sorted(clips, key=ranks.__getitem__)[:MAX_DRAWN_CLIPS]
    selected_clips.sort(key=lambda clip: clip.label)
    titles = [clip.name if clip.label in clip.name else f"{clip.label}, {clip.name}" for clip in selected_clips]
    figure = plots.clip_gallery([clip.frames for clip in selected_clips], titles, skeleton)
    plots.save(figure, path, overwrite=overwrite)


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key} ({count})" for key, count in value.items()]
    if not isinstance(value, list):
        return "unknown" if value is None else str(value)
    text = "; ".join(value[:MAX_LISTED_ITEMS]) or "-"
    if len(value) > MAX_LISTED_ITEMS:
        text += f"; and {len(value) - MAX_LISTED_ITEMS} more"
    return text
