"""Whether a preset may be written in a directory, and which files there a run or a fine-tune has written."""

import tempfile
from pathlib import Path

from handgcn_zoo.presets.manifest import MANIFEST_FILE, read_manifest
from handgcn_zoo.presets.model_card import CARD_FILE
from handgcn_zoo.skeletons.labels import check_utf8
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import check_overwrite

FINETUNE_WORK_DIRECTORY = ".finetuning"
"""The directory, inside the output directory, that holds a fine-tune's runs until it has finished."""
RECIPE_FILE = "recipe.yaml"
IDENTITY_FILE = "identity.json"
CHECKPOINT_DIRECTORY = "checkpoints"
LOG_FILE = "log.csv"
JOINT_TRAINING_NAME = "all"
"""What the log and the checkpoint call the members when they are trained jointly."""
FALLBACK_LOG_FILE = "log.latest.csv"
"""Gets the log while another program has `log.csv` locked."""
FINETUNE_RECIPE_FILE = "finetune.yaml"
CONFUSION_TABLE = "confusion.csv"
CONFUSION_PLOT = "confusion.png"
_FINETUNE_FILES = (FINETUNE_RECIPE_FILE, LOG_FILE, CONFUSION_TABLE, CONFUSION_PLOT)
_PRESET_FILE_GLOBS = (MANIFEST_FILE, CARD_FILE, "joint*.h5", "bone*.h5", "motion*.h5", *_FINETUNE_FILES)


def is_preset(directory: Path) -> bool:
    """Tell whether a directory holds a manifest of ours. Web apps and browser extensions have a `manifest.json` too."""
    try:
        read_manifest(directory)
    except HandGCNError:
        return False
    return True


def is_training_log(path: Path) -> bool:
    """Tell whether `path` is a file with the header that training writes."""
    return path.is_file() and path.read_bytes().startswith(b"stream,epoch,loss,")


def list_training_files(directory: Path) -> list[str]:
    """Return the relative paths that the training of the preset in `directory` wrote beside it.

    A user's file may have one of their names, so each needs evidence in the manifest or in its own content.
    """
    if not is_preset(directory):
        return []
    manifest = read_manifest(directory)
    names = [name for name in (LOG_FILE, FALLBACK_LOG_FILE) if is_training_log(directory / name)]
    if manifest.provenance.is_finetuned:
        names.append(FINETUNE_RECIPE_FILE)
        has_clip_report = any(result.events is None for result in manifest.provenance.results)
        if has_clip_report and (directory / FINETUNE_RECIPE_FILE).exists():
            names += [CONFUSION_TABLE, CONFUSION_PLOT]
    elif manifest.provenance.settings and LOG_FILE in names:
        names += [RECIPE_FILE, IDENTITY_FILE]
        names += [f"{CHECKPOINT_DIRECTORY}/{name}.h5" for name in (*manifest.weights, JOINT_TRAINING_NAME)]
    return names


def refuse_foreign_file(path: Path) -> None:
    """Raise if `path` exists. The caller is about to write there, and did not write the existing file."""
    if path.exists():
        raise HandGCNError(f"{path} would be overwritten. Move or rename it, and run the same command again.")


def check_destination(directory: Path, overwrite: bool) -> None:
    """Raise if `directory` is unwritable, holds a user's files of a preset's names, or exists without `overwrite`."""
    check_utf8(directory.resolve().name, "The output directory")
    check_overwrite(directory, overwrite)
    if directory.is_file():
        raise HandGCNError(
            f"{directory} is no preset, and writing one there would lose a file. Choose another directory."
        )
    conflicts = [path for glob in _PRESET_FILE_GLOBS for path in directory.glob(glob)]
    if conflicts and not is_preset(directory):
        raise HandGCNError(
            f"{directory} is no preset, and writing one there would overwrite {conflicts[0].name}. "
            "Move that file, or choose another directory."
        )
    existing_directory = next(filter(Path.exists, (directory, *directory.absolute().parents)))
    try:
        tempfile.TemporaryFile(dir=existing_directory).close()
    except OSError as error:
        raise HandGCNError(f"{directory} cannot be written: {error.strerror}. Choose another directory.") from error


def check_finetune_destination(directory: Path, data_path: Path | None, overwrite: bool) -> None:
    """Like `check_destination`, but resuming needs no `overwrite`, and a directory among the clips is refused."""
    if data_path and directory.resolve().is_relative_to(data_path.resolve()):
        raise HandGCNError(f"{directory} lies among the clips in {data_path}. Choose a directory outside them.")
    is_resumed = (directory / FINETUNE_WORK_DIRECTORY).is_dir() and not (directory / MANIFEST_FILE).exists()
    check_destination(directory, overwrite or is_resumed)
    replaceable = list_training_files(directory)
    for name in _FINETUNE_FILES:
        if name not in replaceable:
            refuse_foreign_file(directory / name)
