"""The result objects, as dciodvfy, pydicom and highdicom read them."""

import highdicom
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw
from programs import decode, validate
from pydicom.sr.codedict import codes
from scans import dicom, region

KINDS = ["sc", "sr", "seg"]


def read(sonofold, stem="scan"):
    return [pydicom.dcmread(sonofold.out / f"{stem}.{kind}.dcm") for kind in KINDS]


def text(data):
    return "\n".join(str(one.value) for one in data.iterall() if isinstance(one.value, str))


@pytest.fixture
def two_views(phantom):
    """Of an odd size, so that the second segment starts inside a byte."""
    views = [region(0, 0, 512, 399, mm=(0.1, 0.12)), region(512, 0, 511, 399, mm=(0.05, 0.06))]
    return dicom(np.hstack([phantom, phantom[:, ::-1]])[:399, :1023], views, Laterality="L")


def test_dciodvfy_finds_no_errors(sonofold, phantom, two_views):
    mask = sonofold.save(np.uint8(decode(sonofold.classify(phantom)["mask"])), "mask")
    for outcome, data, *flags in [
        ("LESIONS_FOUND", two_views),
        ("LESIONS_FOUND", dicom(phantom, []), "--mask", mask),
        ("LESIONS_FOUND", dicom(np.stack([phantom] * 3), ImageLaterality="R")),
        ("NO_LESION_FOUND", dicom(phantom), "--point=30,60"),
        ("NOT_ASSESSED", dicom(phantom, BodyPartExamined="LIVER")),
    ]:
        assert sonofold.classify(data, *flags)["outcome"] == f"OUTCOME_{outcome}"
        for kind in KINDS:
            validate(sonofold.out / f"scan.{kind}.dcm")


def test_the_segmentation_holds_each_lesions_mask(sonofold, two_views):
    lesions = sonofold.classify(two_views)["lesions"]
    assert len(lesions) == 2
    masks = np.stack([decode(lesion["mask"]) for lesion in lesions])
    assert (read(sonofold)[2].pixel_array == masks).all()
    segmentation = highdicom.seg.segread(sonofold.out / "scan.seg.dcm")
    by_source = segmentation.get_pixels_by_source_instance([two_views.SOPInstanceUID])
    assert (by_source[0].transpose(2, 0, 1) == masks).all()


def test_the_report_holds_each_lesions_outline_and_numbers(sonofold, two_views):
    reply = sonofold.classify(two_views)
    report = highdicom.sr.srread(sonofold.out / "scan.sr.dcm")
    groups = report.content.get_planar_roi_measurement_groups()
    for group, lesion in zip(groups, reply["lesions"], strict=True):
        numbers = {
            one.name.meaning: (one.value, one.unit.value) for one in group.get_measurements()
        }
        assert numbers == {
            "Long axis": (pytest.approx(lesion["longest_axis"]["length_mm"]), "mm"),
            "Short axis": (pytest.approx(lesion["perpendicular_axis"]["length_mm"]), "mm"),
            "Area": (pytest.approx(lesion["area_mm2"]), "mm2"),
            "Malignancy score": (pytest.approx(lesion["malignancy_score"]), "1"),
            "Score threshold": (pytest.approx(reply["threshold"]), "1"),
        }
        drawn = Image.new("1", (two_views.Columns, two_views.Rows))
        ImageDraw.Draw(drawn).polygon([tuple(xy) for xy in group.roi.value - 0.5], 1, 1)
        assert (np.array(drawn) == decode(lesion["mask"])).all()
        assert group.finding_sites[0].laterality == codes.SCT.Left
        assert group.roi.ContentSequence[0].referenced_sop_instance_uid == two_views.SOPInstanceUID
    assert reply["provenance"]["bundle_digest"] in text(report)


def test_the_capture_is_the_overlay_and_is_not_analysed_again(sonofold, two_views):
    sonofold.classify(two_views)
    capture = read(sonofold)[0]
    assert (capture.pixel_array == np.array(Image.open(sonofold.out / "scan.overlay.png"))).all()
    assert capture.PixelAspectRatio == [1200, 1000]
    assert capture.SourceImageSequence[0].ReferencedSOPInstanceUID == two_views.SOPInstanceUID
    assert "Sonofold's results" in sonofold.classify(capture)["reason"]


def test_a_study_gets_a_series_of_reports_one_of_captures_and_one_for_each_segmentation(
    sonofold, phantom
):
    left = dicom(phantom, Laterality="L")
    right = dicom(phantom, ImageLaterality="R", StudyInstanceUID=left.StudyInstanceUID)
    objects = []
    for source, side in [(left, "L"), (right, "R"), (left, "L")]:
        sonofold.classify(source)
        for one in read(sonofold):
            for name in [
                "PatientID",
                "PatientName",
                "StudyInstanceUID",
                "AccessionNumber",
                "StudyDate",
            ]:
                assert one[name].value == source[name].value
            assert one.ImageLaterality == side
            assert one.ContentQualification == "RESEARCH"
            objects.append(one)
    assert len({one.SeriesInstanceUID for one in objects} - {left.SeriesInstanceUID}) == 4
    assert len({one.SOPInstanceUID for one in objects}) == 6


@pytest.mark.parametrize(
    "charset, name",
    [
        ("ISO_IR 100", "Fantôme^Échantillon"),
        ("ISO_IR 144", "Фантом^Образец"),
        ("ISO_IR 192", "Phantom^Test=模型^试验"),
        ("GB18030", "模型^试验"),
        (["", "ISO 2022 IR 87"], "Phantom^Test=模型^試験"),
    ],
)
def test_names_are_carried_unchanged(sonofold, phantom, charset, name):
    sonofold.classify(dicom(phantom, SpecificCharacterSet=charset, PatientName=name))
    stored = pydicom.dcmread(sonofold.folder / "scan.dcm").get_item("PatientName").value
    for one in read(sonofold):
        assert one.get_item("PatientName").value == stored
        assert one.PatientName == name


def test_the_lack_of_a_lesion_is_stated(sonofold, phantom):
    for words, data, *flags in [
        ("no lesion found", dicom(phantom), "--point=30,60"),
        ("not assessed", dicom(0 * phantom)),
    ]:
        sonofold.classify(data, *flags)
        assert all(words in text(one).lower() for one in read(sonofold))
        assert not read(sonofold)[2].pixel_array.any()


def test_each_kind_can_be_switched_off(sonofold, phantom):
    for kind, flag in zip(KINDS, ["--no-capture", "--no-report", "--no-segmentation"], strict=True):
        sonofold.run("segment", sonofold.save(dicom(phantom), kind), flag)
        written = {path.suffixes[0][1:] for path in sonofold.out.glob(f"{kind}.*.dcm")}
        assert written == set(KINDS) - {kind}
