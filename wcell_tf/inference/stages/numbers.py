"""From a movie's pixel type to the float32 that networks take, and back."""

from dataclasses import replace

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Stage


class Numbers(Stage):
    def before(self, gaps: Gaps) -> Gaps:
        frames, count = gaps.frames, len(gaps.frames)
        self.offset, self.scale = np.zeros(count), np.ones(count)
        self.shifted = not np.can_cast(frames.dtype, "float32")
        if self.shifted:  # float32 could lose a small signal on a large ground
            samples = frames[:, 1, ::8, ::8].astype(float)
            self.offset = np.array(
                [np.median(plane[np.isfinite(plane)] if np.isfinite(plane).any() else 0) for plane in samples]
            )
            frames = frames - self.offset[:, None, None, None]
        return replace(gaps, frames=frames.astype("float32", copy=False), offset=self.offset, scale=self.scale)

    def after(self, restored: Restored) -> Restored:
        frames = restored.frames + self.offset[:, None, None, None] if self.shifted else restored.frames
        restored.frames = to_dtype(frames, self.job.plan.source.dtype)
        return restored


def to_dtype(frames: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Rounded and clipped for an integer type."""
    if dtype.kind == "f":
        return frames.astype(dtype, copy=False)
    limits = np.iinfo(dtype)
    # The largest 64-bit integer rounds up as a float, and would wrap.
    most = np.nextafter(float(limits.max), 0) if limits.bits == 64 else limits.max
    return np.rint(frames).clip(limits.min, most).astype(dtype)
