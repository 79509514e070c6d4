"""`watch` on a generated video of a swipe, a fake camera, and a window on a virtual display."""

import itertools
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

import handgcn_zoo as zoo
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.models.loading import rebuild_model
from handgcn_zoo.video import capture, overlay
from tests.support import ROOT, run_cli, run_python, write_swipe_video


@pytest.fixture(scope="module")
def landmarker(find_recorded):
    return find_recorded("inputs/hand_landmarker.task")


@pytest.fixture(scope="module")
def swipe_video(find_recorded, tmp_path_factory):
    return write_swipe_video(find_recorded("inputs/open_hand.mp4"), tmp_path_factory.mktemp("video") / "swipe.avi")


def test_the_manuals_onnx_example_gives_the_events_of_watch_without_keras(swipe_video, landmarker, tmp_path):
    page = (ROOT / "docs/export.md").read_text(encoding="utf-8")
    [example] = re.findall(r'^```python title="plain.py"\n(.*?)^```', page, re.MULTILINE | re.DOTALL)
    assert example.count("\n") < 30
    assert "handgcn" not in example
    for source, name in ((landmarker, landmarker.name), (ROOT / "weights/hp_gcn_live/model.onnx", "live.onnx")):
        shutil.copy(source, tmp_path / name)
    example_process = run_python(
        "-c", "import sys; sys.modules['tensorflow'] = None\n" + example, swipe_video, cwd=tmp_path
    )
    script = (
        "import sys, handgcn_zoo as zoo\n"
        "for event in zoo.watch(sys.argv[1], landmarker='hand_landmarker.task'): print(event.label, event.hand)\n"
        "sys.exit(bool({'keras', 'tensorflow'} & set(sys.modules)))"
    )
    watch_process = run_python("-c", script, swipe_video, cwd=tmp_path)
    assert (watch_process.returncode, watch_process.stdout.split()[::2]) == (0, ["swipe_left"])
    assert example_process.stdout == watch_process.stdout


def test_twenty_frames_per_second_are_tracked_and_events_have_video_frame_indices(swipe_video, landmarker):
    with closing(capture.Video(swipe_video, landmarker, throttle_detection=True)) as frames:
        assert sum(frame.is_tracked for frame in frames) == 80
    [event] = zoo.watch(swipe_video, landmarker=landmarker)
    assert (event.first, event.last) == pytest.approx((50, 68), abs=8)


def read_rgb_views(path):
    """Yield each image of a video as a view with a negative stride, as an OpenCV application would."""
    video = cv2.VideoCapture(str(path))
    while (image := video.read()[1]) is not None:
        yield image[..., ::-1]


