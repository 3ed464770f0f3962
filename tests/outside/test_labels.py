"""The text that sonographers burn in."""

import os
from collections import Counter
from itertools import batched

import numpy as np
from labels import AREA, UNFAMILIAR, judge, labelled_screens, screen
from PIL import Image
from pydicom import Dataset, uid
from scans import dicom, region


def places(sonofold, screens, **attributes):
    study = uid.generate_uid()
    for number, pixels in enumerate(screens):
        data = dicom(pixels, [region(*AREA)], StudyInstanceUID=study, InstanceNumber=number)
        data.update(attributes)
        sonofold.save(data, f"{study}/{number}")
    (exam,) = sonofold.exams(sonofold.folder / study, "--no-capture", "--no-segmentation")
    return [(image["places"] or [{}])[0] for image in exam["images"]]


def test_nearly_all_labels_are_read_and_next_to_none_wrongly(sonofold, manifest):
    # These have no text of their own, which a label would overprint.
    count = int(os.environ.get("SONOFOLD_LABELS", 200))
    rows = ([row for row in manifest if row["source"] == "breast"] * 6)[:count]
    scans = [np.array(Image.open(row["image"]).convert("L")) for row in rows]
    screens, texts, truths = zip(*labelled_screens(scans, UNFAMILIAR, seed=8), strict=True)
    read = [place for study in batched(screens, 200) for place in places(sonofold, study)]
    verdicts = list(map(judge, read, truths))
    counts = Counter(verdicts)
    print(counts)
    wrong = [one for one in zip(verdicts, texts, read, strict=True) if one[0] == "wrong"]
    assert counts["right"] >= 0.95 * count and counts["wrong"] < 0.01 * count, wrong


def test_the_rest_of_a_screen_is_no_label(sonofold, phantom):
    lines = [[""], ["RT BREAST 10:00-11:00"], ["RT BREAST 2:00", "LT BREAST 2:00"]]
    blank, span, both = places(sonofold, [screen(phantom, one) for one in lines])
    assert judge(blank, {}) == "right"
    assert judge(span, {"laterality": "LATERALITY_RIGHT"}) == "right"
    assert judge(both, {"clock": 2}) == "right"


def test_attributes_come_first_and_a_contradiction_shows(sonofold, phantom):
    def code(value):
        item = Dataset()
        item.update({"CodeValue": value, "CodingSchemeDesignator": "SCT", "CodeMeaning": "x"})
        return item

    breast = code("76752008")
    breast.AnatomicRegionModifierSequence = [code("129774003")]
    attributes = {"AnatomicRegionSequence": [breast], "ViewCodeSequence": [code("62824007")]}
    pixels = screen(phantom, ["RT BREAST 10:30 4CM FN RAD"])
    (place,) = places(sonofold, [pixels], ImageLaterality="L", **attributes)
    truth = {"laterality": "LATERALITY_LEFT", "clock": 3, "plane": "PLANE_TRANSVERSE"}
    assert judge(place, truth | {"nipple_distance_mm": 40, "side_in_doubt": True}) == "right"
