"""Files as people really save them give the result of the clean one."""

import csv
import zipfile

import numpy as np
import pytest
from client import api, connect
from PIL import Image
from programs import TOOLS, decode, dice, run
from pydicom import uid
from scans import compressed, dicom, file_bytes

VIEWS = ["view-dropped.png", "dual-divider.png", "elasto-adjacent.jpg"]
MASKS = ["mask-antialiased.png", "mask-ringing.png", "mask-background.png"]
PICTURES = [
    *("tiff16-white-is-zero.tif", "tiff16-planar.tif", "tiff-variants.tif", "other-pictures.webp"),
    *("jpeg-cmyk.jpg", "negative-slope.dcm", "ybr-labelled-rgb.dcm", "narrow-window.dcm"),
    *("body-part-placeholder.dcm", "region-zero.dcm", "jpeg-sos.dcm", "jpeg-extra-bytes.dcm"),
    *("no-end-marker.dcm", "vr-mismatch.dcm", "explicit-length-pixels.dcm", "deflated.dcm"),
    *("private-ob-undefined.dcm", "jpeg-xl.dcm", "zipped-study.zip", "video-cine.dcm"),
    "cine-frame-count.dcm",
]


@pytest.fixture(scope="module")
def awkward(shared):
    """For each file, its path and those of its clean picture and mask."""
    folder = shared / "awkward"
    with open(folder / "expected.csv") as file:
        return {
            row["file"]: [folder / row[kind] for kind in ("file", "clean_picture", "clean_mask")]
            for row in csv.DictReader(file)
        }


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_reads_as_the_clean_one(name, awkward, sonofold):
    file, clean, _ = awkward[name]
    reply, expected = sonofold.classify(file), sonofold.classify(clean)
    assert dice(decode(reply["mask"]), decode(expected["mask"])) > 0.95
    score = expected["lesions"][0]["malignancy_score"]
    assert reply["lesions"][0]["malignancy_score"] == pytest.approx(score, abs=0.1)
    assert ("more frames" in reply["reason"]) == (name == "cine-frame-count.dcm")


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_reads_as_the_clean_one(name, awkward, sonofold):
    file, picture, clean = awkward[name]
    reply = sonofold.classify(picture, "--mask", file)
    assert len(reply["lesions"]) == 1
    assert dice(decode(reply["mask"]), np.array(Image.open(clean)) > 0) > 0.97


def test_a_nifti_mask_is_refused_by_name(awkward, sonofold):
    file, picture, _ = awkward["mask-formats.nii"]
    assert "NIfTI" in sonofold.refusal(picture, "--mask", file)


@pytest.mark.parametrize("name", [*VIEWS, "noisy-frame.png"])
def test_the_clean_view_is_found_and_scored(name, awkward, sonofold):
    file, clean, _ = awkward[name]
    reply, expected = sonofold.classify(file), sonofold.classify(clean)["lesions"][0]
    assert len(reply["scan_areas"]) + len(reply["left_out"]) == (2 if name in VIEWS else 1)
    assert any(
        one["area_px"] == pytest.approx(expected["area_px"], rel=0.15)
        and one["verdict"] == expected["verdict"]
        for one in reply["lesions"]
    )


def test_a_fans_black_corner_is_no_lesion(awkward, sonofold):
    file, _, _ = awkward["outside-fan.png"]
    outlined = decode(sonofold.classify(file)["mask"])
    assert (np.array(Image.open(file).convert("L"))[outlined] == 0).sum() < 0.002 * outlined.size


def video(folder, frames, name, *flags):
    height, width = frames[0].shape
    (folder / "raw").write_bytes(np.stack(frames).tobytes())
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{width}x{height}", "-i", folder / "raw"]
    run(TOOLS / "ffmpeg", *source, "-q:v", "1", *flags, folder / name)
    return folder / name


@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [
        ("a.mp4", "libx264", uid.MPEG4HP41),
        ("a.mov", "libx265", uid.HEVCMP51),
        ("a.ts", "mpeg2video", uid.MPEG2MPML),
        ("a.avi", "mjpeg", None),
    ],
)
def test_a_video_is_a_clip(name, codec, syntax, sonofold, phantom, tmp_path):
    expected = decode(sonofold.classify(phantom)["mask"])
    file = video(tmp_path, [phantom] * 6, name, "-c:v", codec, "-pix_fmt", "yuv420p")
    files = [file]
    if syntax:
        header = dicom(np.stack([np.dstack([phantom] * 3)] * 6))
        header.PhotometricInterpretation = "YBR_PARTIAL_420"
        files.append(sonofold.save(compressed(header, syntax, [file.read_bytes()]), "wrapped"))
    for one in files:
        reply = sonofold.classify(one)
        assert reply["frame_count"] == reply["lesions"][0]["track"]["frames_seen"] == 6
        assert dice(decode(reply["mask"]), expected) > 0.95
        assert dice(decode(sonofold.classify(one, "--frame=3")["mask"]), expected) > 0.95


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_half_a_video_is_refused(name, sonofold, phantom, tmp_path):
    frames = [np.roll(phantom, 9 * i, axis=0) for i in range(12)]
    file = video(tmp_path, frames, name, "-c:v", "mjpeg", "-movflags", "+faststart")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 5 // 9])
    assert "truncated" in sonofold.refusal(file)


def test_a_patients_cd_and_a_zip_of_it(sonofold, server, phantom, tmp_path):
    report = dicom(phantom, SOPClassUID=uid.ComprehensiveSRStorage, Modality="SR")
    files = {
        "DICOM/IM1": file_bytes(dicom(phantom)),
        "DICOM/Ü/IM2": file_bytes(dicom(phantom)),
        "DICOM/SR1": file_bytes(report),
        "viewer/run.exe": b"MZ" + bytes(900),
        "INDEX.HTM": b"<html>",
        "README": b"Open INDEX.HTM",
    }
    with zipfile.ZipFile(tmp_path / "cd.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    zipfile.ZipFile(tmp_path / "cd.zip").extractall(tmp_path / "cd")
    for source in ["cd", "cd.zip"]:
        sonofold.out = tmp_path / f"out-{source}"
        assert sonofold.run("classify", tmp_path / source).stdout.count("skipped") == 4
        assert sonofold.reply("IM1")["lesions"]
        assert sonofold.reply("IM2")["source"]["file"] == f"{tmp_path}/{source}/DICOM/Ü/IM2"

    request = api.ClassifyRequest(image=api.Image(data=(tmp_path / "cd.zip").read_bytes()))
    with pytest.raises(Exception, match="several images"):
        connect(server.address).Classify(request)
