"""`benchmark`."""

import dataclasses
from typing import Annotated, Any

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.backend import retain_freed_memory
from handgcn_zoo.cli.common import app


@app.command()
def benchmark(
    model: common.Model,
    seconds: Annotated[float, typer.Option(min=0, help="Time spent on each figure.")] = 2.0,
    training: Annotated[bool, typer.Option(help="Time a training step too.")] = True,
    as_json: common.Json = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Time a model on this machine: load, first call, one clip, batches, training step, memory."""
    from handgcn_zoo.diagnostics.benchmark import run_benchmark

    is_onnx = model.lower().endswith(".onnx")
    open_model = common.open_model if is_onnx else common.open_keras_model
    if training and not is_onnx:
        retain_freed_memory()
    timings = run_benchmark(lambda: open_model(model), seconds, training)
    figures: dict[str, Any] = {"model": model}
    for name, value in dataclasses.asdict(timings).items():
        if value is not None:
            figures[name] = round(value, 3) if isinstance(value, float) else value
    common.print_figures(figures, as_json)
