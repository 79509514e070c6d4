"""Events from a camera, a video, an iterable of images or a landmark file."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.readers.loading import create_read_options, is_video, log_assumptions, read_recording
from handgcn_zoo.tasks.spotting.events import Event, Frame
from handgcn_zoo.tasks.spotting.spotter import Spotter
from handgcn_zoo.transforms.validation import MAX_FRAME_COUNT
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike, check_overwrite, claim_file
from handgcn_zoo.video.capture import FrameSource, ImageStream, open_video
from handgcn_zoo.video.overlay import FrameOutput

CAPTION_SECONDS = 1.5


def watch(
    source: int | PathLike | Iterable[ArrayLike],
    model: Classifier | PathLike = "hp_gcn_live",
    *,
    only: Collection[str] | None = None,
    threshold: float | None = None,
    fps: float | None = None,
    on_frame: Callable[[Frame], object] | None = None,
    show: bool = False,
    save: PathLike | None = None,
    overwrite: bool = False,
    landmarker: PathLike | None = None,
    **options: Any,
) -> Generator[Event]:
    """Yield each gesture as it finishes. Leaving the loop, or `close()`, releases the camera.

    What is assumed about a landmark file, such as its layout and frame rate, is logged as a warning.

    Args:
        source: A camera's index, a video, a landmark file, or an iterable of RGB images as uint8 `(height, width, 3)`.
        model: A model, an ONNX file, or anything that `load` takes. Official streaming presets start without Keras.
        only: The labels to report; all by default.
        threshold: The minimum score of an event, as for `Spotter`.
        fps: A video's or landmark file's frame rate, which replaces its timestamps. For a camera, the rate of `save`.
            An iterable of images requires it.
        on_frame: Called with each image's `Frame`, in the iterating thread, before that image's events are yielded.
        show: Show the video with the skeleton and the label. `q`, or closing the window, ends it.
        save: Save that video. An interrupted video file's is discarded; any other is saved however the stream ends.
        overwrite: Replace an existing file at `save`.
        landmarker: MediaPipe's `hand_landmarker.task`. The default downloads it once.
        **options: `layout`, `mirrored` and `image_size`, as for `read_clip`. For a landmark file, they default to
            those of the model's training files. Images are unmirrored by default.
    """
    open_source = _create_source_factory(source, landmarker, fps)
    has_images = open_source is not None
    if on_frame and not has_images:
        raise HandGCNError(f"`on_frame` needs a source with images, got {source}. For landmarks, use `Spotter.push`.")
    if (show or save) and not has_images:
        raise HandGCNError("--show and --save draw on a video or a camera. For landmarks, see `handgcn plot clip`.")
    output_path = Path(save) if save else None
    if output_path:
        _check_output_path(output_path, source, overwrite)

    # Next to the landmarker's threads, waking a second inference thread takes longer than a step.
    classifier = open_classifier(model, threads=1 if has_images else 0)
    spotter = Spotter(classifier, fps, threshold, only)
    if open_source is None:
        return _watch_landmark_file(source, spotter, fps, options)
    mirrored = bool(create_read_options(**options).mirrored)
    return _watch_images(open_source, spotter, mirrored, on_frame, show, output_path, overwrite)


def _create_source_factory(
    source: int | PathLike | Iterable[ArrayLike], landmarker: PathLike | None, fps: float | None
) -> Callable[[], FrameSource] | None:
    """Return a function that opens `source`, or `None` for a landmark file."""
    if isinstance(source, Iterable) and not isinstance(source, str):
        if fps is None:
            raise HandGCNError("`fps` is required for an iterable of images, got None. Pass their frame rate.")
        return partial(ImageStream, source, fps, landmarker, throttle_detection=True)
    if str(source).isdecimal() or is_video(source):
        return partial(open_video, str(source), landmarker, throttle_detection=True, fps=fps)
    return None


def _check_output_path(output_path: Path, source: Any, overwrite: bool) -> None:
    if is_video(source) and Path(source).exists() and output_path.exists() and output_path.samefile(source):
        raise HandGCNError(f"--save names the video that is being watched, {source}. Choose another name.")
    check_overwrite(output_path, overwrite)


def _watch_landmark_file(source: Any, spotter: Spotter, fps: float | None, options: dict[str, Any]) -> Generator[Event]:
    """Read and process the file at once, so that errors are raised before the first iteration."""
    recording = read_recording(source, stored_options=spotter.classifier.spec.reading, **options)
    assumptions = list(recording.assumptions)
    if fps:
        recording = replace(recording, times=None)
    elif recording.times is None:
        assumptions.append(f"{spotter.fps:g} fps (--fps)")
    else:
        assumptions.append(f"{recording.fps or 0:.3g} fps, from the file's timestamps (--fps)")
    log_assumptions([replace(recording, assumptions=tuple(assumptions))])
    events = spotter.spot(recording.frames, recording.times)
    return (event for event in events)


class _FrameIndexMap:
    """Converts the spotter's frame indices, which count only tracked frames, to those of the video."""

    def __init__(self) -> None:
        self._video_indices: deque[int] = deque(maxlen=MAX_FRAME_COUNT)
        self._tracked_count = 0

    def add_tracked_frame(self, video_index: int) -> None:
        self._video_indices.append(video_index)
        self._tracked_count += 1

    def convert_event(self, event: Event) -> Event:
        # The deque discards its oldest items, so it is indexed from the end.
        first = self._video_indices[event.first - self._tracked_count]
        last = self._video_indices[event.last - self._tracked_count]
        return replace(event, first=first, last=last)


def _watch_images(
    open_source: Callable[[], FrameSource],
    spotter: Spotter,
    mirrored: bool,
    on_frame: Callable[[Frame], object] | None,
    show: bool,
    output_path: Path | None,
    overwrite: bool,
) -> Generator[Event]:
    index_map = _FrameIndexMap()
    caption = ""
    caption_end_time = 0.0
    deferred_error = None
    with (
        claim_file(output_path, overwrite=overwrite) if output_path else nullcontext(),
        closing(open_source()) as video,
        FrameOutput(show, output_path, video.fps, flip=video.is_camera and not mirrored, overwrite=overwrite) as screen,
    ):
        try:
            for frame_index, frame in enumerate(video):
                events = []
                if frame.is_tracked:
                    index_map.add_tracked_frame(frame_index)
                    events = spotter.push(frame.to_hand_space(mirrored), frame.time)
                if on_frame:
                    # Later frames may repeat these landmarks, so the callback gets a copy that it can modify.
                    on_frame(Frame(frame.time, frame.image, frame.landmarks.copy(), spotter.probabilities))
                for event in events:
                    caption = f"{event.label}  {event.score:.2f}"
                    caption_end_time = frame.time + CAPTION_SECONDS
                    yield index_map.convert_event(event)
                if not screen.show_frame(frame, caption if frame.time < caption_end_time else ""):
                    if output_path and output_path.exists() and video.is_file:
                        raise HandGCNError(
                            f"{output_path} was not replaced: the video was stopped at frame {frame_index}."
                        )
                    break
            for event in spotter.flush():
                yield index_map.convert_event(event)
        except BaseException as error:
            if video.is_file:
                raise
            # These frames cannot be read again, so `screen` must exit normally and save them.
            deferred_error = error
    if deferred_error:
        raise deferred_error
