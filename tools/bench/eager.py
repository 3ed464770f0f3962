"""Times a default fold in PyTorch's eager mode: one image, or with --train a training step."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from layers import DEFAULT_BUNDLE, Conv, Network, read_folds
from torch import nn
from torch.nn import functional

BATCH = 12  # As in the recipes.


def module_of(conv: Conv, batch_norm: bool) -> Any:
    outputs, inputs, side, _ = conv.kernel.shape
    module = nn.Conv2d(
        inputs * conv.groups, outputs, side, conv.stride, side // 2, 1, conv.groups, not batch_norm
    )
    module.weight.data = torch.tensor(conv.kernel)
    if batch_norm:
        return nn.Sequential(module, nn.BatchNorm2d(outputs))
    module.bias.data = torch.tensor(conv.bias)
    return module


class TorchFold(nn.Module):  # type: ignore[misc]
    def __init__(self, network: Network, batch_norm: bool = False) -> None:
        super().__init__()
        self.layers = network.layers
        self.steps = nn.ModuleList(
            module_of(layer.op, batch_norm and layer is not self.layers[-1])
            if isinstance(layer.op, Conv)
            else nn.Upsample(scale_factor=2)
            for layer in self.layers
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Any) -> Any:
        values = [image.to(memory_format=torch.channels_last)]
        for layer, step in zip(self.layers, self.steps, strict=True):
            x = step(values[layer.inputs[0]])
            if isinstance(layer.op, Conv):
                x = x if layer.op.residual is None else x.add_(values[layer.op.residual])
                x = x if layer.op.leak is None else x.relu_()
            values.append(x)
        return values[-1]


def inference(network: Network, device: str) -> Callable[[], object]:
    fold = TorchFold(network).to(device, torch.half).requires_grad_(False)
    image = torch.randn(network.shape)
    return lambda: fold(image.to(device, torch.half)).float().cpu()


def training(network: Network, device: str, bfloat16: bool) -> Callable[[], object]:
    fold = TorchFold(network, batch_norm=True).to(device)
    optimizer = torch.optim.AdamW(fold.parameters(), fused=True)
    images = torch.randn(BATCH, *network.shape[1:])

    def step() -> object:
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            logits = fold(images.to(device))
        enlarged = functional.interpolate(logits.float(), network.shape[2:], mode="bilinear")
        loss = functional.binary_cross_entropy_with_logits(enlarged, torch.zeros_like(enlarged))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def median_milliseconds(run: Callable[[Any], object], inputs: list[Any]) -> float:
    times = []
    for one in inputs[: len(inputs) // 10 + 1] + inputs:
        start = time.perf_counter()
        run(one)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[-len(inputs) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--train", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    network = read_folds(options.bundle)[0]
    runs = {"One fold in fp16": inference(network, options.device)}
    if options.train:
        runs = {
            f"A step of {BATCH} in {name}": training(network, options.device, name == "bfloat16")
            for name in ("fp32", "bfloat16")
        }
    for name, run in runs.items():
        print(f"{name}: {median_milliseconds(lambda call: call(), [run] * 20):.3f} ms")


if __name__ == "__main__":
    main()
