"""Synthetic files in third-party formats, and running the command line."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.synthetic_gestures import MOTIONS, create_synthetic_clip

ROOT = Path(__file__).parent.parent
TINY_OVERRIDES = {
    "model.streams": ["joint"],
    "model.frames": 8,
    "model.arguments.widths": [8, 8],
    "model.arguments.blocks": [1, 0],
    "training.epochs": 2,
    "training.batch_size": 8,
    "training.warmup_epochs": 1,
}
"""Overrides that make an HP-GCN recipe train in seconds."""


def run_python(*arguments, cwd=None, **environment):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=env)


def run_cli(*arguments, **options):
    return run_python("-m", "handgcn_zoo", *arguments, **options)


def format_set_options(overrides):
    arguments = []
    for key, value in overrides.items():
        arguments += ["--set", f"{key}={value}"]
    return arguments


def to_camera_space(clip):
    x, y, z = np.moveaxis(clip, -1, 0)
    return np.stack([x - 0.7265 * z, y + 0.5206 * z, z], axis=-1)


def get_hand_shape(clip):
    """Return a clip without its position, scale and wrist depth, which image landmarks do not preserve."""
    points = to_camera_space(clip)[:, [0, *range(2, 22)]]
    points[..., 2] -= points[:, :1, 2]
    points -= points.mean(axis=(0, 1))
    return points / points.std()


def as_mediapipe(clip, size=(640, 480), mirrored=False, metres_across=0.9):
    """Return the `(frames, 21, 3)` landmarks of a camera that faces the performer."""
    x, y, z = np.moveaxis(to_camera_space(clip)[:, [0, *range(2, 22)]] / metres_across, -1, 0)
    return np.stack([0.5 + (x if mirrored else -x), 0.5 - y * size[0] / size[1], z - z[:, :1]], axis=-1)


def write_table(path, rows, header=None, separator=","):
    lines = [separator.join(header)] if header else []
    for row in rows:
        cells = [cell if isinstance(cell, str) else f"{cell:.7g}" for cell in row]
        lines.append(separator.join(cells))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_clip_directory(root, labels, count=5):
    """Write MediaPipe CSV files of synthetic motions; `labels` maps each directory's name to its motion."""
    for label, motion in labels.items():
        for index in range(count):
            points = as_mediapipe(create_synthetic_clip(motion, index))
            write_table(root / label / f"{index}.csv", points.reshape(len(points), -1))
    return root


def create_lille_clip(gesture, finger, subject):
    return create_synthetic_clip(list(MOTIONS)[gesture % len(MOTIONS)], (gesture, finger, subject))[::3]


def _write_clips(root, name, subjects, gestures):
    for gesture in gestures:
        for finger in (1, 2):
            for subject in subjects:
                clip = create_lille_clip(gesture, finger, subject)
                directory = root / f"gesture_{gesture}/finger_{finger}/subject_{subject}/essai_13"
                write_table(directory / name, clip.reshape(len(clip), -1), separator=" ")
                yield gesture, finger, subject, len(clip)


def write_shrec(root):
    for index_name, subjects in (("train_gestures.txt", (2, 3)), ("test_gestures.txt", (1,))):
        clips = _write_clips(root, "skeletons_world.txt", subjects, range(1, 15))
        rows = [
            (gesture, finger, subject, 13, gesture, 2 * (gesture - 1) + finger, frame_count)
            for gesture, finger, subject, frame_count in clips
        ]
        write_table(root / index_name, rows, separator=" ")
    return root


def write_dhg(root, subject_count=20):
    clips = _write_clips(root, "skeleton_world.txt", range(1, subject_count + 1), (1, 7))
    rows = [(gesture, finger, subject, 13, 2, frame_count - 3) for gesture, finger, subject, frame_count in clips]
    write_table(root / "informations_troncage_sequences.txt", rows, separator=" ")
    return root


def write_swipe_video(open_hand, path, second_hand_from=None):
    """Write four seconds at 30 fps in which a filmed hand rests, slides to the image's right, and rests.

    A camera faces the performer, so that is their `swipe_left`.
    """
    import cv2

    capture = cv2.VideoCapture(str(open_hand))
    capture.set(cv2.CAP_PROP_POS_FRAMES, capture.get(cv2.CAP_PROP_FRAME_COUNT) - 3)
    hand = cv2.resize(capture.read()[1][320:20:-1, 150:390], None, fx=0.75, fy=0.75)
    height, width = hand.shape[:2]
    images = []
    for frame_index, progress in enumerate(np.clip((np.arange(120) - 50) / 18, 0, 1)):
        image = np.full((480, 640, 3), hand[0, 0], np.uint8)
        left = round(20 + 280 * progress * progress * (3 - 2 * progress))
        image[240 : 240 + height, left : left + width] = hand
        if second_hand_from is not None and frame_index >= second_hand_from:
            image[:height, -width:] = hand[:, ::-1]
        images.append(image)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 480))
    for image in images:
        writer.write(image)
    writer.release()
    return path
