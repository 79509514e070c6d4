"""Reading a file as the input of a model."""

import logging
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike

if TYPE_CHECKING:
    from handgcn_zoo.inference.base_classifier import Classifier
    from handgcn_zoo.utils.typing import Array

logger = logging.getLogger(__name__)

MAX_DESCRIPTION_LENGTH = 200


def read_frames(path: PathLike, model: Classifier | None, options: dict[str, Any], landmarker: Path | None) -> Array:
    """Read a file's frames with the user's `options`, which `model`'s stored options complete for a landmark file."""
    from handgcn_zoo.readers.loading import check_hand_coverage, log_assumptions, read_recording
    from handgcn_zoo.skeletons.skeleton import HAND

    stored_options = None
    skeleton = HAND
    if model is not None:
        stored_options = model.spec.reading
        skeleton = model.skeleton
        log_stored_options(path, model, options)
    recording = read_recording(path, landmarker, stored_options, skeleton, **options)
    if model is not None and recording.centred and not model.spec.centred:
        raise HandGCNError(
            f"{path}: the clip is centred, so it lacks the hand's path, which the model was trained on. "
            "Use the tracker's image landmarks, or fine-tune the model on centred clips."
        )
    with add_error_context(path):
        check_hand_coverage(recording.frames)
    log_assumptions([recording])
    return recording.frames


def log_stored_options(path: PathLike, model: Classifier, options: dict[str, Any]) -> None:
    """Log the stored read options of `model` that apply to `path`, except those that `options` override."""
    from handgcn_zoo.readers.loading import create_read_options, resolve_read_options

    resolved_options = resolve_read_options(path, create_read_options(**options), model.spec.reading)
    applied = [
        f"{name}={value}" for name, value in resolved_options.to_keyword_arguments().items() if name not in options
    ]
    if applied:
        description = textwrap.shorten(", ".join(applied), MAX_DESCRIPTION_LENGTH)
        logger.warning(f"Reading landmark files with the model's stored options: {description}.")
