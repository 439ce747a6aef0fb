"""Padding, resizing and blurring that work at sizes known only at run time."""

from keras import ops

from wcell_tf.ops.tensor import Tensor


def mirror(x: Tensor, axis: int, extra: Tensor) -> Tensor:
    """Lengthen an axis by reflection. Unlike `ops.pad`, this can add more than the axis holds."""
    size = ops.shape(x)[axis]
    period = ops.maximum(2 * size - 2, 1)
    phase = (size + ops.arange(extra, dtype="int32")) % period
    return ops.concatenate([x, ops.take(x, ops.minimum(phase, period - phase), axis)], axis)


def pad_to_multiple(x: Tensor, multiple: int) -> Tensor:
    """Mirror the bottom and the right of ... x H x W x C."""
    for axis in (len(x.shape) - 3, len(x.shape) - 2):
        x = mirror(x, axis, -ops.shape(x)[axis] % multiple)
    return x


def upsample(x: Tensor, factor: int) -> Tensor:
    """Bilinear, with pixel centres aligned."""
    _, height, width, _ = ops.shape(x)
    return ops.image.resize(x, (height * factor, width * factor), "bilinear")


def depth_to_space(x: Tensor) -> Tensor:
    batch, height, width, channels = ops.shape(x)
    rows = ops.transpose(ops.reshape(x, (batch, height, width, 2, channels // 2)), (0, 1, 3, 2, 4))
    return ops.reshape(rows, (batch, height * 2, width * 2, channels // 4))


def blur(x: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian blur of the last two axes as two matrix products, which suits training patches and any sigma."""

    def kernel(size: Tensor) -> Tensor:
        grid = ops.cast(ops.arange(size), "float32")
        return ops.softmax(-0.5 * ops.square((grid[:, None] - grid) / sigma))

    height, width = ops.shape(x)[-2:]
    return ops.matmul(kernel(height), ops.matmul(x, ops.transpose(kernel(width))))
