"""Replicas fail, come and go under steady load, and every answer stays the embedded server's."""

import contextlib
import hashlib
import os
import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from client import api, code_of, connect, png
from cluster import INNER, Network, await_traffic, metric, ready
from programs import ROOT, eventually
from scans import dicom, file_bytes

DRAIN = "--drain-delay-seconds=4"  # Longer than a look-up's interval.


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as network:
        yield network


@pytest.fixture(scope="module")
def cases(server, phantom):
    images = [phantom, phantom[:, ::-1], phantom[:-40, 30:]]
    requests = [api.ClassifyRequest(image=png(image)) for image in images]
    return [(request, connect(server.address).Classify(request)) for request in requests]


class Load(contextlib.AbstractContextManager):
    """Two callers, who never retry."""

    def __init__(self, address, cases):
        self.stub, self.cases, self.replies, self.over = connect(address), cases, [], False
        self.pool = ThreadPoolExecutor()
        self.callers = [self.pool.submit(self.call) for _ in range(2)]

    def call(self):
        while not self.over:
            request, expected = self.cases[len(self.replies) % len(self.cases)]
            reply = self.stub.Classify(request, timeout=15)
            assert not reply.degraded and reply.mask == expected.mask
            self.replies.append((reply, expected))

    def go_on(self, calls=8):
        goal = len(self.replies) + calls
        eventually(lambda: len(self.replies) >= goal or any(c.done() for c in self.callers))

    def __exit__(self, *_):
        self.go_on()
        self.over = True
        for caller in self.callers:
            caller.result()


