"""Networks as plain layers, which each peer translates for itself."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

DEFAULT_BUNDLE = Path(__file__).resolve().parents[2] / "models/default"
BATCH_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Conv:
    """A convolution with its batch norm folded in, then a sum, then a ReLU."""

    kernel: Floats
    bias: Floats
    stride: int = 1
    groups: int = 1
    residual: int | None = None
    leak: float | None = None  # The ReLU's slope below 0, if there is one.
    transposed: bool = False


@dataclass(frozen=True)
class Layer:
    """Input 0 is the network's, and i + 1 the output of layer i."""

    inputs: list[int]
    op: Conv | Literal["upsample", "pool", "concat"]


@dataclass(frozen=True)
class Network:
    shape: tuple[int, int, int, int]
    layers: list[Layer]

    def operations(self) -> float:
        """Its multiplications and additions, if it has only convolutions and upsampling."""
        sides, total = [self.shape[-1]], 0
        for layer in self.layers:
            side = sides[layer.inputs[0]]
            sides.append(side // layer.op.stride if isinstance(layer.op, Conv) else 2 * side)
            total += 2 * layer.op.kernel.size * sides[-1] ** 2 if isinstance(layer.op, Conv) else 0
        return total


def read_tensors(path: Path) -> dict[str, Floats]:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(
            data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]],
            {"F16": "<f2", "F32": "<f4"}[entry["dtype"]],
        )
        .reshape(entry["shape"])
        .astype(np.float32)
        for name, entry in json.loads(data[8:start]).items()
    }


def read_layer(layer: dict[str, Any], tensors: dict[str, Floats]) -> Layer:
    name, inputs = layer["name"], [layer.get("input", 0)]
    if "upsample" in layer:
        return Layer(inputs, "upsample")
    if "conv" not in layer:
        raise ValueError(f"layer {name}: only the default design of fold can be exported")
    conv = layer["conv"]
    kernel, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    if conv.get("batch_norm"):
        deviation = np.sqrt(tensors[f"{name}.variance"] + BATCH_NORM_EPSILON)
        factor = (tensors[f"{name}.gain"] / deviation).astype(np.float32)
        kernel, bias = kernel * factor[:, None, None, None], bias - tensors[f"{name}.mean"] * factor
    groups = conv["channels"] if conv.get("depthwise") else 1
    leak = conv.get("leak", 0.0) if conv.get("relu") else None
    return Layer(inputs, Conv(kernel, bias, conv["stride"], groups, conv.get("residual"), leak))


def read_segmenter(bundle: Path) -> dict[str, Any]:
    segmenter: dict[str, Any] = json.loads((bundle / "manifest.json").read_text())["segmenter"]
    return segmenter


def read_folds(bundle: Path) -> list[Network]:
    folds = read_segmenter(bundle)["folds"]
    side = folds["graph"]["input_side"]
    weights = (read_tensors(bundle / file["name"]) for file in folds["networks"])
    return [
        Network((1, 1, side, side), [read_layer(one, tensors) for one in folds["graph"]["layers"]])
        for tensors in weights
    ]


def random_conv(inputs: int, outputs: int, side: int, **settings: Any) -> Conv:
    kernel = np.random.default_rng(1).standard_normal((outputs, inputs, side, side), np.float32)
    kernel *= np.sqrt(2 / kernel[0].size)
    return Conv(kernel, np.zeros(outputs, np.float32), **settings)


def published_unet() -> Network:
    """At full width. Its weights are random, which does not change its speed."""
    layers: list[Layer] = []

    def convolve_twice(inputs: int, outputs: int) -> int:
        for width in (inputs, outputs):
            layers.append(Layer([len(layers)], random_conv(width, outputs, 3, leak=0.1)))
        return len(layers)

    skips = [convolve_twice(1, 64)]
    for width in (64, 128, 256, 512):
        layers.append(Layer([len(layers)], "pool"))
        skips.append(convolve_twice(width, 2 * width))
    for width, skip in zip((512, 256, 128, 64), skips[-2::-1], strict=True):
        layers.append(
            Layer([len(layers)], random_conv(2 * width, width, 2, stride=2, transposed=True))
        )
        layers.append(Layer([len(layers), skip], "concat"))
        convolve_twice(2 * width, width)
    layers.append(Layer([len(layers)], random_conv(64, 1, 1)))
    return Network((1, 1, 208, 208), layers)
