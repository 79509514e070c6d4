import json
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import handgcn_zoo as zoo
from handgcn_zoo import plots
from handgcn_zoo.cli.plot import plot_confusion, plot_curves
from handgcn_zoo.presets.registry import get_official_directory
from handgcn_zoo.tasks.classification.metrics import Evaluation
from handgcn_zoo.utils import fonts
from handgcn_zoo.video.capture import VideoFrame
from handgcn_zoo.video.overlay import draw_overlay
from tests.support import as_mediapipe, run_python

CLIP = zoo.datasets.synthetic(1, ["grab"]).clips[0][::8]


def test_confusion_matrix_shows_the_counts(tmp_path):
    result = Evaluation("data", ["$\\nonsense$", "b", "c"], np.array([[3, 1, 0], [0, 4, 0], [0, 0, 0]]))
    assert (result.accuracy, result.per_class) == (87.5, {"$\\nonsense$": 75, "b": 100})
    figure = plots.confusion_matrix(result)
    assert [text.get_text() for text in figure.axes[0].texts] == ["3", "1", "4"]
    plots.save(figure, tmp_path / "a.png")
    with pytest.raises(zoo.HandGCNError, match="should end in"):
        plots.save(figure, tmp_path / "a.doc")


def test_animation_has_every_frame(tmp_path):
    plots.save(plots.clip_animation(CLIP, zoo.Prediction("$\\x$", 1, np.ones(1))), tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as image:
        assert image.n_frames == len(CLIP)


def test_curves_and_costs_come_from_the_presets():
    loss = plots.training_curves(get_official_directory("hp_gcn_lite_shrec28")).axes[0].lines[0].get_ydata()
    assert loss[-1] < loss[0]
    points = plots.accuracy_against_cost(28).axes[0].collections[0].get_offsets().tolist()
    info = next(info for info in zoo.list_presets() if info.name == "hp_gcn_shrec28")
    assert [info.flops, info.accuracy] in points


@pytest.mark.parametrize(
    ("name", "streams"),
    [("stda_gcn_shrec14", ["joint", "bone", "motion"]), ("hp_gcn_shrec14", ["joint", "joint2", "joint3", "joint4"])],
)
def test_preset_with_shared_weights_has_one_curve_per_member(name, streams):
    lines = plots.training_curves(name).axes[0].lines
    assert [line.get_label() for line in lines] == streams
    assert all((np.diff(line.get_xdata()) == 1).all() for line in lines)


def test_salient_positions_and_adjacency(lite_model):
    model = zoo.load("stda_gcn_shrec14_joint")
    assert model.salient_positions(CLIP).sum() == pytest.approx(10 * 8, abs=1e-2)
    assert len(plots.salient_positions(model, CLIP).axes) == 3
    assert [len(plots.adjacency(classifier).axes) for classifier in (model, lite_model)] == [10, 1]
    with pytest.raises(zoo.HandGCNError, match="no SLCAM"):
        plots.salient_positions(lite_model, CLIP)


@pytest.mark.parametrize("flip", [False, True])
def test_the_overlay_marks_the_joints(flip):
    landmarks = as_mediapipe(CLIP)[:1]
    image = draw_overlay(VideoFrame(np.zeros((480, 640, 3), np.uint8), 0, landmarks), "Tür", flip)
    x, y = (landmarks[0, 4, :2] * (640, 480)).astype(int)
    assert image[y, 639 - x if flip else x].tolist() == [14, 127, 255]


@pytest.mark.parametrize("label", ["挥手", "손 흔들기", "नमस्ते"])
def test_labels_in_other_scripts_get_an_installed_font(label, tmp_path, recwarn):
    if len(fonts.find_font_files(label)) == 1:
        pytest.skip("needs fonts-noto-core and fonts-noto-cjk")
    plots.confusion_matrix(Evaluation("data", [label, "b"], np.eye(2, dtype=int))).savefig(tmp_path / "a.png")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    blank = VideoFrame(np.zeros((180, 320, 3), np.uint8), 0, np.zeros((0, 21, 3)))
    assert (
        draw_overlay(blank, label[0]) != draw_overlay(blank, label[-1])
    ).any()  # Two missing glyphs would give the same image.


def test_missing_font_warning_is_logged_once(monkeypatch, caplog):
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    fonts._warn_missing_font_once.cache_clear()
    assert len(fonts.find_font_files("再见")) == len(fonts.find_font_files("你好")) == 1
    assert caplog.text.count("fonts-noto-cjk") == 1


def test_failed_video_write_keeps_the_existing_file(tmp_path):
    (tmp_path / "a.mp4").write_text("earlier")
    script = (
        "import resource, signal, numpy as np, pathlib\n"
        "from handgcn_zoo.video.overlay import FrameOutput, VideoFrame\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))\n"
        "with FrameOutput(False, pathlib.Path('a.mp4'), 30, False) as screen:\n"
        "    for n, image in enumerate(np.random.default_rng(0).integers(0, 255, (30, 240, 320, 3), 'u1')):\n"
        "        screen.show_frame(VideoFrame(image, n / 30, np.zeros((0, 21, 3))), '')"
    )
    assert "a.mp4 was not saved" in run_python("-c", script, cwd=tmp_path).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(sys.platform != "linux", reason="is about X11 and Wayland")
@pytest.mark.parametrize("display", ["", ":987"])
def test_a_display_that_opencv_cannot_use_is_an_error(display):
    script = "from handgcn_zoo.video.overlay import FrameOutput; FrameOutput(True, None, 30, False)"
    process = run_python("-c", script, DISPLAY=display, WAYLAND_DISPLAY="wayland-0", QT_QPA_PLATFORM="wayland")
    assert "HandGCNError: No window can be opened" in process.stderr


@pytest.mark.parametrize(
    ("labels", "counts", "message"),
    [
        (["a", "b"], [[0, 0], [0, 0]], "all zeros"),
        (["a"], [[1, 0], [0, 1]], "shape"),
        ([], [], "shape"),
        ([1, 2], [[1, 0], [0, 1]], "is not what"),
        (["a", "b"], [[1, -1], [0, 0]], "is not what"),
    ],
)
def test_invalid_confusion_matrix_is_an_error(tmp_path, labels, counts, message):
    (tmp_path / "result.json").write_text(json.dumps({"data": "clips", "labels": labels, "confusion": counts}))
    with pytest.raises(zoo.HandGCNError, match=message):
        plot_confusion(tmp_path / "result.json", tmp_path / "a.png")


def test_plot_command_keeps_a_file_that_appeared_while_drawing(tmp_path, monkeypatch):
    def create_figure(_):
        (tmp_path / "a.png").write_text("other")
        return Figure()

    monkeypatch.setattr(plots, "training_curves", create_figure)
    with pytest.raises(zoo.HandGCNError, match="already exists"):
        plot_curves("run", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_text() == "other"
