"""A replayed trace against the eager step. With a GPU and HANDGCN_CUDA_GRAPHS=1, the replay is a CUDA graph."""

import contextlib

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.architectures.blocks import normalize_input
from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.execution import hints
from handgcn_zoo.execution.hints import BREAK_EVEN_CALL_COUNT, expect_calls
from handgcn_zoo.tasks.classification.losses import create_loss, create_metric
from handgcn_zoo.training.config import Training
from handgcn_zoo.training.environment import use_training_environment
from handgcn_zoo.training.optimizers import Schedule, compile_network, count_calls_per_step

pytestmark = pytest.mark.skipif(keras.backend.backend() != "torch", reason="only PyTorch replays traces")

LABELS = ["grab", "shake", "none"]
CLIPS = zoo.datasets.synthetic(8, ["grab", "shake"]).clips
ARGUMENTS = {
    "hp_gcn": {"widths": [8, 8], "blocks": [1, 0], "channel_dropout": 0.3},
    "hp_tcn": {"width": 8, "dilations": [1]},
    "st_gcn": {"width": 4, "blocks": 1},
    "hg_gcn": {"width": 4, "blocks": 1},
    "stda_gcn": {"width": 4},
}


def create_model(architecture="hp_gcn", **settings):
    with use_training_environment(Training(**settings)):
        return zoo.create(architecture, labels=LABELS, frames=8, **ARGUMENTS.get(architecture, {}))


def create_network(architecture="hp_gcn", **settings):
    training = Training(**settings)
    with use_training_environment(training):
        network = create_model(architecture, **settings).logit_model()
    compile_network(network, training, Schedule(training, 1), create_loss(), create_metric())
    return network


def generate_batches(count):
    generator = np.random.default_rng(0)
    for _ in range(count):
        indices = generator.choice(len(CLIPS), 4)
        x = np.stack([zoo.resample(CLIPS[index], 8) for index in indices])
        yield x, np.eye(3, dtype=np.float32)[indices % 3]


@contextlib.contextmanager
def count_python_calls(network):
    """Yield a list that grows each time the network's Python runs on real tensors."""
    calls = []

    def record_call(layer, inputs, output):
        if not output.is_meta:
            calls.append(output.shape)

    with network.layers[1].register_forward_hook(record_call):
        yield calls


def assert_equal_weights(actual_model, expected_model):
    for actual, expected in zip(actual_model.get_weights(), expected_model.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def assert_equal_training(architecture="hp_gcn", **settings):
    eager, replayed = (create_network(architecture, **settings) for _ in range(2))
    phase_count = min(count_calls_per_step(Training(**settings)), 2)
    with count_python_calls(replayed) as calls:
        for x, y in generate_batches(4):
            expected_logs = eager.train_on_batch(x, y)
            with expect_calls():
                np.testing.assert_allclose(replayed.train_on_batch(x, y), expected_logs, rtol=1e-4)
    assert len(calls) == phase_count
    assert_equal_weights(replayed, eager)


@pytest.mark.parametrize("architecture", ARGUMENTS)
def test_each_architecture_trains_as_it_does_eagerly(architecture):
    assert_equal_training(architecture, optimizer="sgd")


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam"},
        {"optimizer": "muon"},
        {"clip_norm": 0.1},
        {"sharpness": 0.5},
        {"precision": "mixed_bfloat16"},
    ],
    ids=str,
)
def test_each_optimizer_trains_as_it_does_eagerly(settings):
    assert_equal_training(**settings)


@pytest.mark.parametrize("keep", [False, True])
def test_a_streaming_finetune_is_traced_and_trains_as_it_does_eagerly(keep, monkeypatch, caplog):
    # A few steps cannot pass this check, which has a test of its own.
    monkeypatch.setattr("handgcn_zoo.tasks.spotting.task.check_clips_are_spotted", lambda model, dataset: None)
    with use_training_environment(Training()):
        model = zoo.create("hp_tcn", labels=["tap", "none"], **ARGUMENTS["hp_tcn"])
    data = zoo.datasets.synthetic(2, ["grab", "shake"])
    options = {"steps": [3, 3], "overrides": {"training.epochs": 1}, "holdout": 0, "fps": 30, "keep": keep}
    eager = zoo.finetune(model, data, **options)
    monkeypatch.setattr(hints, "BREAK_EVEN_CALL_COUNT", 3)
    replayed = zoo.finetune(model, data, **options)
    assert "runs eagerly" not in caplog.text
    assert_equal_weights(replayed, eager)


