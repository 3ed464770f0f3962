"""Real programs, run as a user would."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
BIN = ROOT / "build/bin"
TOOLS = ROOT / ".env/bin"
DEPLOY_TOOLS = ROOT / ".env-deploy/bin"


def need(condition, how):
    if not condition:
        (pytest.fail if os.environ.get("SONOFOLD_TEST_NO_SKIPS") else pytest.skip)(how)


def run(*command, check=True, timeout=600, **options):
    done = subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout
    return done


def validate(path):
    need(shutil.which("dciodvfy"), "dciodvfy needs root to install: apt-get install dicom3tools")
    findings = run("dciodvfy", path, check=False).stdout
    assert "Error" not in findings and "Abort" not in findings, (path, findings)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.05)
    return result


class Daemon:
    def __init__(self, *command, **options):
        self.output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in command], stdout=self.output, stderr=subprocess.STDOUT, **options
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return Path(self.output.name).read_text(errors="replace")

    def wait_for(self, marker):
        """The rest of the first message that holds the marker."""

        def has_come():
            assert self.process.poll() is None, self.log()
            return "\n" in self.log().partition(marker)[2]

        eventually(has_come)
        return self.log().partition(marker)[2].partition("\n")[0].removesuffix('"}')

    def calls(self):
        lines = [json.loads(line) for line in self.log().split("\n")[:-1]]
        return [line for line in lines if "method" in line]

    def peak_megabytes(self, field="VmHWM:"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(field)[2].split()[0]) / 1024


class Sonofold:
    """The CLI. An image is a path, a data set, an array or bytes."""

    def __init__(self, address, folder):
        self.address = address
        self.folder = folder
        self.out = folder / "out"
        self.last = {}

    def save(self, image, name="scan"):
        if isinstance(image, Path):
            return image
        path = self.folder / f"{name}.{'png' if isinstance(image, np.ndarray) else 'dcm'}"
        path.parent.mkdir(exist_ok=True)
        for earlier in self.out.glob(f"{name}.*") if self.last.get(name, path) != path else []:
            earlier.unlink()  # Or the results of NAME.png would keep the stem from NAME.dcm.
        self.last[name] = path
        if isinstance(image, np.ndarray):
            Image.fromarray(image).save(path, compress_level=1)
        elif isinstance(image, bytes):
            path.write_bytes(image)
        else:
            pydicom.dcmwrite(path, image, enforce_file_format=True)
        return path

    def run(self, command, *words, check=True):
        flags = ["--out", self.out, "--server", self.address]
        return run(BIN / "sonofold", command, *words, *flags, check=check)

    def classify(self, image, *flags):
        path = self.save(image)
        self.run("classify", path, *flags)
        return self.reply(path.stem)

    def exams(self, *words, check=True):
        """The replies of `sonofold exam`, each with its folder as "folder"."""
        lines = self.run("exam", *words, check=check).stdout.splitlines()
        folders = [Path(line).parent for line in lines if line.endswith("/report.pdf")]
        return [json.loads((one / "exam.json").read_text()) | {"folder": one} for one in folders]

    def refusal(self, image, *flags):
        done = self.run("classify", self.save(image), *flags, check=False)
        assert done.returncode == 1, done.stdout
        return done.stdout

    def inspect(self, image):
        """The report, and the first frame in grey."""
        png = self.folder / "frame.png"
        report = run(BIN / "sonofold", "inspect", self.save(image), "--png", png).stdout
        return json.loads(report), np.array(Image.open(png))

    def reply(self, stem="scan"):
        return json.loads((self.out / f"{stem}.json").read_text())

    def mask(self, stem="scan"):
        return np.array(Image.open(self.out / f"{stem}.mask.png")) > 0


def decode(mask):
    runs = mask["runs"]
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(mask["height"], mask["width"])


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum()) if a.any() or b.any() else 1
