"""Gives a new frame the grain of a measured one, so that playback does not flicker."""

import numpy as np

from wcell_tf.inference.gaps import Restored
from wcell_tf.inference.job import Stage
from wcell_tf.inference.request import Request
from wcell_tf.traits import Traits

GRAIN_SIGMA = 3.0  # what a Gaussian this wide does not keep is borrowed


class Texture(Stage):
    @staticmethod
    def applies(request: Request, traits: Traits) -> bool:
        return request.texture

    def after(self, restored: Restored) -> Restored:
        from scipy import ndimage

        gaps, frames = restored.gaps, restored.frames
        for plane, moment in np.ndindex(*gaps.t.shape):
            nearer = int(gaps.t[plane, moment] > 0.5)
            grain = restored.carry(gaps.frames[plane, 1 + nearer], plane, moment, nearer) - frames[plane, moment]
            frames[plane, moment] += grain - ndimage.gaussian_filter(grain, GRAIN_SIGMA, truncate=3)
        return restored
