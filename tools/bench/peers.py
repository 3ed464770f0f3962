"""Each peer's way to run a network as fast as it can."""

import logging
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import nncf
import numpy as np
import onnx
import onnxruntime
import openvino
import torch
from eager import TorchFold
from export_onnx import to_onnx
from layers import Floats, Network
from onnxruntime import quantization

# From an input to the logits. Thread-safe.
Runner = Callable[[Floats], Floats]
# From the number of threads for one run.
Compiler = Callable[[int], Runner]
# From a network and inputs to calibrate it on.
Peer = Callable[[Network, list[Floats]], Compiler]

nncf.set_log_level(logging.ERROR)
logging.disable(logging.WARNING)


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
