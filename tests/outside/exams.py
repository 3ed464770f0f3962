"""A made-up examination."""

import numpy as np
from labels import AREA, screen
from PIL import Image
from pydicom import uid
from scans import dicom, region


def clear(phantom):
    """Its tissue without its mass."""
    strip = phantom[:, :128]
    return np.hstack([strip, strip[:, ::-1]] * 2)


def narrower(phantom):
    return np.array(Image.fromarray(phantom).resize((384, 400))).take(
        range(-64, 448), 1, mode="wrap"
    )


def study(phantom, mm=0.1, **attributes):
    """Two masses in two planes each, and two images with none."""
    shared = {"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
    pictures = [
        (phantom, "RT BREAST 10:00 4CM FN RAD"),
        (clear(phantom), "RT BREAST 12:00"),
        (phantom[:, ::-1], "LT BREAST 2:00 6CM FN TRANS"),
        (narrower(phantom), "RT BREAST 10:00 4CM FN ARAD"),
        (phantom, "LT BREAST 2:00 6CM FN SAG"),
        (clear(phantom)[:, ::-1], "LT AXILLA"),
    ]
    regions = [region(*AREA, mm=(mm, mm))]
    return [
        dicom(screen(scan, [label]), regions, InstanceNumber=number, **shared | attributes)
        for number, (scan, label) in enumerate(pictures, 1)
    ]


def save(sonofold, images, folder="study"):
    for number, image in enumerate(images):
        sonofold.save(image, f"{folder}/{number}")
    return sonofold.folder / folder
