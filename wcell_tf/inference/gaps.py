"""The unit of work that passes between the stages of inference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np


@dataclass(frozen=True)
class Gaps:
    """N planes' gaps, each with n times to restore. All is float32, in raw intensities."""

    frames: np.ndarray  # N x 4 x H x W: the gap's two ends, between their outer neighbours
    t: np.ndarray  # N x n
    low: np.ndarray  # N: with `span`, the intensity range of the whole frames
    span: np.ndarray
    guide: np.ndarray | None = None  # like `frames`: what to take the motion from
    rgb: bool = False  # whether each three consecutive planes are one colour image

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        guide = None if self.guide is None else self.guide[rows]
        return type(self)(self.frames[rows], self.t[rows], self.low[rows], self.span[rows], guide, self.rgb)

    def view(self, index: tuple) -> Self:
        """With `index` applied to the frames and the guide, to cut a tile."""
        return replace(self, frames=self.frames[index], guide=None if self.guide is None else self.guide[index])

    def transformed(self, restore: Callable[["Gaps"], "Restored"], turns: int, flip: bool, reverse: bool) -> np.ndarray:
        """The new frames as `restore` sees them when the gaps are turned, mirrored or played backwards."""

        def there(frames: np.ndarray) -> np.ndarray:
            return np.rot90(frames[:, :: -1 if reverse else 1, :: -1 if flip else 1], turns, (2, 3))

        guide = None if self.guide is None else there(self.guide)
        seen = restore(replace(self, frames=there(self.frames), guide=guide, t=1 - self.t if reverse else self.t))
        return np.rot90(seen.frames, -turns, (2, 3))[:, :, :: -1 if flip else 1]

    def blend(self) -> np.ndarray:
        first, last = self.frames[:, 1:2], self.frames[:, 2:3]
        return first + self.t[:, :, None, None] * (last - first)


class Restored(NamedTuple):
    frames: np.ndarray  # N x n x H x W
    displacements: np.ndarray | None = None  # N x n x H/s x W/s x 4, where s is `Traits.displacements`

    def carry(self, image: np.ndarray, plane: int, moment: int, side: int, stride: int) -> np.ndarray:
        """An image of one end of a gap, moved to a new frame by whole pixels, which leaves its noise as it is."""
        if self.displacements is None:
            return image
        height, width = image.shape
        shifts = np.rint(self.displacements[plane, moment, :, :, 2 * side : 2 * side + 2]).astype("int32")
        dy, dx = (shifts[..., k].repeat(stride, 0).repeat(stride, 1)[:height, :width] for k in (0, 1))
        rows, columns = (np.arange(size, dtype="int32") for size in (height, width))
        return image.take(_mirrored(rows[:, None] + dy, height) * width + _mirrored(columns + dx, width))


def _mirrored(index: np.ndarray, size: int) -> np.ndarray:
    """Repeating the edge instead would draw streaks."""
    return (size - 1 - np.abs(size - 1 - np.abs(index))).clip(0)
