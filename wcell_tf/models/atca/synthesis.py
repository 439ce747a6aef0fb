"""SoftSplat's feature pyramid, and the GridNet of three rows and four columns that makes the frame."""

import keras
from keras import layers

from wcell_tf.models.graph import apply
from wcell_tf.ops.resampling import upsample
from wcell_tf.ops.tensor import Tensor


def feature_pyramid(x: Tensor, widths: list[int]) -> list[Tensor]:
    levels = []
    for row, width in enumerate(widths):
        for half, stride in (("a", 2 if row else 1), ("b", 1)):
            name = f"features{row}{half}"
            x = _prelu(layers.Conv2D(width, 3, stride, "same", name=name)(x), name)
        levels.append(x)
    return levels


def gridnet(inputs: list[Tensor], sigmas: Tensor | None, widths: list[int], channels: int) -> Tensor:
    """Two columns pass features down the rows and two pass them up. The attention weights the top row between them."""
    rows = [_block(x, width, f"grid_enter{row}") for row, (x, width) in enumerate(zip(inputs, widths, strict=True))]
    for column in range(4):
        if column:
            rows = [layers.Add()([x, _block(x, x.shape[-1], f"grid{row}{column}")]) for row, x in enumerate(rows)]
        if column == 2 and sigmas is not None:
            rows[0] = layers.Multiply()([rows[0], _curvature_attention(sigmas)])
        for row in (1, 2) if column < 2 else (1, 0):
            if column < 2:
                passed = _block(rows[row - 1], widths[row], f"grid_down{row}{column}", stride=2)
            else:
                passed = _block(apply(upsample, rows[row + 1], factor=2), widths[row], f"grid_up{row}{column}")
            rows[row] = layers.Add()([rows[row], passed])
    leave = layers.Conv2D(channels, 3, padding="same", kernel_initializer="zeros", name="grid_leave")
    return leave(_prelu(rows[0], "grid_leave"))


def _prelu(x: Tensor, name: str) -> Tensor:
    return layers.PReLU(keras.initializers.Constant(0.25), shared_axes=(1, 2), name=f"{name}_prelu")(x)


def _block(x: Tensor, width: int, name: str, stride: int = 1) -> Tensor:
    x = layers.Conv2D(width, 3, stride, "same", name=f"{name}a")(_prelu(x, f"{name}a"))
    return layers.Conv2D(width, 3, padding="same", name=f"{name}b")(_prelu(x, f"{name}b"))


def _curvature_attention(sigmas: Tensor) -> Tensor:
    """One weight a pixel, from 0 to 2, computed from the two splatted σ-maps."""
    x = layers.Conv2D(8, 3, padding="same", activation="relu", name="attention_a")(sigmas)
    return 2 * layers.Conv2D(1, 3, padding="same", activation="sigmoid", name="attention_b")(x)
