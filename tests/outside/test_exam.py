"""Examinations and their reports."""

import base64
import json

import highdicom
import numpy as np
import pydicom
import pypdfium2
import pytest
from exams import clear, save, study
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from labels import font
from PIL import Image, ImageDraw
from programs import TOOLS, run, validate
from pydicom import uid
from scans import dicom, file_bytes, tinted


def text_of(pdf):
    return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf))


def post(server, *flags, query=""):
    url = f"{server.wait_for('page is at ')}v1/exam?{query}"
    return json.loads(run(TOOLS / "curl", "-s", "--noproxy", "*", *flags, url).stdout)


def ask(server, sonofold, request):
    body = sonofold.save(json.dumps(request).encode(), "request")
    return post(server, "-H", "Content-Type: application/json", "--data-binary", f"@{body}")


def test_views_become_findings_and_one_report(sonofold, phantom):
    images = study(phantom)
    (exam,) = sonofold.exams(save(sonofold, images))
    right, left = exam["findings"]
    uids = [image.SOPInstanceUID for image in images]
    assert [view["sop_instance_uid"] for view in right["views"]] == [uids[0], uids[3]]
    assert {view["sop_instance_uid"] for view in left["views"]} == {uids[2], uids[4]}
    assert (right["laterality"], right["clock"], right["nipple_distance_mm"]) == (
        "LATERALITY_RIGHT",
        10,
        40,
    )
    assert (left["laterality"], left["clock"]) == ("LATERALITY_LEFT", 2)
    assert [image["findings"] for image in exam["images"]] == [[1], [], [2], [1], [2], []]
    size = right["size"]
    assert size["orthogonal_mm"] == pytest.approx(0.75 * size["longest_mm"], rel=0.1)
    odds = [(s := view["lesion"]["malignancy_score"]) / (1 - s) for view in right["views"]]
    assert right["malignancy_score"] / (1 - right["malignancy_score"]) == pytest.approx(
        np.prod(odds) ** 0.5
    )
    assert right["suggested_category"] in ("2-3", "4A", "4B", "4C-5")

    folder = exam["folder"]
    text = text_of(folder / "report.pdf")
    for words in (
        "Preliminary",
        "Phantom, Synthetic",
        "right breast, 10 o'clock, 4 cm from",
        "Image 6",
    ):
        assert words in text
    kinds = [
        page_object.type
        for page in pypdfium2.PdfDocument(folder / "report.pdf")
        for page_object in page.get_objects()
    ]
    assert kinds.count(pypdfium2.raw.FPDF_PAGEOBJ_IMAGE) == 4
    fhir = DiagnosticReport.model_validate_json((folder / "report.fhir.json").read_text())
    assert (fhir.status, len(fhir.contained), fhir.subject.identifier.value) == (
        "preliminary",
        2,
        images[0].PatientID,
    )

    objects = {path.name: pydicom.dcmread(path) for path in folder.glob("*.dcm")}
    assert len(objects) == 10 and len({one.SeriesInstanceUID for one in objects.values()}) == 7
    for name in objects:
        validate(folder / name)
    report = highdicom.sr.srread(folder / "report.sr.dcm")
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    views = report.content.get_planar_roi_measurement_groups(tracking_uid=right["tracking_uid"])
    assert [view.tracking_identifier for view in views] == ["Finding 1"] * 2
    assert objects["1.seg.dcm"].SegmentSequence[0].TrackingUID == right["tracking_uid"]
    assert objects["1.seg.dcm"].SharedFunctionalGroupsSequence[0].PlaneOrientationSequence

    # Once more, with its own results among the files: the same objects, in the same folder.
    (again,) = sonofold.exams(sonofold.folder / "study")
    assert again["folder"] == folder
    assert pydicom.dcmread(folder / "report.sr.dcm").SOPInstanceUID == report.SOPInstanceUID
    (folder / "notes.txt").write_text("mine")
    assert sonofold.exams(sonofold.folder / "study")[0]["folder"] != folder
    assert (folder / "notes.txt").exists()


