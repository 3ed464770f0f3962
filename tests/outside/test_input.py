"""What hospitals send, and the right answer."""

import csv
import io
import struct

import numpy as np
import pydicom
import pytest
from PIL import Image
from programs import BIN, TOOLS, decode, dice, run
from pydicom import uid
from pydicom.pixels import convert_color_space
from scans import (
    LEFT,
    PATIENT_ID,
    PATIENT_NAME,
    TOP,
    compressed,
    dicom,
    encode,
    file_bytes,
    region,
    screenshot,
    tinted,
)


def luma(rgb):
    return rgb @ [0.299, 0.587, 0.114]


def box(area):
    return area["x"], area["y"], area["width"], area["height"]


@pytest.fixture(scope="module")
def rgb(phantom):
    """Of an odd size, and in colours whose luma changes if they are swapped or converted twice."""
    return tinted(phantom[:101, :135], (1, 0.7, 0.2))


def test_public_files_match_pydicom(sonofold, shared):
    with open(shared / "dicom/expected.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 20
    for row in rows:
        path = shared / "dicom" / row["file"]
        if row["modality"] != "US":
            assert "only 2D ultrasound" in sonofold.refusal(path)
            continue
        if "refusal" in row["note"]:
            assert "damaged" in sonofold.refusal(path)
            continue
        report, grey = sonofold.inspect(path)
        size = [int(row[name]) for name in ("rows", "cols", "frames")]
        assert [report["rows"], report["columns"], report["frames"]] == size, path
        assert grey.mean() == pytest.approx(float(row["mean_luma"]), abs=0.5), path
        if not row["x0"] or "regions were not" in row["note"]:
            assert report["spacing"] is None and report["no_spacing_reason"], path
            continue
        (area,) = report["scan_areas"]
        x0, y0, x1, y1 = (int(row[name]) for name in ("x0", "y0", "x1", "y1"))
        assert box(area) == (x0, y0, min(x1 + 1, size[1]) - x0, y1 + 1 - y0), path
        spacing = {"x_mm": float(row["mm_per_px_x"]), "y_mm": float(row["mm_per_px_y"])}
        assert area["spacing"] == pytest.approx(spacing, abs=1e-6), path


@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("model", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize(
    "tool",
    [
        "dcmconv +te",
        "dcmconv +ti",
        "dcmconv +tb",
        "dcmconv +ti -F",
        "dcmcrle",
        "dcmcjpeg +e1 +fs 4",
        "dcmcjpls",
    ],
)
def test_lossless_encodings_give_the_same_pixels(sonofold, rgb, tool, model, planar):
    samples = rgb if model == "RGB" else convert_color_space(rgb, "RGB", model)
    data = dicom(samples, PhotometricInterpretation=model, PlanarConfiguration=planar)
    data.PixelData = (samples.transpose(2, 0, 1) if planar else samples).tobytes()
    program, *flags = tool.split()
    run(TOOLS / program, *flags, sonofold.save(data), sonofold.folder / "coded")
    assert np.abs(sonofold.inspect(sonofold.folder / "coded")[1] - luma(rgb)).max() < 1.6


def test_big_endian_words_may_straddle_frames(sonofold, phantom):
    frames = np.stack([phantom[:399, :511], phantom[1:400, 1:512]])
    run(TOOLS / "dcmconv", "+ti", sonofold.save(dicom(frames)), sonofold.folder / "words")
    run(TOOLS / "dcmconv", "+tb", sonofold.folder / "words", sonofold.folder / "big.dcm")
    assert (sonofold.inspect(sonofold.folder / "big.dcm")[1] == frames[0]).all()
    second = sonofold.classify(sonofold.folder / "big.dcm", "--frame=2")["lesions"][0]
    assert (
        second["malignancy_score"] == sonofold.classify(frames[1])["lesions"][0]["malignancy_score"]
    )


def test_colour_is_converted_once_by_what_the_codec_put_out(sonofold, rgb):
    rgb = rgb[:, :134]
    ybr = convert_color_space(rgb, "RGB", "YBR_FULL")

    def jpeg(model, **options):
        frame = encode(rgb, "JPEG", quality=100, **options)
        return compressed(
            dicom(rgb, PhotometricInterpretation=model), uid.JPEGBaseline8Bit, [frame]
        )

    def j2k(model, samples, **options):
        frame = encode(samples, "JPEG2000", **options)
        return compressed(dicom(rgb, PhotometricInterpretation=model), uid.JPEG2000, [frame])

    unmarked = encode(rgb, "JPEG", mode="YCbCr", quality=100, subsampling=0)  # RGB, unconverted.
    unmarked = unmarked[:2] + unmarked[20:]  # Without its JFIF marker.
    pairs = np.stack([ybr[:, ::2, 0], ybr[:, 1::2, 0], ybr[:, ::2, 1], ybr[:, ::2, 2]], axis=-1)
    files = {
        "422": dicom(ybr, PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes()),
        "422 by name only": dicom(ybr, PhotometricInterpretation="YBR_FULL_422"),
        "JPEG": jpeg("YBR_FULL_422", subsampling=1),
        "JPEG called RGB": jpeg("RGB", subsampling=0),
        "RGB JPEG called YBR": jpeg("YBR_FULL", keep_rgb=True),
        "RGB JPEG unmarked": compressed(dicom(rgb), uid.JPEGBaseline8Bit, [unmarked]),
        "RCT": j2k("YBR_RCT", rgb, mct=1, no_jp2=True),
        "ICT in a JP2 file": j2k("YBR_ICT", rgb, mct=1, irreversible=True),
        "RCT called YBR_FULL": j2k("YBR_FULL", rgb, mct=1, no_jp2=True),
        "YBR_FULL in JPEG 2000": j2k("YBR_FULL", ybr, mct=0, no_jp2=True),
    }
    for name, data in files.items():
        assert np.abs(sonofold.inspect(data)[1] - luma(rgb)).mean() < 0.8, name


def palette(indices, descriptor, tables, segmented=False):
    data = dicom(indices, PhotometricInterpretation="PALETTE COLOR")
    for colour, table in enumerate(tables):
        data.add_new(0x00281101 + colour, "US", descriptor)
        data.add_new((0x00281221 if segmented else 0x00281201) + colour, "OW", table.tobytes())
    return data


def test_palettes_are_applied_before_luma(sonofold, phantom):
    ramp = np.arange(256)
    colours = [255 - ramp, ramp, np.full(256, 51)]
    wide = phantom.astype("<u2")
    falling, rising = [0, 1, 65535, 1, 255, 0], [0, 1, 0, 1, 255, 65535]
    flat = [0, 1, 13107, 1, 127, 13107, 2, 2, 0, 0]  # Its second half repeats the first.
    files = {
        "16 bits": palette(phantom, [256, 0, 16], [(c * 257).astype("<u2") for c in colours]),
        "8 bits": palette(phantom, [256, 0, 8], [c.astype("u1") for c in colours]),
        "8 bits in words": palette(phantom, [256, 0, 8], [c.astype("<u2") for c in colours]),
        "from 1000": palette(wide + 1000, [256, 1000, 8], [c.astype("u1") for c in colours]),
        "65,536": palette(
            wide * 256, [0, 0, 16], [np.repeat(c * 257, 256).astype("<u2") for c in colours]
        ),
        "segments": palette(
            phantom,
            [256, 0, 16],
            np.array([falling + [0] * 4, rising + [0] * 4, flat], "<u2"),
            True,
        ),
        "8-bit segments": palette(
            phantom,
            [256, 0, 8],
            np.array([[0, 1, a, 1, 255, b] for a, b in [(255, 0), (0, 255), (51, 51)]], "u1"),
            True,
        ),
    }
    expected = luma(np.stack(colours, axis=-1)[phantom])
    for name, data in files.items():
        assert np.abs(sonofold.inspect(data)[1] - expected).max() < 0.6, name


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_deep_and_inverted_grey_is_scaled_whole(sonofold, phantom, bits):
    top = 2**bits - 1
    deep = np.round(phantom / 255 * top).astype("<u2")
    depth = {"BitsStored": bits, "HighBit": bits - 1, "WindowCenter": 10, "WindowWidth": 20}
    files = {
        "plain": dicom(deep, **depth),
        "inverted": dicom(top - deep, PhotometricInterpretation="MONOCHROME1", **depth),
        "signed": dicom(
            (deep.astype(int) - 2 ** (bits - 1)).astype("<i2"), PixelRepresentation=1, **depth
        ),
        "overlay bits": dicom(deep | (0xFFFF & ~top), **depth),
        "called 16 bits": dicom(deep),
        "retired class": dicom(deep, SOPClassUID="1.2.840.10008.5.1.4.1.1.6", **depth),
        "JPEG 2000": compressed(
            dicom(deep, **depth), uid.JPEG2000Lossless, [encode(deep, "JPEG2000", no_jp2=True)]
        ),
    }
    for name, data in files.items():
        assert (sonofold.inspect(data)[1] == phantom).all(), name


def test_other_kinds_are_refused_by_name(sonofold, phantom):
    for name, data in {
        "Stereo": compressed(dicom(phantom), uid.MPEG4HP42STEREO, [b"\0\0\0\1"]),
        "EnhancedUSVolume": dicom(phantom, SOPClassUID=uid.EnhancedUSVolumeStorage),
        "EncapsulatedPDF": dicom(phantom, SOPClassUID=uid.EncapsulatedPDFStorage),
        "modality is MG": dicom(
            phantom, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="MG"
        ),
    }.items():
        message = sonofold.refusal(data)
        assert name in message and "accepted" in message


def test_the_scan_area_is_the_2d_tissue_region(sonofold, phantom):
    bar, m_mode = region(0, 0, 20, 200, content=14), region(0, 300, 512, 100, kind=2)
    tissue = region(30, 0, 483, 300, mm=(0.08, 0.12))  # One pixel too wide.
    report, _ = sonofold.inspect(dicom(phantom, [bar, m_mode, tissue, region(99, 9, 99, 99)]))
    assert [box(area) for area in report["scan_areas"]] == [(30, 0, 482, 300)]
    assert report["spacing"] == pytest.approx({"x_mm": 0.08, "y_mm": 0.12})
    assert "M-mode" in sonofold.classify(dicom(phantom, [m_mode]))["reason"]


def test_millimetres_are_absent_rather_than_guessed(sonofold, phantom):
    for reason, image in [
        ("cropped or scaled", dicom(phantom, [region(0, 0, 1024, 800)])),
        ("not calibrated", dicom(phantom, [region(0, 0, 512, 400, units=0)])),
        ("not calibrated", dicom(phantom, [region(0, 0, 512, 400, mm=(0, float("nan")))])),
        ("does not give", dicom(phantom, [])),
        ("does not give", dicom(phantom, [], PixelSpacing=[1, 1])),
        ("not DICOM", phantom),
    ]:
        reply = sonofold.classify(image)
        (lesion,) = reply["lesions"]
        assert reason in reply["no_spacing_reason"]
        assert "area_mm2" not in lesion and "length_mm" not in lesion["longest_axis"]


def test_the_callers_spacing_yields_to_the_files(sonofold, phantom):
    for image, mm in [
        (phantom, 0.07),
        (dicom(phantom), 0.1),
        (dicom(phantom, [], PixelSpacing=[0.2, 0.2]), 0.2),
    ]:
        axis = sonofold.classify(image, "--spacing=0.07")["lesions"][0]["longest_axis"]
        assert axis["length_mm"] == pytest.approx(axis["length_px"] * mm)
    for bad in ["0", "nan", "0.1,-0.1", "70"]:
        assert "spacing" in sonofold.refusal(phantom, f"--spacing={bad}")


def test_sizes_are_true_where_pixels_are_not_square(sonofold, phantom):
    y, x = np.mgrid[:400, :512]
    ellipse = ((x - 250) / 80) ** 2 + ((y - 200) / 60) ** 2 <= 1  # Wide in pixels, tall in mm.
    data = dicom(phantom, [region(0, 0, 512, 400, mm=(0.05, 0.1))])
    mask = sonofold.save(ellipse.astype(np.uint8), "mask")
    (lesion,) = sonofold.classify(data, "--mask", mask)["lesions"]
    assert lesion["longest_axis"]["length_mm"] == pytest.approx(12, abs=0.1)
    assert lesion["longest_axis"]["length_px"] == pytest.approx(120, abs=3)
    assert lesion["perpendicular_axis"]["length_mm"] == pytest.approx(8, abs=0.1)
    assert lesion["area_mm2"] == pytest.approx(np.pi * 6 * 4, rel=0.01)


def test_each_of_two_views_is_analysed_by_itself(sonofold, phantom):
    alone = decode(sonofold.classify(phantom)["mask"])
    views = [region(0, 0, 512, 400), region(512, 0, 512, 400, mm=(0.05, 0.05))]
    reply = sonofold.classify(dicom(np.hstack([phantom, phantom]), views))
    assert (decode(reply["mask"]) == np.hstack([alone, alone])).all()
    left, right = sorted(reply["lesions"], key=lambda lesion: lesion["scan_area"])
    assert left["area_mm2"] == pytest.approx(4 * right["area_mm2"])
    assert len(sonofold.classify(np.hstack([phantom, 0 * phantom[:, :9], phantom]))["lesions"]) == 2


def test_a_lesion_at_the_edge_of_the_region_is_cut_off(sonofold, phantom):
    whole = sonofold.classify(phantom)["lesions"][0]
    edge = whole["box"]["x"] + whole["box"]["width"] * 3 // 4
    path = sonofold.save(dicom(phantom, [region(0, 0, edge, 400)]))
    mask = sonofold.save(decode(whole["mask"]) * np.uint8(np.arange(512) < edge), "mask")
    assert "at least" in sonofold.run("classify", path, "--mask", mask).stdout
    assert sonofold.reply()["lesions"][0]["cut_off"] and not whole["cut_off"]


def test_a_real_scan_in_a_frame_gives_the_bare_scans_lesion(sonofold, manifest):
    rows = [row for row in manifest if row["split"] != "train" and row["label"] != "normal"][::20]
    for i, row in enumerate(rows):
        bare = np.array(Image.open(row["image"]).convert("L"))
        height, width = bare.shape
        screen = screenshot(bare)
        squat = np.array(Image.fromarray(bare).resize((width, height * 2 // 3), Image.LANCZOS))
        squat_mm = (0.1, 0.1 * height / len(squat))
        sonofold.save(dicom(bare), f"in/bare{i}")
        sonofold.save(dicom(screen, [region(LEFT, TOP, width, height)]), f"in/dicom{i}")
        sonofold.save(screen, f"in/screenshot{i}")
        sonofold.save(encode(screen, "JPEG", quality=90), f"in/jpeg{i}")
        sonofold.save(dicom(squat, [region(0, 0, width, len(squat), squat_mm)]), f"in/squat{i}")
    sonofold.run("segment", sonofold.folder / "in")

    for kind in ["dicom", "screenshot", "jpeg"]:
        overlaps = []
        for i in range(len(rows)):
            bare = np.pad(sonofold.mask(f"bare{i}"), [(TOP, 190 - TOP), (LEFT, 300 - LEFT)])
            overlaps.append(dice(bare, sonofold.mask(f"{kind}{i}")))
        print(f"{kind}: median Dice {np.median(overlaps):.4f}, mean {np.mean(overlaps):.4f}")
        assert np.median(overlaps) >= 0.95
    errors = []
    for i in range(len(rows)):
        found = [sonofold.reply(f"{kind}{i}")["lesions"] for kind in ("bare", "squat")]
        if all(found):
            bare, squat = (lesions[0]["longest_axis"]["length_mm"] for lesions in found)
            errors.append(abs(squat / bare - 1))
    print(f"pixels 1.5 times as tall: median error in length {np.median(errors):.4f}")
    assert np.median(errors) < 0.02


def test_other_picture_files_are_read_as_a_viewer_shows_them(sonofold, phantom):
    shuffled = Image.fromarray(255 - phantom).convert("P")
    shuffled.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    file = io.BytesIO()
    shuffled.save(file, "PNG")
    assert (sonofold.inspect(file.getvalue())[1] == phantom).all()


def test_damage_is_refused_without_naming_the_patient(sonofold, server, phantom):
    plain = file_bytes(dicom(phantom))
    start = plain[: plain.index(b"\xe0\x7f\x10\x00")]
    jpeg, j2k = encode(phantom, "JPEG"), encode(phantom, "JPEG2000", no_jp2=True)
    nest = b"\x40\x00\x30\xa7SQ\0\0\xff\xff\xff\xff\xfe\xff\x00\xe0\xff\xff\xff\xff"
    tags = (
        struct.pack("<HH2sH", 0x7001 - i // 60000 * 2, 65000 - i % 60000, b"LO", 0)
        for i in range(190000)
    )
    huge = {"Rows": 8192, "Columns": 8192}
    deflated = dicom(phantom)
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    for cause, data in [
        ("truncated", plain[:500]),
        ("truncated", plain[:-1000]),
        ("holds no pixels", start),
        ("over the limit", dicom(phantom, Rows=60000)),
        ("has room for 0", dicom(phantom, **huge)),
        ("has room for 2", dicom(np.stack([phantom] * 2), NumberOfFrames=1)),
        ("more frames", compressed(dicom(phantom), uid.JPEGBaseline8Bit, [jpeg, jpeg])),
        ("declared size", compressed(dicom(phantom, **huge), uid.JPEGBaseline8Bit, [jpeg])),
        ("declared size", compressed(dicom(phantom, **huge), uid.JPEG2000, [j2k])),
        ("truncated", compressed(dicom(phantom, **huge), uid.RLELossless, [bytes(100)])),
        ("truncated", compressed(dicom(phantom), uid.JPEGBaseline8Bit, [jpeg[:9000]])),
        ("truncated", compressed(dicom(phantom), uid.JPEG2000, [j2k[:9000]])),
        ("nested", start + nest * 100000),
        ("too long", start + b"".join(tags)),
        ("truncated", file_bytes(deflated)[:9000]),
    ]:
        message = sonofold.refusal(data)
        assert cause in message
        assert PATIENT_ID not in message and PATIENT_NAME not in message
    assert sonofold.classify(plain)["lesions"]
    assert "truncated" in server.log() and "PHANTOM" not in server.log().upper()


def test_a_value_that_declares_4_gb_is_not_allocated(sonofold, phantom):
    plain = file_bytes(dicom(phantom))
    start = plain[: plain.index(b"\xe0\x7f\x10\x00")]
    path = sonofold.save(start + b"\x41\x00\x10\x10OB\0\0\xf0\xff\xff\xf0")
    done = run("prlimit", f"--as={3 << 30}", BIN / "sonofold", "inspect", path, check=False)
    assert "truncated or damaged" in done.stdout and "memory" not in done.stdout


@pytest.mark.parametrize("tool", ["dcmcrle", "dcmcjpeg", "dcmcjpls"])
def test_half_a_frame_is_never_an_image(sonofold, phantom, tool):
    run(TOOLS / tool, sonofold.save(dicom(phantom)), sonofold.folder / "coded")
    data = pydicom.dcmread(sonofold.folder / "coded")
    frame = next(pydicom.encaps.generate_frames(data.PixelData, number_of_frames=1))
    for damaged in [frame[: len(frame) // 2], frame[: len(frame) // 2] + frame[-2:]]:
        path = sonofold.save(compressed(data, data.file_meta.TransferSyntaxUID, [damaged]))
        assert "damaged" in run(BIN / "sonofold", "inspect", path, check=False).stdout
