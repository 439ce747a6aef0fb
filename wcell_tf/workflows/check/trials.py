"""Hides measured frames and restores them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wcell_tf.inference.model import Model, load_model
from wcell_tf.inference.pixels import planes_of
from wcell_tf.metrics.noise import noise_level
from wcell_tf.workflows.check.sampling import Run

FACTORS = (2, 4, 8)


class Trial(NamedTuple):
    """T x H x W stacks that start and end with a kept frame. Where a pixel is not valid, all three agree."""

    true: np.ndarray
    restored: np.ndarray
    blended: np.ndarray
    valid: np.ndarray  # false where the true frame or an end of its gap is NaN
    hidden: np.ndarray  # the indices of the restored frames


@dataclass(frozen=True)
class Scene:
    """One channel of one run, with a trial at each factor that its length allows."""

    run: Run
    true: np.ndarray
    valid: np.ndarray
    noise: float
    trials: dict[int, Trial]


def restore_run(run: Run, model: Model, rgb: bool) -> Iterator[tuple[int, Scene]]:
    """A scene for each channel. The channels go through the model together, as they do in a real job."""
    real = np.result_type(run.pixels.dtype, "float32")
    axes = "TSYX" if rgb else "TCYX"
    results = {
        factor: (
            model.interpolate(run.pixels[::factor], factor, axes),
            load_model("blend").interpolate(run.pixels[::factor].astype(real), factor, axes),
        )
        for factor in FACTORS
        if factor < len(run.frames)
    }
    for place, channel in enumerate(run.channels):
        raw = run.pixels[:, place].astype(real)
        true, valid = planes_of(raw).finite, np.isfinite(raw)
        trials = {
            factor: _trial(true, valid, restored[:, place], blended[:, place], factor)
            for factor, (restored, blended) in results.items()
        }
        yield int(channel), Scene(run, true, valid, noise_level(np.where(valid, raw, np.nan)), trials)


def _trial(true: np.ndarray, valid: np.ndarray, restored: np.ndarray, blended: np.ndarray, factor: int) -> Trial:
    true, valid = true[: len(restored)], valid[: len(restored)] & np.isfinite(restored)
    hidden = np.flatnonzero(np.arange(len(true)) % factor)
    return Trial(true, np.where(valid, restored, true), np.where(valid, blended, true), valid, hidden)
