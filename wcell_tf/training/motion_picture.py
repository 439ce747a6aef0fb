"""ATCA's figure 3: the flows, the σ-maps, and the new frame with arcs drawn on it."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure

from wcell_tf.ops import arc

ARCS_A_SIDE = 14


def motion_picture(first: np.ndarray, last: np.ndarray, outputs: dict[str, np.ndarray]) -> np.ndarray:
    """An RGBA picture, from one window's two H x W x C ends and the network's outputs for it."""
    flows, sigmas = outputs["flows"], outputs["sigmas"]
    fastest, most_curved = max(np.hypot(*flows.T).max(), 1e-6), max(np.abs(sigmas).max(), 1e-6)
    grey: dict = {"cmap": "gray", "vmin": 0, "vmax": 1}
    signed: dict = {"cmap": "coolwarm", "vmin": -most_curved, "vmax": most_curved}
    panels = [
        ("first frame", first.clip(0, 1), grey),
        (f"flow 0→1 (up to {fastest:.1f} px)", _colours(flows[0] / fastest), {}),
        (f"σ 0→1 (red clockwise, ±{most_curved:.2f})", sigmas[0], signed),
        ("new frame", outputs["frames"][0].clip(0, 1), grey),
        ("last frame", last.clip(0, 1), grey),
        ("flow 1→0", _colours(flows[1] / fastest), {}),
        ("σ 1→0", sigmas[1], signed),
        ("arcs 0→1", outputs["frames"][0].clip(0, 1), grey),
    ]
    figure = Figure((12, 6.4), dpi=80, layout="constrained")
    for axes, (title, image, style) in zip(figure.subplots(2, 4).flat, panels, strict=True):
        axes.imshow(image, **style)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    pitch = max(1, max(first.shape) // ARCS_A_SIDE)
    y, x = np.mgrid[pitch // 2 : first.shape[0] : pitch, pitch // 2 : first.shape[1] : pitch].reshape(2, -1)
    paths = np.asarray(arc(flows[0, y, x], sigmas[0, y, x], np.linspace(0, 1, 9, dtype="float32")[:, None, None]))
    axes.plot(x + paths[..., 1], y + paths[..., 0], color="orange", linewidth=1, scalex=False, scaley=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def _colours(flow: np.ndarray) -> np.ndarray:
    """Direction as hue, and length as saturation."""
    dy, dx = np.moveaxis(flow, -1, 0)
    return hsv_to_rgb(
        np.stack([np.arctan2(dy, dx) / (2 * np.pi) % 1, np.hypot(dy, dx).clip(0, 1), np.ones_like(dy)], -1)
    )
