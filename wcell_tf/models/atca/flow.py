"""mFastFlowNet: FastFlowNet (Kong et al., 2021) without its 1/64 level, and with a third output channel for σ."""

import keras
import numpy as np
from keras import layers, ops

from wcell_tf.models.graph import apply
from wcell_tf.ops import correlate, warp
from wcell_tf.ops.correlation import OFFSETS, RADIUS
from wcell_tf.ops.resampling import upsample
from wcell_tf.ops.tensor import Tensor

PIXELS_A_UNIT = 8.0  # the decoders give flow in units of this many full-resolution pixels
GROUPS = 3


def flows_and_sigmas(images: Tensor) -> tuple[Tensor, Tensor]:
    """For images that come in consecutive pairs, each one's flow to its partner and that flow's σ."""
    estimate = None
    for stride, features in reversed(_pyramid(images).items()):
        name = f"flow{stride}"
        signature = apply(_standardise, features)
        partner = apply(_partners, signature)
        known: list[Tensor] = [] if estimate is None else [_enlarge(estimate, f"{name}_up")]
        if known:
            partner = apply(_warp_by_estimate, partner, known[0], stride=stride)
        costs = apply(correlate, signature, partner, channels=len(OFFSETS))
        residual = _decode(layers.Concatenate()([costs, _conv(features, 32, f"{name}_reduce"), *known]), name)
        estimate = layers.Add(dtype="float32")([residual, *known]) if known else residual
    full = apply(upsample, estimate, factor=4)
    return full[..., :2] * PIXELS_A_UNIT, ops.tanh(full[..., 2:])


def _conv(x: Tensor, width: int, name: str, stride: int = 1) -> Tensor:
    return layers.LeakyReLU(0.1)(layers.Conv2D(width, 3, stride, "same", kernel_initializer="he_normal", name=name)(x))


def _pyramid(x: Tensor) -> dict[int, Tensor]:
    levels = {}
    for stride, width, depth in ((2, 16, 2), (4, 32, 3), (8, 64, 3)):
        for index in range(depth):
            x = _conv(x, width, f"pyramid{stride}_{index}", stride=1 if index else 2)
        levels[stride] = x
    for stride in (16, 32):
        levels[stride] = layers.AveragePooling2D(2)(levels[stride // 2])
    del levels[2]
    return levels


def _enlarge(estimate: Tensor, name: str) -> Tensor:
    taps = np.array([0.25, 0.75, 0.75, 0.25], "float32")
    bilinear = np.einsum("y,x,oi->yxoi", taps, taps, np.eye(3, dtype="float32"))
    layer = layers.Conv2DTranspose(3, 4, 2, "same", dtype="float32", name=name)
    enlarged = layer(estimate)
    layer.kernel.assign(bilinear)
    return enlarged


def _decode(x: Tensor, name: str) -> Tensor:
    x = _conv(x, 96, f"{name}_enter")
    for block in range(3):
        # Separate convolutions, because on a CPU Keras runs a grouped one only through XLA.
        groups = [_conv(part, 32, f"{name}_block{block}_group{g}") for g, part in enumerate(ops.split(x, GROUPS, -1))]
        x = apply(_shuffle, *groups, channels=96)
    x = _conv(_conv(x, 64, f"{name}_narrow"), 32, f"{name}_leave")
    # Small but not zero: a σ that starts below the arc's threshold would get no gradient from the arc.
    start = keras.initializers.RandomNormal(stddev=0.003)
    return layers.Conv2D(3, 3, padding="same", kernel_initializer=start, dtype="float32", name=f"{name}_out")(x)


def _standardise(features: Tensor) -> Tensor:
    """Raw features correlate by brightness more than by likeness, and a short run then learns no motion at all."""
    centred = features - ops.average_pool(features, 2 * RADIUS + 1, 1, "same")
    return centred * ops.rsqrt(ops.mean(ops.square(centred), -1, keepdims=True) + 1e-4)


def _partners(features: Tensor) -> Tensor:
    shape = ops.shape(features)
    return ops.reshape(ops.flip(ops.reshape(features, (-1, 2, *shape[1:])), 1), shape)


def _warp_by_estimate(features: Tensor, estimate: Tensor, stride: int) -> Tensor:
    return warp(features, estimate[..., :2] * (PIXELS_A_UNIT / stride))


def _shuffle(*groups: Tensor) -> Tensor:
    return ops.reshape(ops.stack(groups, -1), (*ops.shape(groups[0])[:3], len(groups) * groups[0].shape[-1]))
