"""Each peer's way to run a network as fast as it can."""

import logging
import tempfile
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnx
import onnxruntime
import openvino
import torch
from export_onnx import to_onnx
from layers import Conv, Floats, Network
from onnxruntime import quantization
from torch.nn import functional

# From an input to the logits. Thread-safe.
Runner = Callable[[Floats], Floats]
# From the number of threads for one run.
Compiler = Callable[[int], Runner]
# From a network and inputs to calibrate it on.
Peer = Callable[[Network, list[Floats]], Compiler]

nncf.set_log_level(logging.ERROR)
logging.disable(logging.WARNING)
warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)  # The weights are constants.


def onnx_runtime_of(model: bytes) -> Compiler:
    def compile_for(threads: int) -> Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Ten sessions' idle threads would spin on the same cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(model, options)
        return lambda image: np.asarray(session.run(None, {"image": image})[0])

    return compile_for


def onnx_runtime(network: Network, _samples: list[Floats]) -> Compiler:
    return onnx_runtime_of(to_onnx(network).SerializeToString())


def onnx_runtime_int8(network: Network, samples: list[Floats]) -> Compiler:
    feeds = ({"image": sample} for sample in samples)

    class Reader:
        def get_next(self) -> dict[str, Floats] | None:
            return next(feeds, None)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fold.onnx")
        onnx.save(to_onnx(network), path)
        quantization.quantize_static(
            path,
            path,
            Reader(),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,
        )
        return onnx_runtime_of(path.read_bytes())


def openvino_of(model: openvino.Model) -> Compiler:
    def compile_for(threads: int) -> Runner:
        # With one thread a run, several runs go side by side in streams of their own.
        hint = "THROUGHPUT" if threads == 1 else "LATENCY"
        compiled = openvino.Core().compile_model(model, "CPU", {"PERFORMANCE_HINT": hint})
        local = threading.local()

        def run(image: Floats) -> Floats:
            if not hasattr(local, "request"):
                local.request = compiled.create_infer_request()
            return np.asarray(local.request.infer(image, share_inputs=True)[0])

        return run

    return compile_for


def to_openvino(network: Network) -> openvino.Model:
    return openvino.Core().read_model(to_onnx(network).SerializeToString())


def openvino_default(network: Network, _samples: list[Floats]) -> Compiler:
    return openvino_of(to_openvino(network))


def openvino_int8(network: Network, samples: list[Floats]) -> Compiler:
    data = nncf.Dataset(samples)
    return openvino_of(nncf.quantize(to_openvino(network), data, subset_size=len(samples)))


class TorchFold(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = network.layers

    def forward(self, image: Any) -> Any:
        values = [image.contiguous(memory_format=torch.channels_last)]
        for layer in self.layers:
            x, conv = values[layer.inputs[0]], layer.op
            if not isinstance(conv, Conv):
                values.append(functional.interpolate(x, scale_factor=2))
                continue
            kernel = torch.tensor(conv.kernel).contiguous(memory_format=torch.channels_last)
            padding = conv.kernel.shape[-1] // 2
            x = torch.conv2d(
                x, kernel, torch.tensor(conv.bias), conv.stride, padding, 1, conv.groups
            )
            if conv.residual is not None:
                x = x.add_(values[conv.residual])
            values.append(x if conv.leak is None else x.relu_())
        return values[-1]


def pytorch(network: Network, samples: list[Floats]) -> Compiler:
    """Traced and frozen, so that a run holds no interpreter lock."""
    traced = torch.jit.trace(TorchFold(network).eval(), torch.from_numpy(samples[0]))
    frozen = torch.jit.optimize_for_inference(traced)

    def compile_for(threads: int) -> Runner:
        def run(image: Floats) -> Floats:
            if torch.get_num_threads() != threads:
                torch.set_num_threads(threads)
            with torch.inference_mode():
                return np.asarray(frozen(torch.from_numpy(image)))

        return run

    return compile_for


PEERS: dict[str, Peer] = {
    "PyTorch fp32": pytorch,
    "ONNX Runtime fp32": onnx_runtime,
    "ONNX Runtime int8": onnx_runtime_int8,
    "OpenVINO default": openvino_default,
    "OpenVINO int8": openvino_int8,
}
