"""Cine loops."""

import importlib
import sys
import threading

import grpc
import numpy as np
import pydicom
import pytest
from PIL import Image
from programs import BIN, ROOT, Daemon, Sonofold, decode, dice, eventually, run
from pydicom import uid
from scans import compressed, dicom, encode, file_bytes, tinted


@pytest.fixture(scope="module")
def sweep(phantom):
    """Two blank frames, then the mass drifting right. It is largest in frame 6."""
    zooms = [1, 1.03, 1.06, 1.2, 1.06, 1]
    frames = [
        Image.fromarray(phantom).resize(
            (512, 400), box=(30 - 5 * i, 0, 30 - 5 * i + 480 / zoom, 375 / zoom)
        )
        for i, zoom in enumerate(zooms)
    ]
    return np.stack([0 * phantom] * 2 + [np.array(frame) for frame in frames])


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    proto = ["-I", ROOT / "proto", ROOT / "proto/sonofold/v1/sonofold.proto"]
    run(sys.executable, "-m", "grpc_tools.protoc", f"--python_out={folder}", *proto)
    sys.path.append(str(folder))
    return importlib.import_module("sonofold.v1.sonofold_pb2")


def analyze_clip(api, address, requests):
    method = grpc.insecure_channel(address).stream_stream(
        "/sonofold.v1.Sonofold/AnalyzeClip",
        api.AnalyzeClipRequest.SerializeToString,
        api.AnalyzeClipResponse.FromString,
    )
    return method(iter(requests))


