"""The training loss and metric of a clip classifier. Both read soft targets and logits."""

import keras


def create_loss() -> keras.Loss:
    """Return the cross-entropy. Label smoothing, mixup and distillation are in the targets."""
    return keras.losses.CategoricalCrossentropy(from_logits=True)


def create_metric() -> keras.Metric:
    """Return the top-1 accuracy."""
    return keras.metrics.CategoricalAccuracy("accuracy")
