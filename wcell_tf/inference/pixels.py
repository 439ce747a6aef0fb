"""From a movie's pixels to the finite float32 that networks take, and back."""

from typing import NamedTuple

import numpy as np


class Planes(NamedTuple):
    """One frame's channels."""

    raw: np.ndarray
    finite: np.ndarray  # with each NaN or infinity replaced by the nearest real value
    missing: np.ndarray | None  # where those were


def planes_of(raw: np.ndarray) -> Planes:
    if raw.dtype.kind != "f" or not (missing := ~np.isfinite(raw)).any():
        return Planes(raw, raw, None)
    from scipy import ndimage

    finite = np.zeros_like(raw)
    for channel in np.flatnonzero(~missing.all((1, 2))):
        nearest = ndimage.distance_transform_edt(missing[channel], return_distances=False, return_indices=True)
        finite[channel] = raw[channel][tuple(nearest)]
    return Planes(raw, finite, missing)


def to_float(windows: list[list[Planes]]) -> tuple[np.ndarray, np.ndarray | None]:
    """B x C x 4 x H x W, and the B x C offsets that were taken off where float32 would otherwise lose the signal."""
    channels, height, width = (sample := windows[0][0].raw).shape
    frames = np.empty((len(windows), channels, 4, height, width), "float32")
    offsets = None
    if not np.can_cast(sample.dtype, "float32"):
        offsets = np.array([np.median(window[1].finite[:, ::8, ::8], (1, 2)) for window in windows], "float64")
    for index, window in enumerate(windows):
        for place, planes in enumerate(window):
            frames[index, :, place] = (
                planes.finite if offsets is None else planes.finite - offsets[index, :, None, None]
            )
    return frames, offsets


def to_dtype(frame: np.ndarray, offset: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    """One C x H x W frame, rounded and clipped for an integer type."""
    frame = frame if offset is None else frame + offset[:, None, None]
    if dtype.kind == "f":
        return frame.astype(dtype)
    limits = np.iinfo(dtype)
    # The largest 64-bit integer rounds up as a float, and would wrap.
    return (
        np.rint(frame)
        .clip(limits.min, np.nextafter(float(limits.max), 0) if limits.bits == 64 else limits.max)
        .astype(dtype)
    )


def is_blank(frame: np.ndarray) -> np.ndarray:
    """For each channel, whether it holds one value only, or no number at all."""
    return ~(np.fmax.reduce(frame, (1, 2)) > np.fmin.reduce(frame, (1, 2)))
