"""A hospital checks Sonofold on its own images and pathology."""

import base64
import csv
import json

import exams
import numpy as np
from hospital import fetch
from PIL import Image
from programs import BIN, Daemon, Sonofold, eventually, run
from scans import dicom
from test_exam import ask, post


def rows(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def dataset(folder, images, sheet, *flags, check=True):
    (folder / "sheet.csv").write_text(sheet)
    words = ["--images", images, "--sheet", folder / "sheet.csv", "--out", folder / "site.csv"]
    return run(BIN / "sonofold", "dataset", *words, *flags, check=check).stdout


def test_pictures_and_pathology_are_enough(sonofold, manifest, tmp_path):
    cases = [row for row in manifest if row["source"] == "breast" and row["label"] != "normal"]
    lines = [
        f"Pat-{n:03};{row['image'].stem};{row['label'][0].upper()};{row['birads'].upper()}"
        for n, row in enumerate(cases)
    ]
    dataset(
        tmp_path,
        cases[0]["image"].parent,
        "\n".join(["Patient ID;File name;Pathology;BI-RADS", *lines]),
    )
    sonofold.run("evaluate", "--manifest", tmp_path / "site.csv")
    (group,) = json.loads((sonofold.out / "summary.json").read_text())["groups"]
    assert group["auc"] > 0.8 and "mean_dice" not in group

    table = rows(sonofold.out / "per-image.csv")
    assert table[0]["patient"] == "Pat-000" and table[0]["dice"] == ""
    cleared = [
        case["label"]
        for case, row in zip(cases, table, strict=True)
        if case["birads"][0] in "45" and (row["assessed"], row["called_malignant"]) == ("1", "0")
    ]
    ours = group["radiologist"][1]
    assert (ours["biopsies_spared"], ours["cancers_missed"]) == (
        cleared.count("benign"),
        cleared.count("malignant"),
    )
    missed = sum((row["label"], row["called_malignant"]) == ("malignant", "0") for row in table)
    assert (sonofold.out / "report.html").read_text().count("<figure>") == missed

    words = ["--manifest", tmp_path / "site.csv", "--server", sonofold.address]
    run(BIN / "sonofold", "calibrate", *words, "--out", tmp_path / "site.json")
    bands = json.loads((tmp_path / "site.json").read_text())["bands"]
    mean = json.loads((tmp_path / "site.json").read_text())["mean_score"]
    assert abs(mean - np.mean([float(row["score"]) for row in table])) < 0.05
    with Daemon(
        BIN / "sonofold", "serve", "--listen=127.0.0.1:0", f"--calibration={tmp_path}/site.json"
    ) as server:
        assert f"sonofold_baseline_score {mean:.6f}"[:-2] in fetch(server.wait_for("metrics at "))
    assert 0 < bands["from_4a"] < bands["from_4b"] < bands["from_4c"] < 1


def test_an_export_is_joined_by_accession_and_side(server, sonofold, phantom, tmp_path):
    images = exams.study(phantom, AccessionNumber="0017")
    export = exams.save(sonofold, images)
    assert "another label" in dataset(
        tmp_path, export, "Accession,Malignant\n17,1\n17,0\n", check=False
    )
    assert not list(tmp_path.glob("site.csv*"))
    sheet = "Accession No,Laterality,Malignant\n17,Right,1\n17,L,0\n99,L,0\n"
    assert "line 4: skipped" in dataset(tmp_path, export, sheet)
    labels = [row["label"][0] for row in rows(tmp_path / "site.csv")]
    assert "".join(labels) == "mmbmbb"
    sonofold.run("evaluate", "--manifest", tmp_path / "site.csv")
    assert [float(row["score"]) > 0 for row in rows(sonofold.out / "per-image.csv")] == [True] * 2

    # Once it is signed, the reader's outlines are its masks.
    files = [word for path in export.iterdir() for word in ("-F", f"file=@{path}")]
    (exam,) = post(server, *files, query="extras.records=true")["exams"]
    ids = [image["id"] for image in exam["images"]]
    findings = [finding | {"category": "3"} for finding in exam["findings"]]
    reading = {"findings": findings, "image_ids": ids, "normal_image_ids": ids[1:2], "reader": "R"}
    options = {"reading": reading, "sign": True, "extras": {"structured_report": True}}
    (signed,) = ask(server, sonofold, {"options": options, "images": exam["images"]})["exams"]
    sonofold.save(base64.b64decode(signed["dicom_objects"][0]["data"]), "study/report")
    (tmp_path / "site.csv").unlink()
    dataset(tmp_path, export, sheet)
    first, second, *_ = rows(tmp_path / "site.csv")
    assert (first["birads"], second["label"]) == ("3", "normal")
    marked = np.count_nonzero(Image.open(tmp_path / first["mask"]))
    assert marked == findings[0]["views"][0]["lesion"]["area_px"]


def test_a_batch_gets_one_table_that_replaces_only_its_own(sonofold, phantom):
    folder = exams.save(sonofold, [dicom(phantom, PatientID="=1+1"), dicom(exams.clear(phantom))])
    for _ in range(2):
        sonofold.run("classify", folder)
    assert [row["outcome"] for row in rows(sonofold.out / "results.csv")] == [
        "OUTCOME_LESIONS_FOUND",
        "OUTCOME_NO_LESION_FOUND",
    ]
    sonofold.run("exam", folder)
    (found,) = [row for row in rows(sonofold.out / "results-2.csv") if row["finding"]]
    with open(sonofold.out / "results.csv", "r+") as table:
        edited = table.read().replace("NO_LESION_FOUND", "NO_LESION_FOUND: recall")
        table.seek(0)
        table.write(edited)
    sonofold.run("classify", folder)
    assert (sonofold.out / "results.csv").read_text() == edited
    assert len(rows(sonofold.out / "results-3.csv")) == 2
    assert found["patient_id"] == "'=1+1" and float(found["longest_mm"]) > 10


def test_a_shadow_is_counted_and_never_shown(phantom, tmp_path, server):
    serve = [BIN / "sonofold", "serve", "--listen=127.0.0.1:0"]
    digest = Sonofold(server.address, tmp_path).classify(phantom)["provenance"]["bundle_digest"]
    points = {name: {"threshold": 0.999} for name in ("high_sensitivity", "high_specificity")}
    lenient = tmp_path / "lenient.json"
    lenient.write_text(
        json.dumps({"format_version": 1, "name": "lenient", "bundle_digest": digest} | points)
    )
    with (
        Daemon(*serve, f"--calibration={lenient}") as other,
        Daemon(*serve, f"--shadow={other.wait_for('ready on ')}") as first,
    ):
        sonofold = Sonofold(first.wait_for("ready on "), tmp_path)

        def counted(labels):
            return f"sonofold_shadow_images_total{{{labels}}} 1" in fetch(
                first.wait_for("metrics at ")
            )

        assert sonofold.classify(phantom)["lesions"][0]["verdict"] == "VERDICT_POSSIBLY_MALIGNANT"
        eventually(lambda: counted('served="malignant",shadow="benign"'))
        other.kill()
        assert sonofold.exams(sonofold.save(dicom(phantom)))[0]["findings"]
        eventually(lambda: counted('served="malignant",shadow="failed"'))
