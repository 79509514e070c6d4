"""Training replaces only the files that it wrote."""

from pathlib import Path

import keras
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.training.trainer import Trainer

ONE_EPOCH = {"overrides": {"training.epochs": 1}, "holdout": 0}


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


def call_before_training(monkeypatch, callback):
    train = Trainer.train

    def call_and_train(*arguments):
        monkeypatch.setattr(Trainer, "train", train)
        callback()
        return train(*arguments)

    monkeypatch.setattr(Trainer, "train", call_and_train)


def raise_interrupt():
    raise KeyboardInterrupt


def test_a_second_finetune_is_refused_while_the_first_runs(linear_model, two_label_data, tmp_path, monkeypatch):
    def start_second_finetune():
        with pytest.raises(zoo.HandGCNError, match="Another process"):
            zoo.finetune(linear_model, zoo.datasets.synthetic(2, ["swipe_up", "grab"]), out=tmp_path, **ONE_EPOCH)

    call_before_training(monkeypatch, start_second_finetune)
    zoo.finetune(linear_model, two_label_data, out=tmp_path, **ONE_EPOCH)
    assert zoo.load(tmp_path).labels == two_label_data.labels


@pytest.mark.parametrize("name", ["README.md", "log.csv", "confusion.png"])
def test_a_resumed_finetune_keeps_an_added_file(linear_model, two_label_data, tmp_path, monkeypatch, name):
    call_before_training(monkeypatch, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        zoo.finetune(linear_model, two_label_data, out=tmp_path, **ONE_EPOCH)
    (tmp_path / name).write_text("user content")
    with pytest.raises(zoo.HandGCNError, match=f"overwrite {name}"):
        zoo.finetune(linear_model, two_label_data, out=tmp_path, **ONE_EPOCH)
    assert (tmp_path / name).read_text() == "user content"


@pytest.mark.parametrize("name", ["README.md", "log.csv"])
def test_a_run_keeps_an_added_file(linear_recipe, two_label_data, tmp_path, monkeypatch, name):
    call_before_training(monkeypatch, lambda: (tmp_path / name).write_text("user content"))
    for _ in ("added during training", "present at the resume"):
        with pytest.raises(zoo.HandGCNError, match=f"{name} would be overwritten"):
            zoo.train(linear_recipe, two_label_data, tmp_path)
    assert (tmp_path / name).rename(tmp_path / "notes").read_text() == "user content"
    assert zoo.train(linear_recipe, two_label_data, tmp_path).labels == two_label_data.labels


def test_a_file_added_during_a_finetune_is_kept(linear_model, two_label_data, tmp_path, monkeypatch):
    call_before_training(monkeypatch, lambda: (tmp_path / "README.md").write_text("user content"))
    with pytest.raises(zoo.HandGCNError, match="would be overwritten"):
        zoo.finetune(linear_model, two_label_data, out=tmp_path, overwrite=True, **ONE_EPOCH)
    assert (tmp_path / "README.md").read_text() == "user content"


def test_overwrite_removes_the_files_of_the_old_model(linear_recipe, linear_model, two_label_data, tmp_path):
    zoo.train(linear_recipe, two_label_data, tmp_path, {"model.streams": ["joint", "bone"]})
    for name in ("model.onnx", "notes.txt"):
        (tmp_path / name).write_text("old")
    expected = ["README.md", "finetune.yaml", "joint.h5", "log.csv", "manifest.json", "notes.txt"]
    zoo.finetune(linear_model, two_label_data, out=tmp_path, overwrite=True, **ONE_EPOCH | {"holdout": 0.2})
    assert list_file_names(tmp_path) == sorted([*expected, "confusion.csv", "confusion.png"])
    zoo.finetune(linear_model, two_label_data, out=tmp_path, overwrite=True, **ONE_EPOCH)
    assert list_file_names(tmp_path) == expected
    (tmp_path / "confusion.png").write_text("user content")
    with pytest.raises(zoo.HandGCNError, match=r"confusion\.png would be overwritten"):
        zoo.finetune(linear_model, two_label_data, out=tmp_path, overwrite=True, **ONE_EPOCH)


@pytest.mark.parametrize(("locked_epochs", "log_name"), [({0}, "log.csv"), ({0, 1}, "log.latest.csv")])
def test_a_locked_log_does_not_stop_training(
    linear_recipe, two_label_data, tmp_path, monkeypatch, locked_epochs, log_name
):
    replace = Path.replace
    epochs = []

    def replace_unless_locked(source, target):
        if target.name == "log.csv" and epochs and epochs[-1] in locked_epochs:
            raise PermissionError(13, "Access is denied", str(target))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    callback = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    zoo.train(linear_recipe, two_label_data, tmp_path, callbacks=[callback])
    assert len((tmp_path / log_name).read_text().splitlines()) == 3
    assert {path.name for path in tmp_path.glob("log*")} == {"log.csv", log_name}
    assert (tmp_path / "manifest.json").exists()


@pytest.mark.parametrize("content", ["", "{", "[1]", "null", '{"training data": 1}'])
def test_a_damaged_identity_file_is_an_error(linear_recipe, two_label_data, tmp_path, monkeypatch, content):
    call_before_training(monkeypatch, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        zoo.train(linear_recipe, two_label_data, tmp_path)
    (tmp_path / "identity.json").write_text(content)
    with pytest.raises(zoo.HandGCNError, match=r"identity\.json: damaged JSON"):
        zoo.train(linear_recipe, two_label_data, tmp_path)


def test_a_directory_name_that_is_not_utf8_is_refused_before_training(
    linear_recipe, linear_model, two_label_data, tmp_path
):
    output_directory = tmp_path / b"caf\xe9".decode(errors="surrogateescape")
    with pytest.raises(zoo.HandGCNError, match="not valid UTF-8"):
        zoo.train(linear_recipe, two_label_data, output_directory)
    with pytest.raises(zoo.HandGCNError, match="not valid UTF-8"):
        zoo.finetune(linear_model, two_label_data, out=output_directory)
    assert list_file_names(tmp_path) == []
