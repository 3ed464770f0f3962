"""DICOM files and screenshots, as scanners make them."""

import io

import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

PATIENT_NAME = "Phantom^Synthetic"
PATIENT_ID = "PHANTOM-4711"


def region(x, y, width, height, mm=(0.1, 0.1), kind=1, content=1, units=3):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = kind, content, 0
    item.RegionLocationMinX0, item.RegionLocationMaxX1 = x, x + width - 1
    item.RegionLocationMinY0, item.RegionLocationMaxY1 = y, y + height - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = mm[0] / 10, mm[1] / 10
    return item


def dicom(pixels, regions=None, **attributes):
    """From rows x columns, with 3 more for colour and with frames before them for a clip."""
    colour = pixels.shape[-1] == 3
    *frames, rows, columns = pixels.shape[:-1] if colour else pixels.shape
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.update(
        {
            "SOPClassUID": uid.UltrasoundImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "StudyInstanceUID": uid.generate_uid(),
            "SeriesInstanceUID": uid.generate_uid(),
            "Modality": "US",
            "PatientName": PATIENT_NAME,
            "PatientID": PATIENT_ID,
            "StudyDate": "20260101",
            "StudyTime": "120000",
            "StudyID": "1",
            "AccessionNumber": "A17",
            "BodyPartExamined": "BREAST",
            "Rows": rows,
            "Columns": columns,
            "SamplesPerPixel": 3 if colour else 1,
            "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
            "BitsAllocated": 8 * pixels.itemsize,
            "BitsStored": 8 * pixels.itemsize,
            "HighBit": 8 * pixels.itemsize - 1,
            "PixelRepresentation": 0,
            "PixelData": pixels.tobytes(),
        }
    )
    if colour:
        data.PlanarConfiguration = 0
    if frames:
        data.SOPClassUID, data.NumberOfFrames = uid.UltrasoundMultiFrameImageStorage, frames[0]
    if regions is None:
        regions = [region(0, 0, columns, rows)]
    if regions:
        data.SequenceOfUltrasoundRegions = regions
    data.update(attributes)
    return data


def encode(pixels, kind, mode=None, **options):
    file = io.BytesIO()
    image = (
        Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
        if mode
        else Image.fromarray(pixels)
    )
    image.save(file, kind, **options)
    return file.getvalue()


def compressed(data, syntax, frames, **options):
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encapsulate(frames, **options)
    data["PixelData"].VR = "OB"
    data["PixelData"].is_undefined_length = True
    return data


def file_bytes(data):
    file = io.BytesIO()
    data.save_as(file, enforce_file_format=True)
    return file.getvalue()


def tinted(grey, gains):
    return np.clip(grey[..., None] * np.array(gains), 0, 255).astype(np.uint8)


LEFT, TOP = 170, 70


def screenshot(scan):
    """The scan at LEFT, TOP of a screen with a title bar, settings, a scale and a grey bar."""
    height, width = scan.shape
    screen = Image.new("L", (width + 300, height + 190))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, screen.width, 40), fill=70)
    draw.text((10, 8), "SYNTHETIC SCREEN   L12-5   MI 1.2   TIS 0.1", fill=255, font_size=22)
    draw.text((8, 90), "Gn 60\nDR 72\nFR 31 Hz\nMap 3\nTHI", fill=230, font_size=20)
    draw.text((LEFT, TOP + height + 12), "RT BREAST 10:00 3 CM FN", fill=255, font_size=22)
    for depth in range(4):
        draw.text((LEFT + width + 6, TOP + 70 * depth), f"- {depth}", fill=200, font_size=14)
    pixels = np.array(screen)
    pixels[90:290, -40:-24] = np.arange(255, 55, -1)[:, None]
    pixels[TOP : TOP + height, LEFT : LEFT + width] = scan
    return pixels
