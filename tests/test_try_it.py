"""The manual's "Try it" page in Chromium, with a fake camera, and its libraries served from an npm install."""

import base64
import functools
import http.server
import os
import re
import shutil
import threading
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import onnx.parser
import pytest
from playwright.sync_api import expect, sync_playwright

from handgcn_zoo.presets.registry import find_shipped_export
from handgcn_zoo.video.capture import Video
from tests.support import ROOT, run_python, write_swipe_video

EXPECTED_FILE = "Expected the .onnx file of a streaming model"
USER_MODEL_PATH = ROOT / "weights/hp_gcn_live_shrec22/model.onnx"
# Replaces MediaPipe, which takes seconds to start. It returns the frames of `window.scriptedFrames`.
FAKE_VISION_MODULE = """
export class DrawingUtils { drawConnectors() {} drawLandmarks() {} }
export const HandLandmarker = {
  createFromOptions: () => ({ detectForVideo: () => ({ landmarks: window.scriptedFrames?.shift()?.hands ?? [] }) }),
};
"""
RECORD_CAMERA_TRACKS = """
window.cameraTracks = [];
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => {
  const stream = await getUserMedia(constraints);
  cameraTracks.push(...stream.getTracks());
  return stream;
};
"""
# A camera and a clock that advance by one image and 100 ms for each tracked frame, however slow the machine is.
INSTALL_STEPPED_CAMERA = """async (urls) => {
  const images = urls.map((src) => Object.assign(new Image(), { src }));
  await Promise.all(images.map((image) => image.decode()));
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const video = document.querySelector("video");
  const requestFrame = video.requestVideoFrameCallback.bind(video);
  let index = 0;
  setInterval(() => canvas.getContext("2d").drawImage(images[index] ?? images.at(-1), 0, 0), 100);
  navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
  performance.now = () => 100 * index;
  video.requestVideoFrameCallback = (callback) => {
    index += 1;
    requestFrame(callback);
  };
}"""
expect.set_options(timeout=60_000)


class SiteHandler(http.server.SimpleHTTPRequestHandler):
    """Serves the manual. While `is_model_released` is clear, the model's download stalls after 0.5 MB."""

    is_model_released = threading.Event()

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")  # For redirected downloads.
        super().end_headers()

    def copyfile(self, source, output):
        with suppress(ConnectionError):  # The page aborts a stalled download.
            if self.path.endswith(".onnx"):
                output.write(source.read(500_000))
                self.is_model_released.wait()
            super().copyfile(source, output)


class FakeHosts:
    """Fulfils or aborts each request of a page, so that none leaves this machine."""

    def __init__(self, site_url, node_modules):
        self.site_url = site_url
        self.node_modules = node_modules
        self.has_real_tracker = False
        self.has_pictures = False
        self.failing_name = None
        self.download_names = []
        self.unexpected_urls = []

    def handle_request(self, route):
        url = route.request.url
        name = url.rpartition("/")[2]
        if "cdn.jsdelivr.net" in url or name.endswith((".task", ".onnx")):
            self.download_names.append(name)
        if name == self.failing_name:
            route.fulfill(status=503)
        elif name.endswith(".svg") and not self.has_pictures:  # Without a GPU, animating them takes much of a core.
            route.fulfill(body='<svg xmlns="http://www.w3.org/2000/svg"/>', content_type="image/svg+xml")
        elif url.startswith(self.site_url):
            route.continue_()
        elif name.startswith(("vision_", "hand_landmarker")) and not self.has_real_tracker:
            route.fulfill(body=FAKE_VISION_MODULE, content_type="text/javascript")
        elif package := re.fullmatch(r"https://cdn.jsdelivr.net/npm/(.+?)@([\d.]+)/(.+)", url):
            assert f'"version": "{package[2]}"' in (self.node_modules / package[1] / "package.json").read_text()
            self.redirect_request(route, f"node_modules/{package[1]}/{package[3]}")
        elif url.endswith(".task"):
            self.redirect_request(route, name)
        else:
            self.unexpected_urls.append(url)
            route.abort()

    def redirect_request(self, route, site_path):
        """Let the site's server send a large file, which would take seconds through Playwright."""
        route.fulfill(status=302, headers={"Location": f"{self.site_url}/{site_path}"})


@pytest.fixture(scope="module")
def node_modules():
    if not (os.environ.get("HANDGCN_NODE_MODULES") and shutil.which("chromium")):
        pytest.skip("needs chromium, and HANDGCN_NODE_MODULES set to a directory with the page's npm packages")
    return Path(os.environ["HANDGCN_NODE_MODULES"])


