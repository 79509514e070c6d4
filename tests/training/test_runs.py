import csv

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.training.experiments import Scores
from handgcn_zoo.training.planning import plan_run
from handgcn_zoo.training.recipe_loading import load_recipe
from handgcn_zoo.utils.filesystem import claim_directory
from tests.support import TINY_OVERRIDES, format_set_options, run_cli

RECIPE = "zoo/hp_gcn_shrec28"


def assert_equal_weights(actual_model, expected_model):
    for actual, expected in zip(actual_model.get_weights(), expected_model.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def read_log(directory):
    """Return the rows of a run's log, without their durations."""
    rows = list(csv.DictReader((directory / "log.csv").read_text().splitlines()))
    for row in rows:
        del row["seconds"]
    return rows


@pytest.mark.backend
@pytest.mark.parametrize("sharpness", [0, 0.5])
def test_an_interrupted_run_resumes_to_the_same_weights(
    small_shrec, tmp_path, interrupt_after_next_checkpoint, sharpness
):
    overrides = TINY_OVERRIDES | {"training.sharpness": sharpness}
    reference = zoo.train(RECIPE, small_shrec, tmp_path / "reference", overrides)
    interrupt_after_next_checkpoint()
    with pytest.raises(KeyboardInterrupt):
        zoo.train(RECIPE, small_shrec, tmp_path / "resumed", overrides)
    assert not (tmp_path / "resumed" / "manifest.json").exists()
    zoo.train(RECIPE, small_shrec, tmp_path / "resumed", overrides)
    assert_equal_weights(zoo.load(tmp_path / "resumed"), reference)
    assert read_log(tmp_path / "resumed") == read_log(tmp_path / "reference")
    assert len(read_log(tmp_path / "reference")) == 2


def test_one_run_trains_and_fuses_three_streams(small_shrec, tmp_path):
    overrides = {"model.streams": ["joint", "bone", "motion"], "model.frames": 8, "training.epochs": 1}
    overrides |= {"model.arguments": {"width": 4, "blocks": 1}}
    zoo.train("paper/st_gcn_shrec14", small_shrec, tmp_path, overrides)
    model = zoo.load(tmp_path)
    assert [row["stream"] for row in read_log(tmp_path)] == ["joint", "bone", "motion"]
    assert model.provenance.results == (zoo.evaluate(model, zoo.datasets.shrec17(small_shrec, "test")).as_result(),)
    assert model.provenance.recipe.startswith("paper/st_gcn_shrec14 with ")
    with pytest.raises(zoo.HandGCNError, match="other settings"):
        zoo.train("paper/st_gcn_shrec14", small_shrec, tmp_path, overrides | {"training.seed": 1})


def test_unrelated_directories_and_teachers_with_data_leakage_are_refused(small_shrec, tmp_path):
    (tmp_path / "thesis.tex").write_text("user content")
    with pytest.raises(zoo.HandGCNError, match="is no training run"):
        zoo.train(RECIPE, small_shrec, tmp_path, TINY_OVERRIDES)
    leaking_overrides = {
        "data.train": "fit",
        "data.score": "validation",
        "distillation.teachers": ["hp_gcn_lite_shrec28"],
    }
    with pytest.raises(zoo.HandGCNError, match="has learned from SHREC'17's subject 3"):
        zoo.train(RECIPE, small_shrec, tmp_path / "run", TINY_OVERRIDES | leaking_overrides)


def test_two_processes_do_not_share_a_run(small_shrec, tmp_path):
    with claim_directory(tmp_path), pytest.raises(zoo.HandGCNError, match="Another process"):
        zoo.train(RECIPE, small_shrec, tmp_path, TINY_OVERRIDES)


def test_two_devices_train_as_one_does(small_shrec, tmp_path):
    overrides = TINY_OVERRIDES | {"training.epochs": 1, "model.arguments.dropout": [0, 0, 0]}
    for devices in (1, 2):
        options = format_set_options(overrides | {"training.devices": devices})
        process = run_cli(
            *("train", RECIPE, "--data", small_shrec, "--out", tmp_path / str(devices), "--backend", "jax", *options),
            XLA_FLAGS="--xla_force_host_platform_device_count=2",
            JAX_PLATFORMS="cpu",
        )
        assert process.returncode == 0, process.stderr
    [expected], [actual] = read_log(tmp_path / "1"), read_log(tmp_path / "2")
    assert float(actual["loss"]) == pytest.approx(float(expected["loss"]), rel=1e-3)


def test_dhg_folds_resume_and_report_partial_results(small_dhg, tmp_path):
    overrides = TINY_OVERRIDES | {"training.epochs": 1, "training.batch_size": 76, "model.arguments.blocks": [0, 0]}
    first = zoo.cross_validate("zoo/hp_gcn_dhg14", small_dhg, tmp_path, overrides, [7])
    assert "PARTIAL: 1 of 20 runs" in str(first)
    modification_time = (tmp_path / "fold_07" / "joint.h5").stat().st_mtime_ns
    complete = zoo.cross_validate("zoo/hp_gcn_dhg14", small_dhg, tmp_path, overrides)
    assert (list(complete.accuracies), complete.partial) == ([f"fold_{n:02}" for n in range(1, 21)], False)
    assert (tmp_path / "fold_07" / "joint.h5").stat().st_mtime_ns == modification_time
    assert "mean 85.00, standard deviation 7.07" in str(Scores({"a": 80, "b": 90}, 2))
    with pytest.raises(zoo.HandGCNError, match="other data to score, timestamps, training data"):
        zoo.train("zoo/hp_gcn_dhg14", small_dhg, tmp_path / "fold_07", overrides, fold=2)


def test_a_student_inherits_the_training_subjects_of_its_teacher(small_shrec, tmp_path):
    fit_overrides = TINY_OVERRIDES | {"training.epochs": 1, "data.train": "fit", "data.score": None}
    zoo.train(
        RECIPE, small_shrec, tmp_path / "student", fit_overrides | {"distillation.teachers": ["hp_gcn_lite_shrec28"]}
    )
    second = fit_overrides | {"data.score": "validation", "distillation.teachers": [str(tmp_path / "student")]}
    with pytest.raises(zoo.HandGCNError, match="student has learned from SHREC'17's subject 3"):
        zoo.train(RECIPE, small_shrec, tmp_path / "second", second)


def test_a_run_that_was_killed_before_its_manifest_finishes(small_shrec, tmp_path):
    first = zoo.train(RECIPE, small_shrec, tmp_path, TINY_OVERRIDES).provenance
    (tmp_path / "manifest.json").unlink()
    assert zoo.train(RECIPE, small_shrec, tmp_path, TINY_OVERRIDES).provenance == first


@pytest.fixture
def custom_data():
    data = zoo.datasets.synthetic(4, ["swipe_left", "grab"])
    return zoo.datasets.GestureDataset(data.clips, data.targets, ["back", "take"], ["ann", "bo"] * 4)


def test_custom_data_is_validated_in_the_log_and_in_callbacks(custom_data, tmp_path):
    with pytest.raises(zoo.HandGCNError, match="mirrors clips"):
        zoo.train(RECIPE, custom_data, tmp_path, TINY_OVERRIDES)
    history = keras.callbacks.History()
    overrides = TINY_OVERRIDES | {"augmentation.mirror": 0, "half": False}
    model = zoo.train(RECIPE, custom_data, tmp_path, overrides, callbacks=[history])
    [result] = model.provenance.results
    assert (result.clips, result.accuracy) == (4, 100 * history.history["val_accuracy"][-1])
    assert zoo.plots.training_curves(tmp_path).axes[3].lines[0].get_ydata()[-1] == result.accuracy
    with pytest.raises(zoo.HandGCNError, match="holds a run with other"):
        zoo.train(RECIPE, custom_data.subset(np.arange(7)), tmp_path, overrides)


def test_experiment_runs_a_matrix_over_seeds_and_folds(custom_data, tmp_path):
    (tmp_path / "a.yaml").write_text(
        "model: {architecture: hp_gcn, frames: 4, arguments: {blocks: [0, 0]}}\ntraining: {epochs: 1, batch_size: 4}\n"
        "matrix: {size: {narrow: {model: {arguments: {widths: [2, 2]}}}, wide: {model: {arguments: {widths: [4, 4]}}}}}"
    )
    scores = zoo.experiment(tmp_path / "a.yaml", custom_data, tmp_path / "out", seeds=[0, 1], folds=["bo"])
    assert list(scores["wide"].accuracies) == ["wide/seed_0/fold_bo", "wide/seed_1/fold_bo"]
    assert (list(scores), scores["narrow"].planned) == (["narrow", "wide"], 4)
    first, second = (zoo.load(tmp_path / "out" / name) for name in scores["wide"].accuracies)
    assert (first.spec.arguments["widths"], first.provenance.seen.subjects) == ([4, 4], {"clips": ("ann",)})
    assert not np.array_equal(first.get_weights()[-2], second.get_weights()[-2])
    with pytest.raises(zoo.HandGCNError, match="matrix of 2"):
        zoo.train(tmp_path / "a.yaml", custom_data, tmp_path / "one")


@pytest.mark.backend
def test_the_streaming_recipe_learns_and_is_scored_by_the_official_rule(find_recorded, tmp_path):
    overrides = {"data.train": "fit", "data.score": "validation", "training.epochs": 2, "training.passes": 1}
    overrides |= {"model.arguments": {"width": 16, "dilations": [1, 4]}, "synthesis.step_count": 96}
    overrides |= {"model.streams": {"joint": 1}}
    model = zoo.train("zoo/hp_gcn_live_shrec22", find_recorded("data/shrec22.tar.gz"), tmp_path, overrides)
    first_loss, second_loss = (float(row["loss"]) for row in read_log(tmp_path))
    assert second_loss < first_loss
    assert len(model.labels) == 17
    assert model.spec.fps == pytest.approx(19, abs=0.5)
    assert (model.provenance.results[0].data, model.provenance.results[0].clips) == ("SHREC'22 validation", 144)


@pytest.mark.backend
def test_micro_batches_train_like_whole_batches_across_a_resume(
    linear_recipe, tmp_path, interrupt_after_next_checkpoint
):
    dataset = zoo.datasets.synthetic(8, ["grab", "shake"])
    overrides = {"holdout": 0, "training": {"epochs": 3, "batch_size": 8, "optimizer": "sgd", "learning_rate": 0.01}}
    reference = zoo.train(linear_recipe, dataset, tmp_path / "reference", overrides)
    interrupt_after_next_checkpoint()
    with pytest.raises(KeyboardInterrupt):
        zoo.train(linear_recipe, dataset, tmp_path / "resumed", overrides | {"training.cpu_batch_size": 2})
    resumed = zoo.train(linear_recipe, dataset, tmp_path / "resumed", overrides | {"training.cpu_batch_size": 4})
    assert_equal_weights(resumed, reference)


def test_held_out_clips_do_not_depend_on_the_seed(linear_recipe):
    dataset = zoo.datasets.synthetic(10, ["grab", "shake"])
    held_out_names = set()
    for seed in range(3):
        run = plan_run(load_recipe(linear_recipe, {"training.seed": seed}), "linear", dataset)
        held_out_names.add(tuple(run.splits.scored[0].names))
    assert len(held_out_names) == 1
