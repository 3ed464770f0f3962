"""Writes small, sound inputs for each fuzzer to start from, in the folder that is named."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from programs import TOOLS, run
from pydicom import uid
from scans import compressed, dicom, encode, file_bytes, region, tinted

corpus = Path(sys.argv[1])


def seed(fuzzer, name, content):
    (corpus / fuzzer).mkdir(parents=True, exist_ok=True)
    (corpus / fuzzer / name).write_bytes(content)
    return corpus / fuzzer / name


grey = (np.add.outer(np.arange(40), np.arange(48)) // 8 * 20).astype(np.uint8)
rgb = tinted(grey, (1, 0.7, 0.2))
segments = np.array([0, 1, 0, 1, 127, 65535, 2, 2, 0, 0], "<u2").tobytes()
seed("palette", "segments", struct.pack("<H", 255) + segments)
seed("mask", "square", bytes([8, 4, 16, 4, 26, 5, 5, 2, 2, 2, 5]))

indexed = dicom(
    grey[:8, :8],
    [region(0, 0, 4, 8), region(4, 0, 5, 8)],
    PhotometricInterpretation="PALETTE COLOR",
)
for colour in range(3):
    indexed.add_new(0x00281101 + colour, "US", [256, 0, 16])
    indexed.add_new(0x00281221 + colour, "OW", segments)
seed("dicom", "palette", file_bytes(indexed))

for name, pixels in {"grey": grey, "rgb": rgb, "deep": grey.astype("<u2") * 16}.items():
    codestream = encode(pixels, "JPEG2000", no_jp2=True)
    seed("jpeg2000", name, codestream)
    seed("dicom", f"{name}-j2k", file_bytes(compressed(dicom(pixels), uid.JPEG2000, [codestream])))
    plain = seed("dicom", name, file_bytes(dicom(np.stack([pixels[:8, :10]] * 2))))
    for tool in [
        "dcmconv +tb",
        "dcmconv +ti",
        "dcmcrle",
        "dcmcjpeg +e1",
        "dcmcjpeg +eb",
        "dcmcjpls",
    ]:
        program, *flags = tool.split()
        run(TOOLS / program, *flags, plain, plain.with_name(f"{name}-{tool.replace(' ', '')}"))

layers = [
    {
        "name": "a",
        "conv": {"channels": 1, "kernel": 1, "stride": 1, "batch_norm": True, "relu": True},
    },
    {"name": "b", "input": 1, "upsample": {}},
    {"name": "c", "input": 2, "conv": {"channels": 1, "kernel": 1, "stride": 1}},
]
names = [f"{layer}.{part}" for layer in "ac" for part in ["weight", "bias", "low", "high"]]
names += ["a.gain", "a.mean", "a.variance"]
tensors = {
    name: {
        "dtype": "F32",
        "shape": [1] * (4 if "weight" in name else 1),
        "data_offsets": [4 * i, 4 * i + 4],
    }
    for i, name in enumerate(names)
}
graph = json.dumps({"input_channels": 1, "input_side": 4, "layers": layers}).encode()
header = json.dumps(tensors).encode()
values = np.ones(len(names), "<f4").tobytes()
seed("bundle", "tiny", graph + b"\0" + struct.pack("<Q", len(header)) + header + values)
