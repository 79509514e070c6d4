"""`evaluate`: scoring a model on clips or on annotated streams."""

from collections.abc import Iterable
from typing import Any

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.tasks.classification.metrics import evaluate_clips
from handgcn_zoo.tasks.spotting.metrics import evaluate_streams


def evaluate(model: Classifier, dataset: GestureDataset | Iterable[Recording]) -> Any:
    """Classify every clip of a dataset, or spot in annotated streams and score the events by their own rule.

    Labels are matched to the model's by name, or by their order if the model was given only `num_classes`.

    Returns:
        An `Evaluation` for clips, and a `StreamEvaluation` for streams.
    """
    if isinstance(dataset, GestureDataset) and dataset.is_segmented:
        return evaluate_clips(model, dataset)
    return evaluate_streams(model, dataset)
