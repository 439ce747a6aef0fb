"""The best quality: the mean of six views of a gap, which falls back on stillness where the views disagree."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.traits import Traits

# Quarter turns, mirror, time reversal. With the plain view, half run backwards. More would take over twice RIFE's time.
VIEWS = ((2, False, True), (1, True, False), (3, True, True), (1, False, True), (3, False, False))
CONTRAST_RETURNED = 0.25  # of what the estimate lacks beside the measured frames; about what averaging takes


def best_estimate(gaps: Gaps, restore: Callable[[Gaps], Restored], traits: Traits) -> Restored:
    plain = restore(gaps)
    frames, variance = _mean_and_variance(gaps, restore, plain.frames)
    if not traits.guided:
        return plain._replace(frames=frames)
    # A guide that does not change shows no motion. Where brightness changes in place, that is the truth, and the
    # motion that the views find instead differs from view to view.
    source = gaps.frames if gaps.guide is None else gaps.guide
    still = restore(replace(gaps, guide=np.broadcast_to(source[:, 1:3].mean(1, keepdims=True), source.shape))).frames
    disagreement = _smooth(variance, 13).clip(0)
    total = disagreement + _smooth((still - frames) ** 2, 13).clip(0)
    doubt = disagreement / np.where(total > 0, total, 1)
    frames += doubt * (still - frames + _smooth(_curvature(gaps), 5))
    return plain._replace(frames=frames + _lost_contrast(gaps, frames))


def _mean_and_variance(
    gaps: Gaps, restore: Callable[[Gaps], Restored], plain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    total, squares = np.zeros_like(plain), np.zeros_like(plain)
    for view in VIEWS:
        deviation = gaps.transformed(restore, *view) - plain
        total += deviation
        squares += deviation**2
    mean = total / (len(VIEWS) + 1)
    return plain + mean, squares / (len(VIEWS) + 1) - mean**2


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
    return ndimage.uniform_filter(x, (1, 1, size, size))
