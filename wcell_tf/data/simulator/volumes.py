"""Still volumes, whose slices are the frames: `times` are depths, so things come and go instead of moving."""

import math

from keras import ops

from wcell_tf.data.dice import Dice
from wcell_tf.data.simulator.motion import Layer, grid, one_of, smooth_fields, spot_frames, without_paths
from wcell_tf.ops.resampling import blur
from wcell_tf.ops.tensor import Tensor

WAVES = 5  # along depth, in a random field
BODIES, THREADS, BEADS_A_THREAD = 40, 24, 48


def sections(dice: Dice, times: Tensor, size: int) -> Layer:
    return one_of(dice, {_bodies: 0.45, _threads: 0.2, _foam: 0.35}, times, size)


def _bodies(dice: Dice, times: Tensor, size: int) -> Layer:
    """Grainy, tilted ellipsoids, some of them hollow, in a haze of their own light."""
    radius, depth = dice.log_uniform(4, 30), dice.log_uniform(0.4, 6)
    wide, long, deep = ops.unstack(ops.exp(0.2 * dice.normal(3, BODIES)))
    below = times[:, None] - dice.uniform(ops.min(times) - depth, ops.max(times) + depth, BODIES)
    below /= depth * deep  # N x BODIES, in each body's own half-height
    tilt = dice.uniform(0, 0.4) * radius * dice.normal(BODIES, 2)
    place = dice.uniform(-radius, size + radius, BODIES, 2) + below[..., None] * tilt
    room = (size / radius + 2) ** 2 * (1 + 1.5 / depth) / 2
    absent = ops.cast(grid(BODIES) > 1 + dice.uniform(0.1, 0.9) * room, "float32")
    rows = ((grid(size) - place[..., :1]) / (radius * wide[:, None])) ** 2 + (below**2 + 100 * absent)[..., None]
    columns = ((grid(size) - place[..., 1:]) / (radius * long[:, None])) ** 2
    # N x size x size x BODIES. Each point belongs to the body whose surface is nearest.
    squares = ops.transpose(rows, (0, 2, 1))[:, :, None] + ops.transpose(columns, (0, 2, 1))[:, None]
    owner, distance = ops.argmin(squares, -1), ops.sqrt(ops.min(squares, -1) + 1e-6)
    distance += dice.uniform(0, 0.1) * _field(dice, times, size, radius / 2, depth / 2)
    # A microscope blurs more along depth, so the poles have softer edges than the equator.
    polar = ops.minimum(ops.abs(ops.take_along_axis(below, ops.reshape(owner, (times.shape[0], -1)), 1)), 1)
    softness = dice.log_uniform(0.4, 2) / radius + dice.uniform(0.02, 0.25) * ops.reshape(polar, distance.shape) ** 2
    inside = ops.sigmoid((1 - distance) / softness)
    shell = 4 * inside * (1 - inside)
    inside = ops.where(dice.chance(0.25), shell + dice.uniform(0, 0.6) * inside, inside)
    grain = dice.log_uniform(1, 5)
    texture = _field(dice, times, size, grain, dice.log_uniform(1, 4) * grain * depth / radius)
    level = ops.exp(dice.uniform(0, 0.4) * dice.normal(BODIES))
    frames = inside * ops.take(level, owner) * ops.exp(dice.uniform(0, 0.5) * texture)
    haze = spot_frames(place, radius * (1 + 0.3 * ops.abs(below)), level * (1 - absent) / (1 + below**2), size)
    return without_paths(frames + dice.coin(0.6) * dice.uniform(0, 0.4) * haze)


def _threads(dice: Dice, times: Tensor, size: int) -> Layer:
    """Curved strings of beads. In some scenes the beads lie so far apart that they are spots."""
    width, depth = dice.log_uniform(0.8, 3), dice.log_uniform(0.2, 2.5)
    bends = ops.cumsum(dice.uniform(0.02, 0.2) * dice.normal(THREADS, BEADS_A_THREAD, 3), 1)
    heading = dice.normal(THREADS, 1, 3) + bends
    heading /= ops.sqrt(ops.sum(heading**2, -1, keepdims=True))
    pitch = ops.where(dice.chance(0.3), dice.log_uniform(5, 20), 1.3)
    walk = ops.cumsum(pitch * heading, 1)
    walk -= ops.mean(walk, 1, keepdims=True)
    place = ops.reshape(dice.uniform(0, size, THREADS, 1, 2) + width * walk[..., :2], (1, -1, 2))
    start = dice.uniform(ops.min(times) - 2 * depth, ops.max(times) + 2 * depth, THREADS, 1)
    below = (times[:, None] - ops.reshape(start + dice.log_uniform(0.1, 0.8) * depth * walk[..., 2], (-1,))) / depth
    present = ops.cast(grid(THREADS) < dice.log_uniform(4, THREADS), "float32")
    level = present[:, None] * ops.exp(0.4 * dice.normal(THREADS, 1) + 0.2 * dice.normal(THREADS, BEADS_A_THREAD))
    # A confocal microscope rejects light that is out of focus; any other spreads it.
    spread = 1 + dice.coin(0.4) * dice.uniform() * ops.minimum(below**2, 25)
    focus = ops.exp(-0.5 * below**2 / spread) / spread
    return without_paths(spot_frames(place, width * ops.sqrt(spread), ops.reshape(level, (-1,)) * focus, size))


def _foam(dice: Dice, times: Tensor, size: int) -> Layer:
    """Membranes, packed cells or clouds, with finer grain on them: tissue, as light or electrons show it."""
    scale, depth = dice.log_uniform(2, 12), dice.log_uniform(0.3, 5)
    coarse = _field(dice, times, size, scale, depth)
    membranes = ops.exp(-((coarse / dice.log_uniform(0.1, 0.6)) ** 2))
    packed = ops.sigmoid(dice.log_uniform(2, 8) * (coarse - dice.uniform(-0.5, 1.5)))
    frames = ops.where(dice.chance(0.45), membranes, ops.where(dice.chance(0.5), packed, ops.exp(0.5 * coarse) / 2))
    finer = dice.log_uniform(0.12, 0.5)
    grain = _field(dice, times, size, ops.maximum(finer * scale, 0.6), dice.log_uniform(1, 2.5) * finer * depth)
    shade = _field(dice, times, size, 2.5 * scale, 2.5 * depth)
    frames = (frames + dice.log_uniform(0.02, 0.7)) * ops.exp(
        dice.uniform(0, 0.35) * grain + dice.uniform(0, 0.5) * shade
    )
    return without_paths(blur(frames, dice.log_uniform(0.3, 1.2)))


def _field(dice: Dice, times: Tensor, size: int, scale: Tensor, depth: Tensor) -> Tensor:
    """N x size x size of a random field of unit variance, which changes over `scale` pixels and `depth` gaps."""
    phase = times[:, None] * dice.normal(WAVES) / (math.sqrt(2) * depth)
    weights = ops.concatenate([ops.cos(phase), ops.sin(phase)], 1) / math.sqrt(WAVES)
    return ops.einsum("nk,kyx->nyx", weights, smooth_fields(dice, 2 * WAVES, size, scale))
