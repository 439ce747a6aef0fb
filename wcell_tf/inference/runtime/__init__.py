"""What restores a batch of gaps: a SavedModel, or the linear blend."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.traits import Traits

BATCH_PIXELS = 2**20  # small planes are batched up to this many new pixels, past which a call gains nothing


class Inspection(NamedTuple):
    """What only the whole frames can tell, for each of N planes."""

    sources: np.ndarray  # N x 4: which of the four frames to use
    low: np.ndarray
    span: np.ndarray
    least: np.ndarray
    most: np.ndarray


class Runtime(Protocol):
    traits: Traits
    identity: dict[str, Any]
    files: tuple[Path, ...]  # what it is loaded from

    def start(self) -> None:
        """Does now what the first call would otherwise wait for."""

    def inspect(self, frames: np.ndarray) -> Inspection: ...

    def restore(self, gaps: Gaps) -> Restored: ...


class Blend:
    traits = Traits(follows_motion=False)
    identity: dict[str, Any] = {"network": "linear blend"}
    files: tuple[Path, ...] = ()

    def start(self) -> None:
        pass

    def inspect(self, frames: np.ndarray) -> Inspection:
        least, most = frames[:, 1:3].min((1, 2, 3)), frames[:, 1:3].max((1, 2, 3))
        return Inspection(np.tile(np.arange(4), (len(frames), 1)), least, most - least, least, most)

    def restore(self, gaps: Gaps) -> Restored:
        return Restored(gaps, gaps.blend())


def batch_size(pixels_each: int, most_pixels: int = BATCH_PIXELS) -> int:
    """The largest power of two that fits, from 1 to 64."""
    return min(64, 1 << max(0, (most_pixels // pixels_each).bit_length() - 1))
