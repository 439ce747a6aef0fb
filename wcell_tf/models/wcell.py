"""W-Cell-Net (Saha et al., 2020), and BiPN as that paper builds it: two encoders and one decoder."""

import keras
from keras import layers, ops

from wcell_tf.models.graph import apply, as_frames, as_images, finish, model_inputs, one_by_one
from wcell_tf.ops.tensor import Tensor
from wcell_tf.traits import Traits

CENTRE = 0.5  # the networks work in tanh's -1..1, which leaves the intensity range half its span on either side


def wcell(
    n_IF: int = 3, starting_out_channels: int = 16, use_attention: bool = False, spatial_attention: bool = True
) -> keras.Model:
    k = starting_out_channels
    attention_axes = ([1, 2] if spatial_attention else [3]) if use_attention else None
    return _network("wcell", k, (8 * k, 8 * k, 64, n_IF), skips=True, attention_axes=attention_axes)


def bipn(n_IF: int = 3) -> keras.Model:
    return _network("bipn", 16, (128, 64, 32, n_IF), skips=False, attention_axes=None)


def _network(name: str, k: int, widths: tuple[int, ...], skips: bool, attention_axes: list[int] | None) -> keras.Model:
    n_IF = widths[-1]
    traits = Traits(n_IF=n_IF, limits=(CENTRE - 1, CENTRE + 1), margin=128, cost=4 * max(1, k // 16))
    inputs = model_inputs(traits)
    first, last = (_encode(apply(_end, inputs["frames"], index=i), k, side) for i, side in enumerate(("first", "last")))
    decoded: list[Tensor] = []
    for block, width in enumerate(widths, 1):
        if block == 1 or skips:
            x = layers.Concatenate()([first[-block], *decoded, ops.flip(last[-block], -1)])
            if attention_axes and block > 1:
                x = apply(_attend, x, axes=attention_axes)
        x = layers.Conv2DTranspose(width, 2, 2, name=f"decoder{block}_up")(x)
        x = _convolve(x, width, "tanh", f"decoder{block}", is_output=block == len(widths))
        decoded = [x]
    frames = apply(_new_frames, x, inputs["frames"], channels=1, rank=5)
    return finish(name, traits, inputs, {"frames": frames})


def _encode(x: Tensor, k: int, side: str) -> list[Tensor]:
    features = []
    for block in range(4):
        for half in "ab":
            x = _convolve(x, k * 2**block, "relu", f"{side}{block + 1}{half}")
        x = layers.MaxPooling2D()(x)
        features.append(x)
    return features


def _convolve(x: Tensor, width: int, activation: str, name: str, is_output: bool = False) -> Tensor:
    x = layers.Conv2D(width, 3, padding="same", use_bias=False, name=f"{name}_conv")(x)
    # Frames vary far less than a unit Gaussian, and Adam would spend its first thousand steps shrinking the output.
    scale = keras.initializers.Constant(0.25 if is_output else 1.0)
    dtype = "float32" if is_output else None
    x = layers.BatchNormalization(gamma_initializer=scale, dtype=dtype, name=f"{name}_norm")(x)
    return layers.Activation(activation, dtype=dtype)(x)


def _end(frames: Tensor, index: int) -> Tensor:
    return as_images(frames[:, index : index + 1], 16) - CENTRE


def _attend(x: Tensor, axes: list[int]) -> Tensor:
    """Weight features by their softmax, scaled to a mean of one so that the frame's size does not matter."""
    weights = ops.exp(x - ops.max(x, list(axes), keepdims=True))
    return x * weights / ops.mean(weights, list(axes), keepdims=True)


def _new_frames(x: Tensor, frames: Tensor) -> Tensor:
    return as_frames(one_by_one(x, x.shape[-1]), frames) + CENTRE
