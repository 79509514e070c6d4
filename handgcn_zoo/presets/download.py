"""Fetching presets into a cache, from an https URL or the Hugging Face Hub."""

import hashlib
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pooch
import requests
from filelock import FileLock

from handgcn_zoo.presets.manifest import MANIFEST_FILE, WeightFile, read_manifest
from handgcn_zoo.presets.registry import is_shipped
from handgcn_zoo.utils.archives import extract_to_cache
from handgcn_zoo.utils.cache import populate_cache
from handgcn_zoo.utils.errors import DownloadError, HandGCNError
from handgcn_zoo.utils.filesystem import check_hash, compute_sha256, write_atomically

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_HUB_SETTINGS_LOCK = threading.Lock()


def download_preset(url: str, expected_hash: str | None, refresh: bool) -> Path:
    """Return the cache directory of the preset at a URL. `refresh` downloads it even if it is cached."""
    if hub_match := re.fullmatch(r"hf://([\w.-]+/[\w.-]+)((?:/\w[\w.-]*)*)/?(?:@(.+?))?/?", url):
        repo, path, revision = hub_match.groups()
        directory = _download_from_hub(repo, PurePosixPath(path.lstrip("/")), revision, refresh)
        check_hash(directory / MANIFEST_FILE, expected_hash, url)
        return directory
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK_HOSTS):
        raise HandGCNError(f"Cannot fetch {url}: use https://... or hf://user/repo.")
    key = hashlib.sha256(url.encode()).hexdigest()[:32]
    return populate_cache(lambda cache: _download_from_url(url, cache / "presets" / key, expected_hash, refresh))


def join_url(url: str, *segments: str) -> str:
    """Append `segments` to a URL's path, before its query string. `..` removes the last segment."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    for segment in segments:
        path = path.rpartition("/")[0] if segment == ".." else f"{path}/{segment}"
    return parts._replace(path=path).geturl()


def download_file(url: str, path: Path, expected_hash: str | None = None, refresh: bool = False) -> Path:
    """Download a file atomically, unless `path` exists and has `expected_hash`."""

    def has_expected_hash(file: Path) -> bool:
        return expected_hash is None or compute_sha256(file) == expected_hash.lower()

    if not refresh and path.is_file() and has_expected_hash(path):
        return path
    with write_atomically(path, overwrite=True) as temporary_path:
        try:
            pooch.HTTPDownloader(progressbar=True)(url, str(temporary_path), None)
        except requests.RequestException as error:
            raise DownloadError(f"Could not download {url}: {error}") from error
        if not has_expected_hash(temporary_path):
            raise HandGCNError(f"{url} is damaged or has changed: its SHA-256 is not {expected_hash}.")
    return path


def _download_from_url(url: str, directory: Path, expected_hash: str | None, refresh: bool) -> Path:
    url_path = urlsplit(url).path
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):
        if url_path.lower().endswith(_ARCHIVE_SUFFIXES):
            return extract_to_cache(download_file(url, directory / "archive", expected_hash, refresh), url, refresh)
        base_url = join_url(url, "..") if url_path.endswith(f"/{MANIFEST_FILE}") else url
        manifest_path = download_file(
            join_url(base_url, MANIFEST_FILE), directory / MANIFEST_FILE, expected_hash, refresh
        )
        try:
            for entry in _list_unshipped_weights(directory):
                owner_url = join_url(base_url, "..", entry.preset) if entry.preset else base_url
                download_file(join_url(owner_url, entry.file), directory / entry.file, entry.sha256)
        except DownloadError:
            manifest_path.unlink()  # The server may have another version by the next attempt.
            raise
    return directory


def _list_unshipped_weights(directory: Path) -> list[WeightFile]:
    return [entry for entry in read_manifest(directory).weights.values() if not is_shipped(entry)]


@contextmanager
def _disable_hub_telemetry() -> Iterator[None]:
    """Turn the Hub client's telemetry off during the block. It has no switch for a single request."""
    from huggingface_hub import constants

    with _HUB_SETTINGS_LOCK:
        previous_setting = constants.HF_HUB_DISABLE_TELEMETRY
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        finally:
            constants.HF_HUB_DISABLE_TELEMETRY = previous_setting


@_disable_hub_telemetry()
def _download_from_hub(repo: str, subdirectory: PurePosixPath, revision: str | None, refresh: bool) -> Path:
    import huggingface_hub

    def download_repo_file(name: PurePosixPath, file_revision: str | None) -> Path:
        try:
            return Path(
                huggingface_hub.hf_hub_download(
                    repo,
                    str(name),
                    revision=file_revision,
                    force_download=refresh,
                    endpoint=os.environ.get("HF_ENDPOINT"),
                )
            )
        except Exception as error:  # The Hub's errors and its HTTP library's share no narrower base class.
            # The client reports a server error, a refused connection and offline mode alike, with this as the cause.
            reason = " ".join(f"{error} {error.__cause__ or ''}".split())
            raise DownloadError(f"Could not get {name} from hf://{repo}: {reason}") from error

    manifest_path = download_repo_file(subdirectory / MANIFEST_FILE, revision)
    # The snapshot's directory is named after its commit, which pins the weights to the manifest's revision.
    commit = manifest_path.parents[len(subdirectory.parts)].name
    for entry in _list_unshipped_weights(manifest_path.parent):
        owner_directory = subdirectory.parent / entry.preset if entry.preset and subdirectory.parts else subdirectory
        download_repo_file(owner_directory / entry.file, commit)
    return manifest_path.parent
