"""Drawing the skeleton and a caption on video frames, and showing or saving them."""

import functools
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from handgcn_zoo.skeletons.graph import BONES
from handgcn_zoo.skeletons.layouts import LAYOUTS
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import write_atomically
from handgcn_zoo.utils.imports import import_optional
from handgcn_zoo.utils.typing import Array
from handgcn_zoo.video.capture import VideoFrame, is_macos_worker_thread

WINDOW_TITLE = "handgcn"
_QUIT_KEY_CODES = (ord("q"), ord("\x1b"))


@functools.cache
def has_display() -> bool:
    """Tell whether a window can open. Another process tries it, because OpenCV aborts the one in which it fails."""
    if sys.platform == "linux":
        if not os.environ.get("DISPLAY"):
            return False
        os.environ["QT_QPA_PLATFORM"] = "xcb"  # OpenCV's Qt has no other, so under Wayland it needs XWayland.
    probe_command = [sys.executable, "-c", "import cv2; cv2.namedWindow('probe')"]
    return subprocess.run(probe_command, capture_output=True, check=False).returncode == 0


def draw_overlay(frame: VideoFrame, text: str, flip: bool = False) -> Array:
    """Return the frame's image as BGR, with its hands and `text` drawn on it. `flip` mirrors it horizontally."""
    from PIL import Image, ImageDraw, ImageFont

    from handgcn_zoo.utils.fonts import find_font_files

    rgb_image = frame.image
    hands = LAYOUTS["mediapipe"].map_joints(frame.landmarks)[..., :2]
    if flip:
        rgb_image = rgb_image[:, ::-1]
        hands = hands * (-1, 1) + (1, 0)
    image = Image.fromarray(np.ascontiguousarray(rgb_image))
    canvas = ImageDraw.Draw(image)
    line_width = max(image.height // 180, 1)
    radius = 1.5 * line_width
    for pixels in hands * frame.size:
        for bone in BONES:
            canvas.line(pixels[list(bone)].ravel().tolist(), "white", line_width)
        for x, y in pixels.tolist():
            canvas.ellipse((x - radius, y - radius, x + radius, y + radius), "#ff7f0e")
    # Pillow draws the text, because OpenCV's fonts have only ASCII.
    font = ImageFont.truetype(find_font_files(text.rstrip("0123456789."))[-1], 14 * line_width)
    canvas.text((5 * line_width, 4 * line_width), text, "white", font, stroke_width=line_width, stroke_fill="black")
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])


class FrameOutput(ExitStack):
    """The destination of annotated frames: a window, a video file, both or neither.

    Args:
        window: Show the frames.
        path: Save the frames. The file is written only if the block ends without an exception.
        fps: The saved video's frame rate.
        flip: Mirror the image, as in a selfie view.
        overwrite: Replace a file at `path`.
    """

    def __init__(self, window: bool, path: Path | None, fps: float, flip: bool, overwrite: bool = True) -> None:
        super().__init__()
        if window and is_macos_worker_thread():
            raise HandGCNError("show=True needs the main thread on macOS. Iterate over the events there, or use save=.")
        if window and not has_display():
            raise HandGCNError(
                "No window can be opened: there is no display, or Wayland without XWayland. Use --save VIDEO.mp4."
            )
        self.cv2 = import_optional("cv2", "video")
        self.window = window
        self.path = path
        self.fps = fps
        self.flip = flip
        self._overwrite = overwrite
        self._writer: Any = None
        self._start_time = 0.0
        self._written_count = 0
        self._window_was_open = False
        if window:
            self.callback(self.cv2.destroyAllWindows)

    def show_frame(self, frame: VideoFrame, text: str) -> bool:
        """Draw one frame. Return `False` once the user has pressed `q` or Escape, or closed the window."""
        if not (self.window or self.path):
            return True
        image = draw_overlay(frame, text, self.flip)
        if self.path:
            self._write_image(self.path, image, frame)
        return self._display_image(image) if self.window else True

    def _write_image(self, path: Path, image: Array, frame: VideoFrame) -> None:
        if self._writer is None:
            self._writer = self.enter_context(self._open_writer(path, frame.size))
            self._start_time = frame.time
        # A camera delivers fewer frames than it reports. Repeating them keeps the saved video in real time.
        while self._written_count <= round((frame.time - self._start_time) * self.fps):
            self._writer.write(image)
            self._written_count += 1

    def _display_image(self, image: Array) -> bool:
        self.cv2.imshow(WINDOW_TITLE, image)
        if self.cv2.waitKey(1) & 0xFF in _QUIT_KEY_CODES:
            return False
        try:
            is_open = self.cv2.getWindowProperty(WINDOW_TITLE, self.cv2.WND_PROP_AUTOSIZE) >= 0
        except self.cv2.error:  # With Qt, asking about a closed window is an error.
            return False
        # On macOS the property is always -1.
        self._window_was_open |= is_open
        return is_open or not self._window_was_open

    @contextmanager
    def _open_writer(self, path: Path, size: tuple[int, int]) -> Iterator[Any]:
        with write_atomically(path, overwrite=self._overwrite) as temporary_path:
            # MPEG-4 stores the rate as a 16-bit fraction.
            fps = float(f"{self.fps:.4g}")
            writer = self.cv2.VideoWriter(str(temporary_path), self.cv2.VideoWriter_fourcc(*"mp4v"), fps, size)
            try:
                if not writer.isOpened():
                    raise HandGCNError(f"{path} cannot be written as video. End its name in .mp4.")
                yield writer
            finally:
                writer.release()
            self._verify_saved_video(temporary_path)

    def _verify_saved_video(self, path: Path) -> None:
        """OpenCV's writer reports no failure, so the file is read back before it is committed."""
        capture = self.cv2.VideoCapture(str(path))
        frame_count = sum(iter(capture.grab, False))
        capture.release()
        if frame_count < self._written_count:
            raise HandGCNError(
                f"{self.path} was not saved: {frame_count} of {self._written_count} frames were written. "
                "Check the disk space."
            )
