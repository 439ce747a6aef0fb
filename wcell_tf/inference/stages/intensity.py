"""Finds each gap's intensity range, drops outer frames that do not belong to it, and keeps new frames within it."""

from dataclasses import replace

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.job import Stage


class Intensity(Stage):
    def before(self, gaps: Gaps) -> Gaps:
        self.found = found = self.job.runtime.inspect(gaps.frames)
        for plane, place in np.argwhere(found.sources != np.arange(4)):
            gaps.drop_outer(plane, place)
        return replace(gaps, low=found.low, span=found.span)

    def after(self, restored: Restored) -> Restored:
        least, most = (limit[:, None, None, None] for limit in (self.found.least, self.found.most))
        np.clip(restored.frames, least, most, out=restored.frames)
        return restored
