"""Measure the manual's figures for live use. DATA is the directory of the datasets that `hp_gcn_live` is trained on."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import typer

import handgcn_zoo as zoo
from handgcn_zoo.cli.backend import retain_freed_memory
from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.datasets.benchmarks.dgs import load_dgs
from handgcn_zoo.datasets.benchmarks.files import find_dataset_root
from handgcn_zoo.datasets.benchmarks.live_corpus import find_dataset, map_labels
from handgcn_zoo.datasets.benchmarks.nvgesture import load_nvgesture
from handgcn_zoo.datasets.benchmarks.sfinge import STREAM_NUMBERS, load_sfinge
from handgcn_zoo.datasets.benchmarks.webcam_streams import load_webcam_streams
from handgcn_zoo.datasets.benchmarks.webcam_takes import load_webcam_takes
from handgcn_zoo.datasets.movement_model import SWIPE_DIRECTIONS
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.skeletons.coordinates import FROM_CAMERA, TO_CAMERA, mirror_clip
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, NONE_LABEL, POSE_LABELS, mirror_label
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording, Span
from handgcn_zoo.tasks.spotting.metrics import StreamEvaluation, evaluate_streams
from handgcn_zoo.tasks.spotting.recall_check import hold_ends

app = typer.Typer(add_completion=False)

CLIP_COUNT = 5
FIVE_CLIP_COLLECTIONS = ("arcs", "circles", "poses")
KEPT_LABELS = ("rock", "stop")
SHREC21_FPS = 50
SHREC21_TABLE = "streams/gestures.csv"
TYPING_FPS = 28
SCORED_COLLECTIONS = ("arcs", "slow", "slow_arm", "circles", "poses")
HOLD_SECONDS = 0.7


@app.command("cameras")
def measure_cameras(model: str, data: Path) -> None:
    """Score NVGesture's test subjects at several rates and with either hand, and count events on signs and typing."""
    classifier = open_classifier(model)
    takes = load_nvgesture_takes(data)
    print_row("NVGesture", evaluate_streams(classifier, takes))
    for fps in (10, 15, 60):
        resampled_takes = [resample_stream(take, fps) for take in takes]
        print_row(f"NVGesture at {fps} fps", evaluate_streams(classifier, resampled_takes))
    print_row("NVGesture, left hand", evaluate_streams(classifier, map(mirror_stream, takes)))
    print_row("NVGesture, without depth", evaluate_streams(classifier, map(remove_depth, takes)))
    print_row("Signs", evaluate_streams(classifier, load_dgs(find_dataset(data, "dgs30"), "test")))
    typing_files = sorted(find_dataset_root(find_dataset(data, "typing"), "1.npy").glob("*.npy"))
    typing_streams = [read_recording(file, mirrored=False) for file in typing_files]
    print_row("Typing", evaluate_streams(classifier, typing_streams, fps=TYPING_FPS))
    idle_streams = map(ignore_gestures, zoo.datasets.annotated_streams(find_shrec21(data) / SHREC21_TABLE))
    print_row("SHREC'21, between gestures", evaluate_streams(classifier, idle_streams, fps=SHREC21_FPS))


@app.command("webcams")
def measure_other_webcams(model: str, data: Path) -> None:
    """Score the performers of other projects' webcam takes, whom no shipped model is trained on."""
    classifier = open_classifier(model)
    for title, figures in score_other_webcams(classifier, data, classifier.labels).items():
        print(f"{title}: {figures}")


def score_other_webcams(model: Classifier, data: Path, labels: Sequence[str]) -> dict[str, str]:
    """Return the figures of each collection, of their mean, and of the takes that show no gesture."""
    rows = {}
    rates = []
    vertical_takes = []
    for collection in SCORED_COLLECTIONS:
        takes = [take for take in load_held_takes(data, collection) if take.label in set(labels) - {NONE_LABEL}]
        vertical_takes += [take for take in takes if take.label in ("swipe_up", "swipe_down")]
        rates.append(score_takes(model, takes))
        rows[collection] = format_rates(*rates[-1])
    rows["Mean"] = format_rates(*np.mean(rates, axis=0))
    rows["Vertical swipes"] = format_rates(*score_takes(model, vertical_takes))

    swipe_spotter = zoo.Spotter(model, only=list(SWIPE_DIRECTIONS))
    excerpts = load_held_takes(data, "ipn")
    swipes = [take for take in excerpts if take.label in SWIPE_DIRECTIONS]
    rows["ipn, swipes"] = format_rates(*score_takes(model, swipes))
    false_count = sum(len(swipe_spotter.spot(take.frames, take.times)) for take in excerpts if take not in swipes)
    rows["ipn, other excerpts"] = f"{false_count} swipes"

    movement_spotter = zoo.Spotter(model, only=set(model.labels) - set(POSE_LABELS))
    idle_takes = [take for take in load_held_takes(data, "slow") if take.label == NONE_LABEL]
    event_count = sum(len(movement_spotter.spot(take.frames, take.times)) for take in idle_takes)
    minutes = sum(len(take.frames) / (take.fps or DEFAULT_FPS) for take in idle_takes) / 60
    rows["slow, none"] = f"{event_count / minutes:.1f} movements a minute"
    return rows


