"""The built wheel, the packages that must not import Keras, and the README's results."""

import json
import re
import subprocess
import sys
import zipfile

import numpy as np

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from tests.support import ROOT, run_python


def test_the_wheel_from_the_sdist_works_outside_the_checkout(tmp_path):
    build_process = run_python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    assert build_process.returncode == 0, build_process.stderr
    [wheel] = tmp_path.glob("*.whl")
    assert wheel.stat().st_size <= 60e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    clip = create_synthetic_clip("swipe_left")
    np.savetxt(tmp_path / "skeletons_world.txt", clip.reshape(len(clip), -1))

    def run_installed(*arguments):
        return run_python(*arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")).stdout

    assert str(tmp_path) in run_installed(
        "-c", "from handgcn_zoo.utils.filesystem import get_data_directory as get; print(get('weights'))"
    )
    assert "paper/stda_gcn_shrec14" in run_installed("-m", "handgcn_zoo", "list", "--recipes")
    result = run_installed(
        "-m", "handgcn_zoo", "predict", "stda_gcn_shrec14", "skeletons_world.txt", "--json", "--backend", "jax"
    )
    assert json.loads(result)["label"] == "swipe_left"


def test_backend_independent_packages_do_not_import_keras():
    packages = ["utils", "skeletons", "transforms", "presets", "video", "readers", "datasets", "inference", "plots"]
    modules = []
    for package in packages:
        for path in (ROOT / "handgcn_zoo" / package).rglob("[!_]*.py"):
            modules.append(".".join(path.relative_to(ROOT).with_suffix("").parts))
    script = f"import sys, {', '.join(modules)}; sys.exit('keras' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_readme_table_matches_the_manifests():
    rows = re.findall(
        r"^\| `(\w+)`.*? \| ([\d.]+) \| ([\d.]+) \| ([\d,]+) \|$", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    presets = {info.name: info for info in zoo.list_presets()}
    assert len(rows) == 6
    for name, *figures in rows:
        shrec14 = presets[f"{name}_shrec14"]
        shrec28 = presets[f"{name}_shrec28"]
        assert figures == [f"{shrec14.accuracy:.2f}", f"{shrec28.accuracy:.2f}", f"{shrec14.flops / 1e6:,.0f}"]
