"""What a SavedModel computes around its network: normalisation, any t, and a way back to raw intensities."""

from collections.abc import Callable
from functools import partial

import keras
import tensorflow as tf

from wcell_tf import models
from wcell_tf.ops.fusion import fusable, fusing
from wcell_tf.ops.intensity import frame_ranges, normalise, window_range


def signatures(network: keras.Model) -> dict[str, Callable]:
    """The signatures that docs/serving.md describes."""
    traits = network.traits
    window = tf.TensorSpec((None, traits.inputs, None, None, traits.channels), name="frames")
    per_window = {name: tf.TensorSpec((None,), name=name) for name in ("low", "span", "t")}
    inputs = {
        "frames": window,
        "low": per_window["low"],
        "span": per_window["span"],
        "t": tf.TensorSpec((None, None), name="t"),
    }
    if traits.guided:
        inputs["guide"] = tf.TensorSpec(window.shape, name="guide")
    served = tf.TensorSpec(window.shape[:-1], name="frames") if traits.channels == 1 else window

    def intensity_range(frames: tf.Tensor) -> dict[str, tf.Tensor]:
        ranges = frame_ranges(tf.reshape(frames, (-1, *tf.unstack(tf.shape(frames)[2:4]), traits.channels)))
        low, span = window_range(tf.reshape(ranges, (-1, traits.inputs, 2)))
        return {"low": low, "span": span}

    def serving_default(frames: tf.Tensor, t: tf.Tensor) -> dict[str, tf.Tensor]:
        frames = frames[..., None] if traits.channels == 1 else frames
        frame = _restore(network, frames, t=t[:, None], **intensity_range(frames))["frames"][:, 0]
        return {"frame": frame[..., 0] if traits.channels == 1 else frame}

    def restore(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return _restore(network, **tensors)

    def restore_fused(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        with fusing(partial(tf.function, jit_compile=True, autograph=False)):
            return _restore(network, **tensors)

    def traced(function: Callable, **specs: tf.TensorSpec) -> Callable:
        return tf.function(function, autograph=False).get_concrete_function(**specs)

    return {
        "serving_default": traced(serving_default, frames=served, t=per_window["t"]),
        "intensity_range": traced(intensity_range, frames=window),
        "restore": traced(restore, **inputs),
        **({"restore_fused": traced(restore_fused, **inputs)} if traits.guided else {}),
    }


def _restore(
    network: keras.Model, frames: tf.Tensor, low: tf.Tensor, span: tf.Tensor, t: tf.Tensor, guide: tf.Tensor = None
) -> dict[str, tf.Tensor]:
    traits = network.traits
    low, span = (tf.reshape(x, (-1, 1, 1, 1, 1)) for x in (low, span))
    seen = _within_limits(frames, low, span, traits.limits)
    outputs = models.run(network, seen, t, None if guide is None else _within_limits(guide, low, span, traits.limits))
    first, last = traits.ends
    results = {key: outputs[key] for key in ("frames", "displacements") if key in outputs}
    if traits.n_IF:
        results["frames"] = _at_times(tf.concat([seen[:, first, None], results["frames"], seen[:, last, None]], 1), t)
        if traits.displacements:
            results["displacements"] = _at_times(_with_ends(results["displacements"], traits.n_IF), t)
    results["frames"] = _to_raw(results["frames"], frames[:, first : last + 1], seen[:, first : last + 1], low, span, t)
    return results


@fusable
def _within_limits(frames: tf.Tensor, low: tf.Tensor, span: tf.Tensor, limits: tuple[float, float]) -> tf.Tensor:
    return tf.clip_by_value(normalise(frames, low, span), *limits)


@fusable
def _to_raw(
    new: tf.Tensor, ends: tf.Tensor, seen: tf.Tensor, low: tf.Tensor, span: tf.Tensor, t: tf.Tensor
) -> tf.Tensor:
    """What lay beyond the network's limits, such as a hot pixel, is blended in place."""
    first, last = tf.split(ends - seen * span, 2, 1)
    return new * span + first + t[:, :, None, None, None] * (last - first)


def _at_times(evenly_spaced: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
    """Linear interpolation along axis 1, whose first entry is at t = 0 and whose last is at t = 1."""
    steps = tf.shape(evenly_spaced)[1] - 1
    position = t * tf.cast(steps, tf.float32)
    lower = tf.clip_by_value(tf.cast(position, tf.int32), 0, steps - 1)
    before, after = (tf.gather(evenly_spaced, index, batch_dims=1) for index in (lower, lower + 1))
    return before + (position - tf.cast(lower, tf.float32))[:, :, None, None, None] * (after - before)


def _with_ends(displacements: tf.Tensor, n_IF: int) -> tf.Tensor:
    """At either end of the gap the displacement to that end is zero, and the other spans the whole gap."""
    whole = (n_IF + 1) / n_IF
    start, stop = displacements[:, :1] * [0, 0, whole, whole], displacements[:, -1:] * [whole, whole, 0, 0]
    return tf.concat([start, displacements, stop], 1)
