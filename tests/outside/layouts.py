"""Screens that show a scan as scanners do. Each gives the picture and the scan's box."""

import io

import numpy as np
from PIL import Image
from scans import LEFT, TOP, screenshot


def resized(scan, scale):
    size = [round(side * scale) for side in scan.shape[::-1]]
    return np.array(Image.fromarray(scan).resize(size, Image.BICUBIC))


def as_high_as(other, scan, factor=1):
    return resized(other, factor * len(scan) / len(other))


def beside(left, right, gap=0, shade=0):
    """The box is that of the right one."""
    height = max(len(left), len(right))
    padded = [np.pad(view, [(0, height - len(view)), (0, 0)]) for view in (left, right)]
    between = np.full((height, gap), shade, np.uint8)
    return np.hstack([padded[0], between, padded[1]]), (left.shape[1] + gap, 0, *right.shape[::-1])


def under(upper, lower, gap=0):
    picture, (y, x, height, width) = beside(upper.T, lower.T, gap)
    return picture.T.copy(), (x, y, width, height)


def on_screen(picture, box):
    return screenshot(picture), (box[0] + LEFT, box[1] + TOP, *box[2:])


def whole(scan):
    return scan, (0, 0, *scan.shape[::-1])


def as_jpeg(picture, box):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=90)
    return np.array(Image.open(file)), box


def grabbed(picture, box):
    """A frame grabber lifts the black, and adds noise."""
    noise = np.random.default_rng(1).normal(12, 2, picture.shape)
    return np.clip(picture * 0.95 + noise, 0, 255).astype(np.uint8), box


def with_elastography(scan, join):
    """The same tissue in colour, and then the scan."""
    field = np.random.default_rng(2).integers(0, 256, (9, 9, 3), np.uint8)
    colours = np.array(Image.fromarray(field).resize(scan.shape[::-1], Image.BICUBIC))
    coloured = (0.45 * scan[..., None] + 0.55 * colours).astype(np.uint8)
    planes = [on_screen(*join(coloured[..., i], scan)) for i in range(3)]
    return np.dstack([picture for picture, _ in planes]), planes[0][1]


def four(scan, other):
    other = np.array(Image.fromarray(other).resize(scan.shape[::-1], Image.BICUBIC))
    lower, (x, _, width, height) = beside(other, scan, 6)
    picture, (_, y, _, _) = under(beside(other[:, ::-1], other, 6)[0], lower, 6)
    return on_screen(picture, (x, y, width, height))


def fan(shape, convex=False):
    """True where a trapezoid or a convex probe sees tissue."""
    y, x = np.mgrid[0 : 1 : shape[0] * 1j, -0.5 : 0.5 : shape[1] * 1j]
    seen = np.abs(x) <= 0.33 + 0.17 * y / 0.8
    return seen & (y >= 0.8 * (0.33**2 - x**2)) & (y <= 1 - 0.8 * x**2) if convex else seen


LAYOUTS = {
    "on a screen": lambda scan, _: on_screen(*whole(scan)),
    "from a frame grabber": lambda scan, _: grabbed(*on_screen(*whole(scan))),
    "beside a larger view": lambda scan, other: beside(as_high_as(other, scan, 1.5), scan, 20),
    "the same on a screen": lambda scan, other: on_screen(
        *beside(as_high_as(other, scan, 1.5), scan, 20)
    ),
    "beyond a thin line": lambda scan, other: beside(as_high_as(other, scan), scan, 2, 220),
    "touching": lambda scan, other: beside(as_high_as(other, scan), scan),
    "touching, as JPEG": lambda scan, other: as_jpeg(
        *on_screen(*beside(as_high_as(other, scan), scan))
    ),
    "under another": lambda scan, other: on_screen(
        *under(resized(other, scan.shape[1] / other.shape[1]), scan)
    ),
    "beside elastography": lambda scan, _: with_elastography(scan, beside),
    "under elastography": lambda scan, _: with_elastography(scan, lambda a, b: under(a, b, 12)),
    "one of four": four,
}
