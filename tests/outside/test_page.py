"""The review page in Chromium, and its HTTP API."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from programs import BIN, TOOLS, Daemon, need, run
from scans import dicom

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium needs root to install: apt-get install chromium")
    with sync_playwright() as playwright:
        # It may reach nothing but loopback.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, server, request):
    page, errors = browser.new_page(viewport={"width": 1400, "height": 850}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.wait_for("page is at "))
    yield page
    if folder := os.environ.get("SONOFOLD_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png")
    page.close()
    assert not errors


def settled(page):
    expect(page.locator("#findings")).to_have_attribute("aria-busy", "false")
    return page.locator("#findings")


def open_files(page, *paths):
    page.set_input_files("#picker", paths)
    return settled(page)


def download(page, name):
    with page.expect_download() as saved:
        page.get_by_role("button", name=name, exact=True).click()
    return saved.value.path()


def on_screen(page, image, x, y):
    box = page.locator("#canvas").bounding_box()
    scale = min(box["width"] / image.shape[1], box["height"] / image.shape[0])
    return (
        box["x"] + box["width"] / 2 + (x - image.shape[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y - image.shape[0] / 2) * scale,
    )


def test_it_shows_and_saves_what_the_api_says(page, sonofold, phantom):
    scan = sonofold.save(dicom(phantom))
    lesion = sonofold.classify(scan)["lesions"][0]
    findings = open_files(page, scan)
    expect(findings).to_contain_text(f"{lesion['malignancy_score']:.3f}")
    expect(findings).to_contain_text(f"{lesion['longest_axis']['length_mm']:.1f} ×")
    expect(findings).to_contain_text("parallel")
    assert json.loads(download(page, "JSON").read_text())["lesions"] == [lesion]
    assert (
        np.array(Image.open(download(page, "Mask")).convert("L")) > 0
    ).tolist() == sonofold.mask().tolist()
    assert pydicom.dcmread(download(page, "DICOM")).PatientID

    before = settled(page).inner_text()
    page.select_option("#operating-point", label="High specificity")
    assert settled(page).inner_text() != before
    pictures = set()
    for layer in ("Scan only", "Outlines", "Fold agreement", "Saliency"):
        page.locator("#toolbar").get_by_text(layer, exact=True).click()
        settled(page)
        pictures.add(page.locator("#canvas").screenshot())
    assert len(pictures) == 4


def test_an_outline_is_rejected_clicked_back_and_corrected(page, sonofold, phantom):
    centre = sonofold.classify(phantom)["lesions"][0]["centre"]
    findings = open_files(page, sonofold.save(phantom))
    page.get_by_role("button", name="Reject outline").click()
    expect(settled(page)).to_contain_text("Not assessed")
    page.mouse.click(*on_screen(page, phantom, 30, 60))
    expect(page.locator("#hint")).to_contain_text("No outline")
    page.mouse.click(*on_screen(page, phantom, **centre))
    expect(findings).to_contain_text("Possibly")

    before = json.loads(download(page, "JSON").read_text())["lesions"][0]
    page.get_by_text("Add", exact=True).click()
    page.mouse.move(*on_screen(page, phantom, **centre))
    page.mouse.down()
    page.mouse.move(*on_screen(page, phantom, centre["x"] + 30, centre["y"] + 110))
    page.mouse.up()
    settled(page)
    after = json.loads(download(page, "JSON").read_text())["lesions"][0]
    assert after["area_px"] > before["area_px"] + 500
    assert after["malignancy_score"] != before["malignancy_score"]

    page.locator("#canvas").focus()
    for key in ["ArrowDown"] * 20 + ["Enter"]:
        page.keyboard.press(key)
    expect(findings).to_contain_text("Lesion 2")


def test_a_cine_can_be_scrubbed(page, sonofold, phantom):
    frames = np.stack([np.roll(phantom, 4 * n, axis=1) for n in range(6)])
    expect(open_files(page, sonofold.save(dicom(frames)))).to_contain_text("1 to 6")
    page.locator("#frame").fill("1")
    first = page.locator("#canvas").screenshot()
    page.locator("#frame").press("End")
    expect(page.locator("#frame-label")).to_have_text("Frame 6 of 6")
    assert page.locator("#canvas").screenshot() != first


def test_trouble_is_told_in_plain_words_and_names_stay_text(page, sonofold, phantom):
    name = "<img src=x onerror=alert(1)>"
    findings = open_files(page, sonofold.save(b"text", name))
    expect(findings).to_contain_text("could not be analysed")
    expect(page.locator("#files")).to_contain_text(name)
    open_files(page, sonofold.save(dicom(phantom, BodyPartExamined="THYROID")))
    expect(findings).to_contain_text("Not assessed")
    expect(findings).to_contain_text("THYROID")

    def degrade(route):
        reply = route.fetch().json()
        reply["degraded"], reply["provenance"]["folds_missing"] = True, [3, 7]
        reply["lesions"][0].update(verdict="VERDICT_NOT_ASSESSED", reason="folds are missing")
        del reply["lesions"][0]["malignancy_score"], reply["lesions"][0]["descriptors"]
        route.fulfill(json=reply)

    page.route("**/v1/classify", degrade)
    expect(open_files(page, sonofold.save(phantom))).to_contain_text("did not answer: 3, 7")


def test_it_asks_for_a_token(page, sonofold, phantom):
    tokens = sonofold.save(b"reader a-good-token-0123456789", "tokens")
    with Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0", f"--tokens={tokens}") as server:
        server.wait_for("ready on ")
        page.goto(server.wait_for("page is at "))
        for token, words in (("wrong", "not known"), ("a-good-token-0123456789", "not known")):
            page.get_by_label("Access token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("#sign-in-reason")).to_contain_text(words)
        expect(open_files(page, sonofold.save(phantom))).to_contain_text("Possibly")


def test_curl_works_and_other_sites_do_not(server, sonofold, phantom):
    scan = sonofold.save(dicom(phantom))

    def post(path, *flags, file=scan):
        url = server.wait_for("page is at ") + path
        return json.loads(
            run(
                TOOLS / "curl", "-s", "--noproxy", "*", "--data-binary", f"@{file}", *flags, url
            ).stdout
        )

    assert post("v1/classify")["lesions"] == sonofold.classify(scan)["lesions"]
    assert post("v1/segment?vote.folds=1&vote.folds=4")["provenance"]["folds_voted"] == [1, 4]
    assert post("v1/classify?point.x=30&point.y=60")["outcome"] == "OUTCOME_NO_LESION_FOUND"
    assert len(post("v1/clip")["frames"]) == 1
    for query in ("piont.x=1", "point=1", "point.x=left", "point.x.y=1"):
        assert post(f"v1/classify?{query}")["code"] == "INVALID_ARGUMENT"
    assert "32 MiB" in post("v1/classify", file=sonofold.save(bytes(33 << 20), "big"))["message"]
    for header in ("Host: other.test", "Origin: http://other.test", "Origin: null"):
        assert post("v1/classify", "-H", header)["code"] == "PERMISSION_DENIED"
