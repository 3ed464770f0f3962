"""The integration guide's own code."""

import os
import re
import sys
from pathlib import Path

import numpy as np
from programs import ROOT, TOOLS, run
from scans import dicom


def test_every_block_runs(sonofold, server, phantom):
    sonofold.save(dicom(phantom), "scan")
    sonofold.save(dicom(np.stack([phantom] * 6)), "clip")
    (sonofold.folder / "proto").symlink_to(ROOT / "proto")
    guide = (ROOT / "docs/integration.md").read_text().replace("127.0.0.1:50051", server.address)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS), os.environ["PATH"]])
    options = {"cwd": sonofold.folder, "env": os.environ | {"PATH": path}}

    def code(language):
        return "".join(re.findall(f"```{language}\n(.*?)```", guide, re.DOTALL))

    assert '"length_mm"' in run("bash", "-euo", "pipefail", "-c", code("sh"), **options).stdout
    printed = run("python", "-c", code("python"), **options).stdout
    assert re.search(r"\d mm.*VERDICT_POSSIBLY", printed)
    assert "frames 1 to 6" in printed
    assert (sonofold.folder / "report.dcm").read_bytes()[128:132] == b"DICM"
