"""A paper's table by one command: its data, its report, `results.csv` and the dry run."""

import csv
import re
import shutil

import keras
import pytest
from typer.testing import CliRunner

import handgcn_zoo as zoo
from handgcn_zoo.cli import app
from handgcn_zoo.cli.reports import print_comparison
from handgcn_zoo.datasets.benchmarks.identification import identify_lille_benchmark
from handgcn_zoo.presets.paper_tables import PaperTable, TableRow, read_paper_tables
from handgcn_zoo.presets.published import PUBLISHED_RESULTS
from handgcn_zoo.training.estimation import estimate_runs
from handgcn_zoo.training.experiments import create_job_groups
from handgcn_zoo.training.recipe_loading import load_recipe
from tests.support import format_set_options, run_cli

TABLES = read_paper_tables()
ROWS = [row for table in TABLES.values() for row in table.rows]
LINEAR = {"model.architecture": "linear", "model.frames": 4, "training.epochs": 1, "training.passes": 1}


@pytest.fixture
def run_train_command(small_shrec, tmp_path, tmp_path_factory):
    """Return a function that runs `train` with a one-layer network, and returns its stdout."""
    module_path = tmp_path_factory.mktemp("module") / "linear.py"
    module_path.write_text(
        "import keras, handgcn_zoo\n"
        "@handgcn_zoo.register_architecture('linear')\n"
        "def build_linear(x, dropout=()):\n"
        "    return keras.layers.Dense(4)(keras.layers.Flatten()(x))\n"
    )

    def run_command(*arguments):
        options = ["--data", small_shrec, "--out", tmp_path, "--import", module_path, *format_set_options(LINEAR)]
        process = run_cli("train", *arguments, *options)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_command


def read_results(directory):
    with (directory / "results.csv").open() as file:
        return list(csv.DictReader(file))


def test_every_table_of_accuracies_is_listed():
    expected = [f"paper/hg_gcn_table{number}" for number in (1, 2, 3, 4, 6)]
    expected += [f"paper/stda_gcn_table{number}" for number in range(1, 8)]
    assert CliRunner().invoke(app, ["list", "--recipes"]).stdout.split()[-12:] == expected
    assert "published: 89.3" in CliRunner().invoke(app, ["list", "--recipe", "paper/hg_gcn_table6"]).stdout


def test_each_row_has_a_recipe_of_its_class_count():
    for row in ROWS:
        assert load_recipe(row.recipe).data.classes == (28 if "28 classes" in row.label else 14)


def test_fused_rows_have_the_settings_of_their_streams():
    fused_rows = [row for row in ROWS if row.fuses]
    assert len(fused_rows) == 2
    for row in fused_rows:
        streams = list(load_recipe(row.recipe).model.streams)
        expected = [load_recipe(row.recipe, {"model.streams": [stream]}) for stream in streams]
        assert list(map(load_recipe, row.fuses)) == expected


@pytest.mark.parametrize("name", ["hg_gcn", "stda_gcn", "stda_gcn_joint", "stda_gcn_motion"])
def test_tables_agree_with_the_published_results(name):
    published = {row.name: row.published for row in ROWS}
    for classes, accuracy in PUBLISHED_RESULTS[name].accuracy.items():
        assert published[name.replace("gcn", f"gcn_shrec{classes}")] == accuracy


@pytest.mark.parametrize("number", range(1, 8))
def test_stda_gcn_figures_are_the_papers(find_recorded, number):
    text = find_recorded("papers/stda-gcn.txt").read_text(encoding="utf-8")
    block = re.search(rf"^Table {number}\. .*?\n\n(.*?)\n\n", text, re.DOTALL | re.MULTILINE)[1]
    cells = [line.split("\t") for line in block.splitlines()[2:]]
    own_cells = [row for row in cells if "[" not in row[0]]
    expected = [float(row[column]) for column in (1, 2) for row in own_cells]
    assert [row.published for row in TABLES[f"paper/stda_gcn_table{number}"].rows] == expected


def test_a_table_runs_the_rows_of_its_dataset_and_fuses_shared_runs(
    linear_recipe, small_dhg, tmp_path, monkeypatch, capsys
):
    rows = (*TABLES["paper/stda_gcn_table1"].rows[:3], TableRow(label="SHREC", recipe="paper/td_gcn_shrec14"))
    table = PaperTable(title="Both datasets", rows=rows)
    monkeypatch.setitem(TABLES, "paper/both", table)
    trainings = []
    callback = keras.callbacks.LambdaCallback(on_train_begin=trainings.append)
    scores = zoo.experiment("paper/both", small_dhg, tmp_path, LINEAR, folds=[3], callbacks=[callback])
    assert list(scores) == ["td_gcn_dhg14_joint", "td_gcn_dhg14_motion", "td_gcn_dhg14"]
    assert len(trainings) == 3
    fused = scores["td_gcn_dhg14"]
    model = zoo.load(tmp_path / "td_gcn_dhg14/fold_03")
    assert model.spec.streams == {"joint": 1, "bone": 1, "motion": 1}
    assert fused.mean == zoo.evaluate(model, zoo.datasets.dhg(small_dhg, "test", 3)).accuracy
    assert fused.list_partial_reasons() == [
        "1 of 20 runs",
        "an incomplete copy of the dataset",
        "changed model.architecture, model.frames, training.epochs, training.passes",
    ]
    record = read_results(tmp_path)[2]
    assert (record["directory"], record["fold"], record["published"]) == ("td_gcn_dhg14/fold_03", "3", "93.9")
    assert float(record["accuracy"]) == fused.mean

    print_comparison(table, scores)
    lines = capsys.readouterr().out.splitlines()
    assert lines[4].split()[-4:] == [f"{fused.mean:.2f}", "1", "93.9", "PARTIAL"]
    assert lines[-1] == "PARTIAL: the rows without runs need the other dataset"


