"""`python -m tests.examples.run_script FILE` runs an example as written, with fake devices and a short fine-tune."""

import runpy
import sys
from contextlib import suppress

import handgcn_zoo as zoo
from tests.examples.fakes import install_fake_devices


def finetune_briefly(*arguments, **options):
    from handgcn_zoo.training.finetuning import finetune  # Late, because an example may select the backend.

    return finetune(*arguments, **options, overrides={"steps": [4, 4], "training.epochs": 1})


zoo.finetune = finetune_briefly
install_fake_devices()
with suppress(KeyboardInterrupt):  # The end of the fake camera's stream.
    runpy.run_path(sys.argv.pop(1), run_name="__main__")
