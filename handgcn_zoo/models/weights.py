"""A Keras model's weights under names that are the same each time it is built."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import keras
import numpy as np

from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

MEMBER_SCOPE_PREFIX = "member-"
"""Each member is built in a name scope of this prefix, its name and a number that is unique in the process. Variables
that share a path hide each other from PyTorch's `parameters`, `state_dict` and `zero_grad`."""


def name_variables(variables: Iterable[keras.Variable], remove_member_scope: bool = False) -> dict[str, keras.Variable]:
    """Return `variables` by path. Keras numbers unnamed layers through the process; here they count from the first."""
    variables_by_name = {}
    name_counts = Counter[str]()
    for variable in variables:
        name = re.sub(r"_\d+(?=/|$)", "", variable.path)
        if remove_member_scope:
            name = re.sub(rf"\b{MEMBER_SCOPE_PREFIX}\w+/", "", name)
        name_counts[name] += 1
        if name_counts[name] > 1:
            name = f"{name}#{name_counts[name]}"
        variables_by_name[name] = variable
    return variables_by_name


def get_named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """Return the weights under the names that presets and checkpoints store."""
    return name_variables(model.weights, remove_member_scope=True)


def assign_weights(variables: Mapping[str, keras.Variable], arrays: Mapping[str, Array]) -> None:
    """Assign `arrays` to `variables` by name. Both must have the same names and shapes."""
    expected = {name: tuple(variable.shape) for name, variable in variables.items()}
    actual = {name: array.shape for name, array in arrays.items()}
    for name in sorted(expected | actual):
        if expected.get(name) != actual.get(name):
            raise HandGCNError(
                f"the weights do not fit: {name} is {actual.get(name, 'missing')} in the stored weights and "
                f"{expected.get(name, 'absent')} in the model."
            )
    for name, variable in variables.items():
        variable.assign(arrays[name].astype(variable.dtype))


def compute_weights_fingerprint(weights: Iterable[keras.Variable]) -> str:
    """Return a hash that changes with any value. It ignores their order, which freezing a layer can change."""
    digests = sorted(hashlib.sha256(np.asarray(weight.numpy()).tobytes()).digest() for weight in weights)
    return hashlib.sha256(b"".join(digests)).hexdigest()
