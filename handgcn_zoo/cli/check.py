"""`check`."""

import dataclasses
import json
import math
from typing import Annotated, Any

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.backend import start_keras
from handgcn_zoo.cli.common import app, print_status


@app.command()
def check(
    architectures: Annotated[
        list[str] | None, typer.Argument(metavar="[ARCHITECTURE]...", help="The default is all of them.")
    ] = None,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Check this machine's GPU against its CPU: outputs, gradients, a short training and timings, as JSON."""
    start_keras()
    from handgcn_zoo.architectures.registry import get_architecture, list_architectures
    from handgcn_zoo.diagnostics import device_check

    names = [get_architecture(name).name for name in architectures or list_architectures()]
    environment = device_check.describe_environment()
    if environment["device"] == "cpu":
        print_status(f"The {environment['backend']} backend uses no GPU, so the CPU is compared with itself.")
    results: dict[str, dict[str, Any]] = {}
    for name in names:
        print_status(f"Checking {name} on {environment['device']}.")
        try:
            report = device_check.check_architecture(name)
        except Exception as error:  # A broken GPU installation is what this command reports.
            results[name] = {"passed": False, "error": f"{type(error).__name__}: {error}"}
        else:
            figures = {key: _round_significant(value) for key, value in dataclasses.asdict(report).items()}
            results[name] = {"passed": report.passed} | figures
    passed = all(result["passed"] for result in results.values())
    print(json.dumps({"passed": passed} | environment | {"architectures": results}, indent=2))
    raise typer.Exit(0 if passed else 1)


def _round_significant(value: float) -> float | None:
    """Keep three significant digits. JSON has no NaN."""
    return float(f"{value:.3g}") if math.isfinite(value) else None