def load_held_takes(data: Path, collection: str) -> list[Recording]:
    """Return a collection's takes, with their first and last frames held."""
    return [
        hold_ends(take, HOLD_SECONDS) for take in load_webcam_takes(find_dataset(data, "other_webcams"), collection)
    ]


def score_takes(model: Classifier, takes: Sequence[Recording]) -> tuple[float, float]:
    """Return the percentage of the takes that have an event of their label, and the other events for each take."""
    figures = evaluate_streams(model, takes).as_dict()
    return figures["found_percent"], figures["false_per_gesture"]


def format_rates(found_percent: float, false_per_gesture: float) -> str:
    """Format the result of `score_takes`."""
    return f"{found_percent:.1f}% found, {false_per_gesture:.3f} false"


@app.command("five-clips")
def measure_five_clips(model: str, data: Path, seed: int = 0) -> None:
    """Fine-tune on five clips of each label of an unseen performer, and score their other takes or streams."""
    retain_freed_memory()
    pretrained = zoo.load(model)
    overrides = {"holdout": 0, "training.seed": seed}
    for collection in FIVE_CLIP_COLLECTIONS:
        clips, other_takes = split_takes(data, collection)
        start_time = time.perf_counter()
        tuned = zoo.finetune(pretrained, clips, overrides=overrides)
        seconds = time.perf_counter() - start_time
        print(f"{collection}: {format_rates(*score_takes(tuned, other_takes))}; {seconds:.0f} s", flush=True)
    root = find_shrec21(data)
    tuned = zoo.finetune(pretrained, root / "clips", fps=SHREC21_FPS, overrides=overrides)
    streams = zoo.datasets.annotated_streams(root / SHREC21_TABLE)
    print_row("SHREC'21", evaluate_streams(tuned, streams, fps=SHREC21_FPS))


def split_takes(data: Path, collection: str) -> tuple[GestureDataset, list[Recording]]:
    """Return each label's first five takes that show a hand as clips, and its other takes with their ends held."""
    clips: list[Recording] = []
    other_takes = []
    for take in load_webcam_takes(find_dataset(data, "other_webcams"), collection):
        if take.hand_counts.any() and sum(clip.label == take.label for clip in clips) < CLIP_COUNT:
            clips.append(take)
        else:
            other_takes.append(hold_ends(take, HOLD_SECONDS))
    return GestureDataset(clips, [clip.label for clip in clips]), other_takes


@app.command("sfinge")
def measure_sfinge(model: str, data: Path, clips: int = 5, streams: bool = False) -> None:
    """Fine-tune on SFINGE 3D's first clips, optionally with its streams 1 to 36, and score streams 37 to 72."""
    retain_freed_memory()
    path = find_dataset(data, "sfinge3d")
    dictionary = zoo.datasets.load(find_dataset_root(path, "Dictionary") / "Dictionary")
    training_clips = dictionary.subset([int(Path(name).stem) <= clips for name in dictionary.names])
    training_streams = load_sfinge(path, "train")[: len(STREAM_NUMBERS["train"])] if streams else ()
    tuned = zoo.finetune(model, training_clips, fps=20, streams=training_streams, live=True, holdout=0)
    print_row("SFINGE 3D", evaluate_streams(tuned, load_sfinge(path, "test")))


