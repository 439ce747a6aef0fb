"""Penalties on each pixel's error."""

from collections.abc import Callable

from keras import ops

from wcell_tf.ops.tensor import Tensor

CHARBONNIER_EPSILON = 1e-3


def huber(error: Tensor) -> Tensor:
    """Twice Huber's function with δ = 1, so that it equals `l2` for small errors."""
    size = ops.abs(error)
    return ops.where(size <= 1, ops.square(error), 2 * size - 1)


def charbonnier(error: Tensor) -> Tensor:
    return ops.sqrt(ops.square(error) + CHARBONNIER_EPSILON**2)


PENALTIES: dict[str, Callable[[Tensor], Tensor]] = {
    "l1": ops.abs,
    "l2": ops.square,
    "huber": huber,
    "charbonnier": charbonnier,
}


def mean_per_window(x: Tensor) -> Tensor:
    return ops.mean(x, list(range(1, len(x.shape))))


def half_sum_per_window(x: Tensor) -> Tensor:
    return ops.sum(x, list(range(1, len(x.shape)))) / 2
