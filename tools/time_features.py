"""Time each feature as a whole process, through the command line and through Python, on growing inputs.

python tools/time_features.py SHREC17 [FEATURE...]
"""

import contextlib
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from handgcn_zoo.presets.model_card import format_table
from handgcn_zoo.skeletons.labels import GESTURES

FILE_COUNTS = (1, 1000, 10_000)
CLIP_COUNTS = (70, 1000, 10_000)
FRAME_COUNTS = (60, 10_000, 100_000)
_PREDICT_TEMPLATE = "{}.classify_batch(map(zoo.read_clip, glob('SIZE/*/*')))"
FEATURES: dict[str, tuple[tuple[int, ...], str | None, str]] = {
    "read": (FILE_COUNTS, None, "zoo.datasets.from_folder('SIZE')"),
    "predict-onnx": (
        FILE_COUNTS,
        "predict hp.onnx SIZE/*/*",
        _PREDICT_TEMPLATE.format("zoo.OnnxClassifier('hp.onnx')"),
    ),
    "predict-keras": (
        FILE_COUNTS,
        "predict hp_gcn_shrec14 SIZE/*/* --backend tensorflow",
        _PREDICT_TEMPLATE.format("zoo.load('hp_gcn_shrec14')"),
    ),
    "evaluate-onnx": (
        FILE_COUNTS,
        "evaluate hp.onnx --data SIZE",
        "zoo.evaluate(zoo.OnnxClassifier('hp.onnx'), zoo.datasets.from_folder('SIZE'))",
    ),
    "finetune": (
        CLIP_COUNTS,
        "finetune hp_gcn_shrec28 SIZE --out tuned --overwrite --set holdout=0",
        "zoo.finetune('hp_gcn_shrec28', 'SIZE', out='tuned', overwrite=True, holdout=0)",
    ),
    "finetune-live": (
        CLIP_COUNTS,
        "finetune hp_gcn_live SIZE --out tuned --overwrite --set holdout=0",
        "zoo.finetune('hp_gcn_live', 'SIZE', out='tuned', overwrite=True, holdout=0)",
    ),
    "watch": (FRAME_COUNTS, "watch hp_gcn_live SIZE.txt", "list(zoo.watch('SIZE.txt'))"),
    "export": (
        (1,),
        "export hp_gcn_shrec14 out.onnx --overwrite",
        "zoo.export_onnx('hp_gcn_shrec14', 'out.onnx', overwrite=True)",
    ),
}
"""Each feature's input sizes, its command and its Python."""


def main(shrec: Path, features: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Print a table of seconds and peak memory. SHREC is the unpacked dataset."""
    files_by_gesture = [
        sorted(shrec.resolve().glob(f"gesture_{number}/*/*/*/skeletons_world.txt")) for number in range(1, 15)
    ]
    handgcn = f"{shlex.quote(sys.executable)} -m handgcn_zoo"
    rows = []
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_inputs(files_by_gesture)
        measure_command(f"{handgcn} export hp_gcn_shrec14 hp.onnx")
        for name in features or FEATURES:
            sizes, command, code = FEATURES[name]
            script = f"from glob import glob\nimport handgcn_zoo as zoo\n{code}"
            command_lines = {"command": f"{handgcn} {command}"} if command else {}
            command_lines["Python"] = shlex.join([sys.executable, "-c", script])
            for interface, command_line in command_lines.items():
                cells = [measure_command(command_line.replace("SIZE", str(size))) for size in sizes]
                rows.append([name, interface, *cells])
    print(format_table(["Feature", "Through", "Small", "Large", "Ten times that"], rows))


def write_inputs(files_by_gesture: list[list[Path]]) -> None:
    """Write directories of labelled clips and long streams, cycling through the dataset."""
    clips: list[tuple[str, Path]] = []
    for files in zip(*files_by_gesture, strict=True):
        clips += zip(GESTURES, files, strict=True)
    for size in {*FILE_COUNTS, *CLIP_COUNTS}:
        for index, (label, file) in zip(range(size), itertools.cycle(clips)):
            Path(f"{size}/{label}").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, f"{size}/{label}/{index}.txt")
    for size in FRAME_COUNTS:
        texts = (file.read_text() for _, file in itertools.cycle(clips))
        lines = itertools.chain.from_iterable(text.splitlines(keepends=True) for text in texts)
        with Path(f"{size}.txt").open("w") as stream:
            stream.writelines(itertools.islice(lines, size))


def measure_command(command_line: str) -> str:
    """Run a shell line, and return its time and the peak memory of its largest process."""
    start_time = time.perf_counter()
    process = subprocess.Popen(command_line, shell=True, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command_line}")
    return f"{time.perf_counter() - start_time:.1f} s, {usage.ru_maxrss // 1024:,} MB"


if __name__ == "__main__":
    typer.run(main)
