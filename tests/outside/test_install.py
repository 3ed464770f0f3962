"""The archive, unpacked in a root that holds nothing else but the C library; and the demo."""

import json
import re
import shutil
from pathlib import Path

import pydicom
from labels import AREA, screen
from programs import ROOT, need, run
from pypdfium2 import PdfDocument
from scans import dicom, region

C_LIBRARY = [
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "librt.so.1",
    "libpthread.so.0",
    "libresolv.so.2",
    "libutil.so.1",
]


def test_the_archive_works_by_itself(sonofold, phantom, tmp_path):
    need(shutil.which("bwrap"), "bubblewrap needs root to install: apt-get install bubblewrap")
    run(ROOT / "run", "package", ".", cwd=tmp_path)
    archive = next(tmp_path.glob("*.tar.gz"))
    run("tar", "--extract", "--file", archive, cwd=tmp_path)
    archive.unlink()
    tree = next(tmp_path.glob("sonofold-*"))
    notices = (tree / "third-party/NOTICES.txt").read_text()
    assert "libtorch" in notices
    shipped = notices + " ".join(file.name for file in (tree / "lib").iterdir())
    assert not re.search("qt6|ffmpeg|avcodec|x264|x265", shipped, re.IGNORECASE)
    assert (tree / "proto/sonofold/v1/sonofold.proto").exists() and (tree / "page/app.js").exists()

    root = ["--ro-bind", tree, "/elsewhere", "--bind", tmp_path, "/work", "--chdir", "/work"]
    for name in C_LIBRARY:
        root += ["--ro-bind", Path("/lib/x86_64-linux-gnu") / name, f"/lib/x86_64-linux-gnu/{name}"]
    root += ["--symlink", "/lib/x86_64-linux-gnu", "/lib64", "--proc", "/proc", "--dev", "/dev"]
    boxed = ["bwrap", "--clearenv", "--unshare-user", "--uid", "65532", *root]
    for program in (tree / "bin").iterdir():
        run(*boxed, f"/elsewhere/bin/{program.name}", "--version")

    scan = sonofold.save(dicom(phantom, SpecificCharacterSet="ISO_IR 100", PatientName="Phantöm"))
    done = run(
        *boxed, "/elsewhere/bin/sonofold", "classify", scan.name, "--saliency", "--out=boxed"
    )
    assert len(done.stdout.splitlines()) <= 4, done.stdout  # No library complains.
    assert (
        json.loads((tmp_path / "boxed/scan.json").read_text())["lesions"]
        == sonofold.classify(scan)["lesions"]
    )
    assert pydicom.dcmread(tmp_path / "boxed/scan.sr.dcm").PatientName == "Phantöm"

    labelled = dicom(screen(phantom, ["RT BREAST 10:00 4CM FN RAD"]), [region(*AREA)])
    run(*boxed, "/elsewhere/bin/sonofold", "exam", sonofold.save(labelled).name, "--out=reports")
    (folder,) = (tmp_path / "reports").glob("[!.]*/")
    assert json.loads((folder / "exam.json").read_text())["findings"][0]["clock"] == 10
    text = PdfDocument(folder / "report.pdf")[0].get_textpage().get_text_range()
    assert "right breast, 10 o'clock, 4 cm from the nipple" in text
    shutil.rmtree(tree)


def test_the_gpu_kits_sources_suit_an_older_compiler():
    need(shutil.which("g++-12"), "g++ 12 needs root to install: apt-get install g++-12")
    script = (ROOT / "tools/gpu/build.sh").read_text()
    sources = re.search(r"printf '%s\\n' (.*) \|", script)[1]
    defines = re.search(r"(-DNDEBUG.*) -DSONOFOLD_CUDA", script)[1]
    flags = f"-std=gnu++23 -fsyntax-only {defines} -I . -isystem .env/include"
    run("bash", "-c", f"g++-12 {flags} {sources}", cwd=ROOT)


def test_the_demo_classifies_with_the_environments_own_tools():
    assert "possibly" in run(ROOT / "run", "demo").stdout
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    for tool in ("AR", "RANLIB"):
        assert re.search(rf"CMAKE_{tool}:\w+={ROOT}/.env/", cache)