def test_chunks_may_be_of_any_size(api, server, sweep):
    file = file_bytes(dicom(sweep[3:6]))
    lesions = []
    for cuts in [[0], [0, 0, 1, 131, 132, *range(133, 1500, 7), *range(1500, len(file), 50001)]]:
        pieces = [file[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
        requests = [api.AnalyzeClipRequest(chunk=piece) for piece in pieces]
        *frames, last = analyze_clip(api, server.address, requests)
        assert len(frames) == 3
        lesions.append(last.summary.lesions)
    assert lesions[0] == lesions[1] and len(lesions[0]) == 1


@pytest.mark.parametrize("whole_frames", [1, 2, 3])
def test_frames_before_a_fault_are_answered_in_order(api, server, sweep, whole_frames):
    frames = [encode(frame, "JPEG") for frame in sweep[2 : 2 + whole_frames]]
    clip = compressed(dicom(sweep[2 : 3 + whole_frames]), uid.JPEGBaseline8Bit, frames)
    answered = []
    with pytest.raises(grpc.RpcError, match="truncated"):
        for reply in analyze_clip(
            api, server.address, [api.AnalyzeClipRequest(chunk=file_bytes(clip))]
        ):
            answered.append(reply.frame.frame)
    assert answered == list(range(1, whole_frames + 1))


def test_bad_streams_are_refused(api, server, phantom):
    request = api.AnalyzeClipRequest
    for cause, requests in [
        ("not a DICOM file", []),
        ("not a DICOM file", [request(chunk=encode(phantom, "PNG"))]),
        ("first message", [request(), request(options={})]),
        ("vote.threshold", [request(options={"vote": {"threshold": 2}})]),
        (
            "1 GiB",
            [request(chunk=file_bytes(dicom(phantom))), *[request(chunk=bytes(16 << 20))] * 64],
        ),
    ]:
        with pytest.raises(grpc.RpcError, match=cause):
            list(analyze_clip(api, server.address, requests))


def test_a_caller_who_stalls_or_leaves_gives_up_its_place(api, sweep):
    file = file_bytes(dicom(sweep))
    over = threading.Event()

    def half():
        yield api.AnalyzeClipRequest(chunk=file[: len(file) // 2])
        over.wait()

    flags = ["--listen=127.0.0.1:0", "--max-calls=1", "--max-call-seconds=2"]
    with Daemon(BIN / "sonofold", "serve", *flags) as server:
        address = server.wait_for("ready on ")
        try:
            leaving = analyze_clip(api, address, half())
            next(leaving)
            leaving.cancel()
            eventually(lambda: "CANCELLED" in server.log())
            with pytest.raises(grpc.RpcError, match="CANCELLED"):
                list(analyze_clip(api, address, half()))
        finally:
            over.set()
        eventually(lambda: server.log().count("AnalyzeClip") == 2)
        whole = list(analyze_clip(api, address, [api.AnalyzeClipRequest(chunk=file)]))
        assert whole[-1].summary.lesions
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_a_lesion_is_followed_and_gets_one_verdict(sonofold, sweep):
    reply = sonofold.classify(dicom(sweep))
    assert [frame["frame"] for frame in reply["frames"]] == list(range(1, 9))
    assert reply["frames"][0]["outcome"] == "OUTCOME_NOT_ASSESSED"
    (lesion,) = reply["lesions"]
    assert lesion["track"] == {"id": 1, "first_frame": 3, "last_frame": 8, "frames_seen": 6}
    assert lesion["frame"] == reply["frame"] == 6
    assert lesion["verdict"].startswith("VERDICT_POSSIBLY")
    seen = [frame["lesions"][0] for frame in reply["frames"][2:]]
    mean = np.average(
        [one["malignancy_score"] for one in seen], weights=[one["area_px"] for one in seen]
    )
    assert lesion["malignancy_score"] == pytest.approx(mean)
    assert (sonofold.mask() == decode(lesion["mask"])).all()

    segmentation = pydicom.dcmread(sonofold.out / "scan.seg.dcm")
    assert [
        frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber
        for frame in segmentation.PerFrameFunctionalGroupsSequence
    ] == list(range(3, 9))
    assert (segmentation.pixel_array[6 - 3] == (decode(lesion["mask"]) > 0)).all()
    assert sonofold.classify(dicom(sweep), "--frame=6")["lesions"][0]["mask"] == lesion["mask"]


def test_frames_may_come_in_fragments_without_an_offset_table(sonofold, sweep):
    plain = decode(sonofold.classify(dicom(sweep))["mask"])
    frames = [encode(frame, "JPEG", quality=95) for frame in sweep]
    data = compressed(
        dicom(sweep), uid.JPEGBaseline8Bit, frames, fragments_per_frame=3, has_bot=False
    )
    sonofold.run("segment", sonofold.save(data))
    assert dice(sonofold.mask(), plain) > 0.97
    assert "malignancy_score" not in sonofold.reply()["lesions"][0]


def test_one_frame_never_stands_for_the_clip(sonofold, sweep):
    assert "clip of 8 frames" in sonofold.refusal(dicom(sweep), "--point=200,200")
    assert "no frame 9" in sonofold.refusal(dicom(sweep), "--frame=9")
    assert "holds 7 of its 8 frames" in sonofold.refusal(file_bytes(dicom(sweep))[:-1000])
    assert not (sonofold.out / "scan.json").exists()


def test_a_flicker_or_pulsing_doppler_gets_no_verdict(sonofold, sweep):
    flicker = sonofold.classify(dicom(sweep[[0, 0, 0, 4, 0, 0, 0, 0]]))
    assert flicker["outcome"] == "OUTCOME_NOT_ASSESSED" and "only 1 of 8" in flicker["reason"]
    centre = flicker["lesions"][0]["centre"]
    x, y = round(centre["x"]), round(centre["y"])
    colour = tinted(sweep[[4] * 5], (1, 1, 1))
    colour[2, y - 6 : y + 6, x - 6 : x + 6] = (230, 20, 0)
    assert "Doppler" in sonofold.classify(dicom(colour))["reason"]


def test_memory_does_not_grow_with_the_frames(tmp_path):
    with Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0") as server:
        sonofold = Sonofold(server.wait_for("ready on "), tmp_path)
        peaks = []
        for count in [30, 330]:
            blank = np.zeros((count, 1000, 1000), np.uint8)
            assert len(sonofold.classify(dicom(blank))["frames"]) == count
            peaks.append(server.peak_megabytes())
    assert peaks[1] - peaks[0] < 60, "a fifth of the 300 MB more that were sent"
