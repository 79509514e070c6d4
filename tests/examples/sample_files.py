"""Small generated versions of the files that the examples name."""

import json
import shutil

import cv2
import numpy as np

from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.presets.registry import find_shipped_export
from handgcn_zoo.video.capture import VideoFrame
from handgcn_zoo.video.recorder import save_clip
from tests.examples.fakes import VIDEO_FILE
from tests.support import as_mediapipe, write_clip_directory, write_dhg, write_shrec, write_table

MOTIONS = {"next": "swipe_right", "back": "swipe_left"}
REST_FRAME_COUNT = 20


def write_sample_files(root):
    clip = create_synthetic_clip("swipe_left")
    landmarks = as_mediapipe(clip)
    write_table(root / "skeletons_world.txt", clip.reshape(len(clip), -1), separator=" ")
    for name in ("wave.csv", "landmarks.csv"):
        write_table(root / name, landmarks.reshape(len(clip), -1))
    (root / "other.json").write_text(json.dumps(landmarks.tolist()))
    write_clip_directory(root / "other_clips", MOTIONS, count=2)
    write_recorded_clips(root / "clips")
    write_shrec(root / "SHREC17")
    shutil.make_archive(root / "DHG2016", "zip", write_dhg(root / "DHG2016", subject_count=3))
    shutil.make_archive(root / "shrec22", "gztar", write_shrec22(root / "shrec22"))
    write_sfinge(root / "sfinge3d")
    write_black_video(root / VIDEO_FILE)
    shutil.copy(find_shipped_export("hp_gcn_live"), root / "live.onnx")
    return root


def write_recorded_clips(root):
    """Write three clips of each label for each of two subjects, as `handgcn record` does."""
    image = np.zeros((48, 64, 3), np.uint8)
    for label, motion in MOTIONS.items():
        for seed, subject in enumerate(["ann", "bo"] * 3):
            landmarks = as_mediapipe(create_synthetic_clip(motion, seed))
            frames = [VideoFrame(image, index / 30, hand[None]) for index, hand in enumerate(landmarks)]
            save_clip(frames, root / label / subject)


def create_stream(motion, seed):
    """Return a gesture between two rests, with the indices of its first and last frame."""
    clip = create_synthetic_clip(motion, seed)[::2]
    frames = np.pad(clip, [(REST_FRAME_COUNT, REST_FRAME_COUNT), (0, 0), (0, 0)], "edge")
    return frames, REST_FRAME_COUNT, REST_FRAME_COUNT + len(clip) - 1


def write_shrec22(root):
    # HoloLens has the palm first, then the wrist, and a metacarpal joint in each long finger.
    hololens_joints = [1, 0, *range(2, 6), 0, *range(6, 10), 0, *range(10, 14), 0, *range(14, 18), 0, *range(18, 22)]
    for split_index, split in enumerate(("training_set", "test_set")):
        annotations = []
        for number, (label, motion) in enumerate({"LEFT": "swipe_left", "RIGHT": "swipe_right"}.items(), 1):
            frames, first, last = create_stream(motion, split_index)
            indices = np.arange(len(frames))
            rows = np.column_stack([indices, indices / 20, frames[:, hololens_joints].reshape(len(frames), -1)])
            write_table(root / split / f"{number}.txt", rows, separator=";")
            annotations.append((number, label, first, last))
        write_table(root / split / "annotations.txt", annotations, separator=";")
    return root


def write_sfinge(root):
    annotations = []
    for number in range(1, 73):
        label = list(MOTIONS)[number % 2]
        frames, first, last = create_stream(MOTIONS[label], number)
        rows = frames.reshape(len(frames), -1)
        write_table(root / f"Sequences/{number}.txt", rows, separator=" ")
        annotations.append((number, 1, label, first, last))
        if number <= 6:
            write_table(root / f"Dictionary/{label}/{number}.txt", rows[first : last + 1], separator=" ")
    write_table(root / "Sequences/sequencesGT.csv", annotations)


def write_black_video(path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 30, (64, 48))
    for _ in range(30):
        writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