@pytest.fixture(scope="module")
def site_url(node_modules, find_recorded, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    build_process = run_python("-m", "mkdocs", "build", "--strict", "--quiet", "--site-dir", directory, cwd=ROOT)
    assert build_process.returncode == 0, build_process.stderr
    (directory / "node_modules").symlink_to(node_modules)
    (directory / "hand_landmarker.task").symlink_to(find_recorded("inputs/hand_landmarker.task"))
    handler = functools.partial(SiteHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        SiteHandler.is_model_released.set()
        server.shutdown()


@pytest.fixture(scope="module")
def swipe_frames(find_recorded, tmp_path_factory):
    """A filmed hand that rests and then swipes, at 10 fps, with its landmarks."""
    path = write_swipe_video(find_recorded("inputs/open_hand.mp4"), tmp_path_factory.mktemp("video") / "swipe.avi")
    with closing(Video(path, find_recorded("inputs/hand_landmarker.task"), throttle_detection=True)) as video:
        return list(video)[27::3]


@pytest.fixture(scope="module")
def browser(node_modules):
    flags = [
        "--use-fake-device-for-media-stream=fps=10",
        "--deny-permission-prompts",
        "--enable-unsafe-swiftshader",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def hosts(site_url, node_modules):
    SiteHandler.is_model_released.set()
    return FakeHosts(site_url, node_modules)


@pytest.fixture
def page(browser, hosts):
    """Open the page. An uncaught error, or a request for anything but its downloads, fails the test."""
    page_errors = []
    with browser.new_context(permissions=["camera"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: page_errors.append(error))
        page.route(re.compile("^http"), lambda route: hosts.handle_request(route))
        page.add_init_script(RECORD_CAMERA_TRACKS)
        page.goto(f"{hosts.site_url}/try-it.html")
        yield page
    assert page_errors == []
    assert hosts.unexpected_urls == []


def start_and_expect_status(page, text):
    page.click("#try-start")
    expect(page.locator("#try-status")).to_contain_text(text)


def get_camera_states(page):
    return page.evaluate("cameraTracks.map((track) => track.readyState)")


def script_frames(page, landmarks, intervals_ms):
    """Make the fake tracker return `landmarks`, each `(hands, 21, 3)`, on a clock that advances by `intervals_ms`."""
    frames = []
    for hands, time in zip(landmarks, np.cumsum(intervals_ms).tolist(), strict=True):
        points = [dict(zip("xyz", point, strict=True)) for point in np.reshape(hands, (-1, 3)).tolist()]
        frames.append({"time": time, "hands": [points] if points else []})
    page.evaluate("frames => { window.scriptedFrames = frames; }", frames)
    page.evaluate("() => { performance.now = () => scriptedFrames[0]?.time ?? 1e6; }")


def test_a_filmed_swipe_is_detected_with_the_real_tracker(page, hosts, swipe_frames):
    jpegs = [cv2.imencode(".jpg", frame.image[..., ::-1])[1] for frame in swipe_frames]
    page.evaluate(
        INSTALL_STEPPED_CAMERA, [f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for jpeg in jpegs]
    )
    hosts.has_real_tracker = True
    start_and_expect_status(page, "Watching")
    expect(page.locator("#try-log")).to_contain_text("swipe_left", timeout=120_000)
    assert page.locator("#try-log li").count() == 1


def test_the_controls_result_and_pictures_fit_on_the_first_screen(page, swipe_frames):
    script_frames(page, [frame.landmarks for frame in swipe_frames], [100] * len(swipe_frames))
    page.click("#try-start")
    expect(page.locator("#try-log")).to_contain_text("swipe_left")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        for selector in ("#try-stop", "#try-status", "#try-video", "#try-log li", ".gestures p", ".gestures figure"):
            expect(page.locator(selector).first).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, width]


def test_the_page_and_the_card_have_a_picture_of_each_gesture(page, hosts):
    hosts.has_pictures = True
    for path in ("try-it.html", "cards/hp_gcn_live.html"):
        page.goto(f"{hosts.site_url}/{path}")
        assert page.locator(".gestures img").evaluate_all("all => all.filter((img) => img.naturalWidth).length") == 22
        expect(page.locator(".gestures")).to_contain_text("Synthetic hands")
        expect(page.locator('[data-label="grab"]')).to_contain_text("fist")


def test_the_dark_palette_follows_the_system(page):
    page.emulate_media(color_scheme="dark")
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")


def test_a_still_hand_gives_no_event_when_frames_are_far_apart(page, swipe_frames):
    still_hand = swipe_frames[0].landmarks
    # The exported step alone reports `swipe_down` for these.
    intervals_ms = [440, 380, 600, 200, 600, 200, 100, 100, 470, 470, 600, 200, 150, 470, 300, 200, 300]
    still_frames = [[], *[still_hand] * (len(intervals_ms) - 1)]
    # The swipe's event marks the end of the still frames.
    swipe_landmarks = [frame.landmarks for frame in swipe_frames]
    script_frames(page, still_frames + swipe_landmarks, intervals_ms + [100] * len(swipe_landmarks))
    page.click("#try-start")
    expect(page.locator("#try-log")).to_contain_text("swipe_left")
    assert page.locator("#try-log li").count() == 1


def test_stop_releases_the_camera_and_start_works_again(page, hosts):
    start_button = page.locator("#try-start")
    enabled_background = start_button.evaluate("button => getComputedStyle(button).backgroundColor")
    start_and_expect_status(page, "Watching")
    expect(start_button).to_be_disabled()
    expect(start_button).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    assert enabled_background != "rgba(0, 0, 0, 0)"
    page.click("#try-stop")
    assert get_camera_states(page) == ["ended"]
    start_and_expect_status(page, "Watching")
    assert get_camera_states(page) == ["ended", "live"]
    assert len(hosts.download_names) == len(set(hosts.download_names))
    page.evaluate("cameraTracks[1].dispatchEvent(new Event('ended'))")
    expect(page.locator("#try-status")).to_contain_text("disconnected")
    expect(start_button).to_be_enabled()


def test_stop_during_a_download_is_final(page):
    SiteHandler.is_model_released.clear()
    start_and_expect_status(page, "Loading")
    page.click("#try-stop")
    SiteHandler.is_model_released.set()
    expect(page.locator("#try-progress")).to_be_empty()
    page.set_input_files("#try-file", USER_MODEL_PATH)
    expect(page.locator("#try-model")).to_have_text("model.onnx")
    assert page.inner_text("#try-status").startswith("Stopped")
    assert get_camera_states(page) == ["ended"]


@pytest.mark.parametrize("name", ["ort-wasm-simd-threaded.wasm", "ort-wasm-simd-threaded.mjs", "hand_landmarker.task"])
def test_a_failed_download_is_named_and_retried(page, hosts, name):
    hosts.failing_name = name
    start_and_expect_status(page, f"{name} could not be downloaded (status 503)")
    assert get_camera_states(page) == ["ended"]
    hosts.failing_name = None
    start_and_expect_status(page, "Watching")
    assert len(hosts.download_names) == len(set(hosts.download_names)) + 1


def test_a_stalled_download_shows_progress_times_out_and_is_retried(page, hosts):
    SiteHandler.is_model_released.clear()
    page.clock.install()
    page.click("#try-start")
    runtime_paths = [
        f"ort{suffix}" for suffix in (".wasm.min.mjs", "-wasm-simd-threaded.mjs", "-wasm-simd-threaded.wasm")
    ]
    runtime_size = sum((hosts.node_modules / "onnxruntime-web/dist" / path).stat().st_size for path in runtime_paths)
    received_size = runtime_size + 4 * len(FAKE_VISION_MODULE) + 500_000
    expect(page.locator("#try-progress")).to_have_text(f"Downloading: {received_size / 1e6:.1f} MB")
    page.clock.fast_forward(21_000)
    expect(page.locator("#try-status")).to_contain_text("could not be downloaded (timeout")
    SiteHandler.is_model_released.set()
    start_and_expect_status(page, "Watching")


def test_a_model_chosen_during_the_default_download_stays_in_use(page):
    SiteHandler.is_model_released.clear()
    start_and_expect_status(page, "Loading")
    page.set_input_files("#try-file", USER_MODEL_PATH)
    expect(page.locator("#try-status")).to_contain_text("Watching")
    SiteHandler.is_model_released.set()
    expect(page.locator("#try-progress")).to_be_empty()
    # This file is opened after the default one, so its error shows that the default has been handled.
    page.set_input_files("#try-file", ROOT / "README.md")
    expect(page.locator("#try-file-error")).to_contain_text("README.md")
    assert page.inner_text("#try-model") == "model.onnx"
    assert "knob" in page.inner_text(".gestures")
    assert "thumb_up" not in page.inner_text(".gestures")


def test_a_wrong_file_or_none_names_the_expected_file(page, tmp_path):
    stateless_model = '<ir_version: 8, opset_import: ["": 17]> g (float[1] clips) => (float[1] y) { y = Relu(clips) }'
    onnx.save(onnx.parser.parse_model(stateless_model), tmp_path / "clips.onnx")
    file_error = page.locator("#try-file-error")
    page.set_input_files("#try-file", find_shipped_export("hp_gcn_live"))
    expect(page.locator("#try-model")).to_have_text("model.onnx")
    page.set_input_files("#try-file", [])
    expect(file_error).to_contain_text(f"No file was chosen. {EXPECTED_FILE}")
    for path in (ROOT / "README.md", tmp_path / "clips.onnx"):
        page.set_input_files("#try-file", path)
        expect(file_error).to_contain_text(f"{path.name} cannot be used. {EXPECTED_FILE}")
    start_and_expect_status(page, "Watching")
    expect(file_error).to_be_empty()


def test_a_refused_camera_is_reported_before_any_download(page, hosts):
    page.context.clear_permissions()
    start_and_expect_status(page, "The camera was refused. Allow it in this site's settings")
    assert hosts.download_names == []
    expect(page.locator("#try-start")).to_be_enabled()


def test_the_content_security_policy_blocks_another_origin(page, hosts):
    # This is the test's own server, under another origin.
    url = hosts.site_url.replace("127.0.0.1", "localhost")
    script = """url => new Promise((resolve) => {
      document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
      fetch(url, { method: "POST" }).catch(() => setTimeout(resolve, 5000));
    })"""
    assert page.evaluate(script, url) == "connect-src"
