import functools
import http.server
import io
import shutil
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import pytest

import handgcn_zoo as zoo
from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.registry import list_official_directories
from handgcn_zoo.presets.resolver import resolve_preset
from handgcn_zoo.utils.filesystem import compute_sha256
from handgcn_zoo.video import capture, landmarker
from tests.support import run_python

NAME = "hp_gcn_lite_shrec28"


class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        self.server.served_paths.append(self.path)
        content = source.read()
        outputfile.write(content[: len(content) // 2] if self.path in self.server.truncated_paths else content)

    def end_headers(self):
        """Send the Hub's headers for a file. The commit is derived from the manifest's hash."""
        self.server.tokens.append(self.headers["Authorization"])
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        if "/resolve/" in self.path and (file := Path(self.translate_path(self.path))).is_file():
            repo, _, file_path = self.path.partition("/resolve/")
            revisions_directory = self.server.root / repo.lstrip("/") / "resolve"
            revision = revisions_directory / unquote(file_path.split("/")[0])
            commit = compute_sha256(min(revision.rglob("manifest.json")))[:40]
            if revision.name != commit:
                shutil.copytree(revision, revisions_directory / commit, dirs_exist_ok=True)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{compute_sha256(file)}"')
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDGCN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)  # The Hub client overflows on a very large one.
    root = tmp_path / "site"
    for name in (NAME, "hp_gcn_lite_shrec14"):
        shutil.copytree(list_official_directories()[name], root / name)
    shutil.make_archive(root / "preset", "zip", root, NAME)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=root)) as server:
        server.root = root
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.served_paths = []
        server.truncated_paths = set()
        server.tokens = []
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", [NAME, "preset.zip", f"{NAME}/manifest.json"])
def test_a_warm_cache_needs_no_server(server, path):
    first = resolve_preset(f"{server.url}/{path}")
    server.shutdown()
    server.server_close()
    assert resolve_preset(f"{server.url}/{path}") == first
    assert len(zoo.load(f"{server.url}/{path}").labels) == 28


@pytest.mark.parametrize(("path", "file"), [(NAME, f"/{NAME}/joint.h5"), ("preset.zip", "/preset.zip")])
def test_truncated_download_fails_and_a_retry_succeeds(server, path, file):
    server.truncated_paths.add(file)
    with pytest.raises(zoo.HandGCNError, match=file):
        resolve_preset(f"{server.url}/{path}")
    server.truncated_paths.clear()
    assert read_manifest(resolve_preset(f"{server.url}/{path}")).name == NAME


def test_wrong_hashes_and_missing_files(server):
    with pytest.raises(zoo.HandGCNError, match="SHA-256"):
        resolve_preset(f"{server.url}/preset.zip", "0" * 64)
    assert resolve_preset(f"{server.url}/preset.zip", compute_sha256(server.root / "preset.zip")).is_dir()
    (server.root / NAME / "joint.h5").write_text("other")
    with pytest.raises(zoo.HandGCNError, match="joint.h5 is damaged"):
        resolve_preset(f"{server.url}/{NAME}")
    with pytest.raises(zoo.HandGCNError, match="404"):
        resolve_preset(f"{server.url}/nothing")
    with pytest.raises(zoo.HandGCNError, match="use https"):
        resolve_preset("ftp://127.0.0.1/preset.zip")


def test_two_processes_download_once(server):
    script = f"from handgcn_zoo.presets.resolver import resolve_preset; print(resolve_preset('{server.url}/{NAME}'))"
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: run_python("-c", script), range(2))
    assert (first.returncode, second.returncode, first.stdout) == (0, 0, second.stdout)
    assert server.served_paths.count(f"/{NAME}/joint.h5") == 1


def test_mirrors(server, monkeypatch):
    monkeypatch.setenv("HANDGCN_MIRROR", server.url)
    assert len(zoo.load("hp_gcn_lite_shrec14").labels) == 14
    assert server.served_paths == ["/hp_gcn_lite_shrec14/manifest.json"]


def test_hub_download_uses_token_latest_revision_and_shared_weights(server, tmp_path):
    repo = server.root / "ann/waves/resolve"
    shutil.copytree(server.root / NAME, repo / "main")
    shutil.copytree(server.root / NAME, repo / "refs/pr/1/own")
    shutil.copytree(server.root / "hp_gcn_lite_shrec14", repo / "refs/pr/1/dependent")
    manifest = repo / "refs/pr/1/dependent/manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"preset": "{NAME}"', '"preset": "own"'))

    def resolve_in_subprocess(url):
        script = (
            f"from handgcn_zoo.presets.resolver import *; f = resolve_preset('{url}'); print(read_manifest(f).name, f)"
        )
        process = run_python("-c", script, HF_ENDPOINT=server.url, HF_HOME=str(tmp_path / "hub"), HF_TOKEN="fake-token")
        assert process.returncode == 0, process.stderr
        return process.stdout.split()

    name, directory = resolve_in_subprocess("hf://ann/waves")
    assert (name, "Bearer fake-token" in server.tokens) == (NAME, True)
    (Path(directory) / "joint.h5").write_text("damaged")
    assert resolve_in_subprocess("hf://ann/waves")[0] == NAME
    shutil.copytree(server.root / "hp_gcn_lite_shrec14", repo / "main", dirs_exist_ok=True)
    assert resolve_in_subprocess("hf://ann/waves")[0] == "hp_gcn_lite_shrec14"
    assert resolve_in_subprocess("hf://ann/waves/dependent@refs/pr/1")[0] == "hp_gcn_lite_shrec14"


