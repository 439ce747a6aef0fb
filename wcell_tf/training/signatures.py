"""What a SavedModel computes around its network: normalisation, any t, and a way back to raw intensities."""

from collections.abc import Callable
from functools import partial

import keras
import tensorflow as tf

from wcell_tf import models
from wcell_tf.ops.fusion import fusable, fusing
from wcell_tf.ops.intensity import frame_ranges, normalise, window_range
from wcell_tf.ops.screening import trusted_sources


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

    def inspect(frames: tf.Tensor) -> dict[str, tf.Tensor]:
        count, _, height, width = tf.unstack(tf.shape(frames)[:4])
        images = tf.reshape(frames, (-1, height, width, traits.channels))
        sources = trusted_sources(images) if traits.inputs == 4 else tf.tile([[0, 1]], (count, 1))

        def of_sources(figures: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(figures, (count, traits.inputs, 2)), sources, batch_dims=1)

        low, span = window_range(of_sources(frame_ranges(images)))
        extremes = of_sources(tf.stack([tf.reduce_min(images, (1, 2, 3)), tf.reduce_max(images, (1, 2, 3))], -1))
        least, most = tf.reduce_min(extremes, (1, 2)), tf.reduce_max(extremes, (1, 2))
        return {"sources": sources, "low": low, "span": span, "least": least, "most": most}

    def serving_default(frames: tf.Tensor, t: tf.Tensor) -> dict[str, tf.Tensor]:
        frames = tf.expand_dims(frames, -1) if traits.channels == 1 else frames
        found = inspect(frames)
        frames = tf.gather(frames, found["sources"], batch_dims=1)
        frame = _restore(network, frames, found["low"], found["span"], t[:, None])["frames"][:, 0]
        frame = tf.clip_by_value(frame, *(found[key][:, None, None, None] for key in ("least", "most")))
        return {"frame": tf.squeeze(frame, -1) if traits.channels == 1 else frame}

    def restore(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return _restore(network, **tensors)

    def restore_fused(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        with fusing(partial(tf.function, jit_compile=True, autograph=False)):
            return _restore(network, **tensors)

    def traced(function: Callable, **specs: tf.TensorSpec) -> Callable:
        return tf.function(function, autograph=False).get_concrete_function(**specs)

    return {
        "serving_default": traced(serving_default, frames=served, t=per_window["t"]),
        "inspect": traced(inspect, frames=window),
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
    ends = (tf.gather(x, [end], axis=1) for x in (frames, seen) for end in (first, last))
    results["frames"] = _to_raw(results["frames"], *ends, span, t[:, :, None, None, None])
    return results


@fusable
def _within_limits(frames: tf.Tensor, low: tf.Tensor, span: tf.Tensor, limits: tuple[float, float]) -> tf.Tensor:
    return tf.clip_by_value(normalise(frames, low, span), *limits)


@fusable
def _to_raw(
    new: tf.Tensor,
    first: tf.Tensor,
    last: tf.Tensor,
    first_seen: tf.Tensor,
    last_seen: tf.Tensor,
    span: tf.Tensor,
    t: tf.Tensor,
) -> tf.Tensor:
    """What lay beyond the network's limits, such as a hot pixel, is blended in place."""
    first, last = first - first_seen * span, last - last_seen * span
    return new * span + first + t * (last - first)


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
