"""An ONNX model, run by ONNX Runtime."""

import ast
import os
from typing import Any

import numpy as np

from tracker.detect.boxes import PERSON, Boxes
from tracker.detect.layouts import layout_of
from tracker.errors import InputError

GREY = 114  # both makers pad a picture with this
USUAL_SIDE_PX, LARGEST_SIDE_PX = 640, 4096
# In order of choice. Those that are left out either call a remote service or build for minutes before they start.
PROVIDERS = ("CUDA", "MIGraphX", "ROCM", "Dml", "CoreML", "CPU")
ONLY_FATAL = 4


class Network:
    """A model that cannot be used raises ValueError, with the reason."""

    def __init__(self, model: bytes) -> None:
        self._session = _open_session(model)
        inputs, metadata = self._session.get_inputs(), self._session.get_modelmeta().custom_metadata_map
        if len(inputs) != 1 or len(shape := inputs[0].shape) != 4 or shape[1] != 3:
            raise ValueError(f"it takes {' and '.join(str(tuple(each.shape)) for each in inputs) or 'nothing'}")
        self._input, self._type = inputs[0].name, np.float16 if inputs[0].type == "tensor(float16)" else np.float32
        try:
            free = ast.literal_eval(metadata.get("imgsz", str([USUAL_SIDE_PX] * 2)))
            height, width = (side if isinstance(side, int) else int(free[k]) for k, side in enumerate(shape[2:]))
            if max(height, width) > LARGEST_SIDE_PX:
                raise ValueError(f"its picture has a side of over {LARGEST_SIDE_PX} pixels")
            output = self._run(np.zeros((1, 3, height, width)))
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise ValueError(f"it does not run ({_brief(error)})") from None
        self.size = width, height
        self._layout = layout_of(output, self.size, metadata)
        self.knows_people = bool(self._layout.kinds[:, PERSON].any())

    def boxes(self, bgr: np.ndarray) -> Boxes:
        """In a picture of its own size."""
        return self._layout.boxes(self._run(self._layout.tensor(bgr)))

    def _run(self, tensor: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {self._input: tensor.astype(self._type, copy=False)})[0])


def _open_session(model: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read as the library starts
    try:
        import onnxruntime
    except ImportError:
        raise InputError("--detector needs ONNX Runtime: pip install 'roadshape[detector]'") from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Sums that are shared among threads round differently, and the log would depend on the number of cores.
    options.intra_op_num_threads, options.log_severity_level = 1, ONLY_FATAL
    wanted, installed = (f"{name}ExecutionProvider" for name in PROVIDERS), onnxruntime.get_available_providers()
    try:
        return onnxruntime.InferenceSession(
            model, options, [name for name in wanted if name in installed], enable_fallback=False
        )
    except Exception as error:
        raise ValueError(f"ONNX Runtime cannot load it ({_brief(error)})") from None


def _brief(error: Exception) -> str:
    return " ".join(str(error).split(" : ")[-1].split())[:200].rstrip(".")
