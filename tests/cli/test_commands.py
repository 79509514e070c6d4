import json
import shutil
import sys

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.video.capture import VideoFrame
from handgcn_zoo.video.recorder import save_clip
from tests.support import ROOT, as_mediapipe, get_hand_shape, run_cli, run_python, write_clip_directory, write_table

LITE = "hp_gcn_lite_shrec14"


def parse_json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.mark.backend
def test_demo_is_correct_and_logs_nothing():
    process = run_cli("demo")
    rows = [line.split() for line in process.stdout.splitlines() if "->" in line]
    assert len(rows) == 6
    assert all(row[0] == row[2] for row in rows)
    assert "synthetic" in process.stdout
    assert process.stderr == ""


def test_list_and_help_load_no_backend():
    for arguments in (["list", "--json"], ["list", "--recipes"], ["--help"]):
        # The command line hides what Keras prints as it starts, so an invalid backend is what reveals the import.
        process = run_python("-X", "importtime", "-m", "handgcn_zoo", *arguments, KERAS_BACKEND="would fail")
        assert process.returncode == 0
        assert not {line.split("|")[-1].strip() for line in process.stderr.splitlines()} & {"keras", "tensorflow"}
    assert [row["name"] for row in parse_json_lines(run_cli("list", "--json"))] == [
        info.name for info in zoo.list_presets()
    ]


def test_predict_continues_after_an_invalid_file(tmp_path, get_export_path):
    points = as_mediapipe(create_synthetic_clip("swipe_left"))
    valid_path = write_table(tmp_path / "good.csv", points.reshape(len(points), -1))
    (tmp_path / "bad.csv").touch()
    process = run_cli(
        "predict", get_export_path(LITE), tmp_path / "bad.csv", valid_path, valid_path, "--json", "--no-mirrored"
    )
    assert process.returncode == 1
    assert [(row["file"], row["label"]) for row in parse_json_lines(process)] == [(str(valid_path), "swipe_left")] * 2
    assert "bad.csv: the file is empty" in process.stderr
    assert process.stderr.count("4:3") == 1
    assert "swipe_right" in run_cli("predict", get_export_path(LITE), valid_path, "--mirrored").stdout


def test_a_second_predict_starts_without_keras_and_agrees_with_it(lite_model, tmp_path):
    clip = create_synthetic_clip("swipe_up")
    np.save(tmp_path / "a.npy", clip)
    arguments = ("-m", "handgcn_zoo", "predict", LITE, tmp_path / "a.npy", "--json")
    cache = tmp_path / "cache"
    assert parse_json_lines(run_python(*arguments, "--backend", "jax", HANDGCN_CACHE=str(cache)))
    assert not list(cache.rglob("*.onnx"))
    first, second = (run_python(*arguments, HANDGCN_CACHE=str(cache), KERAS_BACKEND="would fail") for _ in range(2))
    assert ("Exporting" in first.stderr, "Exporting" in second.stderr) == (True, False)
    assert parse_json_lines(first) == parse_json_lines(second)
    assert parse_json_lines(second)[0]["score"] == pytest.approx(lite_model.classify(clip).score, abs=1e-3)


def test_predict_keeps_each_result_with_its_file_across_batches(tmp_path, get_export_path):
    for label in ("swipe_left", "swipe_up", "shake"):
        np.save(tmp_path / label, create_synthetic_clip(label))
    files = ["missing.npy"] * 33 + ["swipe_left.npy", "missing.npy", "swipe_up.npy", "shake.npy", "shake.npy"] * 9
    process = run_cli("predict", get_export_path(LITE), *files, "--json", cwd=tmp_path)
    expected = [(file, file.removesuffix(".npy")) for file in files if file != "missing.npy"]
    assert [(row["file"], row["label"]) for row in parse_json_lines(process)] == expected
    assert (process.returncode, process.stderr.count("no such file")) == (1, 42)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "stda_gcn_shrec", "a.txt"], "Did you mean"),
        (["predict", "none.onnx", "a.txt"], "does not exist"),
        (["train", "zoo/hp_gcn_shrec28", "--data", ".", "--out", "o", "--set", "training.epoch=1"], "training.epoch"),
        (["train", "zoo/hp_gcn_shrec28", "--data", ".", "--out", "o"], "no subdirectory"),
        (["finetune", LITE, ".", "--out", "o", "--set", "epochs=3"], 'Did you mean "training.epochs"'),
        (["predict", "hp_gcn", "a.txt"], 'Did you mean "hp_gcn_shrec14"'),
        (["predict", __file__, "a.txt"], "is no model"),
        (["plot", "clip", "a.txt", "--out", "a.png"], "should end in .gif"),
        (["evaluate", LITE, "--data", "none"], "does not exist"),
        (["finetune", LITE, ".", "--out", "../o"], "no subdirectory"),
        (["finetune", LITE, ".", "--out", "o"], "lies among the clips"),
        (["record", "../up", "clips"], "cannot name a"),
        (["record", "wave", "clips", "--source", "99"], "Camera 99 cannot be opened"),
    ],
)
def test_errors_are_one_line(arguments, message, tmp_path):
    process = run_cli(*arguments, cwd=tmp_path)
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (1, "", 1)
    assert message in process.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_its_install_command(tmp_path):
    script = "import sys; sys.modules[sys.argv.pop(1)] = None; from handgcn_zoo.cli import main; main()"
    command = f'"{sys.executable}" -m pip install --editable "{ROOT}'
    process = run_python("-c", script, "cloudpickle", "export", ROOT / "weights" / LITE, tmp_path / "a.onnx")
    assert f'{command}[onnx]"' in process.stderr
    assert f'{command}[video]"' in run_python("-c", script, "cv2", "record", "a", tmp_path).stderr
    assert f'{command}[jax]"' in run_python("-c", script, "jax", "demo", "--backend", "jax").stderr


