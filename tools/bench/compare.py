"""Times Sonofold beside other serving stacks, on the same weights, images and cores."""

import argparse
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from eager import median_milliseconds
from layers import (
    DEFAULT_BUNDLE,
    Floats,
    Layer,
    Network,
    published_unet,
    random_conv,
    read_folds,
    read_segmenter,
)
from peers import PEERS, Compiler
from pipeline import Pipeline

CORES = len(os.sched_getaffinity(0))
SONOFOLD = DEFAULT_BUNDLE.parents[1] / "build/bin/sonofold"
TRITON_PYTHON = DEFAULT_BUNDLE.parents[1] / ".env-bench/triton/bin/python"
INT8_PEERS = {name: peer for name, peer in PEERS.items() if name.endswith("int8")}


@dataclass(frozen=True)
class Speed:
    milliseconds: float  # The median, one image at a time.
    images_a_second: float
    fold_milliseconds: float = 0  # Of those, in Sonofold's folds.


def load(bundle: Path, files: list[bytes]) -> tuple[list[Network], Pipeline, list[Floats]]:
    """The bundle's folds, the pipeline round them, and inputs to calibrate them on."""
    folds, segmenter = read_folds(bundle), read_segmenter(bundle)
    pipeline = Pipeline(
        folds[0].shape[-1], segmenter["max_stretch"], segmenter.get("mirror_odd_folds", False)
    )
    return folds, pipeline, [pipeline.prepare(file)[0] for file in files[:8]]


def time_peer(pipeline: Pipeline, folds: list[Compiler], files: list[bytes]) -> Speed:
    """The best of: folds side by side, folds in turn on all cores, and images side by side."""
    narrow, wide = ({fold: fold(threads) for fold in set(folds)} for threads in (1, CORES))
    in_turn = partial(pipeline.segment, folds=[narrow[fold] for fold in folds])
    with ThreadPoolExecutor(CORES) as pool:
        latency = min(
            median_milliseconds(partial(in_turn, each=pool.map), files),
            median_milliseconds(partial(pipeline.segment, folds=[wide[f] for f in folds]), files),
        )
        start = time.perf_counter()
        list(pool.map(in_turn, files))
        return Speed(latency, max(1000 / latency, len(files) / (time.perf_counter() - start)))


def time_sonofold(bundle: Path, images: list[Path]) -> Speed:
    command = [SONOFOLD, "bench", f"--bundle={bundle}", f"--calls={len(images)}", *images]
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    latencies = re.findall(rb"whole call +([\d.]+)", output)
    rates = re.findall(rb"([\d.]+) calls/s", output)
    folds = re.findall(rb"  folds +([\d.]+)", output)
    return Speed(float(latencies[0]), float(rates[-1]), float(folds[0]))


def time_triton(bundle: Path, images: list[Path]) -> Speed:
    command = [TRITON_PYTHON, Path(__file__).with_name("triton_peer.py"), bundle, *images]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return Speed(*map(float, output.splitlines()[-1].split()))


def best(rounds: list[Speed]) -> Speed:
    quickest = min(rounds, key=lambda speed: speed.milliseconds)
    return replace(quickest, images_a_second=max(speed.images_a_second for speed in rounds))


def peak_operations() -> float:
    """A millisecond and a core, of the faster int8 peer on large 3 x 3 convolutions."""
    conv = random_conv(256, 256, 3, leak=0.0)
    network = Network((1, 256, 28, 28), [Layer([i], conv) for i in range(8)])
    image = np.random.default_rng(1).random(network.shape, np.float32)
    runners = [peer(network, [image])(1) for peer in INT8_PEERS.values()]
    return network.operations() / min(median_milliseconds(run, [image] * 20) for run in runners)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of PNG or JPEG scans")
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    parser.add_argument("--images", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=3, help="each keeps its best")
    parser.add_argument("--published", action="store_true", help="also the full-width ensemble")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    images = sorted(options.folder.iterdir())[: options.images]
    files = [path.read_bytes() for path in images]

    folds, pipeline, samples = load(options.bundle, files)
    timers = {"Sonofold": partial(time_sonofold, options.bundle, images)}
    for name, peer in PEERS.items():
        timers[name] = partial(time_peer, pipeline, [peer(fold, samples) for fold in folds], files)
    timers["Triton, ONNX Runtime int8"] = partial(time_triton, options.bundle, images)
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(options.rounds)]
    speeds = {name: best([one[name] for one in rounds]) for name in timers}

    if options.published:
        pipeline = Pipeline(208, 1, False)
        samples = [pipeline.prepare(files[0])[0]]
        for name, peer in INT8_PEERS.items():
            fold = peer(published_unet(), samples)
            speeds[f"Published, {name}"] = time_peer(pipeline, [fold] * 10, files[:CORES])

    ours = speeds["Sonofold"]
    print(f"{len(files)} images on {CORES} cores; the ratios are Sonofold's lead")
    print(f"{'':30}{'p50, ms':>9}{'ratio':>7}{'images/s':>10}{'ratio':>7}")
    for name, speed in speeds.items():
        print(
            f"{name:30}{speed.milliseconds:9.1f}{speed.milliseconds / ours.milliseconds:7.2f}"
            f"{speed.images_a_second:10.2f}{ours.images_a_second / speed.images_a_second:7.2f}"
        )
    peak = peak_operations()
    share = len(folds) * folds[0].operations() / ours.fold_milliseconds / CORES / peak
    print(f"Sonofold's folds reach {share:.0%} of the int8 peak of {peak / 1e6:.0f} GOP/s a core")


if __name__ == "__main__":
    main()