def test_without_evidence_nothing_is_joined(sonofold, phantom):
    shared = {"StudyInstanceUID": uid.generate_uid(), "ImageLaterality": "R"}
    (exam,) = sonofold.exams(save(sonofold, [dicom(phantom, **shared) for _ in range(2)]))
    assert [len(finding["views"]) for finding in exam["findings"]] == [1, 1]
    assert "clock" not in exam["findings"][0]


@pytest.mark.parametrize(("second", "counts"), [("ARAD", [2]), ("LT 2:00 ARAD", [1, 1])])
def test_a_split_screen(second, counts, sonofold, phantom):
    picture = Image.fromarray(np.pad(np.hstack([phantom, 0 * phantom[:, :20], phantom]), 50))
    for x, words in ((60, "RT BREAST 10:00 RAD"), (700, second)):
        ImageDraw.Draw(picture).text((x, 460), words, 255, font("DejaVuSans", 20))
    (exam,) = sonofold.exams(sonofold.save(np.array(picture)), "--spacing=0.1")
    assert [len(finding["views"]) for finding in exam["findings"]] == counts
    assert ("orthogonal_mm" in exam["findings"][0]["size"]) == (counts == [2])


def test_patients_and_studies_never_meet(server, sonofold, phantom):
    one = study(phantom)[:1]
    same_study = {"StudyInstanceUID": one[0].StudyInstanceUID}
    others = [
        study(phantom, **change)[3]
        for change in (
            {"PatientID": "OTHER-2"} | same_study,
            {"PatientName": "Other"} | same_study,
            {},
        )
    ]
    folder = save(sonofold, [*one, *others, phantom])
    files = [word for path in sorted(folder.iterdir()) for word in ("-F", f"file=@{path}")]
    for exams in (sonofold.exams(folder), post(server, *files)["exams"]):
        assert [len(exam["images"]) for exam in exams] == [1] * 5
        assert [len(exam["findings"][0]["views"]) for exam in exams] == [1] * 5


def test_an_image_that_is_not_assessed_shows(sonofold, phantom):
    shared = {"StudyInstanceUID": uid.generate_uid()}
    normal = dicom(clear(phantom), **shared)
    (whole,) = sonofold.exams(save(sonofold, [normal]))
    assert whole["outcome"] == "OUTCOME_NO_LESION_FOUND"
    folder = save(sonofold, [normal, file_bytes(dicom(phantom, **shared))[:-999], b"junk"])
    assert sonofold.run("exam", folder, check=False).returncode == 1
    (exam,) = sonofold.exams(folder, check=False)
    assert (exam["outcome"], exam["suggested_category"]) == ("OUTCOME_NOT_ASSESSED", "")
    assert exam["summary"].startswith("INCOMPLETE: the software could not assess 2 of 3")
    assert "truncated" in text_of(exam["folder"] / "report.pdf")


def test_a_prior_is_matched_by_place(sonofold, phantom):
    earlier = study(phantom, mm=0.08, StudyDate="20250101")
    (prior,) = sonofold.exams(save(sonofold, [earlier[0], earlier[3]], "earlier"))
    today = save(sonofold, study(phantom))
    for words in (
        ["--prior", prior["folder"]],
        ["--prior", sonofold.folder / "earlier"],
        [sonofold.folder / "earlier"],
    ):
        right, left = sonofold.exams(today, *words)[-1]["findings"]
        assert right["comparison"]["change_percent"] == pytest.approx(25, abs=1)
        assert "comparison" not in left
    stranger = save(sonofold, study(phantom, PatientID="OTHER-2")[:1], "stranger")
    assert "same patient" in sonofold.run("exam", today, "--prior", stranger, check=False).stdout


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("ISO_IR 100", "Müller"),
        ("ISO_IR 144", "Пример"),
        (["", "ISO 2022 IR 87"], "Shiken=試験"),
        ("GB18030", "测试"),
        *[("ISO_IR 192", name) for name in ("시험", "ทดสอบ", "בדיקה", "مثال", "नमन")],
    ],
)
def test_names_in_any_script(encoding, name, sonofold, phantom):
    (exam,) = sonofold.exams(
        sonofold.save(dicom(phantom, SpecificCharacterSet=encoding, PatientName=name))
    )
    assert exam["patient"]["name"] == name
    assert set(name) - {"="} <= set(text_of(exam["folder"] / "report.pdf"))
    assert pydicom.dcmread(exam["folder"] / "report.sr.dcm").PatientName == name


