"""The format version, and every migration of what earlier versions stored. They run before validation.

1. The first release.
2. Provenance records the training subjects and recordings; a run directory has an identity file.
3. Checkpoints have a checksum; a run's identity includes its network.
4. Fine-tuning uses the training recipe's schema; stored recipes state their version; a run's identity includes its
   timestamps.
5. A recipe's `stitching` section is `synthesis`, with new key names; a streaming network's provenance has
   exemplars.
"""

import re
from collections.abc import Mapping
from typing import Any

from handgcn_zoo.skeletons.labels import BENCHMARK_LABELS, NONE_LABEL
from handgcn_zoo.skeletons.subjects import (
    DHG_NAME,
    DHG_SUBJECTS,
    SHREC17_NAME,
    SHREC_SUBJECTS,
    TEST_SUBJECTS,
    VALIDATION_SUBJECTS,
)
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.utils.errors import HandGCNError

FORMAT_VERSION = 5
_VERSION_1_TRAINING_KEYS = {"epochs", "batch_size", "optimizer", "mixup", "seed", "precision", "xla", "devices"}
_SYNTHESIS_KEYS = {
    "steps": "step_count",
    "shares": "source_weights",
    "generated": "gesture_weight",
    "idle": "non_gesture_weight",
    "strokes": "builtin_labels",
    "undirected": "undirected_labels",
    "exact": "exact_spans",
    "patience": "min_progress",
    "haste": "delay_penalty",
    "caution": "false_event_weight",
    "pace": "speed",
    "dwell": "speed_variation",
    "around": "context_steps",
    "gaps": "gap_probability",
    "way_back": "return_probability",
    "away": "absence_probability",
    "brisk": "approach_probability",
    "lost": "dropout_rate",
}
"""Up to version 4's names in `stitching`, and their names in `synthesis`."""

Document = dict[str, Any]


def check_version(version: object) -> None:
    """Refuse what a later release wrote, before its unknown keys give a confusing error."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise HandGCNError(
            f"its format version is {version}, and this release reads up to {FORMAT_VERSION}. Upgrade handgcn_zoo."
        )


def migrate_manifest(manifest: Document) -> Document:
    """Return a `manifest.json` as the current version would have written it."""
    version = manifest.get("format_version", FORMAT_VERSION)
    check_version(version)
    return manifest | {
        "format_version": FORMAT_VERSION,
        "model": migrate_spec(manifest["model"], version),
        "provenance": migrate_provenance(manifest.get("provenance", {}), version),
    }


def migrate_spec(spec: Document, version: int) -> Document:
    """Return a stored `ModelSpec` as the current version would have written it."""
    if version > 1:
        return spec
    options = dict(spec.get("reading", {}))
    # Version 1 read a user's clips as unmirrored by default. Its ONNX files show a user's model only by its labels.
    gesture_labels = tuple(label for label in spec["labels"] if label != NONE_LABEL)
    if options.get("mirrored") is None and gesture_labels not in BENCHMARK_LABELS.values():
        options["mirrored"] = False
    if options.get("layout") == "leap":
        options["layout"] = "leap_unity"
    return spec | {"reading": options}


def migrate_provenance(provenance: Document, version: int) -> Document:
    """Return a stored `Provenance` as the current version would have written it."""
    if "settings" in provenance:
        provenance = provenance | {"settings": _rename_stitching(provenance["settings"])}
    settings = provenance.get("settings", {})
    if version < 4 and "scope" in settings:
        provenance = provenance | {"settings": settings | {"refit": True}}
    if version == 1 and (subjects := _infer_subjects(provenance.get("trained_on") or "", settings)):
        provenance = provenance | {"seen": {"subjects": subjects}}
    return provenance


def migrate_recipe(recipe: Document) -> Document:
    """Return a recipe file's content without its version, and as the current version would have written it."""
    recipe = dict(recipe)
    version = recipe.pop("format_version", None)
    if version is not None:
        check_version(version)
    # Up to version 3 a stored recipe had no version. Unlike a hand-written one, it lists every key.
    training = recipe.get("training")
    is_stored = "extends" not in recipe and isinstance(training, dict) and training.keys() >= _VERSION_1_TRAINING_KEYS
    if is_stored and (version or 3) < 4:
        if "scope" in recipe and "model" not in recipe:  # Fine-tuning had a schema of its own.
            recipe |= {"refit": True, "train_jointly": True, "data": {"none_windows": True}}
        recipe = _reset_unused_keys(recipe)
    return _rename_stitching(recipe)


def migrate_run_identity(
    stored: Mapping[str, str] | None, current: Mapping[str, str], has_other_data_name: bool
) -> dict[str, str]:
    """Return a run directory's identity. What its version did not record is taken to equal the `current` run's.

    Version 1 had no identity file, and recorded only the training data's name, once the run had finished.
    """
    if stored is None:
        return {**current, "training data": ""} if has_other_data_name else dict(current)
    return {"network": current["network"], "timestamps": current["timestamps"], **stored}


def _infer_subjects(data_name: str, settings: Document) -> dict[str, list[str]]:
    """Version 1 recorded only the training data's name, from which a benchmark's subjects follow."""
    if data_name.startswith(SHREC17_NAME):
        unseen_subjects = set(TEST_SUBJECTS)
        # A teacher or a starting point may have seen anyone in the training list.
        has_source_model = settings.get("distillation") or settings.get("start_from")
        if data_name.startswith(f"{SHREC17_NAME} fit") and not has_source_model:
            unseen_subjects.update(VALIDATION_SUBJECTS)
        return {SHREC17_NAME: sorted(str(subject) for subject in SHREC_SUBJECTS if subject not in unseen_subjects)}
    if match := re.match(rf"{DHG_NAME} train, fold (\d+)", data_name):
        return {DHG_NAME: sorted(str(subject) for subject in DHG_SUBJECTS if subject != int(match[1]))}
    return {}


def _reset_unused_keys(recipe: Document) -> Document:
    """Up to version 3 a streaming network's recipe could set keys that had no effect, which is now an error."""
    is_streaming = recipe.get("stitching") or recipe.get("model", {}).get("architecture") == "hp_tcn"
    if not is_streaming:
        return recipe
    recipe = recipe | {"training": recipe["training"] | {"mixup": 0, "label_smoothing": 0}}
    if augmentation := recipe.get("augmentation"):
        # A default value is no error. It stays, so that the run of a recipe that never set the key still resumes.
        defaults = Augmentation().model_dump(include={"crop", "hold", "warp"})
        changed_keys = [key for key, default in defaults.items() if augmentation.get(key, default) != default]
        recipe["augmentation"] = augmentation | dict.fromkeys(changed_keys, 0)
    return recipe


def _rename_stitching(recipe: Document) -> Document:
    if "stitching" not in recipe:
        return recipe
    recipe = dict(recipe)
    section = recipe.pop("stitching")
    if isinstance(section, dict):
        section = {_SYNTHESIS_KEYS.get(key, key): value for key, value in section.items()}
    return {"synthesis": section} | recipe
