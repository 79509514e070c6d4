import numpy as np
import pytest
from keras import ops
from scipy.special import softmax

from handgcn_zoo.tasks.spotting.losses import compute_spotting_loss
from handgcn_zoo.tasks.spotting.targets import CLASS_COLUMN, WEIGHT_COLUMN, WINDOW_COLUMN


@pytest.mark.backend
def test_loss_marginalises_over_the_step_of_the_report():
    outputs = np.random.default_rng(0).normal(size=(1, 30, 5)).astype(np.float32)
    outputs[..., 3:] = 0
    targets = np.zeros((1, 30, 5), np.float32)
    targets[0, 6:23, CLASS_COLUMN] = 2
    targets[0, 10:13, WINDOW_COLUMN] = 1
    targets[0, :28, WEIGHT_COLUMN] = 1

    probabilities = softmax(outputs[0, :28, :3].astype(float), axis=-1)
    likelihood = 0
    for start in (10, 11, 12):
        step_probabilities = probabilities[:, 0].copy()
        step_probabilities[start - 4 : start + 11] += probabilities[start - 4 : start + 11, 2]
        step_probabilities[start : start + 3] = probabilities[start : start + 3, 2]
        likelihood += step_probabilities.prod()

    loss = compute_spotting_loss(
        ops.convert_to_tensor(targets), ops.convert_to_tensor(outputs), 0, false_report_weight=1, delay_penalty=0
    )
    assert float(loss[0]) == pytest.approx(-np.log(likelihood), rel=1e-4)
