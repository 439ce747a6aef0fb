"""A layer that fills the frame: filaments, clouds, a dense colony or a real image, carried by a smooth flow."""

from keras import ops

from wcell_tf.data.dice import Dice
from wcell_tf.data.simulator.motion import Layer, coarse, grid, smooth_fields, trajectories
from wcell_tf.ops.resampling import blur
from wcell_tf.ops.tensor import Tensor
from wcell_tf.ops.warping import sample

BORDER = 16  # of pattern beyond the frame


def tissue(dice: Dice, times: Tensor, size: int, photo: Tensor | None) -> Layer:
    s, wide = (times - 0.5)[:, None, None], size + 2 * BORDER
    pattern = _pattern(dice, s, wide)
    if photo is not None:
        # Blurred, or its own noise would travel with it.
        photo = blur(ops.pad(photo, [(BORDER, BORDER)] * 2, "symmetric"), dice.uniform(0.5, 1.1))
        pattern = ops.where(dice.chance(0.5), photo, pattern)
    waving = dice.coin(0.35)
    speed = dice.log_uniform(0.4, 22) * (1 - dice.coin(0.08)) * (1 - waving * dice.coin(0.4))
    fields = smooth_fields(dice, 6, size, ops.maximum(dice.log_uniform(7, 60), 2.8 * speed))
    shift = speed * (s[:, None] * fields[:2] + dice.uniform(0, 0.25) * s[:, None] ** 2 * fields[2:4])
    drift = trajectories(dice, times, ops.zeros((1, 2), "float32"), dice.log_uniform(0.2, 10) * dice.coin(0.5))
    y, x = ops.meshgrid(grid(size), grid(size), indexing="ij")
    outwards = ops.stack([y, x]) - dice.uniform(0, size, 2, 1, 1)
    shift += drift[:, 0, :, None, None] - dice.coin(0.15) * dice.uniform(0, 0.15) * s[:, None] * outwards
    zoom = ops.where(dice.chance(0.5), 1.0, dice.log_uniform(0.35, 1))
    rows, columns = (_reflect(wide / 2 + zoom * (at - size / 2 + shift[:, k]), wide) for k, at in enumerate((y, x)))
    moved = sample(pattern[..., None], rows, columns)[..., 0]
    wave = ops.sin(dice.log_uniform(0.5, 4) * fields[4] + dice.uniform(-3, 3) * s)
    frames = moved * ops.exp(waving * dice.uniform(0, 0.7) * wave + dice.log_uniform(0.003, 0.15) * s * fields[5])
    structure = blur(ops.abs(moved[-1] - blur(moved[-1], 4.0)), 4.0)
    return Layer(frames, _paths(ops.transpose(shift, (0, 2, 3, 1)), coarse(y), coarse(x)), coarse(structure))


def _pattern(dice: Dice, s: Tensor, wide: int) -> Tensor:
    """N x wide x wide, slowly changing."""
    a, b, shade = ops.unstack(smooth_fields(dice, 3, wide, dice.log_uniform(1.5, 10)))
    phase = dice.log_uniform(0.01, 0.6) * s
    cloud = ops.cos(phase) * a + ops.sin(phase) * b
    threads = ops.exp(0.4 * shade - (cloud / dice.log_uniform(0.1, 0.5)) ** 2)
    clouds = ops.exp(dice.uniform(0.1, 0.8) * cloud) / 2
    pattern = ops.where(dice.chance(0.2), _colony(dice, s, wide), ops.where(dice.chance(0.5), threads, clouds))
    return pattern * ops.sigmoid(3 * (smooth_fields(dice, 1, wide, dice.log_uniform(4, 20)) + dice.uniform(-0.8, 1.5)))


def _colony(dice: Dice, s: Tensor, wide: int) -> Tensor:
    """Cells packed wall to wall: what a narrow band of spatial frequencies looks like once it is thresholded."""
    noise, width = dice.normal(1, wide, wide), dice.log_uniform(1.5, 5)
    band = blur(noise, width) - blur(noise, 1.3 * width)
    return ops.sigmoid(3 * band / ops.std(band) + dice.uniform(0, 2) + 0 * s)


def _reflect(position: Tensor, size: int) -> Tensor:
    return (size - 1) - ops.abs(ops.mod(position, 2.0 * (size - 1)) - (size - 1))


def _paths(shift: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Where each frame shows what the last one shows at (y, x), found by fixed-point iteration."""
    goal = shift[-1, 2::4, 2::4]
    paths = goal - shift[:-1, 2::4, 2::4]
    for _ in range(3):
        paths = goal - sample(shift[:-1], y + paths[..., 0], x + paths[..., 1])
    return paths
