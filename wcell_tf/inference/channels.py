"""Keeps channels in register: those that show the same motion get it from one shared guide."""

import numpy as np

BIN = 4
SAME_MOTION = 0.7  # the least correlation of two channels' changes, once their noise is discounted


def shared_guides(frames: np.ndarray, low: np.ndarray, span: np.ndarray) -> np.ndarray | None:
    """Guides for B x C x 4 x H x W frames with B x C ranges, or None where every channel moves on its own."""
    if frames.shape[1] == 1 or min(frames.shape[3:]) < 2 * BIN:
        return None
    guides = None
    for index, window in enumerate(frames):
        for members, weights in _groups(window, span[index]):
            guides = frames.copy() if guides is None else guides
            base, scale = low[index, members, None, None, None], span[index, members, None, None, None]
            guides[index, members] = base + scale * np.einsum("c,c...->...", weights, (window[members] - base) / scale)
    return guides


def _groups(window: np.ndarray, span: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The groups of two or more channels that change together, each with weights that favour its clean channels."""
    change = (window[:, 2] - window[:, 1]) / np.where(span > 0, span, np.inf)[:, None, None]
    channels, height, width = change.shape
    rows, columns = height // BIN, width // BIN
    change = change[:, : rows * BIN, : columns * BIN]
    binned = change.reshape(channels, rows, BIN, -1).mean(2).reshape(channels, -1, BIN) @ np.full(
        BIN, 1 / BIN, "float32"
    )
    # A checkerboard sum of four pixels sees white noise and almost nothing else.
    across = change[:, 0::2] - change[:, 1::2]
    noise = np.square(across[..., 0::2] - across[..., 1::2]).mean((1, 2)) / (4 * BIN**2) + 1e-12
    covariance = np.cov(binned)
    signal = np.maximum(covariance.diagonal() - noise, 0.1 * noise)
    together = covariance / np.sqrt(np.outer(signal, signal)) > SAME_MOTION
    free, groups = span > 0, []
    for leader in np.argsort(noise / signal):
        members = np.flatnonzero(together[leader] & free)
        if free[leader] and len(members) > 1:
            weights = np.sqrt(signal[members]) / (noise[members] + 1e-3 * signal[members])
            groups.append((members, (weights / weights.sum()).astype("float32")))
            free[members] = False
    return groups
