"""What people measure, in true frames and in restored ones: objects' places, areas and counts, and intensity traces.

Stacks are N x H x W and finite. A label image holds 0 for the background and a number for each object.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage, signal, stats
from skimage import filters, measure, segmentation

SMOOTHING = 1.5  # pixels
BACKGROUND_WIDTH = 49
LEAST_AREA = 6
ABOVE_NOISE = 5.0  # the least threshold, in standard deviations of the smoothed noise
CLEAR = 1.5  # times the threshold: fainter objects come and go with the noise, so they never count as lost
COVERED = 0.25  # an object is missing from the other frame where less of it than this lies on objects there
PEAK_ABOVE_NOISE = 6.0
PEAK_SHARE = 0.2  # of a region's brightness: smaller bumps are no peaks


class Objects(NamedTuple):
    """One frame's. Row k of each table is the object labelled k + 1."""

    labels: np.ndarray
    centres: np.ndarray
    areas: np.ndarray
    clear: np.ndarray


class Matches(NamedTuple):
    """One frame's true objects against its restored ones."""

    true_count: int
    restored_count: int
    clear: int
    lost: int
    invented: int
    distances: np.ndarray  # for each pair of objects
    areas: np.ndarray  # pairs x (true, restored)


class Traces(NamedTuple):
    """Regions x frames: mean intensity beyond the background, with dark objects counted positive."""

    true: np.ndarray
    restored: np.ndarray


@dataclass(frozen=True)
class Finder:
    """One fixed rule for true and restored frames alike: smooth, subtract the local mean, threshold."""

    sign: int  # -1 for dark objects on a bright ground
    threshold: float

    @classmethod
    def fit(cls, frames: np.ndarray, noise: float, sign: int | None = None) -> Self:
        examples = np.stack([_response(frame) for frame in frames[:: -(-len(frames) // 5)]], dtype=float)
        sign = sign or (-1 if np.mean(examples**3) < 0 else 1)
        smoothed_noise = noise / (2 * np.sqrt(np.pi) * SMOOTHING)
        return cls(sign, float(max(filters.threshold_otsu((sign * examples).ravel()), ABOVE_NOISE * smoothed_noise)))

    def __call__(self, frame: np.ndarray, valid: np.ndarray) -> Objects:
        height = (self.sign * _response(frame) - self.threshold) * valid
        labels = measure.label(height > 0)
        labels = segmentation.relabel_sequential(labels * (np.bincount(labels.ravel()) >= LEAST_AREA)[labels])[0]
        places = np.nonzero(labels)
        owner, weight = labels[places] - 1, height[places]
        moments = np.stack([np.bincount(owner, weight * axis) for axis in places], 1)
        clear = np.bincount(owner, weight > (CLEAR - 1) * self.threshold) > 0
        return Objects(labels, moments / np.bincount(owner, weight)[:, None], np.bincount(owner), clear)


def match(true: Objects, restored: Objects) -> Matches:
    """Two objects are a pair where each overlaps the other more than it does any third."""
    both = (true.labels > 0) & (restored.labels > 0)
    rows, columns = true.labels[both] - 1, restored.labels[both] - 1
    pairs, overlaps = np.unique(np.stack([rows, columns]), axis=1, return_counts=True)
    pairs = pairs[:, np.argsort(-overlaps, stable=True)]
    best_of_true, best_of_restored = (np.unique(side, return_index=True)[1] for side in pairs)
    first, second = pairs[:, np.intersect1d(best_of_true, best_of_restored)]
    lost, invented = (
        int(np.sum(side.clear & (np.bincount(owners, minlength=len(side.areas)) < COVERED * side.areas)))
        for side, owners in ((true, rows), (restored, columns))
    )
    distances = np.linalg.norm(true.centres[first] - restored.centres[second], axis=1)
    areas = np.stack([true.areas[first], restored.areas[second]], 1)
    return Matches(len(true.areas), len(restored.areas), int(true.clear.sum()), lost, invented, distances, areas)


def traces(true: np.ndarray, restored: np.ndarray, labels: np.ndarray, sign: int) -> Traces:
    """Of the regions that every frame of the N x H x W `labels` has. The background is the true frames' for both."""
    names = np.array(sorted(set.intersection(*(set(np.unique(plane)) for plane in labels)) - {0}))
    if not names.size:
        return Traces(np.empty((0, len(true))), np.empty((0, len(true))))
    outside = true[labels == 0]
    background = np.median(outside) if outside.size else 0.0
    means = np.empty((2, len(names), len(true)))
    for t, plane in enumerate(labels):
        inside = np.isin(plane, names)
        owner = np.searchsorted(names, plane[inside])
        means[:, :, t] = [np.bincount(owner, frames[t][inside]) / np.bincount(owner) for frames in (true, restored)]
    return Traces(*(sign * (means - background)))


def peaks_kept(true: np.ndarray, restored: np.ndarray) -> np.ndarray:
    """For each clear peak of one true trace, the share of its height that the restored trace reaches within a frame."""
    noise = stats.median_abs_deviation(np.diff(true, 2), scale="normal") / np.sqrt(6)
    least = max(PEAK_ABOVE_NOISE * noise, PEAK_SHARE * abs(np.median(true)))
    places, found = signal.find_peaks(true, prominence=least)
    return 1 - (true[places] - ndimage.maximum_filter1d(restored, 3)[places]) / found["prominences"]


def _response(frame: np.ndarray) -> np.ndarray:
    frame = frame - frame.min()
    return ndimage.gaussian_filter(frame, SMOOTHING) - ndimage.uniform_filter(frame, BACKGROUND_WIDTH)
