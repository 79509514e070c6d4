"""Fit the packaged model of idle motion. DATA is the directory of the datasets that `hp_gcn_live` is trained on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from scipy.cluster.vq import kmeans2
from scipy.fft import idct

from handgcn_zoo.datasets.benchmarks.dgs import DGS_NAME
from handgcn_zoo.datasets.benchmarks.live_corpus import load_training_streams
from handgcn_zoo.skeletons.coordinates import PALM
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording
from handgcn_zoo.tasks.spotting.synthesis.annotation import create_segments, is_clip
from handgcn_zoo.tasks.spotting.synthesis.idle_motion import MODEL_PATH
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.utils.typing import Array

WINDOW_STEPS = 36
WINDOW_STRIDE = 3
FREQUENCY_COUNT = 10
COMPONENTS_PER_SOURCE = {"SHREC'22": 12, "SFINGE 3D": 10, DGS_NAME: 8, "Webcam takes": 4}
RANK = 16


def fit_idle_motion(data: Path) -> None:
    """Cluster each dataset's windows without a gesture, and store each cluster's mean and principal components."""
    windows = defaultdict[str, list[Array]](list)
    for recording in load_training_streams(data, "fit"):
        if recording.source == DGS_NAME:
            recording = replace(recording, gestures=())
        if not is_clip(recording):
            windows[recording.source] += cut_idle_windows(recording)

    basis = idct(np.eye(WINDOW_STEPS), axis=0, norm="ortho")[:, :FREQUENCY_COUNT]
    weights, means, factors = [], [], []
    for source, component_count in COMPONENTS_PER_SOURCE.items():
        coefficients = (basis.T @ np.stack(windows[source])).reshape(len(windows[source]), -1)
        _, assignments = kmeans2(coefficients, component_count, iter=30, minit="++", rng=0)
        for index in range(component_count):
            cluster = coefficients[assignments == index]
            # A smaller cluster's components would reproduce its recordings.
            if len(cluster) > 4 * RANK:
                mean = cluster.mean(axis=0)
                _, singular_values, directions = np.linalg.svd(cluster - mean, full_matrices=False)
                weights.append(component_count * len(cluster) / len(coefficients))
                means.append(mean)
                factors.append(directions[:RANK] * singular_values[:RANK, None] / np.sqrt(len(cluster)))
        print(f"{source}: {len(coefficients)} windows, {len(weights)} components so far")
    arrays = {"basis": basis, "weights": np.divide(weights, sum(weights)), "means": means, "factors": factors}
    np.savez_compressed(MODEL_PATH, allow_pickle=False, **{name: np.array(x, np.float16) for name, x in arrays.items()})


def cut_idle_windows(recording: Recording) -> Iterator[Array]:
    """Yield `(WINDOW_STEPS, 66)` with a hand throughout and outside all gestures, centred on the palm's mean."""
    for segment in create_segments(recording, 1, DEFAULT_FPS, Synthesis()):
        steps = segment.steps[:, 0].copy()
        for target in segment.targets:
            steps[target.first : target.latest] = np.nan
        for start in range(0, len(steps) - WINDOW_STEPS + 1, WINDOW_STRIDE):
            window = steps[start : start + WINDOW_STEPS]
            if np.isfinite(window).all():
                yield (window - window[:, PALM].mean(axis=0)).reshape(WINDOW_STEPS, -1)


if __name__ == "__main__":
    typer.run(fit_idle_motion)
