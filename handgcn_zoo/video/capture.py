"""Reading frames from a video file, a camera or an iterable of images, with the hand landmarks in each."""

import platform
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.skeletons.layouts import LAYOUTS, ReadOptions
from handgcn_zoo.skeletons.recording import DEFAULT_FPS
from handgcn_zoo.transforms.coordinate_conversion import convert_to_hand_space
from handgcn_zoo.transforms.timebase import STEP_MS
from handgcn_zoo.transforms.validation import MAX_FRAME_COUNT
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.imports import import_optional
from handgcn_zoo.utils.typing import Array
from handgcn_zoo.video.containers import is_complete_container
from handgcn_zoo.video.landmarker import Landmarker

FRAME_TIMEOUT_SECONDS = 3.0
"""A camera that returns no frame for this long is an error. Its first frame may take three times as long."""
MAX_REPORTED_FPS = 125
"""A higher rate may be the container's time base: a browser's WebM reports 1,000 fps."""


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """One image and its hand landmarks.

    Attributes:
        image: `(height, width, 3)`, RGB.
        time: Seconds from the start.
        landmarks: `(0 to 2, 21, 3)`, as MediaPipe gives them.
        is_tracked: `landmarks` were detected in this image, not carried over from an earlier one.
    """

    image: Array
    time: float
    landmarks: Array
    is_tracked: bool = True

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height."""
        return self.image.shape[1], self.image.shape[0]

    def to_hand_space(self, mirrored: bool) -> Array | None:
        """Return `landmarks` in hand space, as `Spotter.push` takes them, or `None` without a hand."""
        if not len(self.landmarks):
            return None
        options = ReadOptions(mirrored=mirrored, image_size=self.size)
        return convert_to_hand_space(self.landmarks[None], LAYOUTS["mediapipe"], options, live=True)[0]


class FrameSource(ABC):
    """Yields each image of a source with its hand landmarks. Close it when done.

    Args:
        fps: The source's frame rate.
        landmarker: MediaPipe's `hand_landmarker.task`. The default downloads it once.
        throttle_detection: Track one frame for each step of a streaming network, and search for a second hand only
            periodically.
    """

    is_camera = False
    is_file = False

    def __init__(self, fps: float, landmarker: PathLike | None, throttle_detection: bool) -> None:
        self.fps = fps
        self._tracking_interval_ms = STEP_MS if throttle_detection else 1
        self._landmarker = Landmarker(landmarker, throttle_detection)

    def __iter__(self) -> Iterator[VideoFrame]:
        timestamp_ms = -1
        next_tracking_ms = 0
        for image, reported_ms in self._read_images():
            # MediaPipe needs increasing timestamps, which some containers do not have.
            if round(reported_ms) > timestamp_ms:
                timestamp_ms = round(reported_ms)
            else:
                timestamp_ms += max(round(1000 / self.fps), 1)
            is_tracked = timestamp_ms >= next_tracking_ms
            if is_tracked:
                landmarks = self._landmarker(image, timestamp_ms)
                next_tracking_ms = (timestamp_ms // self._tracking_interval_ms + 1) * self._tracking_interval_ms
            yield VideoFrame(image, timestamp_ms / 1000, landmarks, is_tracked)

    @abstractmethod
    def _read_images(self) -> Iterator[tuple[Array, float]]:
        """Yield each RGB image, with its timestamp in milliseconds."""

    def close(self) -> None:
        """Release the tracker."""
        self._landmarker.close()


class ImageStream(FrameSource):
    """The caller's RGB `images`, which are `1 / fps` seconds apart. Each is requested only when it is needed."""

    def __init__(
        self, images: Iterable[ArrayLike], fps: float, landmarker: PathLike | None, throttle_detection: bool = False
    ) -> None:
        super().__init__(fps, landmarker, throttle_detection)
        self._images = images

    def _read_images(self) -> Iterator[tuple[Array, float]]:
        for index, item in enumerate(self._images):
            # MediaPipe reads the buffer directly, so a view such as `bgr[..., ::-1]` must be copied.
            image = np.asarray(item, order="C")
            if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
                raise HandGCNError(
                    f"Image {index} of `source`: expected RGB as uint8 (height, width, 3), got {image.dtype} "
                    f"{image.shape}. Convert the image; for landmarks, use `Spotter`."
                )
            yield image, 1000 * index / self.fps


