"""Writes a bundle's folds as DIR/fold-N.onnx, in fp32. Needs the packages onnx and numpy.

The input is the scan's standard scores, padded with 0. The output is logits at a quarter of its
resolution. If the manifest says mirror_odd_folds, the odd folds are meant to see it mirrored.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from layers import DEFAULT_BUNDLE, Conv, Network, read_folds
from onnx import helper, numpy_helper


def to_onnx(network: Network) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def node(op: str, inputs: list[str], **attributes: object) -> str:
        nodes.append(helper.make_node(op, inputs, [f"{op}{len(nodes)}"], **attributes))
        return f"{op}{len(nodes) - 1}"

    def constant(values: object) -> str:
        name = f"constant{len(constants)}"
        constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def convolve(x: str, conv: Conv) -> str:
        strides = [conv.stride] * 2
        if conv.transposed:
            kernel = constant(conv.kernel.swapaxes(0, 1))
            return node("ConvTranspose", [x, kernel, constant(conv.bias)], strides=strides)
        x = node(
            "Conv",
            [x, constant(conv.kernel), constant(conv.bias)],
            strides=strides,
            pads=[conv.kernel.shape[-1] // 2] * 4,
            group=conv.groups,
        )
        if conv.residual is not None:
            x = node("Add", [x, values[conv.residual]])
        if conv.leak is None:
            return x
        return node("LeakyRelu", [x], alpha=conv.leak) if conv.leak else node("Relu", [x])

    values = ["image"]
    for layer in network.layers:
        inputs = [values[i] for i in layer.inputs]
        if isinstance(layer.op, Conv):
            values.append(convolve(inputs[0], layer.op))
        elif layer.op == "upsample":
            values.append(
                node(
                    "Resize",
                    [inputs[0], "", constant([1, 1, 2, 2])],
                    coordinate_transformation_mode="asymmetric",
                    nearest_mode="floor",
                )
            )
        elif layer.op == "pool":
            values.append(node("MaxPool", inputs, kernel_shape=[2, 2], strides=[2, 2]))
        else:
            values.append(node("Concat", inputs, axis=1))
    nodes[-1].output[0] = "logits"

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, network.shape)
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, "fold", [image], [logits], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", metavar="DIR", type=Path)
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    options = parser.parse_args()
    try:
        folds = read_folds(options.bundle)
        options.out.mkdir(parents=True, exist_ok=True)
        for number, fold in enumerate(folds):
            onnx.save(to_onnx(fold), options.out / f"fold-{number}.onnx")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Wrote {len(folds)} folds to {options.out}")


if __name__ == "__main__":
    main()
