"""What must never get a verdict."""

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset
from scans import dicom, tinted


def coded(value, meaning):
    code = Dataset()
    code.CodingSchemeDesignator, code.CodeValue, code.CodeMeaning = "SCT", value, meaning
    return described("") | {"AnatomicRegionSequence": [code]}


def described(text):
    return {"SpecificCharacterSet": "ISO_IR 192", "BodyPartExamined": "", "StudyDescription": text}


@pytest.mark.parametrize(
    "header, named",
    [
        *((coded("76752008", meaning), None) for meaning in ["乳房", "Молочная железа", "Bröst"]),
        (coded("69748006", "Breast"), "thyroid"),
        *(({"BodyPartExamined": part}, None) for part in ["ANON", "REMOVED", "CHEST"]),
        ({"BodyPartExamined": "AXILLA", "SeriesDescription": "Left axillary tail"}, None),
        *((described(text), None) for text in ["乳腺超声", "乳房エコー", "УЗИ молочных желез"]),
        *(({"BodyPartExamined": part}, part) for part in ["GALLBLADDER", "OVARY", "PAROTID"]),
        (described("Sono Schilddruese"), "SCHILDDRUESE"),
        (described("甲状腺超声"), "甲状腺"),
        (described("US ABDOMEN, breast cancer staging"), "ABDOMEN"),
        ({"BodyPartExamined": "THYROID", "StudyDescription": "US BREAST"}, "THYROID"),
        ({"BodyPartExamined": "", "StudyDescription": "Adult echocardiogram"}, "ECHOCARDIOGRAM"),
        ({"BodyPartExamined": "", "ImageType": ["ORIGINAL", "PRIMARY", "ABDOMINAL"]}, "ABDOMINAL"),
        ({"BodyPartExamined": "BREAST", "ImageType": ["ORIGINAL", "PRIMARY", "EPICARDIAL"]}, None),
        ({"BodyPartExamined": "SMALLPARTS"}, None),
        ({"BodyPartExamined": "", "StudyDescription": "US breast and axilla"}, None),
        ({"BodyPartExamined": ""}, None),
    ],
)
def test_a_header_that_names_another_body_part(sonofold, phantom, header, named):
    reply = sonofold.classify(dicom(phantom, **header))
    if named:
        assert reply["outcome"] == "OUTCOME_NOT_ASSESSED" and not reply["lesions"]
        assert named.upper() in reply["reason"].upper()
    else:
        assert reply["outcome"] == "OUTCOME_LESIONS_FOUND"


@pytest.mark.parametrize("margin", [10, 110])
def test_elastography_is_outlined_without_a_verdict(sonofold, phantom, margin):
    box = sonofold.classify(phantom)["lesions"][0]["box"]
    rows = slice(max(box["y"] - margin, 0), box["y"] + box["height"] + margin)
    columns = slice(max(box["x"] - margin, 0), box["x"] + box["width"] + margin)
    picture = tinted(phantom, (1, 1, 1))
    height, width = phantom[rows, columns].shape
    stiffness = np.linspace(0, 1, width)[None, :, None] * np.ones((height, 1, 1))
    colours = stiffness * [0, 60, 255] + (1 - stiffness) * [60, 130, 0]
    picture[rows, columns] = 0.7 * picture[rows, columns] + 0.3 * colours
    reply = sonofold.classify(picture)
    assert reply["outcome"] == "OUTCOME_NOT_ASSESSED" and "elastography" in reply["reason"]
    assert reply["lesions"] and not any("malignancy_score" in one for one in reply["lesions"])


def test_doppler_is_found_and_tints_are_not(sonofold, manifest):
    """With the true outline, so that it measures the check alone."""

    def flagged(row, picture=None):
        reply = sonofold.classify(
            row["image"] if picture is None else picture, "--mask", row["mask"]
        )
        return reply["outcome"] == "OUTCOME_NOT_ASSESSED" or any(
            one["reason"] for one in reply["lesions"]
        )

    rows = [row for row in manifest if row["source"] == "uclm" and row["label"] != "normal"]
    doppler = [flagged(row) for row in rows if row["doppler"] == "yes"]
    plain = [row for row in rows if row["doppler"] != "yes"]
    wrong = [flagged(row) for row in plain]
    for i, row in enumerate(plain[::4]):
        grey = np.array(Image.open(row["image"]).convert("L"))
        wrong.append(flagged(row, tinted(grey, [(0.7, 1, 1.25), (1.25, 0.95, 0.55)][i % 2])))
    print(
        f"Doppler: {sum(doppler)} of {len(doppler)}; plain or tinted: {sum(wrong)} of {len(wrong)}"
    )
    assert np.mean(doppler) >= 0.9
    assert np.mean(wrong) < 0.02
