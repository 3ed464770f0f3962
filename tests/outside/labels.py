"""Screens of 800 x 600 with a sonographer's label, in many fonts, sizes and wordings."""

import io
import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from programs import ROOT

FONTS = ROOT / ".env/fonts"
# The reading of labels was tuned on none of these. After any more tuning, choose others.
UNFAMILIAR = [
    *("DejaVuSansMono", "DejaVuSansCondensed-Bold", "DejaVuSerifCondensed", "DejaVuSerif-Bold"),
    *("UbuntuMono-B", "SourceCodePro-Semibold", "SourceCodePro-Medium", "Inconsolata-Bold"),
    *("NotoSansDisplay-VF", "NotoSansMonoCJKkr-VF"),
]
SIDES = {
    "LATERALITY_RIGHT": ["RT BREAST", "RIGHT BREAST", "R BREAST", "RT", "RIGHT", "RT BR"],
    "LATERALITY_LEFT": ["LT BREAST", "LEFT BREAST", "L BREAST", "LT", "LEFT", "LT BR"],
}
PLANES = {
    "PLANE_RADIAL": ["RAD", "RADIAL"],
    "PLANE_ANTIRADIAL": ["ARAD", "ANTIRAD", "ANTI-RADIAL", "A RAD"],
    "PLANE_TRANSVERSE": ["TRANS", "TRV", "TRANSVERSE"],
    "PLANE_SAGITTAL": ["SAG", "LONG", "SAGITTAL"],
}
CLOCKS = ["{}:00", "{}:00", "{}:00", "{} O'CLOCK", "{} OC", "{}:30"]
DISTANCES = ["{}CM FN", "{} CM FN", "{}CMFN", "{} CM FROM NIPPLE", "N+{}", "{}CM"]
AREA = (110, 70, 560, 420)


def font(name, size):
    face = ImageFont.truetype(FONTS / f"{name}.ttf", size)
    if name.endswith("-VF"):
        face.set_variation_by_name("Regular")
    return face


def invent(chance):
    """A label's lines, and the place that it names."""
    side, plane = chance.choice(list(SIDES)), chance.choice(list(PLANES))
    hour, clock = chance.randint(1, 12), chance.choice(CLOCKS)
    place = {"laterality": side, "clock": hour, "half_past": "30" in clock, "plane": plane}
    where = clock.format(hour)
    if chance.random() < 0.85:
        centimetres = chance.choice([*range(1, 13), 1.5, 2.5, 4.5])
        place["nipple_distance_mm"] = 10 * centimetres
        where += " " + chance.choice(DISTANCES).format(centimetres)
    parts = [chance.choice(SIDES[side]), where, chance.choice(PLANES[plane])]
    if chance.random() < 0.2:
        parts.insert(1, parts.pop())
    gap = chance.choice([" ", " ", " ", "   ", "\n"])
    text = gap.join(parts)
    return (text.title() if chance.random() < 0.2 else text).split("\n"), place


def screen(scan, lines, face=None, at=(120, 505), colour="white"):
    """With a banner, a clock, settings and a scale, none of which is a label."""
    picture = Image.new("RGB", (800, 600))
    picture.paste(Image.fromarray(scan).resize(AREA[2:]), AREA[:2])
    draw, small = ImageDraw.Draw(picture), font("DejaVuSans", 13)
    draw.rectangle((0, 0, 800, 42), fill=(40, 50, 70))
    draw.text((10, 4), "SYNTHETIC CLINIC   Phantom, Synthetic\n01/01/2026", font=small)
    draw.text((560, 4), "10:30\nL12-5   Breast   MI 1.2  TIs 0.1", font=small)
    draw.text((8, 90), "FR 31\nGn 60\nDR 72\nMap 3\nD 4.0", fill=(210,) * 3, font=small)
    draw.text((690, 470), "4.0cm", font=small)
    draw.text((690, 545), "1 L 1.30 cm", fill="yellow", font=small)
    draw.text(at, "\n".join(lines), fill=colour, font=face or font("DejaVuSans", 18))
    return np.array(picture)


def labelled_screens(scans, fonts, seed):
    """For each scan: a screen, its label's text and font, and the place."""
    chance = random.Random(seed)
    for scan in scans:
        lines, place = invent(chance)
        name, size = chance.choice(fonts), chance.randint(13, 26)
        face = font(name, size)
        width, height = max(map(face.getlength, lines)), 1.45 * size * len(lines)
        bottom = 485 if chance.random() < 0.5 else min(598, 505 + height)  # Over tissue, or below.
        at = (min(chance.randint(115, 200), max(2, 680 - width)), bottom - height)
        colour = chance.choice(["white", "white", "yellow", "cyan", "lime", "#d0d0d0"])
        pixels = screen(scan, lines, face, at, colour)
        if chance.random() < 0.3:
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
            pixels = np.array(Image.open(file))
        yield pixels, f"{' / '.join(lines)} in {name} {size}", place


def judge(read, truth):
    """ "right" if every part is, "wrong" if any is, and else "unread"."""
    read = {key: value for key, value in read.items() if value and "UNSPECIFIED" not in str(value)}
    said = {key: value for key, value in truth.items() if value}
    if "clock" in read:
        read.setdefault("half_past", False)
        said.setdefault("half_past", False)
    if any(said.get(key) != value for key, value in read.items()):
        return "wrong"
    return "right" if read == said else "unread"