@pytest.mark.parametrize("file", ["manifest.json", "joint.h5"])
def test_a_damaged_cache_is_replaced(server, file):
    for source in (f"{server.url}/{NAME}", f"{server.url}/preset.zip", server.root / "preset.zip"):
        (resolve_preset(source) / file).write_text("damaged")
        assert compute_sha256(resolve_preset(source) / file) == compute_sha256(server.root / NAME / file)


def test_a_damaged_landmarker_is_fetched_again(server, find_recorded, monkeypatch, tmp_path):
    shutil.copy(find_recorded("inputs/hand_landmarker.task"), server.root)
    monkeypatch.setattr(landmarker, "LANDMARKER_URL", f"{server.url}/hand_landmarker.task")
    for _ in range(2):
        capture.Video(find_recorded("inputs/open_hand.mp4")).close()
        (tmp_path / "cache/hand_landmarker.task").write_text("damaged")
    assert server.served_paths == ["/hand_landmarker.task"] * 2


def test_a_hash_is_checked_for_every_kind_of_source(server, lite_model, tmp_path):
    lite_model.save(tmp_path / "a.keras")
    for source in (NAME, server.root / NAME, server.root / "preset.zip", tmp_path / "a.keras"):
        with pytest.raises(zoo.HandGCNError, match="SHA-256"):
            zoo.load(source, sha256="0" * 64)
    assert resolve_preset(NAME, compute_sha256(server.root / NAME / "manifest.json")).name == NAME


@pytest.mark.parametrize("kind", ["zip", "tar", "link"])
def test_archive_cannot_write_outside_its_directory(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("HANDGCN_CACHE", str(tmp_path / "cache"))
    archive = tmp_path / "preset.archive"
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as zip_file:
            zip_file.writestr("../../../../outside", "x")
    else:
        with tarfile.open(archive, "w") as tar:
            link = tarfile.TarInfo("up")
            link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
            if kind == "link":
                entries = [link, tarfile.TarInfo("up/outside")]
            else:
                entries = [tarfile.TarInfo("../../../../outside")]
            for entry in entries:
                tar.addfile(entry, io.BytesIO())
    with pytest.raises(zoo.HandGCNError, match="preset.archive"):
        resolve_preset(archive)
    assert not [path for path in tmp_path.rglob("*") if path.is_symlink()]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "preset.archive"]


def test_file_names_precede_the_query_string(server, monkeypatch):
    resolve_preset(f"{server.url}/{NAME}/manifest.json?key=a/b")
    resolve_preset(f"{server.url}/{NAME}/?key=c")
    monkeypatch.setenv("HANDGCN_MIRROR", f"{server.url}?key=d")
    resolve_preset(NAME)
    file_names = ("manifest.json", "joint.h5")
    assert server.served_paths == [f"/{NAME}/{name}?key={key}" for key in ("a/b", "c", "d") for name in file_names]


def test_manifest_of_a_failed_download_is_not_reused(server):
    weight_file = (server.root / NAME / "joint.h5").rename(server.root / NAME / "renamed.h5")
    with pytest.raises(zoo.HandGCNError, match="404"):
        resolve_preset(f"{server.url}/{NAME}")
    manifest = server.root / NAME / "manifest.json"
    manifest.write_text(manifest.read_text().replace("joint.h5", "renamed.h5"))
    assert compute_sha256(resolve_preset(f"{server.url}/{NAME}") / "renamed.h5") == compute_sha256(weight_file)


def test_download_works_with_an_unwritable_cache(server, tmp_path):
    (tmp_path / "cache").touch()
    assert read_manifest(resolve_preset(f"{server.url}/{NAME}")).name == NAME


def run_hub_script(server, script, **environment):
    environment |= {"HF_ENDPOINT": server.url, "HF_HOME": str(server.root.parent / "hub")}
    return run_python("-c", f"from handgcn_zoo.presets.resolver import resolve_preset\n{script}", **environment)


@pytest.mark.parametrize(("offline", "cause", "request_count"), [("0", "404", 1), ("1", "offline mode is enabled", 0)])
def test_hub_error_keeps_its_cause_and_is_not_retried(server, offline, cause, request_count):
    process = run_hub_script(server, "resolve_preset('hf://ann/missing')", HF_HUB_OFFLINE=offline)
    message = process.stderr.splitlines()[-1]
    assert cause in message
    assert "force" not in message.lower()
    assert len(server.requests) == request_count


def test_hub_telemetry_is_off_for_our_requests_only(server):
    shutil.copytree(server.root / NAME, server.root / "ann/waves/resolve/main")
    script = (
        "resolve_preset('hf://ann/waves'); import huggingface_hub as hub; print(hub.constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    process = run_hub_script(server, script, HF_HUB_DISABLE_TELEMETRY="0", DISABLE_TELEMETRY="0", DO_NOT_TRACK="0")
    assert process.stdout == "False\n"
    for path, user_agent in server.requests:
        assert path.startswith("/ann/waves/resolve/")
        assert "torch" not in user_agent
