"""Follows motion along Z, of the whole volume and of single objects, so that what changes slice stays whole.

Each frame of a window is gathered from the depths at which it shows what the new slice does. The network then follows
the motion within the plane.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Job, Stage
from wcell_tf.inference.plan import Window
from wcell_tf.inference.survey.registration import registration_of, volume_of
from wcell_tf.inference.survey.rising import FEWEST_SLICES, rises_of


class Depth(Stage):
    @staticmethod
    def applies(job: Job) -> bool:
        return job.guards_motion and job.plan.along == "T" and job.plan.source.sizes.z >= FEWEST_SLICES

    def before(self, gaps: Gaps) -> Gaps:
        self.times, self.offsets = gaps.t.shape[1], None
        if self.job.hedges:
            gaps = replace(gaps, beside=np.concatenate([self._beside(window) for window in gaps.windows]))
        motions = [self._motion(window) for window in gaps.windows]
        if not any(np.any(drifts) or rises.any() for drifts, rises in motions):
            return gaps
        gaps = gaps.one_time_each()
        frames = gaps.frames.astype(np.result_type(gaps.frames.dtype, "float32"))
        self.offsets = []
        for plane in range(len(frames)):
            index, channel = divmod(plane, gaps.channels)
            window, ((before, across, after), rises) = gaps.windows[index], motions[index // self.times]
            (t,), rise = window.t, self._enlarged(rises[channel])
            # An outer frame that only repeats its end moves as that end does.
            has_before, has_after = window.frames[0] != window.frames[1], window.frames[3] != window.frames[2]
            drifts = np.array([-before, 0, across, across + after]) - t * across
            moments = np.array([-1.0 * has_before, 0, 1, 1.0 + has_after]) - t
            offsets = [drift + moment * rise for drift, moment in zip(drifts, moments, strict=True)]
            if any(np.any(offset) for offset in offsets):
                frames[plane] = self._gathered(window, window.channels[channel], offsets)
            if gaps.beside is not None:
                gaps.beside[plane] *= (rise == 0) & (across == 0)
            self.offsets.append(offsets[1:3])
        return replace(gaps, frames=frames)

    def after(self, restored: Restored) -> Restored:
        if restored.displacements is not None and self.offsets is not None:
            stride, grid = restored.stride, restored.displacements.shape[2:4]
            slices = np.zeros((len(self.offsets), 1, *grid, 2), "float32")
            for plane, side in np.ndindex(len(self.offsets), 2):
                offset = self.offsets[plane][side]
                slices[plane, 0, ..., side] = offset[::stride, ::stride] if np.ndim(offset) else offset
            restored.displacements = np.concatenate([restored.displacements, slices], -1)
        return restored.with_times(self.times)

    def _beside(self, window: Window) -> np.ndarray:
        """C x 4 x H x W: for each frame, the mean of the slices above and below, less the window's own."""
        slices, channels = volume_of(self.job, window.frames, window.z, window.channels), list(window.channels)
        depths = (max(window.z - 1, slices[0]), window.z, min(window.z + 1, slices[-1]))
        real = np.result_type(self.job.plan.source.dtype, "float32")
        above, own, below = (
            np.stack([self.job.read(t, z)[channels] for t in window.frames], 1, dtype=real) for z in depths
        )
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(above / 2 + below / 2 - own, copy=False, posinf=0, neginf=0)

    def _motion(self, window: Window) -> tuple[list[float], np.ndarray]:
        """In slices: the volume's across each of the window's three gaps, and C x Y' x X' of its objects' own."""
        found = registration_of(self.job, window)
        if found.is_cut:
            return [0, 0, 0], np.zeros((len(window.channels), 1, 1))
        rises = rises_of(self.job, window, found.across) if self.job.hedges else np.zeros((len(window.channels), 1, 1))
        drifts = [match.shift[0] for match in found[:3]]
        return drifts if drifts[1] else [0, 0, 0], rises

    def _enlarged(self, rise: np.ndarray) -> np.ndarray | float:
        return cv2.resize(rise.astype("float32"), self.job.plan.source.sizes[:2:-1]) if rise.any() else 0.0

    def _gathered(self, window: Window, channel: int, offsets: list) -> list[np.ndarray]:
        """The four frames, so far from the window's slice. Where one has no such slice, its neighbour stands in."""
        frames, outside = [], []
        for t, offset in zip(window.frames, offsets, strict=True):
            slices, depths = volume_of(self.job, [t], window.z, window.channels), window.z + np.asarray(offset)
            frames.append(self._at_depths(t, channel, slices, depths.clip(slices[0], slices[-1])))
            outside.append((depths < slices[0] - 0.5) | (depths > slices[-1] + 0.5))
        for place, neighbour in ((1, 2), (2, 1), (0, 1), (3, 2)):
            np.copyto(frames[place], frames[neighbour], where=outside[place])
        return frames

    def _at_depths(self, t: int, channel: int, slices: range, depths: np.ndarray) -> np.ndarray:
        """A frame's plane at one depth, or at one for each pixel."""

        def read(pixels: Any, z: int) -> np.ndarray:
            plane = self.job.read(t, min(max(z, slices[0]), slices[-1]))[channel][pixels]
            return plane.astype(np.result_type(plane.dtype, "float32"))

        if not depths.ndim:
            return _cubic(partial(read, ...), depths)
        # Most pixels share the volume's own depth.
        usual = np.asarray(np.median(depths[::4, ::4]))
        plane, others, lowers = _cubic(partial(read, ...), usual), depths != usual, np.floor(depths)
        for lower in np.unique(lowers[others]):
            pixels = others & (lowers == lower)
            plane[pixels] = _cubic(partial(read, pixels), depths[pixels])
        return plane


def _cubic(read: Callable[[int], np.ndarray], depths: np.ndarray) -> np.ndarray:
    """Catmull and Rom's, at depths between the same two slices. It may peak between them, but invents no darkness."""
    lower = math.floor(depths.min())
    s = (depths - lower).astype("float32")
    if not s.any():
        return read(lower)
    a, b, c, d = (read(lower + k) for k in (-1, 0, 1, 2))
    with np.errstate(invalid="ignore"):
        a, d = np.where(np.isfinite(a), a, b), np.where(np.isfinite(d), d, c)
        bend = (1 - s) * ((b - a) - (c - b)) + s * ((c - b) - (d - c))
        return np.maximum(b + s * (c - b) + s * (1 - s) / 2 * bend, np.minimum.reduce([a, b, c, d]))
