"""A run's directory: which run it belongs to, its lock, and committing its preset."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from handgcn_zoo.presets.manifest import MANIFEST_FILE, read_manifest
from handgcn_zoo.presets.migrations import migrate_run_identity
from handgcn_zoo.presets.model_card import CARD_FILE
from handgcn_zoo.presets.output_directory import IDENTITY_FILE, LOG_FILE, RECIPE_FILE, refuse_foreign_file
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.recipe_loading import format_recipe, is_same_recipe, load_recipe
from handgcn_zoo.training.training_log import refuse_foreign_log
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import claim_directory, write_atomically, write_files_atomically
from handgcn_zoo.utils.serialization import parse_json


class RunRecord(NamedTuple):
    """What distinguishes one run from another.

    Attributes:
        recipe: Its settings.
        identity: Hashes of its other inputs, by what error messages call them.
        data_name: What the model card calls its training data.
    """

    recipe: Recipe
    identity: dict[str, str]
    data_name: str


def check_run_directory(directory: Path, record: RunRecord) -> None:
    """Raise unless `directory` is missing, empty, or holds the run of `record`."""
    if not (directory / RECIPE_FILE).exists():
        if directory.is_file() or any(directory.glob("[!.]*")):
            raise HandGCNError(f"{directory} already exists and is no training run. Choose another --out.")
        return
    if not is_same_recipe(load_recipe(directory / RECIPE_FILE), record.recipe):
        raise HandGCNError(
            f"{directory} holds a run with other settings (see its {RECIPE_FILE}). Choose another --out."
        )
    stored_data_name = None
    if (directory / MANIFEST_FILE).exists():
        stored_data_name = read_manifest(directory).provenance.trained_on
    has_other_data_name = stored_data_name not in (None, record.data_name)
    identity = migrate_run_identity(_read_identity(directory), record.identity, has_other_data_name)
    keys = sorted(identity.keys() | record.identity.keys())
    if differing_keys := [key for key in keys if identity.get(key) != record.identity.get(key)]:
        raise HandGCNError(f"{directory} holds a run with other {', '.join(differing_keys)}. Choose another --out.")


def find_run_directory(parent: Path, record: RunRecord) -> Path:
    """Return the subdirectory of `parent` that holds the run of `record`, or else a path for a new one."""
    for recipe_path in sorted(parent.glob(f"*/{RECIPE_FILE}")):
        with suppress(HandGCNError):
            if (recipe_path.parent / IDENTITY_FILE).exists():
                check_run_directory(recipe_path.parent, record)
                return recipe_path.parent
    candidates = (parent / str(number) for number in itertools.count())
    return next(candidate for candidate in candidates if not candidate.exists())


@contextmanager
def lock_run_directory(directory: Path, record: RunRecord) -> Iterator[None]:
    """Hold `directory` against other runs and other processes, and store `record` in it."""
    with claim_directory(directory):
        check_run_directory(directory, record)
        if not (directory / MANIFEST_FILE).exists():
            _refuse_foreign_files(directory)
        _write_if_missing(directory / RECIPE_FILE, format_recipe(record.recipe))
        _write_if_missing(directory / IDENTITY_FILE, json.dumps(record.identity, indent=2))
        yield


def commit_preset(directory: Path, write_files: Callable[[Path], None], replaceable: Collection[str] = ()) -> None:
    """Call `write_files` with a temporary directory, and move the files that it writes there into `directory`.

    An existing file is replaced only if it is in `replaceable`.
    """
    with write_files_atomically(directory, replaceable=replaceable, marker=MANIFEST_FILE) as temporary_directory:
        # A preset is named after its directory.
        preset_directory = temporary_directory / directory.resolve().name
        write_files(preset_directory)
        for file in list(preset_directory.iterdir()):
            file.replace(temporary_directory / file.name)
        preset_directory.rmdir()


def _read_identity(directory: Path) -> dict[str, str] | None:
    path = directory / IDENTITY_FILE
    if not path.exists():
        return None
    with add_error_context(path):
        identity = parse_json(path.read_bytes())
        if not isinstance(identity, dict) or not all(isinstance(value, str) for value in identity.values()):
            raise HandGCNError("damaged JSON: expected an object of strings. Restore it, or choose another --out.")
    return identity


def _write_if_missing(path: Path, text: str) -> None:
    if not path.exists():
        with write_atomically(path, overwrite=False) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")


def _refuse_foreign_files(directory: Path) -> None:
    """Refuse, before training, a user's file that has the name of one of the run's."""
    refuse_foreign_log(directory / LOG_FILE)
    # With weight files, the run was killed while it committed its preset, and `commit_preset` compares the card.
    if not any(directory.glob("*.h5")):
        refuse_foreign_file(directory / CARD_FILE)
