"""Turns a raw window into a training one, or draws a simulated one in its place. One roll serves all its frames."""

from keras import ops

from wcell_tf.data.dice import Dice
from wcell_tf.data.simulator import draw_scene
from wcell_tf.errors import UserError
from wcell_tf.ops.intensity import normalise, window_range
from wcell_tf.ops.tensor import Tensor
from wcell_tf.recipe import DataRecipe
from wcell_tf.traits import Traits

AUGMENTATIONS = ("flips", "turns", "reverse", "brightness", "contrast", "noise", "invert", "halve")
Window = dict[str, Tensor]


def check_augmentations(names: tuple[str, ...]) -> None:
    if unknown := set(names) - set(AUGMENTATIONS):
        raise UserError(f"unknown augmentation {', '.join(sorted(unknown))}; choose from {', '.join(AUGMENTATIONS)}")


def real_window(seed: Tensor, raw: Window, traits: Traits, recipe: DataRecipe) -> Window:
    dice, wanted, size = Dice(seed), recipe.augment, recipe.patch_size
    count = traits.n_IF or 1
    stack = normalise(ops.concatenate([raw["frames"], raw["target"]]), *window_range(raw["ranges"]))
    stack = ops.reshape(stack, (traits.inputs + count, size, size, traits.channels))
    for axis in (1, 2) if "flips" in wanted else ():
        stack = ops.where(dice.chance(0.5), ops.flip(stack, axis), stack)
    if "turns" in wanted:  # a quarter turn; with the flips, all eight orientations
        stack = ops.where(dice.chance(0.5), ops.flip(ops.transpose(stack, (0, 2, 1, 3)), 1), stack)
    if "invert" in wanted:
        stack = ops.where(dice.chance(0.08), 1 - stack, stack)
    frames, target, t = stack[: traits.inputs], stack[traits.inputs :], ops.reshape(raw["t"], (count,))
    if "reverse" in wanted:
        backwards = dice.chance(0.5)
        frames, target = (ops.where(backwards, ops.flip(x, 0), x) for x in (frames, target))
        t = ops.where(backwards, 1 - ops.flip(t, 0), t)
    sigma = ops.zeros((), "float32")
    if "noise" in wanted:
        sigma = dice.coin(0.25) * dice.log_uniform(0.005, 0.1)
        frames += sigma * dice.normal(*frames.shape)
    unknown = ops.zeros(((size + 1) // 4, (size + 1) // 4, 8), "float32")
    window = {
        "frames": frames,
        "target": target,
        "t": t,
        "variance": sigma**2,
        "paths": unknown,
        "path_weight": unknown,
    }
    return _relit(dice, window, traits, wanted)


def simulated_window(seed: Tensor, raw: Window | None, traits: Traits, recipe: DataRecipe) -> Window:
    """Noisy inputs and clean targets. A `raw` window lends a texture."""
    dice, size = Dice(seed), recipe.patch_size
    if traits.n_IF:
        t = ops.cast(ops.arange(1, traits.n_IF + 1), "float32") / (traits.n_IF + 1)
    else:
        t = ops.where(dice.chance(0.3), 0.5, dice.uniform(0.08, 0.92))[None]
    photo = raw and ops.reshape(normalise(raw["target"][0, ..., 0], *window_range(raw["ranges"])), (size, size))
    times = ops.concatenate([ops.convert_to_tensor([-1.0, 0.0, 1.0, 2.0]), t])
    scene = draw_scene(dice, recipe.simulated_kind, times, size, photo)
    # At a movie's ends the nearest frame repeats.
    before, first, last, after = ops.unstack(scene.noisy[:4])
    has_before, has_after = dice.coin(0.88), dice.coin(0.88)
    frames = ops.stack([first + has_before * (before - first), first, last, last + has_after * (after - last)])
    frames = frames if traits.inputs == 4 else frames[1:3]
    # A patch is a part of a larger frame, whose range it does not know.
    mean, deviation = ops.mean(frames), ops.std(frames)
    low = mean - deviation * dice.uniform(0.5, 2)
    span = mean + deviation * dice.log_uniform(2, 8) - low
    reliance = ops.repeat(ops.stack([0.3 * has_before, 1.0, 1.0, 0.3 * has_after]), 2)
    window = {
        "frames": ops.repeat(normalise(frames, low, span)[..., None], traits.channels, -1),
        "target": ops.repeat(normalise(scene.clean[4:], low, span)[..., None], traits.channels, -1),
        "t": t,
        "variance": 0.5 * scene.variance / span**2,
        "paths": ops.concatenate(ops.unstack(scene.paths[:4]), -1),
        "path_weight": scene.weight[..., None] / (ops.mean(scene.weight) + 1e-6) * reliance,
    }
    return _relit(dice, window, traits, recipe.augment)


def _relit(dice: Dice, window: Window, traits: Traits, wanted: tuple[str, ...]) -> Window:
    gain = dice.log_uniform(0.6, 1.5) if "contrast" in wanted else 1.0
    offset = dice.uniform(-0.1, 0.1) if "brightness" in wanted else 0.0
    relit = {key: ops.clip(window[key] * gain + offset, *traits.limits) for key in ("frames", "target")}
    return {**window, **relit, "variance": window["variance"] * gain**2}
