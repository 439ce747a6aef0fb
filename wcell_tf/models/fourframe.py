"""The default model: two frames on each side of a gap in, the frame at any time out.

Coarse to fine, it follows each point of the wanted frame to the frames at times -1, 0, 1 and 2, then fuses what it
finds there. A path is those four displacements: eight channels, (dy, dx) in full-resolution pixels.

The optional `guide` input supplies the motion in place of `frames`, which lets channels share it. The diagnostics
are `aligned`, the plain blend along the paths, and `paths0` (coarsest) to `paths3`, all on a grid of stride 4.
"""

import keras
from keras import layers, ops

from wcell_tf.models.graph import (
    apply,
    as_frames,
    as_images,
    finish,
    for_each_time,
    model_inputs,
    per_image,
    side_by_side,
)
from wcell_tf.ops.fusion import fusable
from wcell_tf.ops.resampling import depth_to_space, upsample
from wcell_tf.ops.tensor import Tensor
from wcell_tf.ops.warping import sample
from wcell_tf.traits import Traits

ENCODER_WIDTHS = (8, 16, 32, 48)
LEVELS = ((16, 128, 3), (8, 96, 3), (4, 64, 3), (2, 32, 1))  # the features' stride, width, residual blocks
FINE, COARSE = 16, 48  # the fusion's widths at strides 2 and 4


