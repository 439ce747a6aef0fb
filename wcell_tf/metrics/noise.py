"""How noisy a T x H x W stack of consecutive frames is, and whether its frames follow from each other at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from skimage.measure import block_reduce

BIN = 4
SHUFFLES = 2000


class Continuity(NamedTuple):
    likeness: float  # 1 - (squared difference of neighbouring frames) / (that of any two): 0 for no order, at most 1
    chance: float  # the share of random orders that do as well


def noise_level(frames: np.ndarray) -> float:
    """The root mean square of the noise that is independent from pixel to pixel and from frame to frame.

    Differences in time remove what stands still, and differences in space what is smooth. Noise that neighbouring
    pixels share, as after deconvolution or registration, is therefore underestimated. NaN pixels are left out.
    """
    residual, gain = frames.astype(float), 1
    for axis in np.flatnonzero(np.array(frames.shape) >= 3):
        residual, gain = np.diff(residual, 2, axis), gain * 6
    known = residual[np.isfinite(residual)]
    return float(np.sqrt(np.vdot(known, known) / max(known.size, 1) / gain))


def continuity(stacks: Sequence[np.ndarray]) -> Continuity:
    """A permutation test of the order of the frames within each stack."""
    random = np.random.default_rng(0)
    neighbours, any_two, shuffled = 0.0, 0.0, np.zeros(SHUFFLES)
    for frames in stacks:
        distances = _squared_distances(frames)
        orders = random.permuted(np.tile(np.arange(len(frames)), (SHUFFLES, 1)), axis=1)
        neighbours += distances.diagonal(1).sum()
        any_two += distances.sum() / len(frames)
        shuffled += distances[orders[:, :-1], orders[:, 1:]].sum(1)
    if not any_two:
        return Continuity(0.0, 1.0)
    return Continuity(float(1 - neighbours / any_two), float(np.mean(shuffled <= neighbours * (1 + 1e-9))))


def _squared_distances(frames: np.ndarray) -> np.ndarray:
    """Between each two frames, binned so that objects count for more than noise."""
    changes = block_reduce(frames - frames.mean(0, dtype=float), (1, BIN, BIN)).reshape(len(frames), -1)
    products = changes @ changes.T
    return products.diagonal()[:, None] + products.diagonal() - 2 * products
