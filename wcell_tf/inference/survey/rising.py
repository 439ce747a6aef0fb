"""Finds the objects of a volume that move along Z beside the rest, by matching small blocks."""

import itertools
import math

import numpy as np

from wcell_tf.inference.job import Job
from wcell_tf.inference.plan import Window
from wcell_tf.inference.survey.registration import SMALLEST_FIELD, Match, thumbnail_of, volume_of

FEWEST_SLICES = 4
MOST_SLICES_A_GAP = 6
PITCH = 4  # pixels a bin, at least
BLOCK = (7, 5, 5)  # slices and bins. It is applied twice, which tapers it
# Of the difference that no motion along Z leaves: what must be left for such motion to count in full, and at all.
SURE, DOUBTFUL = 0.2, 0.35


def rises_of(job: Job, window: Window, whole: Match) -> np.ndarray:
    """C x Y' x X': how many slices the window's slice moves across its gap, beyond the `whole` volume's shift."""
    ends, channels = window.frames[1:3], window.channels
    slices = volume_of(job, ends, window.z, channels)
    # Across a sideways jump, the two ends have no place in common at which to say how far it rose.
    if whole.jumps or len(slices) < FEWEST_SLICES or min(job.plan.source.sizes[3:]) < SMALLEST_FIELD:
        return np.zeros((len(channels), 1, 1))

    def find() -> np.ndarray:
        first, last = (thumbnail_of(job, t, slices, channels) for t in ends)
        more = math.ceil(PITCH / first.pitch)
        shift = np.array([round(whole.shift[0]), 0, 0])
        weights = np.sqrt(first.signal * last.signal).astype("float32")[:, None, None, None]
        return _rises(_binned(first.fine, more) * weights, _binned(last.fine, more) * weights, shift)

    return job.depths.get((ends, slices, channels), find)[:, window.z - slices.start]


def _rises(first: np.ndarray, last: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """C x Z x Y x X, at the gap's middle. Channels share their motion, unless it suits one worse than none."""
    reach = min(MOST_SLICES_A_GAP, first.shape[1] // 2)
    steps = np.arange(-reach, reach + 1)
    # An object may move sideways too, so each step along Z gets its best step within the plane.
    costs = np.stack([_least_cost(first, last, shift + (step, 0, 0)) for step in steps])
    total = costs.sum(1)
    best = total.argmin(0).clip(1, len(steps) - 2)[None]
    below, least, above = (np.take_along_axis(total, best + k, 0)[0] for k in (-1, 0, 1))
    rise = steps[best[0]] + ((below - above) / (2 * (below + above - 2 * least).clip(1e-9))).clip(-1, 1)
    # Where nothing is, every step fits. The usual cost is the noise's.
    noise = 0.5 * np.median(total[reach]) + 1e-3 * total[reach].max() + 1e-12
    trust = ((DOUBTFUL - (least + noise) / (total[reach] + noise)) / (DOUBTFUL - SURE)).clip(0, 1)
    suits = np.take_along_axis(costs, best[None], 0)[0] <= 1.2 * costs[reach]
    return (rise * trust * suits).astype("float16")


def _least_cost(first: np.ndarray, last: np.ndarray, shift: np.ndarray) -> np.ndarray:
    from scipy.ndimage import uniform_filter

    least = None
    for sideways in itertools.product((0,), (-1, 0, 1), (-1, 0, 1)):
        step = shift + sideways
        cost = np.square(_shifted(last, step - step // 2) - _shifted(first, -(step // 2)))
        cost = uniform_filter(uniform_filter(cost, (1, *BLOCK)), (1, *BLOCK))
        least = cost if least is None else np.minimum(least, cost)
    assert least is not None
    return least


def _shifted(volume: np.ndarray, step: np.ndarray) -> np.ndarray:
    """`result[:, p] = volume[:, p + step]`, with the faces repeated."""
    for axis, by in enumerate(step, 1):
        volume = volume.take(np.arange(volume.shape[axis]) + by, axis, mode="clip") if by else volume
    return volume


def _binned(volume: np.ndarray, by: int) -> np.ndarray:
    *outer, height, width = volume.shape
    whole_bins = volume[..., : height // by * by, : width // by * by]
    return whole_bins.reshape(*outer, height // by, by, width // by, by).mean((-3, -1))
