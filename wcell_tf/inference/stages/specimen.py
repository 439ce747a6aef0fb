"""Sets aside pixels that hold no number. A new pixel is NaN where either end of its gap is not finite."""

from dataclasses import replace

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Stage


class Specimen(Stage):
    unknown: np.ndarray | None = None

    def before(self, gaps: Gaps) -> Gaps:
        if self.job.plan.source.dtype.kind != "f" or np.isfinite(gaps.frames).all():
            return gaps
        self.unknown = ~np.isfinite(gaps.frames[:, 1:3]).all(1)
        return replace(gaps, frames=np.stack([finite(plane) for plane in gaps.frames]), specimen=~self.unknown)

    def after(self, restored: Restored) -> Restored:
        for result in (restored.frames, restored.errors):
            if result is not None and self.unknown is not None:
                np.copyto(result, np.nan, where=self.unknown[:, None])
        return restored


def finite(images: np.ndarray) -> np.ndarray:
    """N x H x W, with each NaN or infinity replaced by the nearest real value."""
    if images.dtype.kind != "f" or not (unknown := ~np.isfinite(images)).any():
        return images
    from scipy import ndimage

    filled = np.zeros_like(images)
    for index in np.flatnonzero(~unknown.all((1, 2))):
        nearest = ndimage.distance_transform_edt(unknown[index], return_distances=False, return_indices=True)
        filled[index] = images[index][tuple(nearest)]
    return filled