class Video(FrameSource):
    """A video file, or a camera by its index.

    Args:
        source: The file's path, or the camera's index.
        landmarker: As for `FrameSource`.
        throttle_detection: As for `FrameSource`.
        fps: Replaces the reported frame rate, and a file's timestamps.
    """

    def __init__(
        self,
        source: Path | int,
        landmarker: PathLike | None = None,
        throttle_detection: bool = False,
        fps: float | None = None,
    ) -> None:
        self.is_camera = isinstance(source, int)
        self.is_file = not self.is_camera
        self._cv2 = import_optional("cv2", "video")
        self._path = Path(str(source)).resolve()
        self._capture = self._cv2.VideoCapture(source if self.is_camera else str(self._path))
        if not self._capture.isOpened():
            raise _create_open_error(source)
        self._source_fps = self._capture.get(self._cv2.CAP_PROP_FPS)
        self.frame_count = 0 if self.is_camera else max(int(self._capture.get(self._cv2.CAP_PROP_FRAME_COUNT)), 0)
        if not 0 < self._source_fps <= MAX_REPORTED_FPS:
            measured_fps = DEFAULT_FPS if self.is_camera else self._measure_fps()
            # The frame count was estimated from the reported rate.
            self.frame_count = round(self.frame_count * measured_fps / self._source_fps) if self._source_fps > 0 else 0
            self._source_fps = measured_fps
        self._ignore_timestamps = fps is not None
        try:
            super().__init__(fps or self._source_fps, landmarker, throttle_detection)
        except BaseException:
            self._capture.release()
            raise
        self._camera_reader = _CameraReader(self._capture) if self.is_camera else None

    def _read_images(self) -> Iterator[tuple[Array, float]]:
        for bgr_image, timestamp_ms in self._camera_reader or self._decode_frames():
            yield self._cv2.cvtColor(bgr_image, self._cv2.COLOR_BGR2RGB), timestamp_ms

    def _decode_frames(self) -> Iterator[tuple[Array, float]]:
        """Yield each BGR image of a file, with its timestamp in milliseconds."""
        decoded_count = 0
        timestamp_ms = 0.0
        while True:
            has_frame, image = self._capture.read()
            if not has_frame:
                break
            timestamp_ms = max(timestamp_ms, self._capture.get(self._cv2.CAP_PROP_POS_MSEC))
            yield image, 1000 * decoded_count / self.fps if self._ignore_timestamps else timestamp_ms
            decoded_count += 1
        if not decoded_count:
            raise HandGCNError("No frame of the video can be decoded: it is damaged, or OpenCV lacks its codec.")
        # Some headers only estimate the count from the duration and a nominal rate, so the duration must be short too.
        count_from_duration = timestamp_ms / 1000 * self._source_fps + 1
        is_short = max(decoded_count, count_from_duration) < 0.9 * self.frame_count - 2
        if is_short and self._is_damaged(decoded_count):
            raise HandGCNError(
                f"The video is cut or damaged: {decoded_count} of its {self.frame_count} frames can be decoded."
            )

    def _is_damaged(self, decoded_count: int) -> bool:
        """Tell whether the frames that the header counts after `decoded_count` were lost."""
        if not is_complete_container(self._path):
            return True
        # OpenCV reports a corrupt packet as the end of the file, but then reads on.
        return any(self._capture.grab() for _ in range(min(self.frame_count - decoded_count, MAX_FRAME_COUNT)))

    def _measure_fps(self) -> float:
        """Return a file's mean frame rate, from its packets' timestamps. Nothing is decoded."""
        packets = self._cv2.VideoCapture(str(self._path), self._cv2.CAP_FFMPEG, [self._cv2.CAP_PROP_FORMAT, -1])
        timestamps = []
        while packets.grab():
            timestamps.append(packets.get(self._cv2.CAP_PROP_POS_MSEC))
        packets.release()
        if len(set(timestamps)) < 2:
            return DEFAULT_FPS
        return 1000 * (len(timestamps) - 1) / float(np.ptp(timestamps))

    def close(self) -> None:
        """Release the camera or the file, and the tracker."""
        if self._camera_reader:
            self._camera_reader.stop()
        self._capture.release()
        super().close()


class _CameraReader(threading.Thread):
    """Reads continuously and keeps only the latest frame, so that a slow consumer drops frames instead of lagging."""

    def __init__(self, capture: Any) -> None:
        super().__init__(daemon=True)
        self._capture = capture
        self._stop_requested = threading.Event()
        self._frame_available = threading.Condition()
        self._latest_frame: tuple[Array, float] | None = None
        self.start()

    def run(self) -> None:
        start_time = time.monotonic()
        while not self._stop_requested.is_set():
            has_frame, image = self._capture.read()
            if not has_frame:
                self._stop_requested.wait(0.02)
                continue
            with self._frame_available:
                self._latest_frame = image, 1000 * (time.monotonic() - start_time)
                self._frame_available.notify()

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        timeout_seconds = 3 * FRAME_TIMEOUT_SECONDS
        while True:
            with self._frame_available:
                latest_frame = self._frame_available.wait_for(lambda: self._latest_frame, timeout_seconds)
                self._latest_frame = None
            if latest_frame is None:
                raise HandGCNError(
                    f"The camera has given no picture for {timeout_seconds:g} seconds. Check that it is plugged in."
                )
            yield latest_frame
            timeout_seconds = FRAME_TIMEOUT_SECONDS

    def stop(self) -> None:
        self._stop_requested.set()
        self.join(FRAME_TIMEOUT_SECONDS)


def _create_open_error(source: Path | int) -> HandGCNError:
    if not isinstance(source, int):
        return HandGCNError("it is missing, cut, or no video that OpenCV can decode.")
    if is_macos_worker_thread():
        remedy = "macOS asks for camera permission only on the main thread, so open it there once."
    else:
        remedy = "Check that it is plugged in, not in use, and permitted for this terminal."
    return HandGCNError(f"Camera {source} cannot be opened. {remedy}")


def is_macos_worker_thread() -> bool:
    """Tell whether this is macOS outside the main thread, where it allows no window and no permission prompt."""
    return platform.system() == "Darwin" and threading.current_thread() is not threading.main_thread()


def open_video(
    source: str, landmarker: PathLike | None, throttle_detection: bool = False, fps: float | None = None
) -> Video:
    """Open a camera by its index, or a file."""
    if source.isdecimal():
        return Video(int(source), landmarker, throttle_detection, fps)
    with add_error_context(source):
        return Video(Path(source), landmarker, throttle_detection, fps)
