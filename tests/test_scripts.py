"""How the README's scripts find their interpreter and their environment's programs."""

import shutil
import subprocess
import sys

from tests.support import ROOT

REQUIRED_VERSION = (ROOT / ".python-version").read_text().strip()


def source_environment(tmp_path):
    """Source the script with only `tmp_path / "path"` on PATH, and print its `venv_bin`."""
    (tmp_path / "path").mkdir(exist_ok=True)
    (tmp_path / "path/tr").symlink_to(shutil.which("tr"))
    command = [shutil.which("bash"), "-euc", "source tools/environment.sh; echo $venv_bin"]
    environment = {"PATH": str(tmp_path / "path"), "VENV": str(tmp_path / "venv")}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_missing_interpreter_error_names_the_install_command(tmp_path):
    process = source_environment(tmp_path)
    [line] = process.stderr.splitlines()
    assert (process.returncode, f"uv python install {REQUIRED_VERSION}" in line) == (1, True)


def test_a_windows_environment_has_its_programs_in_scripts(tmp_path):
    (tmp_path / "venv/Scripts").mkdir(parents=True)
    (tmp_path / "venv/Scripts/python").symlink_to(sys.executable)
    assert source_environment(tmp_path).stdout.strip() == str(tmp_path / "venv/Scripts")


def test_environment_of_another_version_is_rejected(tmp_path):
    (tmp_path / "venv/bin").mkdir(parents=True)
    (tmp_path / "venv/bin/python").symlink_to(shutil.which("false"))
    process = source_environment(tmp_path)
    assert (process.returncode, "remove it" in process.stderr) == (1, True)
