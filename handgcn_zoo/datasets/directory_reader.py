"""Finding and reading a user's clips: a directory for each label, one table, or a pair of arrays."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from handgcn_zoo.datasets.detection import is_archive_file, refuse_benchmark
from handgcn_zoo.presets.output_directory import is_preset
from handgcn_zoo.readers.arrays import SINGLE_POSES_MESSAGE
from handgcn_zoo.readers.loading import read_recordings, resolve_read_options
from handgcn_zoo.readers.other_skeletons import adapt_read_options
from handgcn_zoo.readers.sources import READABLE_SUFFIXES, find_labelled_arrays, list_frame_files
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.recording import Recording, create_clip_spans
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
)
from handgcn_zoo.utils.archives import extract_to_cache
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike

MAX_REPORTED_CAUSES = 6

_IGNORED_FILE_PATTERN = re.compile(r"(readme|licen[cs]e|notes)\.txt|~\$", re.IGNORECASE)
_SINGLE_POSE_FILES_MESSAGE = SINGLE_POSES_MESSAGE.replace("rows", "files").replace(" under changing labels", "")


def read_clips(
    path: Path,
    options: ReadOptions,
    landmarker: PathLike | None = None,
    stored_options: ReadOptions | None = None,
    skeleton: Skeleton = HAND,
) -> list[Recording]:
    """Read every clip at `path`, with its label and subject if it has them. A clip may show no hand.

    Raises:
        HandGCNError: A file cannot be read. The message lists each distinct cause.
    """
    if not path.exists():
        raise HandGCNError(f"{path} does not exist.")
    refuse_benchmark(path)
    root = _find_root(path)
    file_options = resolve_read_options(root, options, stored_options)
    search_options = adapt_read_options(file_options, skeleton)
    if _is_single_source(root, search_options):
        with add_error_context(path):
            return read_recordings(root, file_options, landmarker, skeleton)

    label_directories = _list_directories(root)
    if not label_directories:
        raise HandGCNError(f"{path} has no subdirectory. Put each label's clips in a directory of that name.")
    clips = []
    errors = []
    for directory in label_directories:
        sources = list(_find_sources(directory, search_options))
        if not sources:
            errors.append(f"{directory} holds no clip ({', '.join(READABLE_SUFFIXES)}).")
        for source in sources:
            try:
                clips += _read_labelled_source(
                    source, root, resolve_read_options(source, options, stored_options), landmarker, skeleton
                )
            except HandGCNError as error:
                errors.append(str(error))
    if errors:
        raise HandGCNError(_summarize_errors(errors))
    return clips


def get_natural_sort_key(name: str) -> tuple[str, int]:
    """Order `clip2` before `clip10`. Names with other digits in them, such as UUIDs, keep their plain order."""
    if match := re.fullmatch(r"(\D*)(\d+)", name):
        return match[1], int(match[2])
    return name, -1


def _read_labelled_source(
    source: Path, root: Path, options: ReadOptions, landmarker: PathLike | None, skeleton: Skeleton
) -> list[Recording]:
    """Read `root/LABEL/clip` or `root/LABEL/SUBJECT/clip`."""
    parts = source.relative_to(root).parts
    with add_error_context(source):
        if len(parts) == 1:
            raise HandGCNError(_SINGLE_POSE_FILES_MESSAGE)
        recordings = read_recordings(source, options, landmarker, skeleton)
        clips = []
        for recording in recordings:
            name = "/".join(parts)
            if len(recordings) > 1:
                name += f", {recording.name}"
            subject = parts[1] if len(parts) > 2 else recording.subject
            gestures = create_clip_spans(parts[0], len(recording.frames))
            clips.append(replace(recording, name=name, gestures=gestures, subject=subject))
    return clips


def _is_single_source(root: Path, options: ReadOptions) -> bool:
    """Tell whether `root` is a file, a pair of labelled arrays, or the frames of one clip."""
    if root.is_file() or find_labelled_arrays(root):
        return True
    return bool(list_frame_files(root, options)) and not _list_directories(root)


def _find_root(path: Path) -> Path:
    """Descend through directories that only wrap the data: an archive's top directory, and `MP_Data`."""
    may_descend = is_archive_file(path)
    root = extract_to_cache(path, str(path)) if may_descend else path
    while root.is_dir():
        directories = _list_directories(root)
        if len(directories) != 1 or not (may_descend or directories[0].name.lower() == "mp_data"):
            break
        root = directories[0]
        may_descend = False
    return root


def _list_directories(root: Path) -> list[Path]:
    return [entry for entry in _list_entries(root) if entry.is_dir() and not is_preset(entry)]


def _list_entries(directory: Path) -> list[Path]:
    entries = [entry for entry in directory.iterdir() if not entry.name.startswith((".", "__"))]
    return sorted(entries, key=lambda entry: get_natural_sort_key(entry.stem))


def _find_sources(directory: Path, options: ReadOptions) -> Iterator[Path]:
    """Yield each readable file below `directory`, or a directory itself where its files are one clip's frames."""
    if list_frame_files(directory, options):
        yield directory
        return
    for entry in _list_entries(directory):
        if entry.is_dir():
            is_cycle = entry.is_symlink() and directory.resolve().is_relative_to(entry.resolve())
            if not is_cycle:
                yield from _find_sources(entry, options)
        elif entry.suffix.lower() in READABLE_SUFFIXES and not _IGNORED_FILE_PATTERN.match(entry.name):
            yield entry


def _summarize_errors(errors: list[str]) -> str:
    """Report each cause once, with the first clip that has it."""
    causes = [error.split(": ", 1)[-1] for error in errors]
    cause_counts = Counter(causes)
    lines = []
    for cause, count in list(cause_counts.items())[:MAX_REPORTED_CAUSES]:
        line = errors[causes.index(cause)]
        if count > 1:
            line += f" (And {count - 1:,} more like it.)"
        lines.append(line)
    if len(cause_counts) > MAX_REPORTED_CAUSES:
        lines.append(f"... and {len(cause_counts) - MAX_REPORTED_CAUSES:,} other problems.")
    return "\n".join(lines)