def test_an_iterable_of_images_gives_the_frames_and_events_of_its_video(swipe_video, landmarker):
    video_frames = []
    frames = []
    [video_event] = zoo.watch(swipe_video, landmarker=landmarker, on_frame=video_frames.append)
    [event] = zoo.watch(read_rgb_views(swipe_video), fps=30, landmarker=landmarker, on_frame=frames.append)
    assert event == video_event
    assert [frame.time for frame in frames] == pytest.approx(np.arange(120) / 30, abs=0.001)
    for image, frame, video_frame in zip(read_rgb_views(swipe_video), frames, video_frames, strict=True):
        assert np.array_equal(frame.image, image)
        assert np.array_equal(video_frame.image, image)
        assert sum(frame.probabilities.values()) == pytest.approx(1, abs=1e-4)
    # The hand slides by 280 of 640 pixels.
    assert frames[-1].landmarks.shape == (1, 21, 3)
    assert frames[-1].landmarks[0, 0, 0] - frames[0].landmarks[0, 0, 0] == pytest.approx(280 / 640, abs=0.02)
    assert frames[30].probabilities["none"] > 0.9
    assert frames[round(30 * event.time)].probabilities["swipe_left"] > 0.35


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([np.zeros((48, 64, 3), np.uint8)], {}, "`fps` is required"),
        ([np.zeros((48, 64, 3))], {"fps": 30}, r"Image 0 .* uint8 .* got float64 \(48, 64, 3\)"),
        ([np.zeros((48, 64, 4), np.uint8)], {"fps": 30}, r"got uint8 \(48, 64, 4\)"),
        (np.zeros((48, 64, 3), np.uint8), {"fps": 30}, r"got uint8 \(64, 3\)"),
        ([np.zeros((48, 64, 3), np.uint8), None], {"fps": 30}, "Image 1 "),
        ("landmarks.csv", {"on_frame": print}, "`on_frame` needs a source with images"),
    ],
)
def test_an_invalid_image_source_is_an_error(landmarker, source, options, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        list(zoo.watch(source, landmarker=landmarker, **options))


def test_an_iterables_frames_are_saved_in_their_colour_when_it_fails(landmarker, tmp_path):
    def generate_red_images():
        yield from [Image.new("RGB", (64, 48), "red")] * 10
        raise ConnectionError

    with pytest.raises(ConnectionError):
        list(zoo.watch(generate_red_images(), fps=10, landmarker=landmarker, save=tmp_path / "a.mp4"))
    colours = [image[40, 40] for image in read_rgb_views(tmp_path / "a.mp4")]
    np.testing.assert_allclose(colours, [(255, 0, 0)] * 10, atol=10)


def test_a_second_hand_is_detected_within_half_a_second(find_recorded, landmarker, tmp_path):
    path = write_swipe_video(find_recorded("inputs/open_hand.mp4"), tmp_path / "two.avi", second_hand_from=14)
    with closing(capture.Video(path, landmarker, throttle_detection=True)) as frames:
        counts = [len(frame.landmarks) for frame in itertools.islice(frames, 45)]
    assert (counts[:14], counts[29:]) == ([1] * 14, [2] * 16)


class FakeCamera:
    """Returns frames at 200 fps, each filled with its index. One read in 20 fails, as do all from `failure_index`."""

    def __init__(self, failure_index):
        self.failure_index = failure_index
        self.frame_indices = itertools.count()
        self.is_released = False

    def read(self):
        time.sleep(0.005)
        index = next(self.frame_indices)
        if index % 20 == 3 or index >= self.failure_index:
            return False, None
        return True, np.full((48, 64, 3), index, np.uint8)

    def isOpened(self):
        return True

    def get(self, _):
        return -1

    def release(self):
        self.is_released = True


def test_a_slow_consumer_gets_the_newest_frame(landmarker, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: FakeCamera(250))
    frame_indices = []
    with closing(capture.Video(0, landmarker)) as camera:
        frames = iter(camera)
        for _ in range(3):
            time.sleep(0.1)
            frame_indices.append(int(next(frames).image[0, 0, 0]))
    assert camera.fps == 30
    assert min(np.diff(frame_indices)) > 2


def test_a_camera_timeout_is_an_error_and_its_frames_are_saved(landmarker, monkeypatch, tmp_path):
    camera = FakeCamera(60)
    open_capture = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda source: camera if source == 0 else open_capture(source))
    monkeypatch.setattr(capture, "FRAME_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(zoo.HandGCNError, match="no picture for 0.5 seconds"):
        list(zoo.watch(0, landmarker=landmarker, save=tmp_path / "a.mp4"))
    assert camera.is_released
    assert next(camera.frame_indices) > 60
    assert open_capture(str(tmp_path / "a.mp4")).read()[0]


# Runs the command line with a camera 0 that repeats the first frame of the given video.
ENDLESS_CAMERA_SCRIPT = """
import sys, time, cv2
from unittest.mock import Mock

read_result = cv2.VideoCapture(sys.argv.pop(1)).read()

def read_frame():
    time.sleep(0.03)
    return read_result

cv2.VideoCapture = lambda _: Mock(read=read_frame, get=lambda _: 30)
from handgcn_zoo.cli import main
main()
"""


@pytest.mark.skipif(not all(map(shutil.which, ("xvfb-run", "openbox", "wmctrl"))), reason="needs xvfb, openbox, wmctrl")
def test_closing_the_window_ends_watch(find_recorded, landmarker, tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS_CAMERA_SCRIPT)
    video = find_recorded("inputs/open_hand.mp4")
    watch_command = f"{sys.executable} endless.py {video} watch hp_gcn_live 0 --show --only shake"
    close_command = "for n in $(seq 100); do sleep 0.5; wmctrl -F -c handgcn && break; done"
    script = f"openbox & timeout 60 {watch_command} --landmarker {landmarker} & {close_command}; wait $!"
    process = subprocess.run(["xvfb-run", "-a", "bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "No gesture found" in process.stderr


def test_the_slides_example_presses_a_key(swipe_video, landmarker, monkeypatch):
    page = (ROOT / "docs/applications.md").read_text(encoding="utf-8")
    pressed_keys = []
    [example] = re.findall(r'^```python title="slides.py"\n(.*?)^```', page, re.MULTILINE | re.DOTALL)
    keyboard = SimpleNamespace(
        Controller=lambda: SimpleNamespace(tap=pressed_keys.append), Key=SimpleNamespace(left=0, right=1)
    )
    monkeypatch.setitem(sys.modules, "pynput.keyboard", keyboard)
    exec(example.replace("watch(0,", f"watch({str(swipe_video)!r}, landmarker={str(landmarker)!r},"), {})
    assert pressed_keys == [1]


def test_fps_replaces_a_videos_timestamps(swipe_video, landmarker):
    [event] = zoo.watch(swipe_video, fps=40, landmarker=landmarker)
    assert event.last == pytest.approx(68, abs=8)
    assert event.last / 40 <= event.time <= event.last / 40 + 0.55


def test_close_ends_the_events_of_a_landmark_file(find_recorded):
    events = zoo.watch(find_recorded("inputs/faults/three_swipes.csv"), mirrored=True)
    assert next(events).label == "swipe_left"
    events.close()
    assert list(events) == []


def test_stored_read_options_apply_to_landmark_files_but_not_to_videos(find_recorded, landmarker):
    model = rebuild_model(zoo.load("hp_gcn_live"), reading={"mirrored": True})

    def get_labels(name, **options):
        events = zoo.watch(find_recorded(f"inputs/faults/{name}"), model, landmarker=landmarker, **options)
        return [event.label for event in events]

    assert get_labels("three_swipes.csv") == ["swipe_left"] * 3
    assert get_labels("slide.mp4") == ["swipe_left"]
    assert get_labels("slide.mp4", mirrored=True) == ["swipe_right"]


def test_assumptions_about_a_landmark_file_are_logged(find_recorded, caplog):
    path = find_recorded("inputs/faults/three_swipes.csv")
    zoo.watch(path, mirrored=True)
    [message] = caplog.messages
    assert "4:3 image" in message
    assert "10 fps, from the file's timestamps" in message

    caplog.clear()
    zoo.watch(path, layout="mediapipe", mirrored=True, image_size=(720, 540), fps=10)
    assert caplog.messages == []


def test_the_default_frame_rate_is_logged(find_recorded, caplog):
    zoo.watch(find_recorded("inputs/faults/still_hand_tracker_jumps_20cm.npy"))
    [message] = caplog.messages
    assert f"{zoo.Spotter(open_classifier('hp_gcn_live')).fps:g} fps (--fps)" in message


def test_the_library_never_redirects_a_file_descriptor(swipe_video, landmarker, monkeypatch, tmp_path):
    redirections = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "dup2", lambda *arguments: redirections.append(arguments))
        events = list(zoo.watch(swipe_video, landmarker=landmarker, save=tmp_path / "a.mp4"))
    assert (len(events), redirections) == (1, [])


def test_watch_opens_no_connection_and_prints_no_native_log(swipe_video, landmarker):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url) | {"no_proxy": ""}
        environment |= {name.upper(): value for name, value in environment.items()}
        process = run_cli("watch", "hp_gcn_live", swipe_video, "--landmarker", landmarker, **environment)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):  # The backlog would hold any connection.
            proxy.accept()
    assert (process.stdout.split()[0], process.stderr) == ("swipe_left", "")


