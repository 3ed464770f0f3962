"""What a peer is timed on: decoding, preprocessing, the folds and the vote."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from layers import Floats


@dataclass(frozen=True)
class Pipeline:
    side: int
    max_stretch: float
    mirror_odd_folds: bool

    def prepare(self, file: bytes) -> tuple[Floats, tuple[slice, slice], tuple[int, int]]:
        """The networks' input, the scan's place in it, and the scan's width and height."""
        grey = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE)
        scale = self.max_stretch * self.side / max(grey.shape)
        rows, columns = (min(self.side, round(length * scale)) for length in grey.shape)
        scan = cv2.resize(grey, (columns, rows))
        mean, deviation = cv2.meanStdDev(scan)
        top, left = (self.side - rows) // 2, (self.side - columns) // 2
        place = np.s_[top : top + rows, left : left + columns]
        image = np.zeros((1, 1, self.side, self.side), np.float32)
        image[0, 0][place] = (scan - np.float32(mean.item())) / max(deviation.item(), 1)
        return image, place, grey.shape[::-1]

    def segment(self, file: bytes, folds: list[Callable[[Floats], Floats]], each: Any = map) -> Any:
        """The mask. `each` is map, or a pool's, which runs the folds side by side."""
        image, place, size = self.prepare(file)
        mirrored = np.ascontiguousarray(image[..., ::-1])

        def mark(number: int) -> Any:
            if self.mirror_odd_folds and number % 2 == 1:
                logits = cv2.flip(folds[number](mirrored)[0, 0], 1)
            else:
                logits = folds[number](image)[0, 0]
            return (cv2.resize(logits, (self.side, self.side))[place] > 0).view(np.uint8)

        step = 255 // len(folds)
        votes = sum(each(mark, range(len(folds)))) * step
        return cv2.resize(votes, size) > ((len(folds) + 1) // 2 - 0.5) * step
