"""How simulated objects move and change brightness. `times` has N entries, and results have N rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from keras import ops

from wcell_tf.data.dice import Dice
from wcell_tf.ops.resampling import blur
from wcell_tf.ops.tensor import Tensor


class Layer(NamedTuple):
    """One kind of structure, before optics and noise."""

    frames: Tensor  # N x size x size
    paths: Tensor  # (N - 1) x size/4 x size/4 x 2
    weight: Tensor  # size/4 x size/4: where the paths can be seen


Draw = Callable[[Dice, Tensor, int], Layer]  # (dice, times, size)


def without_paths(frames: Tensor) -> Layer:
    nothing = ops.zeros_like(coarse(frames[0]))
    return Layer(frames, ops.zeros((frames.shape[0] - 1, *nothing.shape, 2), "float32"), nothing)


def one_of(dice: Dice, chances: dict[Draw, float], times: Tensor, size: int) -> Layer:
    """One of the layers, at random. The others cost nothing, and so they can share a seed."""
    index = ops.sum(ops.cast(dice.uniform() > np.cumsum(list(chances.values()), dtype="float32")[:-1], "int32"))
    seed = dice.fork()

    def drawn(draw: Draw) -> Layer:
        return draw(Dice(seed), times, size)

    return ops.switch(index, [partial(drawn, draw) for draw in chances])


def spot_frames(places: Tensor, widths: Tensor, heights: Tensor, size: int) -> Tensor:
    """Gaussian spots, from N x count x 2 places, and N x count widths and heights."""
    rows, columns = (ops.exp(-0.5 * ((grid(size) - places[..., k, None]) / widths[..., None]) ** 2) for k in (0, 1))
    return ops.matmul(ops.transpose(rows * heights[..., None], (0, 2, 1)), columns)


def grid(size: int) -> Tensor:
    return ops.convert_to_tensor(np.arange(size, dtype="float32"))


def coarse(x: Tensor) -> Tensor:
    """The last two axes on the paths' grid."""
    return x[..., 2::4, 2::4]


def smooth_fields(dice: Dice, count: int, size: int, sigma: Tensor) -> Tensor:
    fields = blur(dice.normal(count, size, size), sigma)
    return fields / ops.sqrt(ops.mean(ops.square(fields), (1, 2), keepdims=True))


def brownian(dice: Dice, times: Tensor, count: int) -> Tensor:
    """N x count random walks, with unit variance a gap, that are near zero in the middle of the gap."""
    order = ops.argsort(times)
    rising = ops.take(times, order)
    steps = ops.sqrt(ops.concatenate([rising[:1] * 0, rising[1:] - rising[:-1]]))[:, None]
    walk = ops.take(ops.cumsum(steps * dice.normal(times.shape[0], count), 0), ops.argsort(order), 0)
    return walk - ops.mean(walk, 0)


def trajectories(dice: Dice, times: Tensor, start: Tensor, speed: Tensor) -> Tensor:
    """N x count x 2 places: a current that neighbours share, and each object's own drift, bend and diffusion."""
    count, s = start.shape[0], (times - 0.5)[:, None, None]
    directed = s * dice.normal(count, 2) + dice.uniform(0, 0.4) * s**2 * dice.normal(count, 2)
    diffusing = ops.reshape(brownian(dice, times, 2 * count), (-1, count, 2))
    diffusive = dice.uniform() ** 2
    alone = ops.exp(dice.uniform(0, 0.7) * dice.normal(count, 1)) * ((1 - diffusive) * directed + diffusive * diffusing)
    current = ops.sin(start @ dice.normal(2, 4) / dice.log_uniform(20, 150) + 3 * dice.normal(4)) @ dice.normal(4, 2)
    together = dice.coin(0.5) * dice.uniform(0.5, 1)
    return start + speed * ((1 - together) * alone + together * current * (s + 0.12 * dice.normal() * s**2))


def pulses(times: Tensor, onsets: Tensor, rise: Tensor, decay: Tensor) -> Tensor:
    """N x count: pulses that rise fast and decay, of height about one."""
    since = times[:, None] - onsets
    return ops.sigmoid(since / rise) * ops.exp(-ops.maximum(since, 0) / decay)


def brightness(dice: Dice, times: Tensor, count: int) -> Tensor:
    """N x count: a slow change, and in some scenes flashes."""
    drift = dice.uniform() * brownian(dice, times, count) + (times[:, None] - 0.5) * dice.normal(count)
    flash = pulses(times, dice.uniform(-3, 3, count), dice.log_uniform(0.03, 0.4), dice.log_uniform(0.3, 4))
    flashing = dice.coin(0.25) * dice.coin(0.4, count) * dice.log_uniform(0.3, 4)
    return ops.exp(dice.log_uniform(0.005, 0.25) * drift) * (1 + flashing * flash)