# Signals itself after 0.5 s of frames, and again while saving. Camera 0 repeats a frame of the given video.
SIGNAL_SCRIPT = """
import os, sys, time, cv2
from unittest.mock import Mock
from handgcn_zoo.cli import main
from handgcn_zoo.video import overlay

open_capture = cv2.VideoCapture
draw = overlay.draw_overlay
check_saved = overlay.FrameOutput._verify_saved_video
read_result = open_capture(sys.argv.pop(1)).read()
signal_number = int(sys.argv.pop(1))

def read_frame():
    time.sleep(0.03)
    return read_result

camera = Mock(read=read_frame, get=lambda _: 30)
cv2.VideoCapture = lambda source: camera if source == 0 else open_capture(source)

def draw_or_signal(frame, *arguments):
    if frame.time > 0.5:
        os.kill(os.getpid(), signal_number)
    return draw(frame, *arguments)

def signal_and_check_saved(*arguments):
    os.kill(os.getpid(), signal_number)
    check_saved(*arguments)

overlay.draw_overlay = draw_or_signal
overlay.FrameOutput._verify_saved_video = signal_and_check_saved
main()
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture
def existing_video(tmp_path):
    path = tmp_path / "done.mp4"
    path.write_bytes(b"earlier")
    return path


@posix_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_camera_normally_and_a_second_one_loses_nothing(
    swipe_video, landmarker, existing_video, signal_number
):
    options = ("--save", existing_video, "--overwrite", "--landmarker", landmarker)
    process = run_python("-c", SIGNAL_SCRIPT, swipe_video, int(signal_number), "watch", "hp_gcn_live", 0, *options)
    assert process.returncode == 0, process.stderr
    assert cv2.VideoCapture(str(existing_video)).read()[0]
    assert list(existing_video.parent.iterdir()) == [existing_video]


@posix_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_video_replaces_nothing(swipe_video, landmarker, existing_video, signal_number):
    options = ("--save", existing_video, "--overwrite", "--landmarker", landmarker)
    process = run_python(
        "-c", SIGNAL_SCRIPT, swipe_video, int(signal_number), "watch", "hp_gcn_live", swipe_video, *options
    )
    assert (process.returncode, process.stderr) == (130, "")
    assert [file.read_bytes() for file in existing_video.parent.iterdir()] == [b"earlier"]


@posix_only
def test_a_closed_pipe_during_a_video_replaces_nothing(swipe_video, landmarker, existing_video):
    command = [sys.executable, "-m", "handgcn_zoo", "watch", "hp_gcn_live", swipe_video]
    command += ["--save", existing_video, "--overwrite", "--landmarker", landmarker]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as process:
        process.stdout.close()
    assert process.returncode == 1
    assert [file.read_bytes() for file in existing_video.parent.iterdir()] == [b"earlier"]


def test_a_save_path_is_claimed_and_a_file_that_appears_is_kept(swipe_video, landmarker, tmp_path):
    options = {"save": tmp_path / "a.mp4", "landmarker": landmarker}
    events = zoo.watch(swipe_video, **options)
    next(events)
    with pytest.raises(zoo.HandGCNError, match="Another process is writing"):
        next(zoo.watch(swipe_video, **options))
    options["save"].write_bytes(b"other")
    with pytest.raises(zoo.HandGCNError, match="already exists"):
        list(events)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"other"]


@pytest.fixture
def fake_window(monkeypatch):
    monkeypatch.setattr(overlay, "has_display", lambda: True)
    for name in ("imshow", "waitKey", "destroyAllWindows"):
        monkeypatch.setattr(cv2, name, lambda *_: -1)


@pytest.mark.usefixtures("fake_window")
def test_q_during_a_video_saves_a_new_file_but_replaces_none(swipe_video, landmarker, existing_video, monkeypatch):
    monkeypatch.setattr(cv2, "waitKey", lambda _: ord("q"))
    options = {"show": True, "save": existing_video, "overwrite": True, "landmarker": landmarker}
    with pytest.raises(zoo.HandGCNError, match="was not replaced"):
        list(zoo.watch(swipe_video, **options))
    assert existing_video.read_bytes() == b"earlier"
    existing_video.unlink()
    list(zoo.watch(swipe_video, **options))
    assert cv2.VideoCapture(str(existing_video)).get(cv2.CAP_PROP_FRAME_COUNT) == 1


@pytest.mark.usefixtures("fake_window")
@pytest.mark.parametrize(
    ("properties", "expected"), [([-1, -1, -1], [True, True, True]), ([-1, 1, -1], [True, True, False])]
)
def test_a_window_counts_as_closed_only_after_it_was_open(monkeypatch, properties, expected):
    values = iter(properties)
    monkeypatch.setattr(cv2, "getWindowProperty", lambda *_: next(values))
    frame = capture.VideoFrame(np.zeros((48, 64, 3), np.uint8), 0, np.zeros((0, 21, 3)))
    with overlay.FrameOutput(True, None, 30, False) as screen:
        assert [screen.show_frame(frame, "") for _ in properties] == expected


@pytest.mark.usefixtures("fake_window")
def test_macos_needs_the_main_thread_for_the_window_and_the_camera_prompt(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: SimpleNamespace(isOpened=lambda: False))
    with ThreadPoolExecutor(1) as pool:
        for future in (pool.submit(overlay.FrameOutput, True, None, 30, False), pool.submit(capture.Video, 0)):
            with pytest.raises(zoo.HandGCNError, match="main thread"):
                future.result()
    assert overlay.FrameOutput(True, None, 30, False).window
    with pytest.raises(zoo.HandGCNError, match="plugged in"):
        capture.Video(0)
