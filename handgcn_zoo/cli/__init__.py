"""The `handgcn` command. Results go to stdout, progress and errors to stderr."""

import io
import os
import sys

# Importing a module registers its commands.
from handgcn_zoo.cli import (  # noqa: F401
    benchmark,
    check,
    demo,
    evaluation,
    export,
    inspection,
    listing,
    plot,
    prediction,
    record,
    training,
    watch,
)
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.output import install_log_handler, print_error
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.imports import create_missing_extra_error

_BACKEND_EXTRAS = {"jax": "jax", "torch": "torch", "tensorflow": ""}


def main() -> None:
    """Run the command line. Bad input ends in one message, not a traceback."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GLOG_minloglevel", "2")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console encoding may lack a label's characters.
            stream.reconfigure(errors="backslashreplace")
    install_log_handler()
    try:
        app(prog_name="handgcn")
    except (HandGCNError, OSError) as error:
        print_error(error)
        sys.exit(1)
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _BACKEND_EXTRAS:
            raise
        print_error(f"{create_missing_extra_error(module, _BACKEND_EXTRAS[module])}\nOr choose another --backend.")
        sys.exit(1)
