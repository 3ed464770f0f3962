"""What one caller can take of a server with default settings."""

import contextlib
import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from client import api, code_of, connect, png
from hospital import fetch
from programs import BIN, Daemon, eventually
from scans import dicom, file_bytes


@pytest.fixture
def fresh():
    with Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0", "--threads=4") as daemon:
        daemon.stub = connect(address := daemon.wait_for("ready on "))
        daemon.address = address
        yield daemon


def largest_png(phantom):
    """8,192 pixels a side, in 16-bit RGBA."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    packer = zlib.compressobj(1)
    rows = []
    for row in np.resize(np.arange(21 * 400) // 21, 8192):
        pixels = np.repeat(phantom[row], 16 * 8).reshape(8192, 8)
        pixels[:, 6:] = 255
        rows.append(packer.compress(b"\0" + pixels.tobytes()))
    header = struct.pack(">IIBBBBB", 8192, 8192, 16, 6, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", b"".join(rows) + packer.flush()), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*one) for one in chunks)


def clip(stub, file):
    pieces = (api.AnalyzeClipRequest(chunk=file[i : i + 2**20]) for i in range(0, len(file), 2**20))
    return code_of(lambda timeout: list(stub.AnalyzeClip(pieces, timeout=10 * timeout)))


@pytest.mark.parametrize("load", ["pictures", "clips", "requests"])
def test_one_process_stays_under_a_gibibyte(load, fresh, phantom):
    if load == "clips":
        file = file_bytes(dicom(np.stack([np.kron(phantom, np.ones((8, 10), np.uint8))] * 3)))
        count, send = 48, lambda stub: clip(stub, file)
    else:
        image = api.Image(data=largest_png(phantom))
        if load == "requests":
            image = api.Image(
                data=np.kron(phantom, np.ones((12, 12), np.uint8)).tobytes(), raw_width=6144
            )
        request = api.ClassifyRequest(image=image, extras=api.Extras(overlay=True, vote_map=True))
        count, send = 4 if load == "pictures" else 16, lambda stub: code_of(stub.Classify, request)
    with ThreadPoolExecutor(count) as callers:
        codes = set(callers.map(send, [connect(fresh.address) for _ in range(count)]))
    assert codes <= {"OK", "RESOURCE_EXHAUSTED"}
    assert send(fresh.stub) == "OK"
    print(f"{load}: {fresh.peak_megabytes():.0f} MiB")
    assert fresh.peak_megabytes() < 1024


def test_idle_streams_lock_nobody_out(fresh, phantom):
    over = threading.Event()
    idle = [fresh.stub.SegmentStream(iter(over.wait, True)) for _ in range(64)]
    eventually(lambda: sum(stream.done() for stream in idle) == 48)
    other = connect(fresh.address)
    assert code_of(other.Classify, api.ClassifyRequest(image=png(phantom))) == "OK"
    assert clip(other, file_bytes(dicom(phantom))) == "OK"
    over.set()


def test_slow_uploads_do_not_starve_the_probes(fresh):
    page = fresh.wait_for("the review page is at ")
    host, port = page.removeprefix("http://").rstrip("/").split(":")
    start = f"POST /v1/classify HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: 9999999\r\n\r\nx"
    with contextlib.ExitStack() as stack:
        uploads = []
        for _ in range(100):
            uploads.append(stack.enter_context(socket.create_connection((host, int(port)))))
            uploads[-1].sendall(start.encode())
        with ThreadPoolExecutor() as probe:
            health = probe.submit(fetch, page + "healthz")
            # The uploads go on for as long as the probe waits.
            eventually(lambda: [one.sendall(b"x") for one in uploads] and health.done(), seconds=30)
        assert health.result()
