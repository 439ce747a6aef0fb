"""Quick filters for float32 images, in space and in time."""

from collections.abc import Sequence

import cv2
import numpy as np


def halved(image: np.ndarray) -> np.ndarray:
    """What is coarser than about two pixels, at half the size."""
    return cv2.pyrDown(image)


def doubled(image: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Undoes `halved`."""
    return cv2.pyrUp(image, dstsize=like.shape[::-1])


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur. A wide one is made at a lower resolution, and costs less than a narrow one."""
    if sigma < 3:
        return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    height, width = image.shape
    step = 1 << int(np.log2(sigma / 1.5))
    whole_bins = cv2.copyMakeBorder(image, 0, -height % step, 0, -width % step, cv2.BORDER_REFLECT)
    small = cv2.resize(whole_bins, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    # Binning and enlarging blur by half a bin themselves.
    small = blurred(small, np.sqrt((sigma / step) ** 2 - 0.25))
    return cv2.resize(small, None, fx=step, fy=step)[:height, :width]


def moved(image: np.ndarray, dy: np.ndarray, dx: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """`result[y, x] = image[y + dy, x + dx]`, mirrored at the edges."""
    rows, columns = (np.arange(size, dtype="float32") for size in dy.shape)
    return cv2.remap(image, dx + columns, dy + rows[:, None], how, borderMode=cv2.BORDER_REFLECT)


def bends_of(frames: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The second differences in time at a gap's two ends. An outer frame that only repeats its end gives none."""
    before, first, last, after = frames
    triples = ((before, first, last), (after, last, first))
    return [(outer - 2 * near + far) * np.any(outer != near) for outer, near, far in triples]


def curvature(bends: list[np.ndarray], t: float) -> np.ndarray:
    """What a cubic through the four frames adds to the blend."""
    return -t * (1 - t) / 6 * ((2 - t) * bends[0] + (1 + t) * bends[1])
