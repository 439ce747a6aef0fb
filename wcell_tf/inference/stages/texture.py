"""Gives a new frame the grain of a measured one, so that playback does not flicker."""

import numpy as np

from wcell_tf.inference.filters import blurred
from wcell_tf.inference.gaps import Restored
from wcell_tf.inference.job import Job, Stage

GRAIN_SIGMA = 2.9  # what a Gaussian this wide does not keep is borrowed


class Texture(Stage):
    @staticmethod
    def applies(job: Job) -> bool:
        return job.request.texture

    def after(self, restored: Restored) -> Restored:
        gaps, frames = restored.gaps, restored.frames
        for plane, moment in np.ndindex(*gaps.t.shape):
            nearer = int(gaps.t[plane, moment] > 0.5)
            grain = restored.carry(gaps.frames[plane, 1 + nearer], plane, moment, nearer) - frames[plane, moment]
            frames[plane, moment] += grain - blurred(grain, GRAIN_SIGMA)
        return restored
