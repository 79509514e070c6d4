import csv
import threading

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.execution import steps
from tests.support import TINY_OVERRIDES

pytestmark = [
    pytest.mark.backend,
    pytest.mark.skipif(keras.backend.backend() != "jax", reason="only JAX scans over steps"),
]


def test_the_step_count_divides_an_epoch_and_bounds_the_clips(monkeypatch):
    monkeypatch.setattr(steps, "is_accelerator_in_use", lambda: True)
    cases = [(62, 32), (154, 128), (307, 32), (64, 4096)]
    assert [steps.choose_steps_per_execution(*case) for case in cases] == [31, 7, 1, 1]


def test_scanned_steps_train_as_single_ones_do(small_shrec, tmp_path, monkeypatch):
    overrides = TINY_OVERRIDES | {"data.log_test_accuracy": True, "training.sharpness": 0.5, "half": False}
    weights, logs = {}, {}
    for is_scanned in (False, True):
        monkeypatch.setattr(steps, "is_accelerator_in_use", lambda is_scanned=is_scanned: is_scanned)
        directory = tmp_path / str(is_scanned)
        weights[is_scanned] = zoo.train("zoo/hp_gcn_shrec28", small_shrec, directory, overrides).get_weights()
        rows = csv.DictReader((directory / "log.csv").read_text().splitlines())
        logs[is_scanned] = [(float(row["loss"]), float(row["test_accuracy"])) for row in rows]
    np.testing.assert_allclose(logs[True], logs[False], rtol=1e-3)
    for actual, expected in zip(weights[True], weights[False], strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("is_accelerated", [False, True])
def test_training_waits_for_each_step_only_on_a_cpu(is_accelerated, small_shrec, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "is_accelerator_in_use", lambda: is_accelerated)
    threads = set()
    probe = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: threads.add(threading.get_ident()))
    probe.async_safe = True
    zoo.train("zoo/hp_gcn_shrec28", small_shrec, tmp_path, TINY_OVERRIDES | {"data.score": None}, callbacks=[probe])
    assert threads
    assert (threading.get_ident() in threads) != is_accelerated