@app.command("keep")
def measure_keep(model: str, data: Path) -> None:
    """Add an unseen performer's labels one after the other, and score the labels that are kept after each."""
    retain_freed_memory()
    tuned = zoo.load(model)
    builtin_labels = tuned.labels
    clips, other_takes = split_takes(data, "arcs")
    nvgesture_takes = load_nvgesture_takes(data)
    for label in (None, *KEPT_LABELS):
        if label:
            label_clips = [clip for clip in clips if clip.label == label]
            tuned = zoo.finetune(tuned, GestureDataset(label_clips, [label] * CLIP_COUNT), keep=True, holdout=0)
        print(f"With {label or 'no new label'}:")
        print(f"  Other webcams: {score_other_webcams(tuned, data, builtin_labels)['Mean']}")
        print_row("  NVGesture", evaluate_streams(tuned, nvgesture_takes))
        for added_label in set(KEPT_LABELS).intersection(tuned.labels):
            takes = [take for take in other_takes if take.label == added_label]
            print(f"  {added_label}: {format_rates(*score_takes(tuned, takes))}")


@app.command("cost")
def measure_cost(model: Path, data: Path, minutes: int = 60) -> None:
    """Time an exported model on one thread, on one minute of a webcam stream that is repeated at 30 fps."""
    classifier = zoo.OnnxClassifier(model, threads=1)
    frames = load_webcam_streams_by_name(data)["a1"].frames[: 60 * DEFAULT_FPS]
    frame_count = minutes * len(frames)
    spotter = zoo.Spotter(classifier, DEFAULT_FPS)
    live_seconds = 0.0
    memory_mb = []
    for _ in range(minutes):
        start_time = time.perf_counter()
        for frame in frames:
            spotter.push(frame)
        live_seconds += time.perf_counter() - start_time
        memory_mb.append(psutil.Process().memory_info().rss // 2**20)

    start_time = time.perf_counter()
    zoo.Spotter(classifier, DEFAULT_FPS).spot(np.concatenate([frames] * minutes))
    batch_seconds = time.perf_counter() - start_time
    print(
        f"{1000 * live_seconds / frame_count:.3f} ms a live frame, "
        f"{1000 * batch_seconds / frame_count:.4f} ms in a recording, {memory_mb[0]} to {memory_mb[-1]} MB"
    )


def load_webcam_streams_by_name(data: Path) -> dict[str, Recording]:
    """Return the cued streams, with their own labels."""
    return {stream.name: stream for stream in load_webcam_streams(find_dataset(data, "webcam_streams"))}


def load_nvgesture_takes(data: Path) -> list[Recording]:
    """Return NVGesture's test takes of the four swipes, and of opening and closing the hand."""
    takes = load_nvgesture(find_dataset(data, "nvgesture"), "test")
    return [map_labels(take) for take in takes if take.label.startswith(("swipe_", "open_", "close_"))]


def find_shrec21(data: Path) -> Path:
    """Return the directory of SHREC'21's `clips` and `streams`."""
    return find_dataset_root(find_dataset(data, "shrec21"), "clips")


def ignore_gestures(stream: Recording) -> Recording:
    """Return `stream` with its gestures neither scored nor counted as false events."""
    return replace(stream, gestures=tuple(span._replace(label=IGNORE_LABEL) for span in stream.gestures))


def resample_stream(stream: Recording, fps: float) -> Recording:
    """Return the frames that a camera at `fps` would have given: the latest one at each time."""
    times = stream.get_times(DEFAULT_FPS)
    new_times = np.arange(times[0], times[-1], 1 / fps)
    new_indices = np.searchsorted(new_times, times).tolist()
    spans = tuple(Span(label, new_indices[first], new_indices[last]) for label, first, last in stream.gestures)
    frames = stream.frames[np.searchsorted(times, new_times + 1e-6) - 1]
    return replace(stream, frames=frames, times=new_times, gestures=spans)


def mirror_stream(stream: Recording) -> Recording:
    """Mirror a stream and its labels."""
    spans = tuple(span._replace(label=mirror_label(span.label)) for span in stream.gestures)
    return replace(stream, frames=mirror_clip(stream.frames), gestures=spans)


def remove_depth(stream: Recording) -> Recording:
    """Return what a tracker without depth would have given."""
    return replace(stream, frames=(stream.frames @ TO_CAMERA * (1, 1, 0)) @ FROM_CAMERA)


def print_row(title: str, evaluation: StreamEvaluation) -> None:
    """Print an evaluation's score and its median delay."""
    print(f"{title}: {evaluation.as_result()}; delay {evaluation.as_dict()['median_delay_seconds']} s", flush=True)


if __name__ == "__main__":
    app()
