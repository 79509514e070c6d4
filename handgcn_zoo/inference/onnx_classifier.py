"""Running an exported file with ONNX Runtime, without Keras."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.step_protocol import classify_by_steps
from handgcn_zoo.presets.manifest import read_spec
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.imports import import_optional
from handgcn_zoo.utils.typing import Array

MAX_FLOPS_PER_CALL = 2e9
"""Limits the batch size of a large network, and with it the memory."""
DEFAULT_FLOPS_PER_CLIP = 1e9
_STEP_OUTPUT_NAMES = ["events", "next_state", "probabilities"]


class _SessionConfig(NamedTuple):
    """What recreates a session. It includes the file's content, because another process may not find the path."""

    path: str
    content: bytes
    thread_count: int
    providers: list[str]


class OnnxClassifier(Classifier):
    """A file from `export_onnx`, with the same `classify`, `classify_batch` and `labels` as the Keras model.

    Args:
        path: The `.onnx` file.
        threads: ONNX Runtime's thread count. 0 uses its default.
        providers: Its execution providers, such as `["CUDAExecutionProvider"]`.
    """

    def __init__(self, path: PathLike, threads: int = 0, providers: Sequence[str] = ("CPUExecutionProvider",)) -> None:
        if not Path(path).is_file():
            raise HandGCNError(f"{path} does not exist. `handgcn export MODEL {path}` writes it.")
        self.__setstate__(_SessionConfig(str(path), Path(path).read_bytes(), threads, list(providers)))

    def __getstate__(self) -> _SessionConfig:
        return self._config

    def __setstate__(self, config: _SessionConfig) -> None:
        self._config = config
        runtime = import_optional("onnxruntime", "")
        with add_error_context(config.path):
            self.session = _create_session(runtime, config)
            self._read_metadata()

    def _read_metadata(self) -> None:
        metadata = self.session.get_modelmeta().custom_metadata_map
        if "spec" not in metadata:
            raise HandGCNError('its metadata has no "spec" with the labels. Expected a file from `handgcn export`.')
        try:
            self.spec = read_spec(metadata["spec"], int(metadata["format_version"]))
            flops_per_clip = float(metadata.get("flops", DEFAULT_FLOPS_PER_CLIP))
            self._max_batch_size = max(int(MAX_FLOPS_PER_CALL / flops_per_clip), 1)
        except HandGCNError, ValidationError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError) as error:
            raise HandGCNError(f"its metadata is damaged ({error!r}). Export the model again.") from error

    def predict_probabilities(self, batch: Array) -> Array:
        """Run the network on prepared clips."""
        if self.spec.streaming:
            return classify_by_steps(self.run_step, batch, self.labels)
        probabilities = []
        for start in range(0, len(batch), self._max_batch_size):
            clips = batch[start : start + self._max_batch_size]
            probabilities.append(self.session.run(None, {"clips": clips})[0])
        return np.concatenate(probabilities)

    def run_step(self, inputs: dict[str, Array], state: Array | None) -> dict[str, Array]:
        """Advance a streaming model by the frames of `inputs`."""
        if state is None:
            input_shapes = {node.name: node.shape for node in self.session.get_inputs()}
            state = np.zeros(input_shapes["state"], np.float32)
        outputs = self.session.run(_STEP_OUTPUT_NAMES, inputs | {"state": state})
        return dict(zip(_STEP_OUTPUT_NAMES, outputs, strict=True))


def _create_session(runtime: Any, config: _SessionConfig) -> Any:
    # The host program may have imported ONNX Runtime first, with telemetry enabled.
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = config.thread_count
    # Threads that spin between a camera's frames would take a core from the landmarker.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return runtime.InferenceSession(config.content, options, config.providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise HandGCNError(f"damaged, or not an ONNX file: {error}") from error
