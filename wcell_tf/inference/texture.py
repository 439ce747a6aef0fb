"""Gives a new frame the grain of a measured one, so that playback does not flicker."""

import numpy as np
from scipy import ndimage

from wcell_tf.inference.gaps import Gaps, Restored

GRAIN_SIGMA = 3.0  # what a Gaussian this wide does not keep is borrowed


def moved_end(gaps: Gaps, restored: Restored, stride: int, plane: int, moment: int, side: int) -> np.ndarray:
    """One end of a gap, carried to a new frame by whole pixels, which leaves its noise as it is."""
    end = gaps.frames[plane, 1 + side]
    if restored.displacements is None:
        return end
    height, width = end.shape
    shifts = np.rint(restored.displacements[plane, moment, :, :, 2 * side : 2 * side + 2]).astype("int32")
    dy, dx = (shifts[..., k].repeat(stride, 0).repeat(stride, 1)[:height, :width] for k in (0, 1))
    rows, columns = np.ogrid[:height, :width]
    return end[_mirrored(rows + dy, height), _mirrored(columns + dx, width)]


def textured(gaps: Gaps, restored: Restored, stride: int) -> np.ndarray:
    frames = restored.frames.copy()
    for plane, moment in np.ndindex(*gaps.t.shape):
        grain = (
            moved_end(gaps, restored, stride, plane, moment, int(gaps.t[plane, moment] > 0.5)) - frames[plane, moment]
        )
        frames[plane, moment] += grain - ndimage.gaussian_filter(grain, GRAIN_SIGMA, truncate=3)
    return frames


def _mirrored(index: np.ndarray, size: int) -> np.ndarray:
    """Repeating the edge instead would draw streaks."""
    return np.abs(size - 1 - np.abs(size - 1 - np.abs(index))).clip(0, size - 1)
