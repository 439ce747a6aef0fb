"""VGG16 features with ImageNet weights, for the perceptual loss."""

import logging
from collections.abc import Iterator

import keras
import numpy as np
from keras import layers, ops

from wcell_tf.errors import UserError
from wcell_tf.ops.tensor import Tensor

REPOSITORY = "timm/vgg16.tv_in1k"
BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # width, convolutions
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # torchvision's


def vgg16(endpoint: str, weights_file: str | None = None) -> keras.Model:
    """A frozen VGG16 up to `endpoint`, for RGB images in 0..1. A convolution's endpoint is after its ReLU."""
    stack = list(_layers())
    names = [layer.name for layer, _ in stack]
    if endpoint not in names:
        raise UserError(f"VGG16 has no endpoint {endpoint!r}; choose from {', '.join(names)}")
    stack = stack[: names.index(endpoint) + 1]
    weights = _imagenet_weights([key for _, key in stack if key], weights_file)
    x = images = keras.Input((None, None, 3))
    x = layers.Normalization(mean=MEAN, variance=DEVIATION**2, dtype="float32")(x)
    for layer, key in stack:
        x = layer(x)
        if key:
            layer.set_weights(weights[key])
    model = keras.Model(images, x, name="vgg16")
    model.trainable = False
    return model


def features(vgg: keras.Model, frames: Tensor) -> Tensor:
    """B x n x H x W x C frames, grey or RGB, as B x (all their features)."""
    batch, _, height, width, channels = ops.shape(frames)
    images = ops.tile(ops.reshape(frames, (-1, height, width, channels)), (1, 1, 1, 3 // channels))
    return ops.reshape(ops.cast(vgg(images), "float32"), (batch, -1))


def _layers() -> Iterator[tuple[layers.Layer, str | None]]:
    """Each layer with its key in torchvision's numbering, which counts the ReLUs too."""
    index = 0
    for block, (width, count) in enumerate(BLOCKS, 1):
        for place in range(1, count + 1):
            yield (
                layers.Conv2D(width, 3, padding="same", activation="relu", name=f"conv{block}_{place}"),
                f"features.{index}",
            )
            index += 2
        yield layers.MaxPooling2D(padding="same", name=f"pool{block}"), None
        index += 1


def _imagenet_weights(keys: list[str], weights_file: str | None) -> dict[str, list[np.ndarray]]:
    from safetensors import safe_open

    try:
        with safe_open(weights_file or _download(), "numpy") as file:
            return {
                k: [file.get_tensor(f"{k}.weight").transpose(2, 3, 1, 0), file.get_tensor(f"{k}.bias")] for k in keys
            }
    except Exception as error:
        raise UserError(
            f"cannot get VGG16's ImageNet weights from {weights_file or f'huggingface.co/{REPOSITORY}'} "
            f"({str(error).splitlines()[0]}); fetch its model.safetensors and pass --vgg_weights"
        ) from error


def _download() -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    cached = try_to_load_from_cache(REPOSITORY, "model.safetensors")
    return cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, "model.safetensors")
