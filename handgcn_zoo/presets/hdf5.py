"""Named arrays in an HDF5 file: a preset's weights, or a checkpoint."""

import io
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array


def cast_for_storage(arrays: Mapping[str, Array], half: bool) -> dict[str, Array]:
    """Return arrays as a preset stores them. With `half`, kernels are float16; vectors hold variances and never are."""
    return {name: array.astype(np.float16) if half and array.ndim > 1 else array for name, array in arrays.items()}


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Write arrays by name."""
    # After a failed write HDF5 cannot close its file, and crashes the process. So it writes to memory only.
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array)
    path.write_bytes(buffer.getbuffer())


def read_arrays(path: Path) -> dict[str, Array]:
    """Return every array that is stored in the file itself."""
    arrays = {}

    def collect_array(name: str | bytes, item: object) -> None:
        # HDF5 can point at other files on the reader's machine. `visititems` follows no links; these are the rest.
        if isinstance(item, h5py.Dataset) and not item.is_virtual and not item.external:
            arrays[str(name)] = np.asarray(item[()])  # h5py passes a name that is not UTF-8 as bytes.

    try:
        with h5py.File(path, "r") as file:
            file.visititems(collect_array)
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, MemoryError) as error:
        raise HandGCNError(f"{path} is damaged or no HDF5 file: {error}") from error
    return arrays
