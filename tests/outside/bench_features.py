"""A benchmark, not a test: every feature through every interface, at two sizes.

SONOFOLD_TEST_DATA=... .env-checks/bin/pytest -qs tests/outside/bench_features.py
"""

import statistics
import time
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from client import api, connect
from google.protobuf.json_format import ParseDict
from PIL import Image
from programs import BIN, TOOLS, run
from pydicom import uid
from scans import compressed, dicom, encode, file_bytes

RESULTS = ("overlay", "secondary_capture", "structured_report", "segmentation")


def milliseconds(call, times=9):
    def once():
        start = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(times))


def post(server, path, file, query=""):
    connection = HTTPConnection(urlsplit(server.wait_for("page is at ")).netloc)
    connection.request("POST", f"/v1/{path}?{query}", file)
    reply = connection.getresponse()
    assert reply.status == 200, reply.read()
    return reply.read()


def paths(fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", str(one).lower()) for inner, one in value.items())
        else:
            yield name, value


def features(x, y):
    """Each one's method, fields and flags."""
    point, flag = {"point": {"x": x, "y": y}}, f"--point={x},{y}"
    yield "Segment", "segment", {}, []
    yield "Classify", "classify", {}, []
    yield "Classify, from a click", "classify", point, [flag]
    level_set = {**point, "method": "METHOD_LEVEL_SET"}
    yield "Classify, by the level set", "classify", level_set, [flag, "--method=level-set"]
    yield "Classify, with saliency", "classify", {"extras": {"saliency": True}}, ["--saliency"]
    yield "Classify, with all results", "classify", {"extras": dict.fromkeys(RESULTS, True)}, None


def codecs(scan, sonofold):
    yield "PNG", encode(scan, "PNG")
    for name, syntax, frame in [
        ("JPEG", uid.JPEGBaseline8Bit, encode(scan, "JPEG", quality=90)),
        ("JPEG 2000", uid.JPEG2000Lossless, encode(scan, "JPEG2000", no_jp2=True)),
    ]:
        yield name, file_bytes(compressed(dicom(scan), syntax, [frame]))
    for name, tool in {
        "RLE": "dcmcrle",
        "JPEG lossless": "dcmcjpeg",
        "JPEG-LS": "dcmcjpls",
    }.items():
        run(TOOLS / tool, sonofold.save(dicom(scan)), sonofold.folder / "coded")
        yield name, (sonofold.folder / "coded").read_bytes()


@pytest.mark.parametrize("size", [(800, 600), (2530, 1900)])
def test_features(server, sonofold, manifest, size):
    row = [row for row in manifest if row["split"] == "external"][10]
    scan, mask = (
        np.array(Image.open(row[kind]).convert("L").resize(size)) for kind in ("image", "mask")
    )
    y, x = (int(np.median(axis)) for axis in np.nonzero(mask))
    stub = connect(server.address)

    def report(name, method, fields, flags, file):
        kind = api.SegmentRequest if method == "segment" else api.ClassifyRequest
        request = ParseDict(fields, kind(image=api.Image(data=file)))
        call, path = getattr(stub, method.title()), sonofold.save(file)
        assert call(request).lesions, name
        flags = (
            [] if flags is None else [*flags, "--no-capture", "--no-report", "--no-segmentation"]
        )
        times = [
            milliseconds(lambda: call(request)),
            milliseconds(lambda: post(server, method, file, urlencode(list(paths(fields))))),
            milliseconds(lambda: sonofold.run(method, path, *flags), 3),
        ]
        print(f"| {name} | " + " | ".join(f"{one:.0f}" for one in times) + " |")

    print(f"\n| {size[0]} x {size[1]}, ms | gRPC | HTTP | CLI |")
    for feature in features(x, y):
        report(*feature, file_bytes(dicom(scan)))
    for name, file in codecs(scan, sonofold):
        report(f"Segment, {name}", "segment", {}, [], file)

    frames = [encode(scan, "JPEG", quality=90)] * 30
    cine = dicom(scan, NumberOfFrames=30, SOPClassUID=uid.UltrasoundMultiFrameImageStorage)
    cine = file_bytes(compressed(cine, uid.JPEGBaseline8Bit, frames))
    by_http = milliseconds(lambda: post(server, "clip", cine), 1)
    by_cli = milliseconds(lambda: sonofold.run("classify", sonofold.save(cine)), 1)
    print(f"| A JPEG cine of 30 frames | | {by_http:.0f} | {by_cli:.0f} |")

    folder = [sonofold.save(dicom(scan), f"folder/{i}") for i in range(30)][0].parent
    for name, path in {"One file": folder / "0.dcm", "A folder of 30": folder}.items():
        command = [BIN / "sonofold", "classify", path, "--out", sonofold.out]
        print(f"| {name}, with no server | | | {milliseconds(lambda c=command: run(*c), 1):.0f} |")
    print(f"The server's peak memory so far: {server.peak_megabytes():.0f} MiB")
