"""Gives a new frame the grain of a measured one, so that playback does not flicker."""

import numpy as np
from scipy import ndimage

from wcell_tf.inference.gaps import Gaps, Restored

GRAIN_SIGMA = 3.0  # what a Gaussian this wide does not keep is borrowed


def textured(gaps: Gaps, restored: Restored, stride: int) -> np.ndarray:
    frames = restored.frames.copy()
    for plane, moment in np.ndindex(*gaps.t.shape):
        side = int(gaps.t[plane, moment] > 0.5)
        grain = restored.carry(gaps.frames[plane, 1 + side], plane, moment, side, stride) - frames[plane, moment]
        frames[plane, moment] += grain - ndimage.gaussian_filter(grain, GRAIN_SIGMA, truncate=3)
    return frames
