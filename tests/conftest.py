import os
from pathlib import Path

import pytest
from hypothesis import settings

import handgcn_zoo as zoo
from handgcn_zoo.presets.registry import find_shipped_export
from tests import support

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# On a GPU, JAX multiplies in TensorFloat-32 by default, which is coarser than the tests' tolerances.
os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    os.environ["HANDGCN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def find_recorded():
    """Return a function that finds a recorded file, and skips the test if it is missing."""

    def find_path(name):
        path = Path(os.environ.get("HANDGCN_TEST_DATA", "unset")) / name
        if not path.exists():
            pytest.skip(f"needs recorded data: set HANDGCN_TEST_DATA to a directory that holds {name}")
        return path.resolve()

    return find_path


@pytest.fixture(scope="session")
def shrec(find_recorded):
    return find_recorded("data/HandGestureDataset_SHREC2017.tar.gz")


@pytest.fixture(scope="session")
def shrec_test(shrec):
    return zoo.datasets.shrec17(shrec, "test", 14)


@pytest.fixture(scope="session")
def small_shrec(tmp_path_factory):
    return support.write_shrec(tmp_path_factory.mktemp("shrec"))


@pytest.fixture(scope="session")
def small_dhg(tmp_path_factory):
    return support.write_dhg(tmp_path_factory.mktemp("dhg"))


@pytest.fixture(scope="session")
def lite_model():
    return zoo.load("hp_gcn_lite_shrec14")


@pytest.fixture(scope="session")
def get_export_path(tmp_path_factory):
    """Return a function that returns a preset's ONNX file, exporting each once."""
    directory = tmp_path_factory.mktemp("onnx")

    def get_path(name):
        if shipped_path := find_shipped_export(name):
            return shipped_path
        if not (directory / f"{name}.onnx").exists():
            zoo.export_onnx(name, directory / f"{name}.onnx")
        return directory / f"{name}.onnx"

    return get_path