def test_a_cine_is_segmented_throughout_and_colour_is_kept(sonofold, phantom):
    frames = np.stack([tinted(np.roll(phantom, 3 * n, axis=1), (1, 1, 1)) for n in range(16)])
    frames[:, 330:340, 20:60] = (255, 0, 0)
    (exam,) = sonofold.exams(sonofold.save(dicom(frames)))  # It is sent in two parts.
    segmentation = pydicom.dcmread(exam["folder"] / "1.seg.dcm")
    validate(exam["folder"] / "1.seg.dcm")
    sources = [
        one.DerivationImageSequence[0].SourceImageSequence[0]
        for one in segmentation.PerFrameFunctionalGroupsSequence
    ]
    assert [source.ReferencedFrameNumber for source in sources] == list(range(1, 17))
    centres = [np.nonzero(mask)[1].mean() for mask in segmentation.pixel_array]
    assert centres[-1] - centres[0] == pytest.approx(45, abs=3)
    assert pydicom.dcmread(exam["folder"] / "1.sc.dcm").pixel_array[335, 40].tolist() == [255, 0, 0]


def test_a_reading_is_signed_and_replaces_the_softwares(server, sonofold, phantom):
    folder = save(sonofold, study(phantom, SpecificCharacterSet="ISO_IR 100", PatientName="Müller"))
    machine = sonofold.exams(folder)[0]["folder"] / "report.sr.dcm"
    files = [word for path in [*folder.iterdir(), machine] for word in ("-F", f"file=@{path}")]
    (exam,) = post(server, *files, query="extras.records=true")["exams"]
    reading = {
        "findings": exam["findings"][:1],
        "image_ids": [image["id"] for image in exam["images"]],
        "comment": "Контроль",
    }
    options = {
        "reading": reading,
        "sign": True,
        "extras": {"structured_report": True, "fhir": True},
    }
    request = {
        "options": options,
        "images": exam["images"],
        "earlier_reports": exam["earlier_reports"],
    }
    assert "name the reader" in ask(server, sonofold, request)["message"]
    reading["reader"] = "Reader One"
    assert "needs a side and a category" in ask(server, sonofold, request)["message"]
    reading["findings"][0]["category"] = "4B"
    (signed,) = ask(server, sonofold, request)["exams"]
    assert "Overall: BI-RADS 4B" in signed["summary"] and len(signed["findings"]) == 1
    assert DiagnosticReport.model_validate_json(signed["fhir_json"]).status == "final"

    path = sonofold.save(base64.b64decode(signed["dicom_objects"][0]["data"]), "signed")
    validate(path)
    report = pydicom.dcmread(path)
    assert (report.VerificationFlag, report.PreliminaryFlag, report.PatientName) == (
        "VERIFIED",
        "FINAL",
        "Müller",
    )
    assert report.VerifyingObserverSequence[0].VerifyingObserverName == "Reader One"
    assert "Контроль" in str(report.ContentSequence[-1].ContentSequence[-2].TextValue)
    replaced = (
        report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    )
    assert replaced.ReferencedSOPInstanceUID == pydicom.dcmread(machine).SOPInstanceUID
    stored = post(server, "--data-binary", f"@{path}")["exams"][0]["earlier_reports"][0]["reading"]
    assert stored["findings"] == signed["findings"]

    reading["findings"][0]["views"][0]["lesion"]["mask"]["width"] += 1
    assert ask(server, sonofold, request)["code"] == "INVALID_ARGUMENT"
