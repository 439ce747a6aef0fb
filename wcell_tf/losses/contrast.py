"""A term that keeps objects from fading where their place is unsure, which a squared error alone rewards."""

from keras import ops

from wcell_tf.losses.pixel import mean_per_window
from wcell_tf.ops.resampling import blur
from wcell_tf.ops.tensor import Tensor


def local_contrast(frames: Tensor) -> Tensor:
    """The local RMS of a band-pass at the scale of objects. It hardly changes when an object moves a little."""
    planes = ops.moveaxis(frames, -1, 0)
    return ops.moveaxis(ops.sqrt(blur(ops.square(blur(planes, 1.5) - blur(planes, 8.0)), 10.0) + 1e-6), 0, -1)


def contrast_error(predicted: Tensor, true: Tensor) -> Tensor:
    return mean_per_window(ops.square(local_contrast(predicted) - local_contrast(true)))
