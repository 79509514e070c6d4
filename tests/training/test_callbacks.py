"""Keras's standard callbacks work in a run, or are refused before it starts."""

import csv

import keras
import numpy as np
import pytest
from keras.callbacks import CSVLogger, EarlyStopping, LambdaCallback, ModelCheckpoint, TensorBoard

import handgcn_zoo as zoo

TWO_MEMBERS = {"model.streams": ["joint", "bone"]}


@pytest.fixture
def dataset():
    return zoo.datasets.synthetic(5, ["grab", "shake"])


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.backend
def test_model_checkpoint_saves_a_classifier_with_its_training_data(linear_recipe, dataset, tmp_path):
    checkpoint = ModelCheckpoint(tmp_path / "last.keras")
    model = zoo.train(linear_recipe, dataset, tmp_path / "run", {"training.sharpness": 0.1}, callbacks=[checkpoint])
    saved = zoo.load(tmp_path / "last.keras")
    clip = dataset.clips[0]
    np.testing.assert_allclose(saved.classify(clip).probabilities, model.classify(clip).probabilities, atol=1e-6)
    assert (saved.labels, saved.provenance.seen) == (model.labels, model.provenance.seen)


@pytest.mark.backend
def test_each_member_gets_its_checkpoint_rows_and_event_files(linear_recipe, dataset, tmp_path):
    callbacks = [
        ModelCheckpoint(tmp_path / "{member}.keras", save_best_only=True),
        CSVLogger(tmp_path / "rows.csv"),
        TensorBoard(tmp_path / "board"),
    ]
    zoo.train(linear_recipe, dataset, tmp_path / "run", TWO_MEMBERS, callbacks=callbacks)
    rows = [(row["member"], row["epoch"]) for row in read_rows(tmp_path / "rows.csv")]
    assert rows == [("joint", "0"), ("joint", "1"), ("bone", "0"), ("bone", "1")]
    for member in ("joint", "bone"):
        assert list(zoo.load(tmp_path / f"{member}.keras").spec.streams) == [member]
        event_files = (tmp_path / "board" / member / "train").glob("events.*")
        assert any(b"epoch_loss" in file.read_bytes() for file in event_files)


def test_a_resumed_run_keeps_its_best_checkpoint_and_its_rows(linear_recipe, dataset, tmp_path):
    def stop_after_first_epoch(epoch, logs):
        raise KeyboardInterrupt

    def run(*extra_callbacks):
        # The weights hardly move, so no later epoch is better than the first.
        checkpoint = ModelCheckpoint(tmp_path / "best.keras", monitor="val_accuracy", save_best_only=True)
        callbacks = [checkpoint, CSVLogger(tmp_path / "rows.csv"), *extra_callbacks]
        zoo.train(linear_recipe, dataset, tmp_path / "run", {"training.learning_rate": 1e-9}, callbacks=callbacks)

    with pytest.raises(KeyboardInterrupt):
        run(LambdaCallback(on_epoch_end=stop_after_first_epoch))
    modification_time = (tmp_path / "best.keras").stat().st_mtime_ns
    run()
    assert (tmp_path / "best.keras").stat().st_mtime_ns == modification_time
    assert [row["epoch"] for row in read_rows(tmp_path / "rows.csv")] == ["0", "1"]


@pytest.mark.parametrize(
    ("callback", "overrides", "message"),
    [
        (keras.callbacks.ReduceLROnPlateau(), {}, "schedule sets the learning rate"),
        (keras.callbacks.LearningRateScheduler(lambda epoch: 0.1), {}, "schedule sets the learning rate"),
        (keras.callbacks.BackupAndRestore("unused"), {}, "its own checkpoints"),
        (ModelCheckpoint("best.keras"), TWO_MEMBERS, "Put {member} in the path"),
        (EarlyStopping(), {"holdout": 0}, "monitors val_loss, but this run has no validation data"),
    ],
)
def test_an_unusable_callback_is_refused_before_training(
    linear_recipe, dataset, tmp_path, callback, overrides, message
):
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.train(linear_recipe, dataset, tmp_path / "run", overrides, callbacks=[callback])
    assert not (tmp_path / "run").exists()


def test_finetune_calls_back_during_its_final_training(linear_recipe, dataset, tmp_path):
    start = zoo.create("linear", 3, frames=4, streams=["joint", "bone"])
    callbacks = [ModelCheckpoint(tmp_path / "last.keras"), CSVLogger(tmp_path / "rows.csv")]
    tuned = zoo.finetune(start, dataset, overrides={"training.epochs": 2}, callbacks=callbacks)
    for saved_weight, weight in zip(zoo.load(tmp_path / "last.keras").get_weights(), tuned.get_weights(), strict=True):
        np.testing.assert_array_equal(saved_weight, weight)
    assert len(read_rows(tmp_path / "rows.csv")) == 2
    with pytest.raises(zoo.HandGCNError, match="a fine-tune ends on all clips"):
        zoo.finetune(start, dataset, callbacks=[EarlyStopping()])


def test_a_streaming_networks_accuracy_can_be_monitored(dataset, tmp_path):
    checkpoint = ModelCheckpoint(tmp_path / "best.keras", monitor="accuracy", save_best_only=True)
    zoo.finetune("hp_gcn_live", dataset, steps=[200, 200], holdout=0, callbacks=[checkpoint])
    assert zoo.load(tmp_path / "best.keras").labels == ["grab", "shake", "none"]
