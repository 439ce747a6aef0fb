"""Finds what is in a frame but is no specimen: margins left by registration, and burnt-in bars, text and clocks.

All of these hold one exact value and end abruptly, which nothing seen through a lens does.
"""

from typing import NamedTuple

import cv2
import numpy as np

from wcell_tf.inference.job import Job

SMALLEST_FRAME = 16
ABRUPT = 0.2  # of the frame's range: the step at a stamp's edge
MOST_VALUES, MOST_STAMPS = 3, 200
LARGEST_STAMP = 0.2  # of the frame
_AROUND = np.ones((3, 3), "uint8")


class Stamp(NamedTuple):
    """A connected patch of one value, which may be a bar or a letter."""

    value: float
    rows: slice
    columns: slice
    pixels: np.ndarray  # bool, within those
    is_letter: bool  # thin, and near an edge of the frame


class Intruders(NamedTuple):
    margin: np.ndarray | None  # bool, H x W
    stamps: list[Stamp]  # candidates; see `confirmed`

    def __bool__(self) -> bool:
        return self.margin is not None or bool(self.stamps)


def intruders_of(job: Job, t: int, z: int, channel: int) -> Intruders:
    return job.intruders.get((t, z, channel), lambda: _find(job.read(t, z)[channel]))


def confirmed(stamps: list[Stamp], others: list[Stamp]) -> list[Stamp]:
    """Those that another frame shows too: unchanged, or as other letters on the same line."""
    return [stamp for stamp in stamps if any(_is_same(stamp, other) or _is_same_line(stamp, other) for other in others)]


