"""PNG, JPEG and BMP: one frame, for folders of them."""

from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from wcell_tf.errors import UserError
from wcell_tf.movies.stack import Stack

_PNG_DEPTH_AT = 24  # then the colour type
_PNG_SAMPLES = {0: 1, 2: 3, 4: 2, 6: 4}


def read(path: Path) -> list[Stack]:
    with Image.open(path, formats=("PNG", "JPEG", "BMP")) as image:
        if image.format == "PNG" and getattr(image, "is_animated", False):
            raise UserError("animated PNG is not supported; save it as TIFF")
        plane, is_png = (image.height, image.width), image.format == "PNG"
        mode = {"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode, image.mode)
        # Both find a file that is cut short; a PNG's checksums do it without decoding.
        if is_png:
            image.verify()
        else:
            image.load()
    depth, colour_type = np.fromfile(path, np.uint8, 2, offset=_PNG_DEPTH_AT).tolist()
    deep = is_png and depth == 16
    samples = _PNG_SAMPLES[colour_type] if deep else Image.getmodebands(mode)
    shape = (*plane, samples)
    return [Stack("YXS", shape, np.dtype("u2" if deep else "u1"), 0, partial(_decode, path, mode, deep, shape))]


def _decode(path: Path, mode: str, deep: bool, shape: tuple[int, ...], index: tuple[int, ...]) -> np.ndarray:
    if deep:  # Pillow would cut 16-bit colour to 8 bits
        return imagecodecs.png_decode(path.read_bytes()).reshape(*shape[:2], -1)[..., : shape[2]]
    with Image.open(path) as image:
        return np.asarray(image.convert(mode)).reshape(shape)