def test_a_name_that_the_console_cannot_show_is_escaped(tmp_path, get_export_path):
    np.save(tmp_path / "жест", create_synthetic_clip("swipe_up"))
    process = run_cli("predict", get_export_path(LITE), "жест.npy", cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert process.stdout.split()[:2] == [r"\u0436\u0435\u0441\u0442.npy", "swipe_up"]


def test_evaluate_prints_and_draws(small_shrec, get_export_path, tmp_path):
    process = run_cli("evaluate", get_export_path(LITE), "--data", small_shrec, "--json", "--plot", tmp_path / "a.png")
    [result] = parse_json_lines(process)
    assert np.sum(result["confusion"]) == result["clips"] == 28
    assert result["accuracy"] == pytest.approx(100 * np.trace(result["confusion"]) / 28, abs=0.01)
    (tmp_path / "a.json").write_text(process.stdout)
    run_cli("plot", "confusion", tmp_path / "a.json", "--out", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "clips/a/0.csv", "--predictions", "clips/../clips/a/0.csv"], "also an input"),
        (["--data", "clips", "--csv", "out.csv", "--predictions", "out.csv"], "another output"),
        (["--data", "clips", "--predictions", "clips/a/0.csv"], "is a file of --data"),
    ],
)
def test_evaluate_overwrites_neither_its_data_nor_its_own_output(arguments, message, tmp_path):
    clip_path = write_clip_directory(tmp_path / "clips", {"a": "grab"}, 1) / "a/0.csv"
    content = clip_path.read_bytes()
    process = run_cli("evaluate", LITE, *arguments, "--overwrite", cwd=tmp_path)
    assert (process.returncode, message in process.stderr) == (1, True)
    assert (clip_path.read_bytes(), list(tmp_path.iterdir())) == (content, [tmp_path / "clips"])