def painted(stamps: list[Stamp], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for stamp in stamps:
        mask[stamp.rows, stamp.columns] |= stamp.pixels
    return mask


def widened(mask: np.ndarray) -> np.ndarray:
    """With the fringe in which anti-aliasing or a registration's resampling mixed it with the specimen."""
    return cv2.dilate(mask.view("uint8"), _AROUND).view(bool)


def filled(image: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """With the nearest known pixel in the place of each unknown one."""
    if unknown.all():
        return np.zeros_like(image)
    if not unknown.any():
        return image
    # Known pixels are numbered from 1 in reading order.
    nearest = cv2.distanceTransformWithLabels(unknown.view("uint8"), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    result = image.copy()
    result[unknown] = image[~unknown][nearest[unknown] - 1]
    return result


def finite(images: np.ndarray) -> np.ndarray:
    """N x H x W, with each NaN or infinity replaced by the nearest real value."""
    if images.dtype.kind != "f" or np.isfinite(images).all():
        return images
    return np.stack([filled(image, ~np.isfinite(image)) for image in images])


def _find(plane: np.ndarray) -> Intruders:
    if min(plane.shape) < SMALLEST_FRAME:
        return Intruders(None, [])
    margin = _margin(plane)
    specimen = finite(plane[None])[0] if margin is None else filled(plane, widened(margin) | ~np.isfinite(plane))
    stamps = [stamp for value in _stamp_values(specimen) for stamp in _stamps(specimen, value)]
    return Intruders(margin, stamps)


def _margin(plane: np.ndarray) -> np.ndarray | None:
    """What lies outside a shifted or turned rectangle of specimen, if it holds one value."""
    edges = (plane[0], plane[-1], plane[:, 0], plane[:, -1])
    for value in np.unique(plane[[0, 0, -1, -1], [0, -1, 0, -1]]):
        if max(np.mean(edge == value) for edge in edges) < 0.25:
            continue
        other = (plane != value).view("uint8")
        if other.mean() < 0.25:
            continue
        outlines = cv2.findContours(other, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        # Small outlines are letters that were burnt in after the registration.
        large = [outline for outline in outlines if cv2.contourArea(outline) > 0.02 * plane.size]
        if not large:
            continue
        hull = cv2.convexHull(np.concatenate(large))
        inside = cv2.fillConvexPoly(np.zeros_like(other), hull, 1)
        rim = inside > cv2.erode(inside, _AROUND)
        # An empty ground has the same value, but the specimen on it has no straight, unbroken edges.
        has_straight_edges = len(cv2.approxPolyDP(hull, 1.5, True)) <= 8 and rim.any() and other[rim].mean() > 0.7
        if has_straight_edges and np.count_nonzero(inside == 0) >= min(plane.shape) / 2:
            return (cv2.erode(inside, _AROUND, borderValue=0) == 0) & (other == 0)
    return None


def _stamp_values(plane: np.ndarray) -> np.ndarray:
    """The values that most often form a straight run of four pixels along an abrupt edge."""
    # One stamp widens the range so much that another's edge is small beside it.
    usual = np.ptp(np.percentile(plane[::8, ::8].astype(float), (10, 90)))
    least, most = plane.min().item(), plane.max().item()
    least_step = min(ABRUPT * (most - least), 5 * usual or np.inf)
    found = [np.empty(0, plane.dtype)]
    for image in (plane, plane.T):
        same = image[:, 1:] == image[:, :-1]
        runs = same[:, 2:] & same[:, 1:-1] & same[:, :-2]
        if not runs.any():
            continue
        for near, far in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
            starts = runs[near] & (image[near, :-3] != image[far, :-3])
            rows, columns = np.nonzero(starts)
            values = image[near][rows, columns]
            for along in range(4):
                abrupt = np.abs(image[far][rows, columns + along].astype(float) - values) > least_step
                rows, columns, values = rows[abrupt], columns[abrupt], values[abrupt]
            found.append(values)
    values, counts = np.unique(np.concatenate(found), return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:MOST_VALUES]]
    # Saturated hot pixels form no runs.
    is_saturated = plane.dtype.kind != "f" and most == np.iinfo(plane.dtype).max and most - least > 20 * usual
    return np.union1d(commonest, [most]) if is_saturated else commonest


def _stamps(plane: np.ndarray, value: float) -> list[Stamp]:
    height, width = plane.shape
    _, patches, boxes, _ = cv2.connectedComponentsWithStats((plane == value).view("uint8"))
    # Specks count only at the top of the range, where the dots of letters are.
    areas, least_area = boxes[1:, 4], 1 if value == plane.max() else 4
    plausible = np.flatnonzero((areas >= least_area) & (areas <= LARGEST_STAMP * plane.size))
    ground, stamps = float(np.median(plane[::4, ::4])), []
    for patch in 1 + plausible[np.argsort(-areas[plausible], kind="stable")[:MOST_STAMPS]] if value != ground else ():
        left, top, across, down, area = boxes[patch].tolist()
        around = np.s_[max(0, top - 1) : top + down + 1, max(0, left - 1) : left + across + 1]
        own = patches[around] == patch
        steps = np.abs(plane[around][widened(own) & ~own].astype(float) - value)
        # A saturated object falls off gently. Anti-aliased letters do in places.
        sharpness = np.sort(steps)[steps.size * 2 // 3] / abs(float(value) - ground)
        if sharpness < 0.3:
            continue
        rows, columns = slice(top, top + down), slice(left, left + across)
        pixels = patches[rows, columns] == patch
        if min(down, across) > 8 and pixels[[0, -1]].all() and pixels[:, [0, -1]].all() and 2 * area > pixels.size:
            pixels[:] = True  # a box, with whatever is written in it
        is_thin = down >= 5 and area < 0.11 * max(down, across) * steps.size
        is_outlying = min(top / height, 1 - rows.stop / height, left / width, 1 - columns.stop / width) < 0.25
        stamps.append(Stamp(value, rows, columns, pixels, is_thin and is_outlying and sharpness > 0.6))
    return stamps


def _is_same(stamp: Stamp, other: Stamp) -> bool:
    return stamp[:3] == other[:3] and np.count_nonzero(stamp.pixels != other.pixels) <= 0.1 * stamp.pixels.sum()


def _is_same_line(stamp: Stamp, other: Stamp) -> bool:
    top, bottom = stamp.rows.start - other.rows.start, stamp.rows.stop - other.rows.stop
    is_near = abs(stamp.columns.start - other.columns.start) <= 2 * len(stamp.pixels)
    return (
        stamp.is_letter
        and other.is_letter
        and stamp.value == other.value
        and max(abs(top), abs(bottom)) <= 1
        and is_near
    )
