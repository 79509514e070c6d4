"""Checking data against a model: its overlap with the training data, its skeleton and its centring."""

from handgcn_zoo.datasets import fingerprints
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.onnx_classifier import OnnxClassifier
from handgcn_zoo.presets.manifest import Provenance
from handgcn_zoo.utils.errors import HandGCNError, add_error_context

NO_OVERLAP = "none"
UNKNOWN_OVERLAP = "unknown"


def describe_overlap(model: Classifier, dataset: GestureDataset) -> str:
    """Return the subjects and recordings of `dataset` that `model` was trained on, `"none"`, or `"unknown"`."""
    provenance = _get_provenance(model)
    if description := fingerprints.find_overlap(provenance.seen, dataset):
        return description
    return NO_OVERLAP if provenance.lists_all_training_data else UNKNOWN_OVERLAP


def check_compatibility(model: Classifier, dataset: GestureDataset) -> None:
    """Raise if `dataset` has another skeleton than `model`, or lacks the hand's trajectory that it needs."""
    if dataset.skeleton != model.skeleton:
        raise HandGCNError(
            f"{dataset.name} has the skeleton {dataset.skeleton}, expected the model's {model.skeleton}. "
            "Load it with skeleton=model.skeleton."
        )
    if dataset.centred and not model.spec.centred:
        raise HandGCNError(f"{dataset.name} lacks the hand's path, which this model needs. Fine-tune a model on it.")


def get_found_overlap(description: str) -> str:
    """Return a result of `describe_overlap`, or an empty string if it found no overlap."""
    return "" if description in (NO_OVERLAP, UNKNOWN_OVERLAP) else description


def _get_provenance(model: Classifier) -> Provenance:
    if not isinstance(model, OnnxClassifier):
        return getattr(model, "provenance", Provenance())
    metadata = model.session.get_modelmeta().custom_metadata_map
    with add_error_context("The provenance in the ONNX file's metadata"):
        return Provenance.model_validate_json(metadata.get("provenance", "{}"))
