"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app
from handgcn_zoo.utils.filesystem import check_overwrite


@app.command()
def export(
    model: common.KerasModel,
    output_path: Annotated[Path, typer.Argument(metavar="OUT", help="Ends in .onnx or .tflite.")],
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Write a model as one ONNX or LiteRT file, checked against Keras."""
    check_overwrite(output_path, overwrite)
    from handgcn_zoo.export.exporter import export_litert, export_onnx
    from handgcn_zoo.presets.registry import find_official_directory

    source = model if find_official_directory(model) else common.open_keras_model(model)
    export_model = export_litert if output_path.suffix.lower() == ".tflite" else export_onnx
    max_difference = export_model(source, output_path, overwrite=overwrite)
    megabytes = output_path.stat().st_size / 1e6
    print(f"{output_path}: {megabytes:.1f} MB; it and Keras differ by at most {max_difference:.0e}")
