"""No result passes for another patient's, or for another image's."""

import resource
import shutil
import time
from datetime import datetime

import pydicom
import pytest
from programs import BIN, decode, run
from pydicom import uid
from scans import compressed, dicom, encode, file_bytes


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("other", "refusal"),
    [
        ({"PatientID": "PHANTOM-4712"}, "different patients"),
        ({"PatientName": "Phantom^Other"}, "different patients"),
        ({"ImageLaterality": "R"}, "left breast"),
        ({"Laterality": "R"}, "left breast"),
        ({"Laterality": "L", "PatientName": "PHANTOM^SYNTHETIC^^"}, None),
    ],
)
def test_a_second_view_must_be_of_the_same_breast(sonofold, phantom, other, refusal):
    flags = ["--second-view", sonofold.save(dicom(phantom, **other), "second")]
    first = dicom(phantom, ImageLaterality="L")
    if refusal:
        assert refusal in sonofold.refusal(first, *flags)
    else:
        assert "malignancy_score" in sonofold.classify(first, *flags)["both_views"]


def test_a_segmentation_is_a_mask_for_its_own_image_alone(sonofold, phantom, tmp_path):
    image = dicom(phantom)
    found = sonofold.classify(image)
    segmentation = shutil.copy(sonofold.out / "scan.seg.dcm", tmp_path / "mask.dcm")
    assert (
        decode(sonofold.classify(image, "--mask", segmentation)["mask"]) == decode(found["mask"])
    ).all()
    assert "another image" in sonofold.refusal(dicom(phantom), "--mask", segmentation)
    image.PatientID = "PHANTOM-4712"
    assert "different patients" in sonofold.refusal(image, "--mask", segmentation)


def test_results_name_their_input_and_never_replace_anothers(sonofold, phantom, tmp_path):
    images = {name: dicom(phantom, PatientID=name) for name in "ABC"}
    paths = {name: tmp_path / name / "IM0001" for name in images}
    for name, image in images.items():
        paths[name].parent.mkdir()
        paths[name].write_bytes(file_bytes(image))
    sonofold.run("classify", paths["B"])
    first = contents(sonofold.out)
    assert "(as C-IM0001)" in sonofold.run("classify", paths["C"], "--no-report").stdout
    assert first.items() <= contents(sonofold.out).items()

    sonofold.run("classify", *paths.values(), "--no-report")
    for name, stem in {"A": "A-IM0001", "B": "IM0001", "C": "C-IM0001"}.items():
        source = sonofold.reply(stem)["source"]
        assert source["file"] == str(paths[name])
        assert source["sop_instance_uid"] == images[name].SOPInstanceUID
    assert not list(sonofold.out.glob("*.sr.dcm"))
    assert all(path.stat().st_mode & 0o077 == 0 for path in [sonofold.out, *sonofold.out.iterdir()])

    # The next patient's CD is mounted at the same place.
    before = set(contents(sonofold.out).values())
    paths["B"].write_bytes(file_bytes(later := dicom(phantom, PatientID="D")))
    sonofold.run("classify", paths["B"])
    assert sonofold.reply("IM0001")["source"]["sop_instance_uid"] == later.SOPInstanceUID
    assert before <= set(contents(sonofold.out).values())


def test_an_earlier_releases_results_are_moved_aside(sonofold, phantom):
    sonofold.out.mkdir()
    earlier = {"scan.json": b'{"provenance": {"bundle_digest": "sha256:0"}}', "scan.sr.dcm": b"1"}
    for name, content in earlier.items():
        (sonofold.out / name).write_bytes(content)
    assert sonofold.classify(phantom)["lesions"]
    assert {path.read_bytes() for path in sonofold.out.glob("scan-earlier-*")} == {
        *earlier.values()
    }


def test_files_named_by_uid_keep_their_whole_names(sonofold, phantom, tmp_path):
    for name in ["1.2.840.99.1", "1.2.840.99.2"]:
        (tmp_path / name).write_bytes(file_bytes(dicom(phantom, SOPInstanceUID=name)))
        sonofold.run("classify", tmp_path / name)
        assert sonofold.reply(name)["source"]["sop_instance_uid"] == name


def test_a_users_own_files_stay(sonofold, phantom, tmp_path):
    sonofold.out = tmp_path
    own = {"scan.json": b'{"source": 7}', "scan.mask.png": encode(phantom > 200, "PNG")}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    sonofold.save(phantom)
    assert "scan.json: skipped" in sonofold.run("classify", tmp_path).stdout
    assert own.items() <= contents(tmp_path).items()

    (corrected,) = tmp_path.glob("*-scan.png.mask.png")
    corrected.write_bytes(own["scan.mask.png"])
    sonofold.run("classify", tmp_path)
    assert corrected.read_bytes() == own["scan.mask.png"]


def test_a_failed_rerun_leaves_no_earlier_answer_and_no_part_of_a_set(sonofold, phantom):
    image = sonofold.save(dicom(phantom))
    sonofold.classify(image)
    whole = image.read_bytes()
    image.write_bytes(whole[:100])
    sonofold.refusal(image)
    assert not contents(sonofold.out)

    def fill_disk():  # There is room for the mask and the JSON, but not for the capture.
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    image.write_bytes(whole)
    sonofold.classify(image)
    command = [BIN / "sonofold", "classify", image, "--out", sonofold.out]
    assert run(*command, preexec_fn=fill_disk, restore_signals=False, check=False).returncode == 1
    assert not contents(sonofold.out)


def results_of(sonofold, image):
    sonofold.classify(image)
    return [pydicom.dcmread(sonofold.out / f"scan.{kind}.dcm") for kind in ("sc", "sr", "seg")]


def test_a_corrected_image_gets_new_uids(sonofold, phantom):
    image = dicom(phantom)
    seen = [one.SOPInstanceUID for one in results_of(sonofold, image)]
    assert [one.SOPInstanceUID for one in results_of(sonofold, image)] == seen
    for change in [{"PatientName": "Phantom^Other"}, {"PatientID": "2"}, {"ImageLaterality": "L"}]:
        image.update(change)
        seen += [one.SOPInstanceUID for one in results_of(sonofold, image)]
    assert len(set(seen)) == 12


def test_results_carry_the_loss_and_the_time_zone(sonofold, phantom):
    image = dicom(phantom, LossyImageCompressionRatio=8, TimezoneOffsetFromUTC="-0330")
    capture, report, segmentation = results_of(
        sonofold, compressed(image, uid.JPEGBaseline8Bit, [encode(phantom, "JPEG")])
    )
    for one in (capture, segmentation):
        assert (one.LossyImageCompression, one.LossyImageCompressionRatio) == ("01", 8)
    for one in (capture, report, segmentation):
        text = one.ContentDate + one.ContentTime + one.TimezoneOffsetFromUTC
        assert abs(datetime.strptime(text, "%Y%m%d%H%M%S%z").timestamp() - time.time()) < 600
