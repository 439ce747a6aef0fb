"""Structural dissimilarity. It needs the TensorFlow backend."""

from keras import ops

from wcell_tf.ops.tensor import Tensor


def dssim(predicted: Tensor, true: Tensor) -> Tensor:
    """Equation 4 of W-Cell-Net: one less half the mean SSIM, whose c1 and c2 are those of a data range of 2."""
    import tensorflow as tf

    return 1 - ops.mean(tf.image.ssim(true, predicted, max_val=2.0, filter_size=11, filter_sigma=1.5), 1) / 2
