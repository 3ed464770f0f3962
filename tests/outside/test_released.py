"""What earlier releases wrote still opens.

The bundles are the default ones in git's history. tests/released holds site calibrations that
release 0.3.1 wrote, on BrEaST, for the bundles of the releases in their names.
"""

import json

import pytest
from PIL import Image
from programs import BIN, ROOT, need, run

RELEASES = {"0.1.0": "40ba8d4", "0.2.0": "dd182eb", "0.3.1": "648e9b3"}


@pytest.mark.parametrize(
    ("release", "calibrated_for"),
    [("0.1.0", None), ("0.2.0", "0.2.0"), ("0.3.1", "0.2.0"), ("0.3.1", "0.3.1")],
)
def test_a_released_bundle_and_its_calibration_classify(release, calibrated_for, phantom, tmp_path):
    archive = ["archive", "--output", tmp_path / "bundle.tar", RELEASES[release], "models/default"]
    need(run("git", *archive, cwd=ROOT, check=False).returncode == 0, "git has no history here")
    run("tar", "--extract", "--file", "bundle.tar", cwd=tmp_path)
    Image.fromarray(phantom).save(tmp_path / "scan.png")
    flags = ["--bundle", "models/default", "--out", "out"]
    if calibrated_for:
        flags += ["--calibration", ROOT / f"tests/released/calibration-{calibrated_for}.json"]
    run(BIN / "sonofold", "classify", "scan.png", *flags, cwd=tmp_path)

    reply = json.loads((tmp_path / "out/scan.json").read_text())
    digest = (tmp_path / "models/default/manifest.sha256").read_text().split()[0]
    assert reply["provenance"]["bundle_digest"] == f"sha256:{digest}"
    assert len(reply["lesions"]) == 1 and 0 < reply["lesions"][0]["malignancy_score"] < 1
    assert reply["threshold"] == pytest.approx(0.1411 if calibrated_for else 0.070, abs=0.001)
