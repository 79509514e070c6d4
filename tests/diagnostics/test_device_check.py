import json

import pytest

from handgcn_zoo.diagnostics import device_check
from handgcn_zoo.layers import normalization
from handgcn_zoo.layers.base import custom_gradient
from tests.support import run_cli


@pytest.mark.backend
def test_the_command_reports_json_and_warns_without_a_gpu():
    process = run_cli("check", "hp_gcn", CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    report = json.loads(process.stdout)
    assert (process.returncode, report["passed"], report["device"]) == (0, True, "cpu")
    assert "uses no GPU" in process.stderr
    assert report["architectures"]["hp_gcn"]["training_step_ms"] > 0


def test_a_wrong_gradient_on_the_device_fails(monkeypatch):
    @custom_gradient
    def halve_gradient(x):
        return x * 1, lambda upstream: [upstream / 2]

    scale = normalization._scale_and_shift
    compute_gradient = device_check._compute_gradient

    def compute_gradient_then_patch_layer(*arguments):
        result = compute_gradient(*arguments)
        monkeypatch.setattr(normalization, "_scale_and_shift", lambda *inputs: halve_gradient(scale(*inputs)))
        return result

    monkeypatch.setattr(device_check, "_compute_gradient", compute_gradient_then_patch_layer)
    report = device_check.check_architecture("hp_gcn")
    assert not report.passed
    assert report.output_error < 1e-5
    assert report.gradient_error > 0.1
