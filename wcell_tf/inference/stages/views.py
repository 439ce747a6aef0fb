"""The best quality: the mean of six views of a gap, which falls back on stillness where the views disagree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Stage
from wcell_tf.inference.request import Request
from wcell_tf.inference.runtime import Runtime
from wcell_tf.traits import Traits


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
VIEWS = (View(2, False, True), View(1, True, False), View(3, True, True), View(1, False, True), View(3, False, False))
CONTRAST_RETURNED = 0.25  # of what the estimate lacks beside the measured frames; about what averaging takes


class Views(Stage):
    @staticmethod
    def applies(request: Request, traits: Traits) -> bool:
        return request.quality == "best"

    def after(self, restored: Restored) -> Restored:
        gaps, runtime = restored.gaps, self.job.runtime
        total, squares = np.zeros_like(restored.frames), np.zeros_like(restored.frames)
        for view in VIEWS:
            deviation = view.restore(runtime, gaps) - restored.frames
            total += deviation
            squares += deviation**2
        mean = total / (len(VIEWS) + 1)
        restored.frames += mean
        if not runtime.traits.guided:
            return restored
        frames, variance = restored.frames, squares / (len(VIEWS) + 1) - mean**2
        source = gaps.frames if gaps.guide is None else gaps.guide
        unchanging = np.broadcast_to(source[:, 1:3].mean(1, keepdims=True), source.shape)
        still = runtime.restore(replace(gaps, guide=unchanging)).frames
        disagreement = _smooth(variance, 13).clip(0)
        total = disagreement + _smooth((still - frames) ** 2, 13).clip(0)
        frames += disagreement / np.where(total > 0, total, 1) * (still - frames + _smooth(_curvature(gaps), 5))
        frames += _lost_contrast(gaps, frames)
        return restored


def _curvature(gaps: Gaps) -> np.ndarray:
    """What a cubic through the four frames adds to their linear blend. A repeated outer frame adds nothing."""
    before, first, last, after = np.split(gaps.frames, 4, 1)
    bends = [
        (outer - 2 * near + far) * (outer != near).any((2, 3), keepdims=True)
        for outer, near, far in ((before, first, last), (after, last, first))
    ]
    t = gaps.t[:, :, None, None]
    return -t * (1 - t) / 6 * ((2 - t) * bends[0] + (1 + t) * bends[1])


def _lost_contrast(gaps: Gaps, frames: np.ndarray) -> np.ndarray:
    def objects(x: np.ndarray) -> np.ndarray:
        fine = _smooth(x - gaps.low[:, None, None, None], 5)
        return fine - _smooth(fine, 27)

    t, band = gaps.t[:, :, None, None], objects(frames)
    first, last = np.split(_smooth(objects(gaps.frames[:, 1:3]) ** 2, 33), 2, 1)
    have = _smooth(band**2, 33)
    ratio = np.clip((1 - t) * first + t * last, have, 4 * have) / np.where(have > 0, have, 1)
    return CONTRAST_RETURNED * band * (np.sqrt(ratio.clip(1)) - 1)


def _smooth(x: np.ndarray, size: int) -> np.ndarray:
    from scipy import ndimage

    return ndimage.uniform_filter(x, (1, 1, size, size))
