"""From raw windows to new frames: the stages that every model and every interface share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.inference.channels import find_followers, guided, keep_ratios
from wcell_tf.inference.gaps import Gaps, Restored
from wcell_tf.inference.runners import Inspection, Runner

Quality = Literal["fast", "best"]


@dataclass(frozen=True)
class Estimator:
    runner: Runner
    texture: bool = False
    quality: Quality = "fast"
    rgb: bool = False
    job_pixels: int = 0

    def __post_init__(self) -> None:
        if self.quality not in ("fast", "best"):
            raise UserError(f"quality is 'fast' or 'best', not {self.quality!r}")
        if self.texture and not self.runner.traits.displacements:
            raise UserError("texture needs a model that gives displacements, such as the default one")

    def __call__(
        self, frames: np.ndarray, t: np.ndarray, evidence: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """B x C x n x H x W new frames, from B x C x 4 x H x W frames (which it may overwrite) and B x n times.

        With `evidence`, also the signs of error that `uncertainty` weighs, as B x C x n x K x H x W.
        """
        count, channels, _, height, width = frames.shape
        gaps, found = self._prepare(frames, t)
        followers = find_followers(gaps, channels) if self.runner.traits.guided else []
        gaps = guided(gaps, followers)
        restored = self._best(gaps) if self.quality == "best" else self.restore(gaps)
        new, signs, stride = restored.frames, None, self.runner.traits.displacements
        if followers:
            keep_ratios(gaps, restored, stride, followers)
        if evidence:
            from wcell_tf.inference.uncertainty import signs_of_error

            signs = signs_of_error(gaps, restored, self.restore, stride)
            signs = signs.reshape(count, channels, *signs.shape[1:])
        if self.texture:
            from wcell_tf.inference.texture import textured

            new = textured(gaps, restored, stride)
        np.clip(new, found.least[:, None, None, None], found.most[:, None, None, None], out=new)
        return new.reshape(count, channels, -1, height, width), signs

    def restore(self, gaps: Gaps) -> Restored:
        return self.runner.restore(gaps, self.job_pixels)

    def _best(self, gaps: Gaps) -> Restored:
        from wcell_tf.inference.ensemble import best_estimate

        return best_estimate(gaps, self.restore, self.runner.traits)

    def _prepare(self, frames: np.ndarray, t: np.ndarray) -> tuple[Gaps, Inspection]:
        channels = frames.shape[1]
        planes = frames.reshape(-1, *frames.shape[2:])
        found = self.runner.inspect(planes)
        for plane, place in np.argwhere(found.sources != np.arange(4)):
            planes[plane, place] = planes[plane, found.sources[plane, place]]
        gaps = Gaps(
            planes, t.astype("float32").repeat(channels, 0), found.low, found.span, rgb=self.rgb and channels == 3
        )
        return gaps, found
