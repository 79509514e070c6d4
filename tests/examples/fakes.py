"""A fake camera, hand tracker, window and keyboard. They patch the whole process, so only subprocesses install them."""

import itertools
import sys
from unittest.mock import Mock

import cv2
import numpy as np

from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.video import capture, overlay
from tests.support import as_mediapipe

VIDEO_FILE = "talk.mp4"
CAMERA_FPS = 30
CAMERA_SECONDS = 22
"""Longer than the five clips and pauses of `handgcn record`."""


class FakeCameraReader:
    """Yields black frames without waiting, and then interrupts as Ctrl-C does."""

    def __init__(self, _):
        self.stop = Mock()

    def __iter__(self):
        for index in range(CAMERA_SECONDS * CAMERA_FPS):
            yield np.zeros((48, 64, 3), np.uint8), 1000 * index / CAMERA_FPS
        raise KeyboardInterrupt


def create_fake_landmarker(*_):
    """Return a tracker that repeats one swipe, with a rest before and after it."""
    clip = np.pad(create_synthetic_clip("swipe_left"), [(30, 30), (0, 0), (0, 0)], "edge")
    return Mock(side_effect=itertools.cycle(as_mediapipe(clip)[:, None].astype(np.float32)))


def install_fake_devices():
    open_capture = cv2.VideoCapture
    cv2.VideoCapture = lambda source, *options: open_capture(VIDEO_FILE if source == 0 else source, *options)
    cv2.imshow = cv2.destroyAllWindows = Mock()
    cv2.waitKey = cv2.getWindowProperty = Mock(return_value=0)
    overlay.has_display = lambda: True
    capture._CameraReader = FakeCameraReader
    capture.Landmarker = create_fake_landmarker
    sys.modules["pynput.keyboard"] = Mock()