def test_finetuned_preset_stores_its_read_options(tmp_path):
    write_clip_directory(tmp_path / "clips", {"a": "swipe_left", "b": "swipe_right"})
    (tmp_path / "mine.yaml").write_text("extends: finetune/default\nsteps: [50, 50]\nholdout: 0")
    process = run_cli("finetune", LITE, "clips", "--out", "mine", "--mirrored", "--recipe", "mine.yaml", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    process = run_cli("predict", "mine", "clips/a/0.csv", "clips/b/0.csv", "--json", cwd=tmp_path)
    assert [row["label"] for row in parse_json_lines(process)] == ["a", "b"]
    assert "mirrored=True" in process.stderr


def copy_live_preset(directory, **spec_changes):
    shutil.copytree(ROOT / "weights/hp_gcn_live", directory)
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["model"] |= spec_changes
    (directory / "manifest.json").write_text(json.dumps(manifest))
    return directory


@pytest.fixture
def mirrored_preset(tmp_path):
    return copy_live_preset(tmp_path / "mirrored", reading={"mirrored": True})


def test_stored_mirrored_option_applies_to_landmark_files_but_not_to_video(mirrored_preset, find_recorded, tmp_path):
    landmarks = as_mediapipe(create_synthetic_clip("swipe_left"), mirrored=True)
    table = write_table(tmp_path / "swipe.csv", landmarks.reshape(len(landmarks), -1))
    video = find_recorded("inputs/faults/slide.mp4")
    options = ("--json", "--landmarker", find_recorded("inputs/hand_landmarker.task"))
    process = run_cli("predict", mirrored_preset, video, table, table, *options)
    assert [row["label"] for row in parse_json_lines(process)] == ["swipe_left"] * 3
    assert process.stderr.count("mirrored=True") == 1


def test_explicit_mirrored_option_flips_a_video(mirrored_preset, find_recorded):
    options = ("--json", "--mirrored", "--landmarker", find_recorded("inputs/hand_landmarker.task"))
    process = run_cli("predict", mirrored_preset, find_recorded("inputs/faults/slide.mp4"), *options)
    assert [row["label"] for row in parse_json_lines(process)] == ["swipe_right"]
    assert process.stderr == ""


def test_centred_clip_needs_a_centred_model(tmp_path):
    landmarks = as_mediapipe(create_synthetic_clip("grab"))
    landmarks -= landmarks[:, :1]
    table = write_table(tmp_path / "grab.csv", landmarks.reshape(len(landmarks), -1))
    options = ("--layout", "mediapipe_centred", "--no-mirrored")
    process = run_cli("predict", "hp_gcn_live", table, *options)
    assert (process.returncode, process.stdout) == (1, "")
    assert "grab.csv: the clip is centred" in process.stderr
    process = run_cli("predict", copy_live_preset(tmp_path / "centred", centred=True), table, *options)
    assert process.returncode == 0, process.stderr


def test_watch_a_landmark_file(tmp_path, get_export_path):
    clip = create_synthetic_clip("swipe_right")
    points = as_mediapipe(np.pad(clip, [(60, 60), (0, 0), (0, 0)], "edge")[::2])
    file = write_table(tmp_path / "stream.csv", points.reshape(len(points), -1))
    [event] = parse_json_lines(
        run_cli("watch", get_export_path("hp_gcn_live"), file, "--no-mirrored", "--fps", 15, "--json")
    )
    assert (event["label"], list(event)) == ("swipe_right", ["label", "score", "first", "last", "time", "hand"])
    strict_process = run_cli(
        "watch", get_export_path("hp_gcn_live"), file, "--no-mirrored", "--fps", 15, "--threshold", 1
    )
    assert (strict_process.returncode, strict_process.stdout) == (0, "")
    assert "No gesture found" in strict_process.stderr


@pytest.mark.parametrize("mirrored", [False, True])
def test_recorded_clips_need_no_read_option(tmp_path, mirrored):
    clip = create_synthetic_clip("swipe_left")
    image = np.zeros((72, 128, 3))
    frames = [
        VideoFrame(image, index / 20, hand[None]) for index, hand in enumerate(as_mediapipe(clip, (128, 72), mirrored))
    ]
    assert [save_clip(frames, tmp_path / "a", mirrored).name for _ in range(2)] == ["001.csv", "002.csv"]
    dataset = zoo.datasets.from_folder(tmp_path)
    np.testing.assert_array_equal(zoo.read_clip(tmp_path / "a/001.csv", mirrored=True), dataset.clips[0])
    np.testing.assert_allclose(get_hand_shape(dataset.clips[0]), get_hand_shape(clip), atol=2e-3)
    assert dataset.fps == pytest.approx(20)


def test_record_predict_and_watch_read_video(find_recorded, get_export_path, tmp_path):
    import cv2
    from PIL import Image

    video = find_recorded("inputs/open_hand.mp4")
    model = get_export_path("hp_gcn_live")
    landmarker_options = ("--landmarker", find_recorded("inputs/hand_landmarker.task"))
    process = run_cli(
        "record",
        "open",
        tmp_path,
        "--source",
        video,
        "--clips",
        2,
        "--seconds",
        0.39,
        "--pause",
        0,
        *landmarker_options,
    )
    assert [len(zoo.read_clip(file)) for file in process.stdout.split()] == [11, 11]

    capture = cv2.VideoCapture(str(video))
    images = [Image.fromarray(capture.read()[1][..., ::-1]) for _ in range(10)]
    images[0].save(tmp_path / "a.gif", save_all=True, append_images=images[1:], duration=40)
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[:500])
    process = run_cli("predict", model, tmp_path / "a.gif", tmp_path / "cut.mp4", "--json", *landmarker_options)
    assert (len(parse_json_lines(process)), process.returncode) == (1, 1)
    assert "cut.mp4: it is missing, cut" in process.stderr

    process = run_cli("watch", model, tmp_path / "a.gif", "--save", tmp_path / "drawn.mp4", *landmarker_options)
    assert process.returncode == 0, process.stderr
    assert cv2.VideoCapture(str(tmp_path / "drawn.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 10
    save_options = ("--save", tmp_path / "drawn.mp4", "--overwrite")
    assert "being watched" in run_cli("watch", model, tmp_path / "drawn.mp4", *save_options, *landmarker_options).stderr
    assert "no hand landmarker bundle" in run_cli("watch", model, video, "--landmarker", tmp_path / "a.gif").stderr


def test_benchmark_reports_training_figures_only_for_keras(get_export_path):
    [onnx_figures] = parse_json_lines(run_cli("benchmark", get_export_path(LITE), "--seconds", 0, "--json"))
    [keras_figures] = parse_json_lines(run_cli("benchmark", LITE, "--seconds", 0, "--json"))
    assert onnx_figures["runtime"] == "onnxruntime"
    assert set(keras_figures) - set(onnx_figures) == {
        "training_clips_per_second",
        "pipeline_clips_per_second",
        "training_memory_mb",
    }
