"""Sets aside the pixels that are not specimen, so that they neither move nor change what is far from them.

A new pixel is NaN or margin where either end of its gap is. It has the bars and text of the nearer end.
"""

from dataclasses import replace

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Stage
from wcell_tf.inference.survey.intruders import confirmed, filled, intruders_of, painted, widened


class Specimen(Stage):
    def before(self, gaps: Gaps) -> Gaps:
        self.t = gaps.t
        self.set_aside: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        unknown = None
        for plane, frames in enumerate(gaps.frames):
            margins, stamps = self._intruders(gaps, plane)
            if margins is None:
                continue
            unknown = np.zeros(gaps.frames.shape, bool) if unknown is None else unknown
            real = np.isfinite(frames)
            unknown[plane] = [widened(mask) for mask in (margins | stamps) & real] | ~real
            self.set_aside[plane] = frames[1:3].copy(), margins[1:3], stamps[1:3]
            frames[:] = [filled(*pair) for pair in zip(frames, unknown[plane], strict=True)]
        self.unknown = unknown
        return replace(gaps, unknown=unknown)

    def after(self, restored: Restored) -> Restored:
        for plane, (ends, margins, stamps) in self.set_aside.items():
            assert self.unknown is not None
            ends = np.where(np.isfinite(ends), ends, np.nan)
            for moment, t in enumerate(self.t[plane]):
                new, nearer = restored.frames[plane, moment], int(t > 0.5)
                np.copyto(new, ends[nearer], where=self.unknown[plane, 1 + nearer])
                for side in (1 - nearer, nearer):
                    np.copyto(new, ends[side], where=margins[side] & ~stamps[nearer])
                np.copyto(new, np.nan, where=np.isnan(ends).any(0))
                if restored.errors is not None:
                    restored.errors[plane, moment][margins.any(0) | stamps[nearer]] = 0
                    restored.errors[plane, moment][np.isnan(new)] = np.nan
        return restored

    def _intruders(self, gaps: Gaps, plane: int) -> tuple[np.ndarray | None, np.ndarray]:
        """Bool, 4 x H x W: margins, NaN among them, and stamps. No margins where there is nothing to set aside."""
        job, frames, window = self.job, gaps.frames[plane], gaps.windows[plane // gaps.channels]
        channel = window.channels[plane % gaps.channels]
        found = [intruders_of(job, t, window.z, channel) for t in window.frames] if job.guards_motion else []
        # Each end is compared with the other, and each outer frame with both.
        others = [(1, 2), (2,), (1,), (1, 2)]
        stamps = [
            confirmed(each.stamps, [stamp for k in compared for stamp in found[k].stamps])
            for each, compared in zip(found, others, strict=False)
        ]
        has_nan = job.plan.source.dtype.kind == "f" and not np.isfinite(frames).all()
        if not (has_nan or any(stamps) or any(each.margin is not None for each in found)):
            return None, np.empty(0)
        margins, stamped = ~np.isfinite(frames), np.zeros(frames.shape, bool)
        for place, each in enumerate(found):
            margins[place] |= False if each.margin is None else each.margin
            stamped[place] = painted(stamps[place], frames.shape[1:])
        return margins, stamped
