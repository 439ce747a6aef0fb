"""Fits expected errors to a movie, by hiding some of its measured frames and restoring them."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import nnls

from wcell_tf.errors import UserError
from wcell_tf.inference.estimator import Estimator
from wcell_tf.inference.job import Job
from wcell_tf.inference.pixels import is_blank, planes_of, to_dtype, to_float
from wcell_tf.inference.streaming import ErrorModel
from wcell_tf.inference.timeline import by_factor, steps

HIDDEN_FRAMES = 12  # a channel
PATCH = 384
PIXELS_A_FRAME = 20_000
BAND, BAND_SHARE = 1.645, 0.9  # as for a Gaussian, that share of the errors lies within so many expected errors


def calibrate(job: Job, estimator: Estimator) -> ErrorModel:
    weights = np.array(
        [_fit(list(_trials(job, estimator, channel))) for channel in range(job.source.sizes.c)], "float32"
    )
    return lambda signs, channels: np.sqrt(np.einsum("ck,ckyx->cyx", weights[channels], signs).clip(0))


def _trials(job: Job, estimator: Estimator, channel: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For some hidden frames, the signs (pixels x K) and the true errors of some of their pixels."""
    movie, usable, rng = job.source, job.usable[:, :, channel], np.random.default_rng(channel)
    inner = np.argwhere(usable & (usable.cumsum(0) > 1) & (usable[::-1].cumsum(0)[::-1] > 1))
    if not len(inner):
        raise UserError("--uncertainty needs three measured frames, so that one can be hidden to calibrate on")
    for hidden, z in rng.permutation(inner)[:HIDDEN_FRAMES]:
        alone = by_factor(job.timeline.clock, 1).only(slice(hidden, hidden + 1))
        (step,) = steps(alone, usable[:, z] & (np.arange(len(usable)) != hidden), 1)
        top, left = (rng.integers(max(1, size - PATCH + 1)) for size in movie.sizes[3:])
        patch = (slice(channel, channel + 1), slice(top, top + PATCH), slice(left, left + PATCH))
        *window, truth = (planes_of(movie.read(t, z)[patch]) for t in (*step.frames, hidden))
        frames, offsets = to_float([window])
        new, signs = estimator(frames, np.array([step.t]), evidence=True)
        assert signs is not None
        errors = (
            to_dtype(new[0, :, 0], None if offsets is None else offsets[0], movie.dtype).astype(float) - truth.finite
        )
        known = np.flatnonzero(np.all([np.isfinite(each.raw) for each in (*window[1:3], truth)], 0))
        # A dropped frame says nothing of the other frames' errors.
        dropped = len({bool(is_blank(each.raw)[0]) for each in (*window[1:3], truth)}) > 1
        chosen = rng.permutation(known)[: 0 if dropped else PIXELS_A_FRAME]
        yield signs[0, 0, 0].reshape(signs.shape[3], -1).T[chosen].astype(float).clip(0), errors.ravel()[chosen]


def _fit(trials: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Non-negative weights that make the signs' sum the error's variance, scaled so that the band holds its share."""
    signs, errors = (np.concatenate(part) for part in zip(*trials, strict=True))
    if not errors.any():
        return np.zeros(signs.shape[1])
    squares, scale = errors**2, signs.mean(0) + 1e-30
    variance, floor = np.full(len(errors), squares.mean()), 1e-4 * squares.mean()
    for _ in range(6):  # a squared error scatters in proportion to its variance, so each round reweights by the last
        weights = nnls(signs / scale / variance[:, None], squares / variance)[0] / scale
        variance = np.sqrt(variance * np.maximum(signs @ weights, floor))
    ratio = np.quantile(np.abs(errors) / np.sqrt(np.maximum(signs @ weights, floor)), BAND_SHARE) / BAND
    return weights * (ratio or 1) ** 2
