"""The ONNX export, run by ONNX Runtime."""

import sys

import numpy as np
import onnxruntime
from client import api, connect, png
from PIL import Image
from programs import ROOT, run


def test_an_exported_fold_marks_what_the_served_one_does(server, phantom, tmp_path):
    run(sys.executable, ROOT / "tools/bench/export_onnx.py", tmp_path)
    assert len(list(tmp_path.glob("fold-?.onnx"))) == 10
    session = onnxruntime.InferenceSession(tmp_path / "fold-4.onnx")
    side = session.get_inputs()[0].shape[-1]
    scan = np.array(Image.fromarray(phantom).resize((side, side), Image.BILINEAR))
    scores = ((scan - scan.mean()) / scan.std()).astype(np.float32)
    logits = session.run(None, {"image": scores[None, None]})[0][0, 0]
    exported = np.array(Image.fromarray(logits).resize((side, side), Image.BILINEAR)) > 0

    request = api.SegmentRequest(image=png(scan), method=api.METHOD_VOTE, vote={"folds": [4]})
    runs = connect(server.address).Segment(request).mask.runs
    served = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(side, side)
    assert served.sum() > 500 and (served != exported).sum() < 0.04 * served.sum()