def test_fit_replays_and_follows_a_new_learning_rate_and_frozen_layers():
    model = create_model()
    [(x, y)] = generate_batches(1)
    head = model.get_member_network("joint").get_layer("head")
    model.compile(keras.optimizers.SGD(0.1), "categorical_crossentropy")

    def is_head_updated():
        kernel = head.kernel.numpy().copy()
        model.fit(x, y, verbose=0)
        return not np.array_equal(head.kernel.numpy(), kernel)

    with expect_calls():
        assert is_head_updated()
        model.optimizer.learning_rate = 0.0
        with count_python_calls(model) as calls:
            assert not is_head_updated()
        assert not calls
        model.optimizer.learning_rate = 0.1
        head.trainable = False
        assert not is_head_updated()


def test_classify_replays_after_the_break_even_count_and_reads_new_weights():
    model = create_model()
    other = create_model(seed=1)
    with count_python_calls(model) as calls:
        for _ in range(BREAK_EVEN_CALL_COUNT + 5):
            model.classify(CLIPS[0])
        model.set_weights(other.get_weights())
        probabilities = model.classify(CLIPS[1]).probabilities
    assert len(calls) == BREAK_EVEN_CALL_COUNT
    np.testing.assert_allclose(probabilities, other.classify(CLIPS[1]).probabilities, atol=1e-6)


def test_tracing_classify_keeps_the_gradients_of_a_users_own_loop():
    model = create_model()
    [(x, _)] = generate_batches(1)
    model(x, training=True)[0, 0].backward()
    with expect_calls():
        model.classify(CLIPS[0])
    assert all(weight.value.grad is not None for weight in model.trainable_weights)


@pytest.mark.parametrize(
    "read_value",
    [
        lambda x: float(x.detach()),
        lambda x: float(keras.ops.convert_to_numpy(x)),
        lambda x: 2.0 if x > 0 else 1.0,
        lambda x: 1.0 + len(x[x > 0]),
    ],
    ids=["float", "numpy", "branch", "selection"],
)
def test_a_network_that_reads_values_trains_eagerly_and_logs_it(read_value, caplog, request):
    request.addfinalizer(lambda: ARCHITECTURES.pop("reads_values"))

    @zoo.register_architecture("reads_values")
    def build_reads_values(x):
        x = keras.layers.BatchNormalization()(keras.layers.Flatten()(x))
        return keras.layers.Lambda(lambda x: x * read_value(x[0, 0]), output_shape=lambda shape: shape)(x)

    eager, untraceable = (create_network("reads_values") for _ in range(2))
    for x, y in generate_batches(2):
        eager.train_on_batch(x, y)
        with expect_calls():
            untraceable.train_on_batch(x, y)
    assert caplog.text.count("runs eagerly") == 1
    assert_equal_weights(untraceable, eager)


def test_xla_compiles_the_trace_and_trains_as_the_eager_step_does(caplog, request):
    request.addfinalizer(lambda: ARCHITECTURES.pop("normalized_mean"))

    @zoo.register_architecture("normalized_mean", standardize=False)
    def build_normalized_mean(x):
        return normalize_input(x, dropout=0.5)[:, 0, 0]

    eager, compiled = (create_network("normalized_mean", optimizer="sgd", xla=xla) for xla in (False, True))
    with count_python_calls(compiled) as calls:
        for x, y in generate_batches(3):
            eager.train_on_batch(x, y)
            compiled.train_on_batch(x, y)
    assert (len(calls), "runs eagerly" in caplog.text) == (1, False)
    assert_equal_weights(compiled, eager)
