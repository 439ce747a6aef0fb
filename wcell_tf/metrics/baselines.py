"""The W-Cell-Net paper's baselines. Each takes a gap's two ends and a time."""

from collections.abc import Callable

import numpy as np

BASELINES: dict[str, Callable[[np.ndarray, np.ndarray, float], np.ndarray]] = {
    "FFR": lambda first, last, t: first,
    "LFR": lambda first, last, t: last,
    "WF": lambda first, last, t: (1 - t) * first + t * last,
}
