"""Optional dependencies, and the command that installs each."""

import importlib
import importlib.metadata
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from urllib.parse import urlsplit

from handgcn_zoo.utils.errors import HandGCNError

# ONNX Runtime reads this once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error with its install command."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise create_missing_extra_error(error.name or module, extra) from error
    except (ImportError, OSError) as error:
        raise create_missing_library_error(module, error) from error


def create_missing_library_error(module: str, error: Exception) -> HandGCNError:
    """Return the error for a dependency whose native code does not load."""
    return HandGCNError(
        f"{module} is installed but cannot start: {error}. For video on Debian or Ubuntu, run: "
        "apt install libgl1 libglib2.0-0 libegl1 libgles2"
    )


def create_missing_extra_error(module: str, extra: str) -> HandGCNError:
    """Return the error for a dependency that is not installed. An empty `extra` is the base install."""
    pip_arguments = _format_pip_arguments(module, extra)
    return HandGCNError(f'This needs {module}. Run: "{sys.executable}" -m pip install {pip_arguments}')


def _format_pip_arguments(module: str, extra: str) -> str:
    """Return pip's arguments. They never name this distribution, because on PyPI that name could be a third party's."""
    from urllib.request import url2pathname

    distribution = next(iter(importlib.metadata.distributions(name="handgcn-zoo")), None)
    if not (distribution and extra):
        return module
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    source_directory = Path(url2pathname(urlsplit(origin.get("url", "")).path))
    if "dir_info" in origin and (source_directory / "pyproject.toml").is_file():
        target = f'"{source_directory}[{extra}]"'
        return f"--editable {target}" if origin["dir_info"].get("editable") else target
    # A wheel or a repository need not be fetched again to install its requirements.
    matches = (re.fullmatch(f"(.*); extra == .{extra}.", requirement) for requirement in distribution.requires or ())
    return " ".join(f'"{match[1]}"' for match in matches if match)
