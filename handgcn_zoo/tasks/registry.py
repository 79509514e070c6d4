"""Choosing the task of an architecture."""

from typing import Any

from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.tasks.base import Task


def get_task(architecture: str) -> Task[Any]:
    """Return spotting for a streaming architecture, and classification for any other."""
    # Imported late: a task imports Keras, which imports the model class, which imports this module.
    from handgcn_zoo.tasks.classification.task import ClassificationTask
    from handgcn_zoo.tasks.spotting.task import SpottingTask

    return SpottingTask() if get_architecture(architecture).streaming else ClassificationTask()
