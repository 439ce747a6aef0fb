"""Random numbers that follow from a seed alone, in `tf.data` and under `jax.vmap` alike."""

import math

import keras
from keras import ops

from wcell_tf.ops.tensor import Tensor

DRAWS = 4096  # how far apart the second words of two seeds must be
_SCALARS_A_DRAW = 64


class Dice(keras.random.SeedGenerator):
    """A seed generator whose count lives in Python, since a dataset's graph and `vmap` can hold no variable."""

    def __init__(self, seed: Tensor) -> None:
        """`seed` is two integers: a sample's number, and a multiple of `DRAWS` that stands for the run."""
        self.seed, self.draws = ops.convert_to_tensor(seed), 0
        self.scalars: list[Tensor] = []

    def next(self, ordered: bool = True) -> Tensor:
        self.draws += 1
        return self.seed + ops.convert_to_tensor([0, self.draws], self.seed.dtype)

    def fork(self) -> Tensor:
        """A seed for dice of their own. A branch of `ops.cond` needs them, as its tensors cannot leave it."""
        return ops.cast(keras.random.randint((2,), 0, 2**30, "int32", seed=self), self.seed.dtype)

    def uniform(self, low: Tensor = 0.0, high: Tensor = 1.0, *shape: int) -> Tensor:
        if not shape and not self.scalars:
            self.scalars = ops.unstack(keras.random.uniform((_SCALARS_A_DRAW,), dtype="float32", seed=self))
        unit = keras.random.uniform(shape, dtype="float32", seed=self) if shape else self.scalars.pop()
        return low + (high - low) * unit

    def log_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return ops.exp(self.uniform(math.log(low), math.log(high), *shape))

    def normal(self, *shape: int) -> Tensor:
        return keras.random.normal(shape, dtype="float32", seed=self)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0.0, 1.0, *shape) < probability

    def coin(self, probability: float, *shape: int) -> Tensor:
        """1.0 with that probability, else 0.0."""
        return ops.cast(self.chance(probability, *shape), "float32")