class Service:
    """As Kubernetes' own: each new connection goes to the gateway that is chosen then."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            caller, server = (
                self.listener.accept()[0],
                socket.create_connection((self.gateway.ip, 50051)),
            )
            for ends in ((caller, server), (server, caller)):
                threading.Thread(target=self.copy, args=ends, daemon=True).start()

    @staticmethod
    def copy(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def test_twins_cover_for_killed_frozen_and_miswired_replicas(network, cases):
    gateway = network.add_all()
    with Load(gateway.address, cases) as load:
        start = time.monotonic()
        twins = [network.add(name) for name in ("fold-2", "fold-5", "preprocess", "classifier")]
        for twin in twins:
            await_traffic(twin)
        print(f"new replicas took traffic {time.monotonic() - start:.1f} s after their start")
        for name in ("fold-2", "preprocess"):
            network.names[name][0].kill()
        for name in ("fold-5", "classifier"):
            network.names[name][0].process.send_signal(signal.SIGSTOP)
        stray = network.start("fold-7", network.names["fold-1"][0].command)
        await_traffic(stray)
        load.go_on(20)
    assert all(reply.lesions == expected.lesions for reply, expected in load.replies)
    assert {call["code"] for call in stray.calls()} == {"FAILED_PRECONDITION"}
    assert metric(gateway, 'sonofold_hedges_total{backend="fold-5"') > 0
    assert metric(gateway, 'sonofold_retries_total{backend="fold-7",code="FAILED_PRE') > 0


def test_live_video_and_clips_get_the_same_answers_from_a_cluster(network, server, phantom):
    frames = [np.roll(phantom, 4 * step, axis=1) for step in range(6)]
    file = file_bytes(dicom(np.stack(frames)))

    def answers(stub):
        clip = stub.AnalyzeClip(iter([api.AnalyzeClipRequest(chunk=file)]))
        lesions = [list(reply.summary.lesions) for reply in clip][-1]
        live = [
            list(reply.result.lesions)
            for frame in frames[:2]
            for reply in stub.SegmentStream(iter([api.SegmentStreamRequest(image=png(frame))]))
        ]
        return lesions, live

    lesions, live = answers(connect(network.add_all().address))
    assert lesions[0].track.frames_seen == 6 and all(live)
    assert (lesions, live) == answers(connect(server.address))


def test_a_quorum_is_degraded_and_fewer_is_unavailable(network, cases):
    stub = connect(network.add_all().address)
    request = cases[0][0]
    network.names["fold-3"][0].kill()
    network.names["fold-8"][0].process.send_signal(signal.SIGSTOP)
    reply = stub.Classify(request, timeout=15)
    assert reply.degraded and reply.provenance.folds_missing == [3, 8]
    assert reply.lesions[0].verdict == api.VERDICT_NOT_ASSESSED

    network.names["fold-8"][0].process.send_signal(signal.SIGCONT)
    strict = api.ClassifyRequest(image=request.image, vote=api.VoteOptions(require_all=True))
    assert code_of(stub.Classify, strict) == "UNAVAILABLE"
    for name in ("fold-0", "fold-9"):
        network.names[name][0].kill()
    with pytest.raises(grpc.RpcError, match="fold 0, fold 3, fold 9"):
        stub.Classify(request)


def test_a_rolling_restart_of_every_service_fails_no_call(network, cases):
    service = Service(network.add_all(DRAIN))
    old = [network.names[name][0] for name in [*INNER, "gateway"]]
    with Load(service.address, cases):
        for pod in [network.add(name, DRAIN) for name in INNER]:
            ready(pod)
        service.gateway = ready(network.add("gateway", DRAIN))
        for pod in old:
            network.remove(pod)
        assert [pod.process.wait() for pod in old] == [0] * 14


def test_blue_green_upgrades_and_rolls_back_without_mixing_bundles(network, cases, tmp_path):
    green = shutil.copytree(ROOT / "models/default", tmp_path / "green")
    manifest = (green / "manifest.json").read_text()
    manifest = manifest.replace('"intercept": ', '"intercept": 3, "x": ').partition('"x": ')
    manifest = manifest[0] + manifest[2].partition(",")[2]  # Its scores tell it from blue.
    (green / "manifest.json").write_text(manifest)
    (green / "manifest.sha256").write_text(hashlib.sha256(manifest.encode()).hexdigest())

    service = Service(network.add_all(DRAIN, prefix="blue-"))
    blue = service.gateway
    with Load(service.address, cases) as load:
        service.gateway = network.add_all(DRAIN, f"--bundle={green}", prefix="green-")
        spare = ready(network.add("gateway", DRAIN, prefix="blue-"))
        network.remove(blue)
        await_traffic(service.gateway)
        load.go_on()
        leaving, service.gateway = service.gateway, spare
        network.remove(leaving)
        leaving.process.wait()
        for name in INNER:
            network.remove(network.names[f"green-{name}"][0])
    digests = [reply.provenance.bundle_digest for reply, _ in load.replies]
    assert len(set(digests)) == 2 and digests[0] == digests[-1]
    for reply, expected in load.replies:
        is_blue = reply.provenance.bundle_digest == expected.provenance.bundle_digest
        assert (reply.lesions == expected.lesions) == is_blue


def test_overload_is_refused_and_memory_stays_flat_under_mixed_calls(network, cases, phantom):
    gateway = network.add_all("--max-calls=8")
    stub = connect(gateway.address)
    good, expected = cases[0]
    burst = [stub.Classify.future(good) for _ in range(40)]
    codes = [call.code().name for call in burst]
    assert set(codes) == {"OK", "RESOURCE_EXHAUSTED"}
    assert all(call.result().mask == expected.mask for call in burst if not call.exception())

    time.sleep(1)
    small = png(phantom[::4, ::4])
    kinds = [
        (api.ClassifyRequest(), "INVALID_ARGUMENT"),
        (api.ClassifyRequest(image=api.Image(data=small.data[:900])), "INVALID_ARGUMENT"),
        (api.ClassifyRequest(image=api.Image(data=bytes(128) + b"DICM?")), "INVALID_ARGUMENT"),
        (api.ClassifyRequest(image=api.Image(data=bytes(6400), raw_width=80)), "OK"),
    ]

    def send(number):
        request, code = (good, "OK") if number % 200 == 0 else kinds[number % len(kinds)]
        assert code_of(stub.Classify, request) == code

    def megabytes():
        return sum(pods[0].peak_megabytes("VmRSS:") for pods in network.names.values())

    calls, sizes = int(os.environ.get("SONOFOLD_SOAK_CALLS", 3000)), []
    with ThreadPoolExecutor(3) as pool:
        for _ in range(5):
            list(pool.map(send, range(calls // 5)))
            sizes.append(round(megabytes()))
    print(f"the 14 processes held {sizes} MiB after each fifth of {calls} calls")
    assert sizes[-1] < 1.05 * sizes[0]
