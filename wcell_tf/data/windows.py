"""Which frames of a clip make a window. `xp` is NumPy or `keras.ops`, so both batch sources share this code."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.ops.tensor import Tensor
from wcell_tf.traits import Traits

HALVE_FROM = 200  # the smallest frames that the `halve` augmentation shrinks


def gap_lengths(traits: Traits, gaps: Sequence[str]) -> list[int]:
    """The distances, in frames, between the ends of a window."""
    if traits.n_IF:
        return [traits.n_IF + 1]
    if not gaps or not all(gap.isdigit() and int(gap) >= 2 for gap in gaps):
        raise UserError("--gaps takes whole numbers from 2, such as 2,4,8")
    return [int(gap) for gap in gaps]


def cut_window(
    xp: ModuleType, clip: Tensor, ranges: Tensor, traits: Traits, first: Tensor, gap: Tensor, place: Tensor, size: int
) -> dict[str, Tensor]:
    """The raw window from frame `first` to `first + gap`, with its inputs' `ranges`.

    `place` is three numbers in 0..1, which pick the patch's row and column, and the target of an any-time model.
    Beyond a clip's ends the nearest input repeats, as it does in inference. Small frames are mirrored.
    """

    def pick(fraction: Tensor, count: Tensor) -> Tensor:
        return xp.minimum(xp.array(fraction * xp.array(count, "float32"), "int32"), count - 1)

    def lines(fraction: Tensor, extent: Tensor) -> Tensor:
        phase = (pick(fraction, xp.maximum(extent - size, 0) + 1) + np.arange(size, dtype="int32")) % (2 * extent)
        return xp.minimum(phase, 2 * extent - 1 - phase)

    length, height, width, _ = xp.shape(clip)
    last = first + gap
    inputs = [first, last]
    if traits.inputs == 4:
        inputs = [xp.where(first >= gap, first - gap, first), *inputs, xp.where(last + gap < length, last + gap, last)]
    steps = np.arange(1, traits.n_IF + 1, dtype="int32") if traits.n_IF else xp.stack([1 + pick(place[2], gap - 1)])
    indices = xp.concatenate([xp.stack(inputs), first + steps])
    rows = xp.take(
        xp.reshape(clip, (length * height, width, -1)), indices[:, None] * height + lines(place[0], height), 0
    )
    patch = xp.reshape(xp.take(rows, lines(place[1], width), 2), (-1, size, size, traits.channels))
    return {
        "frames": xp.array(patch[: traits.inputs], "float32"),
        "target": xp.array(patch[traits.inputs :], "float32"),
        "t": xp.array(steps, "float32") / xp.array(gap, "float32"),
        "ranges": xp.take(ranges, xp.stack(inputs), 0),
    }


def halved(xp: ModuleType, clip: Tensor) -> Tensor:
    """The float clip, binned 2 x 2."""
    _, height, width, _ = xp.shape(clip)
    even = clip[:, : height // 2 * 2, : width // 2 * 2]
    rows = even[:, 0::2] + even[:, 1::2]
    return (rows[:, :, 0::2] + rows[:, :, 1::2]) / 4
