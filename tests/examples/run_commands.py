"""`python -m tests.examples.run_commands JOBS.json` runs commands in one process, so that Keras starts once.

The file maps each working directory to its commands. The output maps it to the failures there, as JSON.
"""

import io
import json
import os
import shlex
import sys
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from handgcn_zoo.cli import main
from handgcn_zoo.cli.backend import start_keras
from handgcn_zoo.export import cache
from tests.examples.fakes import install_fake_devices
from tests.support import format_set_options

SHORT_TRAINING = {"training.epochs": 1, "training.passes": 1, "training.warmup_epochs": 0}
SMALL_STDA_GCN = {"model.frames": 8, "model.arguments.width": 8}
SMALL_NETWORKS = {
    "paper/stda_gcn": SMALL_STDA_GCN,
    "stda_gcn": SMALL_STDA_GCN | {"training.precision": "float32"},
    "mine.yaml": SMALL_STDA_GCN,
    "paper/hg_gcn": {"model.frames": 8, "model.arguments.width": 8, "model.arguments.blocks": 1},
    "zoo/hp_gcn_live": {"model.arguments.dilations": [1]},
}


def get_extra_arguments(arguments):
    """Return the arguments that shorten a command. They follow its own, and so take precedence."""
    match arguments:
        case ["train", recipe, *_]:
            overrides = SHORT_TRAINING | {"training.devices": 1}
            if not recipe.startswith("stda_gcn"):  # The preset's fusion needs its three streams.
                overrides["model.streams"] = ["joint"]
            for prefix, network_overrides in SMALL_NETWORKS.items():
                if recipe.startswith(prefix):
                    overrides |= network_overrides
            needs_fold = "dhg" in recipe and "--fold" not in arguments  # Otherwise it trains 20 folds.
            fold_arguments = ["--fold", "1"] if needs_fold else []
            seed_arguments = ["--seeds", "1"] if "_table" in recipe else []
            return format_set_options(overrides) + fold_arguments + seed_arguments
        case ["finetune", *_]:
            return format_set_options(SHORT_TRAINING | {"steps": [1, 1]})
        case ["benchmark", *_]:
            return ["--seconds", "0", "--no-training"]
        case ["check", *_]:
            return ["hp_gcn"]
    return []


def run_command(command):
    """Run one line of shell, which may end in `> FILE`, and return its stderr if it fails."""
    arguments = shlex.split(command, comments=True)[1:]
    output_path = os.devnull
    if ">" in arguments:
        *arguments, _, output_path = arguments
    sys.argv = ["handgcn", *arguments, *get_extra_arguments(arguments)]
    # `--backend` sets a variable, which must not reach the next command.
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr, patch.dict(os.environ):
        try:
            main()
        except SystemExit as exit_request:
            if exit_request.code:
                return f"Exit status {exit_request.code}: {stderr.getvalue()[-2000:]}"
        except Exception:
            return traceback.format_exc()
    Path(output_path).write_text(stdout.getvalue(), encoding="utf-8")
    return None


install_fake_devices()
start_keras()
cache.get_cached_export = lambda name: None  # An export takes longer than the prediction that it would speed up.
# One training step cannot pass this check, which has a test of its own.
patch("handgcn_zoo.tasks.spotting.task.check_clips_are_spotted").start()
failures = {}
for directory, commands in json.loads(Path(sys.argv[1]).read_text()).items():
    with chdir(directory):
        errors = {command: run_command(command) for command in commands}
    failures[directory] = [f"{command}\n{error}" for command, error in errors.items() if error]
print(json.dumps(failures))
