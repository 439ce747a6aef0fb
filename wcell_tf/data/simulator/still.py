"""Layers that look as if they moved, and do not."""

import math

from keras import ops

from wcell_tf.data.dice import Dice
from wcell_tf.data.simulator.motion import Layer, coarse, grid, smooth_fields, spot_frames
from wcell_tf.ops.tensor import Tensor


def blinking(dice: Dice, times: Tensor, size: int) -> Layer:
    """Spots that appear, vanish and blink in place, often beside one that does the opposite."""
    count, width = max(8, size**2 // 60), dice.log_uniform(0.8, 6)
    pace = dice.log_uniform(0.4, 3)  # radians a gap
    phases = pace * dice.normal(3, 1, count) * times[:, None] + dice.uniform(0, math.tau, 3, 1, count)
    drive = ops.sum(ops.sin(phases), 0) - dice.uniform(-0.5, 1.2)
    glow = ops.where(dice.chance(0.5), ops.softplus(3 * drive) / 3, ops.sigmoid(dice.log_uniform(2, 10) * drive))
    present = ops.cast(
        grid(count) < 4 + dice.log_uniform(0.05, 1) * count / ops.maximum(width / 1.5, 1) ** 2, "float32"
    )
    heights = present * ops.exp(0.4 * dice.normal(count)) * glow
    widths = width * ops.exp(dice.uniform(0, 0.3) * dice.normal(1, count))
    frames = spot_frames(dice.uniform(0, size, 1, count, 2), widths, heights, size)
    return _drifting(frames, times, ops.zeros((2,), "float32"), coarse(ops.max(frames, 0)))


def lattice(dice: Dice, times: Tensor, size: int) -> Layer:
    """Stripes, or a square or hexagonal grid, as in sarcomeres and pillars. It is still, or creeps."""
    period, turn = dice.log_uniform(4, 24), dice.coin(0.7) * dice.uniform(0, math.pi)
    velocity = dice.coin(0.4) * dice.log_uniform(0.01, 0.12) * period * dice.normal(2)
    crooked = dice.coin(0.5) * dice.uniform(0, 0.3) * period * smooth_fields(dice, 2, size, 25.0)
    y = grid(size)[:, None] + crooked[0] - velocity[0] * times[:, None, None]
    x = grid(size) + crooked[1] - velocity[1] * times[:, None, None]
    directions = ops.floor(dice.uniform(1, 4))
    waves = 0.0
    for k in range(3):
        angle = turn + math.pi * k / directions
        wave = ops.cos(math.tau / period * (ops.cos(angle) * y + ops.sin(angle) * x)) - 1
        waves += ops.cast(k < directions, "float32") * wave
    frames = ops.exp(dice.log_uniform(0.3, 2.5) * waves)
    return _drifting(frames, times, velocity, ops.ones_like(coarse(frames[0])))


def _drifting(frames: Tensor, times: Tensor, velocity: Tensor, weight: Tensor) -> Layer:
    paths = (times[:-1] - times[-1])[:, None, None, None] * velocity
    return Layer(frames, paths + 0 * weight[..., None], weight)
