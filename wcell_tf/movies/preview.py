"""A small H.264 movie to look at."""

import math
import subprocess
from contextlib import suppress
from functools import reduce

import numpy as np

from wcell_tf.errors import UserError
from wcell_tf.files import Output
from wcell_tf.movies.colours import shown_luts
from wcell_tf.movies.movie import Movie
from wcell_tf.progress import OnProgress, Progress, ignore

LONG_SIDE = 512
FRAMES_A_SECOND = 24
MIN_SECONDS = 3  # a short movie plays slower, so that there is something to see
CONTRAST_FRAMES = 8
CONTRAST_PERCENTILES = (0.1, 99.9)
TAG_COLOUR = (255, 160, 0)


def write_preview(output: Output, movie: Movie, *, along: str = "T", progress: OnProgress = ignore) -> None:
    """Plays along T or Z, with the other axis projected."""
    import imageio_ffmpeg

    axis = "TZ".index(along.upper())
    count = movie.sizes[axis]
    scale = LONG_SIDE / max(movie.sizes[3:])
    width, height = (max(2, 2 * round(side * scale / 2)) for side in (movie.sizes.x, movie.sizes.y))
    rate = min(FRAMES_A_SECOND, math.ceil(count / MIN_SECONDS))
    limits, luts = _contrast(movie, axis), shown_luts(movie)
    computed = np.zeros(count, bool) if movie.computed is None else np.asarray(movie.computed.any((1 - axis, 2)))
    with output.staged() as temporary:
        # ffmpeg gets a fixed name in the hidden folder: the user's could read as an option or a URL.
        encoded = temporary.with_name("encoded.mp4")
        source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate} -i pipe:0"
        target = f"-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart file:{encoded.name}"
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", *source.split(), *target.split()]
        with subprocess.Popen(command, cwd=encoded.parent, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
            assert ffmpeg.stdin is not None
            with suppress(BrokenPipeError):  # ffmpeg has stopped, and says why below
                for index in range(count):
                    colours = _composite(_projected(movie, axis, index), limits, luts)
                    ffmpeg.stdin.write(_picture(colours, (width, height), computed[index]))
                    progress(Progress(f"writing {output.path.name}", index + 1, count))
            complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
        if ffmpeg.returncode or "No space left" in complaint:
            cause = "the disk is full" if "No space left" in complaint else complaint.partition("\n")[0]
            raise UserError(f"cannot write {output.path}: {cause or 'ffmpeg was stopped'}")
        encoded.replace(temporary)


def _projected(movie: Movie, axis: int, index: int) -> np.ndarray:
    """CYX: the maximum over the other axis, passing over NaN."""
    places = ((index, other) if axis == 0 else (other, index) for other in range(movie.sizes[1 - axis]))
    return reduce(np.fmax, (movie.read(*place) for place in places))


def _contrast(movie: Movie, axis: int) -> np.ndarray:
    """C x 2: the values shown as black and as full colour, from frames spread over the movie."""
    if movie.rgb and movie.dtype == np.uint8:
        return np.tile([0.0, 255.0], (movie.sizes.c, 1))
    stride = math.ceil(max(movie.sizes[3:]) / LONG_SIDE)
    indices = np.unique(np.linspace(0, movie.sizes[axis] - 1, CONTRAST_FRAMES).round().astype(int))
    samples = np.stack([_projected(movie, axis, index)[:, ::stride, ::stride].astype(float) for index in indices], 1)
    limits = []
    for channel in [samples[:3]] * movie.sizes.c if movie.rgb else samples:  # one range keeps the hues
        finite = channel[np.isfinite(channel)] if np.isfinite(channel).any() else np.zeros(1)
        low, high = np.percentile(finite, CONTRAST_PERCENTILES)
        if high <= low:  # one spot in an empty field, or no signal at all
            high = finite.max() if finite.max() > low else low + 1
        limits.append((low, high))
    return np.array(limits)


def _composite(frame: np.ndarray, limits: np.ndarray, luts: list[np.ndarray]) -> np.ndarray:
    total = np.zeros((*frame.shape[1:], 3), np.uint32)
    for plane, (low, high), lut in zip(frame, limits, luts, strict=True):
        levels = np.nan_to_num((plane - low) / (high - low)).clip(0, 1)
        total += lut.T[np.rint(levels * 255).astype(np.uint8)]
    return total.clip(0, 255).astype(np.uint8)


def _picture(colours: np.ndarray, size: tuple[int, int], computed: bool) -> bytes:
    from PIL import Image, ImageDraw

    picture = Image.fromarray(colours).resize(size, Image.Resampling.BILINEAR)
    if computed:
        draw = ImageDraw.Draw(picture)
        draw.rectangle((0, 0, 72, 16), fill=(0, 0, 0))
        draw.text((4, 0), "computed", fill=TAG_COLOUR, font_size=14)
    return picture.tobytes()
