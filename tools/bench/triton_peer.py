"""Times Triton over loopback gRPC, for compare.py. Prints the median ms and the images a second.

The server on PyPI has only the Python backend, so one model holds the whole pipeline, with the
folds on ONNX Runtime in int8.
"""

import os
import socket
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tritonclient.grpc as client
from compare import CORES, load
from eager import median_milliseconds
from peers import onnx_runtime_int8
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig

HOST = "127.0.0.1"


def free_port() -> int:
    with closing(socket.create_server((HOST, 0))) as probe:
        return int(probe.getsockname()[1])


def bind(triton: Triton, name: str, segment: Callable[[bytes], Any], instances: int) -> None:
    def infer(requests: list[Any]) -> list[dict[str, Any]]:
        return [{"mask": segment(request["file"].tobytes())} for request in requests]

    triton.bind(
        name,
        [infer] * instances,
        inputs=[Tensor((-1,), np.uint8, "file")],
        outputs=[Tensor((-1, -1), np.bool_, "mask")],
        config=ModelConfig(batching=False),
    )


def main() -> None:
    warnings.filterwarnings("ignore", module="pytriton")
    cv2.setNumThreads(0)
    files = [Path(name).read_bytes() for name in sys.argv[2:]]
    networks, pipeline, samples = load(Path(sys.argv[1]), files)
    folds = [onnx_runtime_int8(network, samples)(1) for network in networks]
    in_turn = partial(pipeline.segment, folds=folds)
    os.environ["LD_LIBRARY_PATH"] = f"{sys.base_prefix}/lib"  # The backend needs libpython.
    port = free_port()
    config = TritonConfig(grpc_address=HOST, grpc_port=port, allow_http=False, allow_metrics=False)
    with (
        ThreadPoolExecutor(CORES) as pool,
        ThreadPoolExecutor(8) as callers,
        Triton(config=config) as triton,
    ):
        bind(triton, "latency", partial(in_turn, each=pool.map), 1)
        bind(triton, "throughput", in_turn, CORES)
        triton.run()
        server = client.InferenceServerClient(f"{HOST}:{port}")

        def call(model: str, file: bytes) -> Any:
            tensor = client.InferInput("file", [len(file)], "UINT8")
            tensor.set_data_from_numpy(np.frombuffer(file, np.uint8))
            return server.infer(model, [tensor]).as_numpy("mask")

        if not np.array_equal(call("latency", files[0]), in_turn(files[0])):
            sys.exit("Triton's mask is not the pipeline's")
        latency = median_milliseconds(partial(call, "latency"), files)
        list(callers.map(partial(call, "throughput"), files[:8]))
        start = time.perf_counter()
        list(callers.map(partial(call, "throughput"), files))
        rate = len(files) / (time.perf_counter() - start)
    print(latency, max(1000 / latency, rate))  # After the server's own last line.


if __name__ == "__main__":
    main()
