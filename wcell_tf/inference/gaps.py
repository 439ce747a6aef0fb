"""What passes between the stages: gaps on the way to the network, and their new frames on the way back."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from wcell_tf.inference.plan import Window


def _unset() -> np.ndarray:
    return field(default_factory=lambda: np.empty(0))  # type: ignore[return-value]


@dataclass(frozen=True)
class Gaps:
    """Windows of the same channels, each with n times to restore. Their N planes are each window's channels in turn."""

    windows: list[Window]
    frames: np.ndarray  # N x 4 x H x W: the gap's two ends, between their outer neighbours
    t: np.ndarray  # N x n
    rgb: bool = False  # whether a window's three planes are one colour image
    job_pixels: int = 0  # the new pixels of the whole job, by which the runtime decides whether to compile
    # The stages add the rest.
    offset: np.ndarray = _unset()  # N: the movie's intensities are `frames * scale + offset`
    scale: np.ndarray = _unset()
    specimen: np.ndarray | None = None  # N x H x W: false where either end shows something else
    low: np.ndarray = _unset()  # N: with `span`, the intensity range of the whole frames
    span: np.ndarray = _unset()
    guide: np.ndarray | None = None  # like `frames`: what to take the motion from

    @property
    def channels(self) -> int:
        return len(self.windows[0].channels)

    def cropped(self, rows: slice, columns: slice) -> Self:
        frames, specimen, guide = (
            None if planes is None else planes[..., rows, columns]
            for planes in (self.frames, self.specimen, self.guide)
        )
        assert frames is not None
        return replace(self, frames=frames, specimen=specimen, guide=guide)

    def blend(self) -> np.ndarray:
        first, last = self.frames[:, 1:2], self.frames[:, 2:3]
        return first + self.t[:, :, None, None] * (last - first)


@dataclass
class Restored:
    gaps: Gaps  # as the network saw them
    frames: np.ndarray  # N x n x H x W
    displacements: np.ndarray | None = None  # N x n x H/stride x W/stride x 4: (dy, dx) to each end of the gap
    stride: int = 0
    errors: np.ndarray | None = None  # like `frames`

    def carry(self, image: np.ndarray, plane: int, moment: int, side: int) -> np.ndarray:
        """An image of one end of a gap, moved to a new frame by whole pixels, which leaves its noise as it is."""
        if self.displacements is None:
            return image
        height, width = image.shape
        shifts = np.rint(self.displacements[plane, moment, :, :, 2 * side : 2 * side + 2]).astype("int32")
        dy, dx = (shifts[..., k].repeat(self.stride, 0).repeat(self.stride, 1)[:height, :width] for k in (0, 1))
        rows, columns = (np.arange(size, dtype="int32") for size in (height, width))
        return image.take(_mirrored(rows[:, None] + dy, height) * width + _mirrored(columns + dx, width))

    def carried_ends(self, plane: int, moment: int) -> list[np.ndarray]:
        return [self.carry(self.gaps.frames[plane, 1 + side], plane, moment, side) for side in (0, 1)]


def _mirrored(index: np.ndarray, size: int) -> np.ndarray:
    """Repeating the edge instead would draw streaks."""
    return (size - 1 - np.abs(size - 1 - np.abs(index))).clip(0)
