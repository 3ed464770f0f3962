"""Every view on a screen is analysed, or listed with a reason."""

import json

import numpy as np
import pytest
from client import api, connect, png
from layouts import LAYOUTS, beside, fan
from PIL import Image
from programs import decode, dice
from scans import dicom, file_bytes, region

MALIGNANT = api.VERDICT_POSSIBLY_MALIGNANT


@pytest.fixture(scope="module")
def stub(server):
    return connect(server.address)


@pytest.fixture(scope="module")
def classify(stub):
    return lambda picture: stub.Classify(api.ClassifyRequest(image=png(picture)))


def grey(row):
    return np.array(Image.open(row["image"]).convert("L"))


def is_flagged(reply, box):
    x, y, width, height = box
    return any(
        one.verdict == MALIGNANT
        and 0 <= one.centre.x - x < width
        and 0 <= one.centre.y - y < height
        for one in reply.lesions
    )


@pytest.fixture(scope="module")
def pairs(manifest, classify):
    """A hundred cancers that are flagged alone, each with another scan."""
    rows = [row for row in manifest if row["source"] == "busbra" and row["split"] == "test"]
    cancers = [grey(row) for row in rows if row["label"] == "malignant"]
    flagged = [one for one in cancers if is_flagged(classify(one), (0, 0, *one.shape[::-1]))]
    others = [grey(row) for row in rows if row["label"] == "benign"]
    return list(zip(flagged[:100], others[:100], strict=True))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cancer_stays_flagged(layout, pairs, classify):
    def stays_flagged(scan, other):
        picture, (x, y, width, height) = LAYOUTS[layout](scan, other)
        reply = classify(picture)
        seen = np.zeros(picture.shape[:2], bool)
        for box in [*reply.scan_areas, *(part.box for part in reply.left_out)]:
            seen[box.y : box.y + box.height, box.x : box.x + box.width] = True
        assert seen[y : y + height, x : x + width][scan > 30].mean() > 0.9
        return is_flagged(reply, (x, y, width, height))

    flagged = sum(stays_flagged(*pair) for pair in pairs)
    print(f"{layout}: {flagged} of {len(pairs)}")
    assert flagged >= 97


@pytest.mark.parametrize("convex", [False, True])
def test_nothing_is_outlined_outside_a_fan(convex, pairs, classify):
    for scan, _ in pairs[:50]:
        seen = fan(scan.shape, convex)
        mask = classify(scan * seen).mask
        outlined = decode({"runs": mask.runs, "width": mask.width, "height": mask.height})
        assert (outlined & ~seen).sum() <= 0.005 * seen.size


def test_a_scan_that_fades_to_black_keeps_its_depth(phantom, classify):
    fading = np.clip(np.linspace(4, -4, len(phantom) * 2), 0, 1)[:, None]
    deep = (np.vstack([phantom, phantom[::-1]]) * fading).astype(np.uint8)
    assert [box.height for box in classify(deep).scan_areas] == [len(deep)]


@pytest.fixture
def partly_noise(phantom):
    noise = np.random.default_rng(0).integers(0, 256, phantom.shape, np.uint8)
    return beside(phantom, noise, 30)[0]


def test_a_view_that_the_file_does_not_declare_is_analysed(sonofold, phantom):
    both, (x, y, width, height) = beside(phantom, phantom, 20)
    first = region(0, 0, width, height)
    for regions in [[first], [first, region(x, y, width, height, content=2)]]:
        reply = sonofold.classify(dicom(both, regions, SOPInstanceUID="1.2.3"))
        assert len(reply["scan_areas"]) == len(reply["lesions"]) == 2
        assert bool(reply["no_spacing_reason"]) == (len(regions) == 1)
    trace = region(x, y, width, height, kind=2)
    assert len(sonofold.classify(dicom(both, [first, trace]))["scan_areas"]) == 1


def test_a_fifth_view_is_listed(phantom, classify):
    reply = classify(np.hstack([np.pad(phantom, 10)] * 5))
    assert len(reply.scan_areas) == 4 and "4 largest" in reply.left_out[0].reason


def test_what_is_left_out_shows_on_every_route(stub, sonofold, phantom, partly_noise):
    specific = "--operating-point=high-specificity"
    alone = sonofold.classify(phantom, specific)
    assert alone["lesions"][0]["verdict"] == "VERDICT_POSSIBLY_BENIGN"
    for image in [partly_noise, dicom(np.stack([partly_noise] * 4))]:
        done = sonofold.run("classify", sonofold.save(image, f"{type(image).__name__}"), specific)
        assert "not assessed: a part of the image" in done.stdout
    for path in sonofold.out.glob("[nD]*.json"):
        reply = json.loads(path.read_text())
        assert reply["outcome"] == "OUTCOME_NOT_ASSESSED"
        assert reply["left_out"][0]["box"]["x"] == phantom.shape[1] + 30
        assert dice(decode(reply["mask"])[:, : phantom.shape[1]], decode(alone["mask"])) > 0.95

    # Steadying hides a lesion for its first frame.
    clear = partly_noise.copy()
    clear[:, : phantom.shape[1]] = np.tile(np.hstack([phantom[:, :64], phantom[:, 63::-1]]), 4)
    frames = [api.SegmentStreamRequest(image=png(one)) for one in [clear] * 2 + [partly_noise] * 2]
    frames[0].options.steady = frames[0].options.lossless = True
    *unsure, last = [answer.result for answer in stub.SegmentStream(iter(frames))]
    assert {one.outcome for one in unsure} == {api.OUTCOME_NOT_ASSESSED}
    assert last.left_out and last.lesions[0].fold_agreement > 0.5


def test_a_clip_with_frames_that_are_not_analysed_is_not_clear(stub, phantom, partly_noise):
    noise = partly_noise[:, -phantom.shape[1] :]
    options = api.ClipOptions(operating_point=api.OPERATING_POINT_HIGH_SPECIFICITY)
    file = file_bytes(dicom(np.stack([phantom] * 5 + [noise])))
    *_, last = stub.AnalyzeClip(iter([api.AnalyzeClipRequest(chunk=file, options=options)]))
    assert last.summary.outcome == api.OUTCOME_NOT_ASSESSED
    assert last.summary.left_out[0].frames == 1
