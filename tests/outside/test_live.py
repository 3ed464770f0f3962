"""SegmentStream."""

import json

import numpy as np
import pytest
from client import api, connect, png
from programs import BIN, run
from scans import dicom


@pytest.fixture
def stream(server):
    def answers(images, **options):
        frames = [
            api.SegmentStreamRequest(image=one, frame_number=n) for n, one in enumerate(images)
        ]
        frames[0].options.CopyFrom(api.StreamOptions(**options))
        return list(connect(server.address).SegmentStream(iter(frames)))

    return answers


def raw(pixels):
    return api.Image(data=pixels.tobytes(), raw_width=pixels.shape[1])


def test_lossless_answers_every_frame_as_segment_would(stream, server, phantom):
    crooked = api.Image(data=bytes(101), raw_width=10)
    answers = stream([raw(phantom), crooked, png(phantom), api.Image()], lossless=True)
    assert [answer.frame_number for answer in answers] == [0, 1, 2, 3]
    single = connect(server.address).Segment(api.SegmentRequest(image=png(phantom)))
    assert answers[0].result.lesions == answers[2].result.lesions == single.lesions
    assert "not whole rows" in answers[1].error and "empty" in answers[3].error


def test_the_newest_frame_wins_and_drops_are_counted(stream, phantom):
    answers = stream([raw(phantom)] * 200)
    assert len(answers) < 200 and answers[-1].frame_number == 199
    before = [-1] + [answer.frame_number for answer in answers]
    assert [a.frame_number - a.dropped_frames - 1 for a in answers] == before[:-1]


def test_steadying_removes_a_one_frame_jump(stream, phantom):
    frames = [raw(phantom), raw(phantom), raw(np.roll(phantom, 150, axis=1)), raw(phantom)]
    plain, steady = (stream(frames, lossless=True, steady=on) for on in (False, True))
    assert plain[2].result.mask != plain[0].result.mask
    assert all(answer.result.mask == plain[0].result.mask for answer in steady)


def test_the_cli_replays_a_cine_and_then_a_still(sonofold, server, phantom):
    files = [sonofold.save(dicom(np.stack([phantom] * 8)), "a"), sonofold.save(phantom, "b")]
    output = run(
        BIN / "sonofold", "stream", *files, "--lossless", "--server", server.address
    ).stdout
    *lines, summary = output.splitlines()
    assert "9 of 9 frames" in summary
    lesions = [json.loads(line)["result"]["lesions"][0] for line in lines]
    assert ["area_mm2" in lesion for lesion in lesions] == [True] * 8 + [False]
