"""The frames for the page's slider."""

import base64
from typing import NamedTuple

import imagecodecs
import numpy as np
from matplotlib import colormaps

from wcell_tf.inference.holdout import best_window
from wcell_tf.workflows.check.measuring import Comparison
from wcell_tf.workflows.check.trials import Scene

SHOWN_FRAMES = 9  # a whole gap at factor 8
ERROR_RANGE = 0.5  # of the display range
JPEG_QUALITY = 85


class Slide(NamedTuple):
    frame: int
    hidden: bool
    picture: str  # true, restored, blended and error, side by side


class Viewer(NamedTuple):
    slides: list[Slide]
    worst: int
    z: int
    corner: tuple[int, int]
    error_range: float


def viewer(comparison: Comparison, side: int) -> Viewer:
    """The frames around the worst moment, pixel for pixel, in the window where its error is largest."""
    trial, run = comparison.trial, comparison.scene.run
    worst = int(trial.hidden[np.argmax([moment.rmse for moment in comparison.moments])])
    first = max(0, min(worst - SHOWN_FRAMES // 2, len(trial.true) - SHOWN_FRAMES))
    height, width = np.minimum(trial.true.shape[1:], side).tolist()
    top, left = best_window(np.square(trial.restored[worst] - trial.true[worst], dtype=float), (height, width))
    low, high = display_range(comparison.scene)
    slides = []
    for t in range(first, min(first + SHOWN_FRAMES, len(trial.true))):
        panels = [(stack[t, top : top + height, left : left + width] - low) / (high - low) for stack in trial[:3]]
        error = colormaps["RdBu_r"](0.5 + (panels[1] - panels[0]) / (2 * ERROR_RANGE), bytes=True)
        strip = np.hstack([colormaps["gray"](np.hstack(panels), bytes=True), error])[..., :3]
        picture = data_url("jpeg", imagecodecs.jpeg8_encode(np.ascontiguousarray(strip), level=JPEG_QUALITY))
        slides.append(Slide(int(run.frames[t]) + 1, t in trial.hidden, picture))
    corner = run.corner[0] + top, run.corner[1] + left
    return Viewer(slides, worst - first, run.z + 1, corner, ERROR_RANGE * (high - low))


def display_range(scene: Scene) -> tuple[float, float]:
    low, high = np.percentile(scene.true[:: -(-len(scene.true) // 5)], (0.5, 99.9)).tolist()
    return (low, high) if high > low else (float(scene.true.min()), float(scene.true.max()))


def data_url(kind: str, content: bytes | bytearray) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
