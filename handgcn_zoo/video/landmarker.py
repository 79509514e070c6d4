"""MediaPipe's HandLandmarker."""

import itertools
import math
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from handgcn_zoo.utils.cache import populate_cache
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.imports import create_missing_library_error, import_optional
from handgcn_zoo.utils.typing import Array

LANDMARKER_URL = (
    "https://storage.googleapis.com/mediapipe-models/hand_landmarker/hand_landmarker/float16/1/hand_landmarker.task"
)
SEARCH_INTERVAL_MS = 400
"""The interval between two searches for a second hand."""


class Landmarker:
    """Finds up to two hands in each frame of a video. Close it when done.

    Args:
        bundle: MediaPipe's `hand_landmarker.task`. The default downloads it once.
        throttle_detection: While one hand is in view, search for a second only periodically. A two-hand tracker
            searches the whole image in every frame, which doubles its cost.
    """

    def __init__(self, bundle: PathLike | None, throttle_detection: bool) -> None:
        self._mediapipe = _import_mediapipe()
        try:
            bundle_path = _resolve_bundle(bundle)
            self._two_hand_tracker = self._create_tracker(bundle_path, hand_count=2)
        except _DamagedBundleError:  # A damaged download is repeated once.
            bundle_path = _resolve_bundle(bundle, refresh=True)
            self._two_hand_tracker = self._create_tracker(bundle_path, hand_count=2)
        self._one_hand_tracker = self._create_tracker(bundle_path, hand_count=1) if throttle_detection else None
        self._last_search_ms = -math.inf
        self._last_two_hands_ms = -math.inf

    def __call__(self, rgb_image: Array, timestamp_ms: int) -> Array:
        """Return the landmarks in an image, `(0 to 2, 21, 3)`."""
        image = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, rgb_image)
        hands = self._detect_hands(image, timestamp_ms)
        points = [(point.x, point.y, point.z) for point in itertools.chain.from_iterable(hands)]
        return np.array(points, np.float32).reshape(-1, 21, 3)

    def close(self) -> None:
        """Release the trackers."""
        if self._one_hand_tracker:
            self._one_hand_tracker.close()
        self._two_hand_tracker.close()

    def _detect_hands(self, image: Any, timestamp_ms: int) -> list[Any]:
        hands = []
        if self._one_hand_tracker and timestamp_ms - self._last_two_hands_ms > SEARCH_INTERVAL_MS:
            hands = self._one_hand_tracker.detect_for_video(image, timestamp_ms).hand_landmarks
            if not hands or timestamp_ms - self._last_search_ms < SEARCH_INTERVAL_MS:
                return hands
        all_hands = self._two_hand_tracker.detect_for_video(image, timestamp_ms).hand_landmarks
        self._last_search_ms = timestamp_ms
        if len(all_hands) == 2:
            self._last_two_hands_ms = timestamp_ms
        return all_hands if len(all_hands) > len(hands) else hands

    def _create_tracker(self, bundle: Path, hand_count: int) -> Any:
        tasks = self._mediapipe.tasks
        base_options = tasks.BaseOptions(model_asset_buffer=bundle.read_bytes())
        options = tasks.vision.HandLandmarkerOptions(
            base_options, running_mode=tasks.vision.RunningMode.VIDEO, num_hands=hand_count
        )
        try:
            return tasks.vision.HandLandmarker.create_from_options(options)
        except (RuntimeError, ValueError) as error:
            raise _DamagedBundleError(
                f"{bundle} is no hand landmarker bundle. Get one from {LANDMARKER_URL}"
            ) from error
        except OSError as error:
            raise create_missing_library_error("mediapipe", error) from error


class _DamagedBundleError(HandGCNError):
    pass


def _import_mediapipe() -> ModuleType:
    """Import MediaPipe without TensorFlow, which takes seconds and which it uses only for documentation decorators."""
    needs_placeholder = "tensorflow" not in sys.modules
    sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]
    try:
        return import_optional("mediapipe", "video")
    finally:
        if needs_placeholder:
            del sys.modules["tensorflow"]


def _resolve_bundle(path: PathLike | None, refresh: bool = False) -> Path:
    if path is not None:
        if not Path(path).is_file():
            raise HandGCNError(f"The landmarker {path} does not exist. Get it from {LANDMARKER_URL}")
        return Path(path)
    from handgcn_zoo.presets.download import download_file

    try:
        return populate_cache(
            lambda cache: download_file(LANDMARKER_URL, cache / "hand_landmarker.task", refresh=refresh)
        )
    except HandGCNError as error:
        raise HandGCNError(
            f"MediaPipe's hand landmarker could not be downloaded. Get {LANDMARKER_URL} and pass --landmarker PATH."
        ) from error
