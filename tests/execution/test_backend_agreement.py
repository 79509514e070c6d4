from pathlib import Path

import numpy as np

from tests.support import run_python


def test_members_finetune_to_equal_weights_on_all_backends(tmp_path):
    changes = {}
    for backend in ("tensorflow", "jax", "torch"):
        path = tmp_path / f"{backend}.npz"
        process = run_python(Path(__file__).with_name("finetune_members.py"), path, KERAS_BACKEND=backend)
        assert process.returncode == 0, process.stderr[-3000:]
        changes[backend] = dict(np.load(path))
    assert len(changes["tensorflow"]) == 8
    for case, expected in changes["tensorflow"].items():
        for backend in ("jax", "torch"):
            error = np.linalg.norm(changes[backend][case] - expected) / np.linalg.norm(expected)
            assert error < 0.01, (case, backend)
