"""Small movies whose truth is known."""

import numpy as np

SIDE = 48
PLACES = np.array([(12, 12), (12, 34), (34, 14), (35, 35)], float)


def blobs(places, sigma=3.0, height=1000.0):
    y, x = np.mgrid[:SIDE, :SIDE]
    heights = np.broadcast_to(height, len(places))
    return sum(
        h * np.exp(-((y - a) ** 2 + (x - b) ** 2) / (2 * sigma**2)) for (a, b), h in zip(places, heights, strict=True)
    )


def noisy(clean, sigma=10, seed=0):
    return np.rint(np.random.default_rng(seed).normal(200, sigma, np.shape(clean)) + clean).astype("uint16")


def drifting(frames=17, speed=0.05, seed=0):
    return noisy([blobs(PLACES + speed * t) for t in range(frames)], seed=seed)


def swinging(frames=33):
    """Too fast to blend: the blobs swing by 6 pixels, once in 16 frames."""
    return noisy([blobs(PLACES + 6 * np.sin(t * np.pi / 8), sigma=2) for t in range(frames)])
