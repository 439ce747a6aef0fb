"""The best quality: the mean of several views of a gap, whose errors differ."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Job, Stage
from wcell_tf.inference.runtime import Runtime


class View(NamedTuple):
    turns: int = 0
    mirrored: bool = False
    backwards: bool = False

    def restore(self, runtime: Runtime, gaps: Gaps) -> np.ndarray:
        """The new frames as the network makes them when it sees the gaps in this way."""
        order, rows = (-1 if flipped else 1 for flipped in (self.backwards, self.mirrored))

        def seen(frames: np.ndarray) -> np.ndarray:
            return np.rot90(frames[:, ::order, ::rows], self.turns, (2, 3))

        guide = None if gaps.guide is None else seen(gaps.guide)
        viewed = replace(gaps, frames=seen(gaps.frames), guide=guide, t=1 - gaps.t if self.backwards else gaps.t)
        return np.rot90(runtime.restore(viewed).frames, -self.turns, (2, 3))[:, :, ::rows]


# With the plain view, half run backwards.
VIEWS = (View(2, False, True), View(1, True, False), View(3, True, True))


class Views(Stage):
    @staticmethod
    def applies(job: Job) -> bool:
        return job.request.quality == "best"

    def after(self, restored: Restored) -> Restored:
        deviations = sum(view.restore(self.job.runtime, restored.gaps) - restored.frames for view in VIEWS)
        restored.frames += deviations / (len(VIEWS) + 1)
        return restored
