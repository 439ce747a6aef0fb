"""Signs that a new pixel is wrong. Each is a variance; `calibration` finds how much each counts in one movie."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from wcell_tf.inference.gaps import Gaps, Restored

SIGNS = ("constant", "brightness", "grain", "second opinion", "mismatch", "change", "boldness")


def signs_of_error(gaps: Gaps, restored: Restored, restore: Callable[[Gaps], Restored], stride: int) -> np.ndarray:
    """N x n x len(SIGNS) x H x W."""
    opinion, blend = gaps.transformed(restore, 1, True, True), gaps.blend()
    signs = np.empty((*gaps.t.shape, len(SIGNS), *gaps.frames.shape[2:]), "float32")
    for plane, moment in np.ndindex(*gaps.t.shape):
        new, t = restored.frames[plane, moment], gaps.t[plane, moment]
        first, last = (restored.carry(gaps.frames[plane, 1 + side], plane, moment, side, stride) for side in (0, 1))
        midway = 4 * t * (1 - t)
        signs[plane, moment] = (
            np.ones_like(new),
            np.maximum(new - gaps.low[plane], 0),  # shot noise
            _local_mean((1 - t) * (first - new) ** 2 + t * (last - new) ** 2, 5),
            _energy(opinion[plane, moment] - new),
            midway * _energy(last - first),  # what motion does not explain: a division, a flash, a lost object
            midway * _energy(gaps.frames[plane, 2] - gaps.frames[plane, 1]),
            _energy(new - blend[plane, moment]),
        )
    return signs


def _energy(difference: np.ndarray) -> np.ndarray:
    """Of what is coarser than noise."""
    return _local_mean(_local_mean(difference, 3) ** 2, 7)


def _local_mean(image: np.ndarray, size: int) -> np.ndarray:
    return ndimage.uniform_filter(image, size)
