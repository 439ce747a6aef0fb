"""What the check compares: true frames beside restored and blended ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from wcell_tf.inference.holdout import Thinned
from wcell_tf.inference.model import Model
from wcell_tf.inference.runtime import Blend
from wcell_tf.inference.survey.intruders import finite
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


def restore_run(run: Run, model: Model, rgb: bool, along: str) -> Iterator[tuple[int, Scene]]:
    """A scene for each channel. The channels go through the model together, as they do in a real job."""
    real = run.pixels.astype(np.result_type(run.pixels.dtype, "float32"))
    axes = along + ("SYX" if rgb else "CYX")
    ours, blend = (
        partial(each.interpolate, axes=axes, along=along, fill="none", not_labels=True)
        for each in (model, Model("", Blend()))
    )
    results = []
    for factor in (factor for factor in FACTORS if factor < len(run.frames)):
        thinned = Thinned.of(run.pixels, factor)
        results.append((thinned, thinned.restored(ours), Thinned.of(real, factor).restored(blend)))
    for place, channel in enumerate(run.channels):
        true, valid = finite(real[:, place]), np.isfinite(real[:, place])
        trials = {
            thinned.factor: _trial(true, valid, restored[:, place], blended[:, place], thinned.hidden)
            for thinned, restored, blended in results
        }
        yield int(channel), Scene(run, true, valid, noise_level(np.where(valid, true, np.nan)), trials)


def _trial(true: np.ndarray, valid: np.ndarray, restored: np.ndarray, blended: np.ndarray, hidden: np.ndarray) -> Trial:
    true, valid = true[: len(restored)], valid[: len(restored)] & np.isfinite(restored)
    return Trial(true, np.where(valid, restored, true), np.where(valid, blended, true), valid, hidden)