def fourframe() -> keras.Model:
    traits = Traits(inputs=4, displacements=True, guided=True)
    inputs = model_inputs(traits)
    frames, t = inputs["frames"], inputs["t"]
    history, hidden = _follow(_encode(apply(_guide_images, frames, inputs["guide"])), t)
    evidence = apply(_gather, apply(as_images, frames, multiple=32), history[-1], t, channels=5)
    outputs = {
        "frames": apply(as_frames, _fuse(evidence, hidden, t), frames, rank=5),
        "displacements": apply(_displacements, history[-1], frames, channels=4, rank=5),
        "aligned": apply(as_frames, evidence[..., :1], frames, rank=5),
    }
    for level, (paths, (stride, _, _)) in enumerate(zip(history, LEVELS, strict=True)):
        outputs[f"paths{level}"] = apply(upsample, paths, factor=stride // 2)
    return finish("fourframe", traits, inputs, outputs)


def _conv(width: int, kernel: int, name: str, stride: int = 1, activation: str | None = "relu") -> layers.Layer:
    return layers.Conv2D(
        width, kernel, stride, "same", activation=activation, kernel_initializer="he_normal", name=name
    )


def _head(width: int, kernel: int, name: str) -> layers.Layer:
    """It starts at zero, so that the untrained network is a linear blend."""
    return layers.Conv2D(width, kernel, padding="same", kernel_initializer="zeros", name=name)


def _residual(x: Tensor, name: str) -> Tensor:
    width = x.shape[-1]
    return layers.Add()([x, _head(width, 3, f"{name}b")(_conv(width, 3, f"{name}a")(x))])


def _mix(parts: list[Tensor], t: Tensor, width: int, name: str) -> Tensor:
    return _conv(width, 1, name)(layers.Concatenate()([*parts, apply(_clock, parts[0], t, channels=2)]))


def _encode(x: Tensor) -> list[Tensor]:
    """Each frame's features, coarsest first. They do not depend on t."""
    features: list[Tensor] = []
    for level, width in enumerate(ENCODER_WIDTHS):
        x = _conv(width, 4, f"encoder{level}", stride=2)(x)
        features.insert(0, x)
    return features


def _follow(features: list[Tensor], t: Tensor) -> tuple[list[Tensor], Tensor]:
    """The paths after each level, and the last level's hidden state. A level works at twice its features' stride."""
    history: list[Tensor] = []
    hidden = None
    for level, ((stride, width, blocks), feature) in enumerate(zip(LEVELS, features, strict=True)):
        name, channels = f"level{level}", 4 * feature.shape[-1]
        reduce = _conv(width, 4 if stride > 2 else 2, f"{name}_reduce", stride=2)
        if history:
            known = [apply(upsample, history[-1], factor=2)]
            aligned = reduce(apply(_align, feature, history[-1], t, channels=channels, stride=stride))
            parts = [aligned, apply(_double, hidden), known[0] / 16]
        else:
            known = []
            parts = [apply(for_each_time, reduce(apply(side_by_side, feature, t, channels=channels, count=4)), t)]
        hidden = _mix(parts, t, width, f"{name}_mix")
        for block in range(blocks):
            hidden = _residual(hidden, f"{name}_block{block}")
        history.append(apply(_correct, _head(8, 3, f"{name}_motion")(hidden), t, *known, stride=stride))
    return history, hidden


def _fuse(evidence: Tensor, hidden: Tensor, t: Tensor) -> Tensor:
    fine = _conv(FINE, 4, "fusion_enter", stride=2)(evidence)
    coarse = _mix([_conv(COARSE, 2, "fusion_down", stride=2)(fine), hidden], t, COARSE, "fusion_mix")
    coarse = _residual(coarse, "fusion_block")
    raised = apply(depth_to_space, _conv(4 * FINE, 1, "fusion_up", activation=None)(coarse), channels=FINE)
    fine = layers.Concatenate()([fine, _conv(FINE, 3, "fusion_fuse")(layers.Add()([fine, raised]))])
    gates, detail = _head(5, 1, "fusion_gates")(coarse), _head(4, 3, "fusion_detail")(fine)
    return apply(_compose, evidence, gates, detail, channels=1)


def _guide_images(frames: Tensor, guide: Tensor | None) -> Tensor:
    return as_images(frames if guide is None else guide, 32)


def _clock(like: Tensor, t: Tensor) -> Tensor:
    t = per_image(t)
    return ops.broadcast_to(ops.concatenate([2 * t - 1, 4 * t * (1 - t)], -1), (*ops.shape(like)[:3], 2))


def _double(x: Tensor) -> Tensor:
    return ops.image.resize(x, (2 * ops.shape(x)[1], 2 * ops.shape(x)[2]), "nearest")


def _correct(update: Tensor, t: Tensor, paths: Tensor = 0.0, *, stride: int) -> Tensor:
    """A level corrects the velocity across the gap, the bend of the path within it, and the two outer frames."""
    t = per_image(t)
    velocity, bend, before, after = ops.split(update * (stride / 2), 4, -1)
    bend = bend * (t * (1 - t))
    return paths + ops.concatenate(
        [velocity * (k - 1 - t) + own for k, own in enumerate((before, bend, bend, after))], -1
    )


def _along(images: Tensor, paths: Tensor, t: Tensor, stride: int) -> list[Tensor]:
    """Each of the four frames' images, sampled where the paths meet it. The images have four times their size."""
    _, height, width, channels = ops.shape(images)
    frames = ops.unstack(ops.reshape(images, (-1, 4, height, width, channels)), 4, axis=1)
    shifts = [upsample(shift, 4)[..., 0] for shift in ops.split(paths / stride, 8, -1)]
    rows, columns = (ops.cast(ops.arange(size), "float32") for size in (height, width))
    return [sample(frame, shifts[2 * k] + rows[:, None], shifts[2 * k + 1] + columns) for k, frame in enumerate(frames)]


def _align(features: Tensor, paths: Tensor, t: Tensor, stride: int) -> Tensor:
    return ops.concatenate(_along(features, paths, t, stride), -1)


def _gather(images: Tensor, paths: Tensor, t: Tensor) -> Tensor:
    """The blend along the paths, and four differences from it (magnified) that the fusion may add."""
    before, first, last, after = _along(images, paths, t, 1)
    _, height, width, _ = ops.shape(images)
    still = ops.reshape(images, (-1, 4, height, width, 1))
    still_first, still_last = (for_each_time(still[:, k], t) for k in (1, 2))
    t = per_image(t)
    base = first + t * (last - first)
    others = [before - base, last - first, after - base, still_first + t * (still_last - still_first) - base]
    return ops.concatenate([base, *(4 * other for other in others)], -1)


def _compose(evidence: Tensor, gates: Tensor, detail: Tensor) -> Tensor:
    gates = upsample(gates, 4)
    added = ops.sum(gates[..., :4] * evidence[..., 1:], -1, keepdims=True)
    return evidence[..., :1] + 0.25 * (added + depth_to_space(detail) * ops.exp(gates[..., 4:]))


def _displacements(paths: Tensor, frames: Tensor) -> Tensor:
    return as_frames(upsample(paths[..., 2:6], 4), frames)