def test_a_complete_row_is_not_marked(capsys):
    table = TABLES["paper/hg_gcn_table4"]
    print_comparison(table, {row.name: zoo.Scores({"a": 90, "b": 92}, 2) for row in table.rows})
    assert capsys.readouterr().out.splitlines()[2].split()[-4:] == ["91.00", "1.41", "2", "92.8"]


def test_the_command_prints_a_table_over_seeds(run_train_command, tmp_path):
    stdout = run_train_command("paper/hg_gcn_table4", "--seeds", 2, "--set", "training.xla=false")
    records = read_results(tmp_path)
    assert [record["directory"] for record in records] == [
        f"hg_gcn_shrec{classes}/seed_{seed}" for classes in (14, 28) for seed in (0, 1)
    ]
    first, second = (float(record["accuracy"]) for record in records[:2])
    expected = [f"{(first + second) / 2:.2f}", f"{abs(first - second) / 2**0.5:.2f}", "2", "92.8", "PARTIAL"]
    assert stdout.splitlines()[2].split()[-5:] == expected
    assert "PARTIAL: changed model.architecture, model.frames, training.epochs\n" in stdout


def test_a_table_refuses_the_other_dataset(small_shrec, tmp_path):
    with pytest.raises(zoo.HandGCNError, match=r"expects the dataset dhg, but .* holds shrec17"):
        zoo.experiment("paper/stda_gcn_table7", small_shrec, tmp_path)


def test_a_users_results_file_is_not_replaced(linear_recipe, two_label_data, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(zoo.HandGCNError, match="results.csv would be overwritten"):
        zoo.experiment(linear_recipe, two_label_data, tmp_path, seeds=[0])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.backend
def test_a_dry_run_counts_the_steps_of_the_real_run(linear_recipe, two_label_data, tmp_path):
    overrides = {"model.streams": ["joint", "bone"], "training.batch_size": 2, "training.epochs": 3}
    arguments = (linear_recipe, two_label_data, tmp_path / "out", overrides)
    jobs = create_job_groups(*arguments, seeds=[0, 1])[""].jobs
    estimates = estimate_runs(jobs)
    assert not list(tmp_path.iterdir())
    steps = []
    callback = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: steps.append(batch))
    zoo.experiment(*arguments, seeds=[0], callbacks=[callback])
    assert [estimate.step_count for estimate in estimates] == [len(steps)] * 2
    assert [estimate.seconds > 0 for estimate in estimate_runs(jobs)] == [False, True]


def test_the_dry_run_of_a_preset_lists_its_runs(run_train_command, tmp_path):
    stdout = run_train_command("stda_gcn_shrec14", "--dry-run", "--set", "training.batch_size=32")
    rows = [line.split() for line in stdout.splitlines()]
    # 56 training clips are two steps of 32, each of two micro-batches on a CPU.
    assert [row[:2] for row in rows[1:4]] == [
        [str(tmp_path / f"stda_gcn_shrec28_{stream}"), "2"] for stream in ("joint", "bone", "motion")
    ]
    assert rows[4][:4] == ["total", "of", "3", "6"]
    assert not list(tmp_path.iterdir())


def test_the_benchmarks_are_identified_in_directories_and_archives(small_shrec, small_dhg, tmp_path):
    for name, directory in (("shrec17", small_shrec), ("dhg", small_dhg)):
        shutil.copytree(directory, tmp_path / name / "root")
        shutil.make_archive(tmp_path / name, "zip", directory)
        for path in (directory, tmp_path / name, tmp_path / f"{name}.zip"):
            assert identify_lille_benchmark(path) == name


def test_evaluate_on_dhg_names_the_fold_option(small_dhg):
    process = run_cli("evaluate", "hp_gcn_live", "--data", small_dhg)
    assert process.returncode == 1
    assert "holds DHG, which has no test split. Pass --fold" in process.stderr


def test_callbacks_get_each_runs_name(linear_recipe, two_label_data, tmp_path):
    callback = keras.callbacks.ModelCheckpoint(str(tmp_path / "{run}.keras"))
    zoo.experiment(linear_recipe, two_label_data, tmp_path / "out", seeds=[0, 1], callbacks=[callback])
    assert sorted(path.name for path in tmp_path.glob("*.keras")) == ["seed_0.keras", "seed_1.keras"]
