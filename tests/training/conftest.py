import keras
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.architectures.registry import ARCHITECTURES
from handgcn_zoo.training import trainer


@pytest.fixture
def linear_recipe(tmp_path_factory):
    """Register a one-layer architecture, and return a recipe that trains it for two epochs of one step."""

    @zoo.register_architecture("linear")
    def build_linear(x):
        return keras.layers.Dense(4)(keras.layers.Flatten()(x))

    path = tmp_path_factory.mktemp("recipe") / "linear.yaml"
    path.write_text("model: {architecture: linear, frames: 4}\ntraining: {epochs: 2, batch_size: 64}")
    yield path
    del ARCHITECTURES["linear"]


@pytest.fixture
def two_label_data():
    return zoo.datasets.synthetic(4, ["grab", "shake"])


@pytest.fixture
def linear_model(linear_recipe):
    return zoo.create("linear", 2, frames=4)


@pytest.fixture
def interrupt_after_next_checkpoint(monkeypatch):
    """Return a function after whose call the next checkpoint is saved and raises `KeyboardInterrupt`, once."""
    save_checkpoint = trainer.save_checkpoint

    def save_and_interrupt(*arguments):
        monkeypatch.setattr(trainer, "save_checkpoint", save_checkpoint)
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    return lambda: monkeypatch.setattr(trainer, "save_checkpoint", save_and_interrupt)
