"""Fine-tunes two-member models for three steps with each optimiser, and saves the weights' changes to `sys.argv[1]`."""

import sys
from unittest.mock import patch

import keras
import numpy as np

import handgcn_zoo as zoo

ARGUMENTS = {"hp_gcn": {"widths": [8, 8], "blocks": [0, 0], "frames": 8}, "hp_tcn": {"width": 8, "dilations": [1]}}


def sample_weights(shape):
    return np.random.default_rng(shape).normal(scale=0.1, size=shape).astype(np.float32)


def finetune_weights(model, **settings):
    overrides = {f"training.{key}": value for key, value in settings.items()}
    overrides |= {"training.epochs": 1, "training.batch_size": 4, "training.warmup_epochs": 0}
    data = zoo.datasets.synthetic(2, ["grab", "shake"])
    tuned = zoo.finetune(model, data, overrides=overrides, steps=[3, 3], holdout=0, fps=30)
    return np.concatenate([np.ravel(weight.numpy()) for weight in tuned.trainable_weights])


# Each backend has its own random generator, so the new head is drawn by NumPy.
keras.initializers.GlorotUniform.__call__ = lambda self, shape, **options: sample_weights(tuple(shape))
# Three steps cannot pass this check, which has a test of its own.
patch("handgcn_zoo.tasks.spotting.task.check_clips_are_spotted").start()
changes = {}
for architecture, arguments in ARGUMENTS.items():
    model = zoo.create(architecture, labels=["a", "none"], streams=["joint", "joint2"], **arguments)
    for index, weight in enumerate(model.trainable_weights):
        weight.assign(sample_weights((index + 1, *weight.shape))[index])
    initial_weights = finetune_weights(model, optimizer="sgd", learning_rate=1e-30)
    for optimizer in ("sgd", "adam", "adamw", "muon"):
        changes[f"{architecture} {optimizer}"] = finetune_weights(model, optimizer=optimizer) - initial_weights
np.savez(sys.argv[1], **changes)
