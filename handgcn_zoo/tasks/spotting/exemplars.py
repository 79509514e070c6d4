"""Exemplars: the features that a streaming network's head sees during each label's gestures.

A preset stores them in place of recordings. With `keep` the features are frozen, so they stay valid, and a new label is
penalised for responding to them.
"""

import base64
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import keras
import numpy as np
from keras import ops
from scipy.special import logsumexp

from handgcn_zoo.layers.base import HEAD_NAME, Tensor
from handgcn_zoo.layers.fusion import NONE_LOGIT_BIAS
from handgcn_zoo.tasks.spotting.data_loader import StreamDataLoader
from handgcn_zoo.tasks.spotting.network import SPAN_OUTPUT_COUNT
from handgcn_zoo.tasks.spotting.targets import CLASS_COLUMN, WINDOW_COLUMN
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

STREAM_COUNT = 320
MAX_EXEMPLARS_PER_LABEL = 256
MAX_VALUE_COUNT = 300_000
"""Of one run's exemplars together, which bounds the manifest's size."""
STEPS_BEFORE_REPORT = 8
"""An event of another label in these steps would suppress the gesture's own."""
PENALTY_WEIGHT = 50
"""For each kept label, of its exemplars' mean penalty, against a stream's loss."""


def collect_exemplars(loader: StreamDataLoader, members: Sequence[keras.Model]) -> dict[str, str]:
    """Return, for each reported label that `loader` has recordings of, its encoded `(count, members, features)`."""
    labels = [label for label in loader.spec.labels if label in loader.stream_sampler.labels]
    if not labels:  # `synthesis.labels` may name only synthetic gestures.
        return {}
    kernels = np.stack([member.get_layer(HEAD_NAME).kernel.numpy() for member in members])
    backbones = [keras.Model(member.input, member.get_layer(HEAD_NAME).input) for member in members]
    features_by_label = defaultdict(list)
    for streams, targets in loader.generate_epoch(math.ceil(STREAM_COUNT / loader.inputs.batch_size), seed=(0,)):
        for features, stream_targets in zip(_compute_features(backbones, streams), targets, strict=True):
            logits = np.einsum("tmf,mfc->tc", features, kernels)[:, :-SPAN_OUTPUT_COUNT]
            for class_index, step in _find_reports(logits, stream_targets):
                label = loader.class_names[class_index]
                features_by_label[label].extend(features[max(step - STEPS_BEFORE_REPORT, 0) : step + 2])

    max_count = min(MAX_EXEMPLARS_PER_LABEL, MAX_VALUE_COUNT // (len(labels) * kernels[..., 0].size))
    rng = np.random.default_rng(0)
    exemplars = {}
    for label in filter(features_by_label.__contains__, labels):
        selected = rng.permutation(features_by_label[label])[:max_count]
        exemplars[label] = base64.b64encode(selected.astype("<f2").tobytes()).decode()
    return exemplars


def create_exemplar_penalties(
    exemplars: Mapping[str, str], kernels: Mapping[str, Array], none_index: int, is_trainable: Array
) -> dict[str, Callable[[Tensor], Tensor]]:
    """Return a regulariser for each member's head: the negative log-probability that no trainable class responds.

    Args:
        exemplars: Of the labels to preserve.
        kernels: Each member's initial head, `(features, outputs)`.
        none_index: The class that means no gesture.
        is_trainable: For each output.
    """
    if not exemplars:
        return {}
    feature_count = len(next(iter(kernels.values())))
    groups = [_decode_features(text, len(kernels), feature_count) for text in exemplars.values()]
    weights = np.concatenate([np.full(len(group), PENALTY_WEIGHT / len(group), np.float32) for group in groups])
    return {
        name: _create_penalty(features, weights, kernel, none_index, is_trainable)
        for (name, kernel), features in zip(kernels.items(), np.concatenate(groups).swapaxes(0, 1), strict=True)
    }


def _create_penalty(
    features: Array, weights: Array, initial_kernel: Array, none_index: int, is_trainable: Array
) -> Callable[[Tensor], Tensor]:
    logits = features @ initial_kernel[:, :-SPAN_OUTPUT_COUNT]
    logits[:, none_index] += NONE_LOGIT_BIAS
    frozen_logits = logsumexp(logits[:, ~is_trainable[:-SPAN_OUTPUT_COUNT]], axis=1, keepdims=True)
    selector = np.eye(len(is_trainable), dtype=np.float32)[:, is_trainable]

    def compute_penalty(kernel: Tensor) -> Tensor:
        trainable_logits = ops.matmul(features, ops.matmul(ops.cast(kernel, "float32"), selector))
        penalties = ops.softplus(ops.subtract(trainable_logits, frozen_logits))
        return ops.sum(ops.multiply(penalties, weights[:, None]))

    return compute_penalty


def _compute_features(backbones: Sequence[keras.Model], streams: Array) -> Array:
    """Map `(streams, steps, hands, 22, 3)` to `(streams, steps, members, features)`, summed over the hands."""
    stream_count, step_count, hand_count = streams.shape[:3]
    rows = streams.swapaxes(1, 2).reshape(-1, step_count, *streams.shape[3:])
    features = np.stack([backbone.predict_on_batch(rows) for backbone in backbones], axis=2)
    return features.reshape(stream_count, hand_count, *features.shape[1:]).sum(axis=1)


def _find_reports(logits: Array, targets: Array) -> Iterable[tuple[int, int]]:
    """Yield each gesture's class, and the step of its window at which that class is most probable."""
    log_probabilities = logits - logsumexp(logits, axis=1, keepdims=True)
    for number in range(1, int(targets[:, WINDOW_COLUMN].max()) + 1):
        steps = np.flatnonzero(targets[:, WINDOW_COLUMN] == number)
        if len(steps):
            class_index = int(targets[steps[0], CLASS_COLUMN])
            yield class_index, int(steps[log_probabilities[steps, class_index].argmax()])


def _decode_features(text: str, member_count: int, feature_count: int) -> Array:
    try:
        features = np.frombuffer(base64.b64decode(text, validate=True), "<f2")
        return features.reshape(-1, member_count, feature_count).astype(np.float32)
    except ValueError as error:
        raise HandGCNError("The starting point's provenance.exemplars are damaged. Restore its manifest.") from error
