"""The page in Chromium, and its HTTP API."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import exams
import numpy as np
import pydicom
import pytest
from hospital import Orthanc
from labels import AREA
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from programs import BIN, TOOLS, Daemon, eventually, need, run
from provider import SECRET, Provider
from scans import dicom, file_bytes

expect.set_options(timeout=30_000)
DICOMWEB = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium needs root to install: apt-get install chromium")
    with sync_playwright() as playwright:
        # It may reach nothing but loopback.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def shoot(page, name):
    if folder := os.environ.get("SONOFOLD_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


@pytest.fixture
def page(browser, server, request):
    page, errors = browser.new_page(viewport={"width": 1600, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.wait_for("page is at "))
    yield page
    shoot(page, request.node.name)
    page.close()
    assert not errors


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page.locator("#findings")


def open_files(page, *paths):
    page.set_input_files("#picker", paths)
    return settled(page)


def press(page, name, within=None):
    (within or page).get_by_role("button", name=name, exact=True).first.click()
    return settled(page)


def pick(page, name, value, within=None):
    (within or page).get_by_label(name, exact=True).first.select_option(value)
    return settled(page)


def download(page, name):
    with page.expect_download() as saved:
        page.get_by_role("button", name=name, exact=True).click()
    settled(page)
    return saved.value.path()


def views(page):
    findings = json.loads(download(page, "JSON").read_text())["findings"]
    return [view["lesion"] for finding in findings for view in finding["views"]]


def use(page, tool, area, *points):
    """Drags through those pixels of the first pane, which shows that area."""
    page.locator("#toolbar").get_by_text(tool, exact=True).click()
    box, (left, top, width, height) = page.locator("canvas").first.bounding_box(), area
    scale = min(box["width"] / width, box["height"] / height)
    for index, (x, y) in enumerate(points):
        page.mouse.move(
            box["x"] + box["width"] / 2 + (x - left - width / 2) * scale,
            box["y"] + box["height"] / 2 + (y - top - height / 2) * scale,
        )
        if index == 0:
            page.mouse.down()
    page.mouse.up()
    return settled(page)


def picture(page):
    return page.locator("canvas").first.screenshot()


def warns_on_leaving(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


WHOLE = (0, 0, 512, 400)


def test_it_shows_and_saves_what_the_api_says(page, sonofold, phantom):
    scan = sonofold.save(dicom(phantom))
    lesion = sonofold.classify(scan)["lesions"][0]
    findings = open_files(page, scan)
    expect(findings).to_contain_text(f"{lesion['malignancy_score']:.3f}")
    expect(findings).to_contain_text(f"{lesion['longest_axis']['length_mm']:.1f} ×")
    assert (
        np.array(Image.open(download(page, "Mask")).convert("L")) > 0
    ).tolist() == sonofold.mask().tolist()
    assert download(page, "PDF").read_bytes().startswith(b"%PDF")
    assert pydicom.dcmread(download(page, "DICOM")).PatientID

    pictures = set()
    for layer in ("scan", "agreement", "saliency", "outlines"):
        pick(page, "Layer", layer)
        pictures.add(picture(page))
    for tool in ("Pan", "Window", "Caliper"):
        use(page, tool, WHOLE, (100, 100), (160, 130))
        pictures.add(picture(page))
    page.locator("canvas").first.press("+")
    assert len(pictures | {picture(page)}) == 8
    assert not warns_on_leaving(page)


def test_outlines_are_rejected_made_corrected_and_undone(page, sonofold, phantom):
    centre = tuple(sonofold.classify(phantom)["lesions"][0]["centre"].values())
    findings = open_files(page, sonofold.save(phantom))
    expect(press(page, "Reject")).to_contain_text("Nothing was outlined")
    assert "Not assessed" not in findings.inner_text() and warns_on_leaving(page)
    use(page, "Outline by click", WHOLE, (30, 60))
    expect(page.locator("#hint")).to_contain_text("No outline")
    expect(use(page, "Outline by click", WHOLE, centre)).to_contain_text("Finding 1")

    (before,) = views(page)
    use(page, "Add", WHOLE, (40, 350))
    assert views(page) == [before]  # A stray dab.
    use(page, "Add", WHOLE, centre, (centre[0] + 30, centre[1] + 110))
    (after,) = views(page)
    assert after["area_px"] > before["area_px"] + 500
    assert after["malignancy_score"] != before["malignancy_score"]
    press(page, "Undo")
    assert views(page) == [before]
    press(page, "Redo")
    use(page, "Draw", WHOLE, (20, 300), (80, 300), (80, 340), (20, 340))
    assert [one["area_px"] for one in views(page)] == [
        after["area_px"],
        pytest.approx(2400, rel=0.06),
    ]

    use(page, "Caliper", WHOLE, (100, 50), (300, 50))
    page.once("dialog", lambda dialog: dialog.accept("20"))
    expect(press(page, "Set scale…")).to_contain_text(" mm, centre")
    assert views(page)[1]["area_mm2"] == pytest.approx(24, rel=0.08)


def test_a_cine_plays_and_keeps_each_frames_correction(page, sonofold, phantom):
    centre = tuple(sonofold.classify(phantom)["lesions"][0]["centre"].values())
    frames = np.stack([np.roll(phantom, 4 * n, axis=1) for n in range(6)])
    open_files(page, sonofold.save(dicom(frames, ImageLaterality="R")))
    (key,) = views(page)
    corrected = 1 if key["frame"] > 1 else 2
    page.get_by_label("Frame").first.fill(str(corrected))
    settled(page)
    use(page, "Add", WHOLE, centre, (centre[0], centre[1] + 110))
    press(page, "Play")
    expect(page.locator("output").first).to_have_text("Frame 5 of 6")
    press(page, "Pause")
    assert {one["frame"] for one in views(page)} == {key["frame"], corrected}

    pick(page, "Category", "3")
    page.once("dialog", lambda dialog: dialog.accept("Reader One"))
    expect(press(page, "Sign")).to_contain_text("Signed by Reader One")
    with page.expect_download(lambda one: one.suggested_filename.endswith("sr.dcm")) as saved:
        press(page, "DICOM")
    items = pydicom.dcmread(saved.value.path()).iterall()
    assert {one.value for one in items if one.keyword == "ReferencedFrameNumber"} == {
        key["frame"],
        corrected,
    }


def test_trouble_is_told_in_plain_words_and_names_stay_text(page, sonofold, phantom):
    name = "<img src=x onerror=alert(1)>"
    expect(open_files(page, sonofold.save(b"text", name))).to_contain_text("Not assessed: 1 of 1")
    expect(page.locator("#thumbnails")).to_contain_text(name)
    thyroid = dicom(phantom, BodyPartExamined="THYROID", PatientID=name)
    expect(open_files(page, sonofold.save(thyroid))).to_contain_text("THYROID")
    expect(page.locator("#patient")).to_contain_text(name)


def test_a_days_work_with_the_pacs(page, sonofold, phantom, tmp_path):
    need(DICOMWEB.exists(), "it needs root to install: apt-get install orthanc-dicomweb")
    tokens = sonofold.save(b"reader-one a-good-token-0123456789", "tokens")
    today = exams.study(phantom)
    other = exams.study(phantom, PatientID="OTHER-2", PatientName="Other^Phantom")[:1]
    with contextlib.ExitStack() as daemons:
        orthanc = Orthanc(tmp_path, daemons)
        orthanc.start(Plugins=[str(DICOMWEB)], DicomWeb={"Enable": True})
        for image in today + other + exams.study(phantom, mm=0.08, StudyDate="20250101")[:1]:
            orthanc.ask("instances", file_bytes(image))
        machine = sonofold.exams(exams.save(sonofold, today))[0]["folder"]
        for result in machine.glob("*.dcm"):
            orthanc.ask("instances", result.read_bytes())
        serve = [
            BIN / "sonofold",
            "serve",
            "--listen=127.0.0.1:0",
            f"--dicomweb={orthanc.url}/dicom-web",
        ]
        with Daemon(*serve) as unguarded:
            assert (
                page.request.get(unguarded.wait_for("page is at ") + "v1/pacs/studies").status
                == 403
            )
        server = daemons.enter_context(Daemon(*serve, f"--tokens={tokens}"))
        site = server.wait_for("page is at ")
        assert page.request.get(site + "v1/pacs/studies").status == 401
        signed_in = {"Authorization": "Bearer a-good-token-0123456789"}
        assert (
            page.request.get(site + "v1/pacs/instances?study=../..", headers=signed_in).status
            == 400
        )

        def open_todays():
            page.goto(site)
            for token in ("wrong", "a-good-token-0123456789"):
                page.get_by_label("Access token").fill(token)
                page.keyboard.press("Enter")
                expect(page.locator("#sign-in-reason")).to_contain_text("not known")
            expect(page.locator("#studies tbody tr")).to_have_count(3)
            shoot(page, "worklist")
            page.get_by_label("Name", exact=True).fill("phantom, syn")
            press(page, "Search")
            expect(page.locator("#studies tbody tr")).to_have_count(2)
            return press(page, "Open")

        findings, cards = open_todays(), page.locator(".card")
        expect(page.locator(".caption").nth(1)).to_contain_text(
            "2026-01-01 · Right 10:00 4 cm FN antiradial"
        )
        page.select_option("#operating-point", label="High specificity")
        expect(page.locator(".thumbnail img")).to_have_count(6)
        expect(pick(page, "Compare with", "2025-01-01")).to_contain_text("(+25%)")
        expect(page.locator(".caption").nth(1)).to_contain_text("PRIOR")
        press(page, "Split off")
        expect(cards).to_have_count(3)
        pick(page, "Join with", "3")
        expect(cards).to_have_count(2)
        before = views(page)
        use(page, "Erase", AREA, (530, 150), (530, 300))
        assert sum(one["area_px"] for one in views(page)) < sum(one["area_px"] for one in before)
        press(page, "Sign and send to the PACS")
        expect(page.locator("#hint")).to_contain_text("needs a side and a category")
        pick(page, "Category", "4B")
        pick(page, "Margin", "spiculated")
        pick(page, "Category", "2", cards.nth(1))
        page.locator(".thumbnail").nth(4).click()
        page.get_by_label("Normal").first.check()
        settled(page)
        page.get_by_label("Impression").fill("Biopsy on the <b>right</b>.")
        expect(press(page, "Sign and send to the PACS")).to_contain_text("Signed by reader-one")
        assert not warns_on_leaving(page)
        signed = views(page)
        press(page, "Finding 1")
        shoot(page, "signed")

        (report,) = [one for one in orthanc.instances("SR") if one.VerificationFlag == "VERIFIED"]
        replaced = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
        assert (
            replaced.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
            == pydicom.dcmread(machine / "report.sr.dcm").SOPInstanceUID
        )
        expect(open_todays()).to_contain_text("Signed by reader-one")
        expect(findings.get_by_label("Margin").first).to_have_value("spiculated")
        expect(findings.get_by_label("Impression")).to_have_value("Biopsy on the <b>right</b>.")
        assert [one["mask"] for one in views(page)] == [one["mask"] for one in signed]
        eventually(lambda: server.log().count("a study is opened") == 4)
        audit = [
            json.loads(line)
            for line in server.log().splitlines()
            if "a signed report is sent" in line
        ]
        assert [(line["caller"], line["study_instance_uid"]) for line in audit] == [
            ("reader-one", today[0].StudyInstanceUID)
        ]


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


def test_the_identity_providers_user_signs_and_an_expiry_loses_no_work(browser, sonofold, phantom):
    secret = sonofold.save(SECRET.encode(), "secret")
    serve = [BIN / "sonofold", "serve", "--listen=127.0.0.1:0", f"--oidc-secret-file={secret}"]
    with (
        Provider() as provider,
        Daemon(*serve, *provider.flags()) as server,
        browser.new_context() as context,
    ):
        page = context.new_page()
        page.goto(server.wait_for("page is at "))
        account = page.get_by_role("button", name="hospital's account")
        expect(account).to_be_visible()
        shoot(page, "sign-in")
        account.click()
        expect(page.locator("#user")).to_have_text("Signed in as reader-one.")
        open_files(page, sonofold.save(dicom(phantom, ImageLaterality="L")))
        pick(page, "Category", "4A")

        # The token is refused from now on, and a colleague takes over.
        stale = {"authorization": "Bearer " + provider.token(exp=1)}
        page.route("**/v1/model", lambda route: route.continue_(headers=stale), times=1)
        provider.user = "reader-two"
        page.get_by_role("button", name="Sign", exact=True).click()
        expect(page.locator("#sign-in-reason")).to_contain_text("expired")
        account.click()
        expect(settled(page)).to_contain_text("Signed by reader-two")
        exam = json.loads(download(page, "JSON").read_text())
        assert (exam["reading"]["reader"], exam["findings"][0]["category"]) == ("reader-two", "4A")
