"""Keeps channels in register. Those that show the same motion follow the cleanest one among them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wcell_tf.inference.gaps import Gaps, Restored

BIN = 4
SAME_MOTION = 0.7  # the least correlation of two channels' changes, once their noise is discounted
OBJECT_SIGMA = 2.0  # pixels: at this scale and above, a follower's brightness is tied to its leader's


class Follower(NamedTuple):
    plane: int
    leader: int
    slope: float  # of its intensities against the leader's


def find_followers(gaps: Gaps, channels: int) -> list[Follower]:
    """Each `channels` consecutive planes are one frame's."""
    if channels == 1 or min(gaps.frames.shape[2:]) < 2 * BIN:
        return []
    return [
        Follower(start + plane, start + leader, slope)
        for start in range(0, len(gaps.t), channels)
        for plane, leader, slope in _followers(gaps[start : start + channels])
    ]


def guided(gaps: Gaps, followers: list[Follower]) -> Gaps:
    """Each follower takes its motion from its leader's frames, mapped to its own range."""
    if not followers:
        return gaps
    guide = gaps.frames.copy()
    for plane, leader, _ in followers:
        guide[plane] = (gaps.frames[leader] - gaps.low[leader]) * (gaps.span[plane] / gaps.span[leader]) + gaps.low[
            plane
        ]
    return replace(gaps, guide=guide)


def keep_ratios(gaps: Gaps, restored: Restored, stride: int, followers: list[Follower]) -> None:
    """Remove, in place, what the network did to a follower's objects and not to its leader's.

    It denoises a dim channel harder than a bright one, which shifts their ratio by a few percent. Moving and blending
    the measured frames is linear, so it keeps ratios, and serves as the reference.
    """
    from scipy import ndimage

    for plane, leader, slope in followers:
        ends = gaps.frames[plane, 1:3] - slope * gaps.frames[leader, 1:3]
        for moment, t in enumerate(gaps.t[plane]):
            first, last = (restored.carry(ends[side], leader, moment, side, stride) for side in (0, 1))
            unexplained = restored.frames[plane, moment] - slope * restored.frames[leader, moment]
            restored.frames[plane, moment] += ndimage.gaussian_filter(
                first + t * (last - first) - unexplained, OBJECT_SIGMA, truncate=3
            )


def _followers(gaps: Gaps) -> list[Follower]:
    change = (gaps.frames[:, 2] - gaps.frames[:, 1]) / np.where(gaps.span > 0, gaps.span, np.inf)[:, None, None]
    channels, height, width = change.shape
    change = change[:, : height // BIN * BIN, : width // BIN * BIN]
    binned = change.reshape(channels, height // BIN, BIN, -1).mean(2).reshape(channels, -1, BIN) @ np.full(
        BIN, 1 / BIN, "float32"
    )
    # A checkerboard sum of four pixels sees white noise and almost nothing else.
    across = change[:, 0::2] - change[:, 1::2]
    noise = np.square(across[..., 0::2] - across[..., 1::2]).mean((1, 2)) / (4 * BIN**2) + 1e-12
    covariance = np.cov(binned)
    signal = np.maximum(covariance.diagonal() - noise, 0.1 * noise)
    together = covariance / np.sqrt(np.outer(signal, signal)) > SAME_MOTION
    free, followers = gaps.span > 0, []
    # Rounded, so that equal channels keep their order whatever the gain and offset.
    for leader in np.argsort(np.round(np.log(noise / signal), 2), kind="stable"):
        if free[leader]:
            free[leader] = False
            slopes = covariance[leader] / (signal[leader] + noise[leader]) * gaps.span / gaps.span[leader]
            followers += [
                Follower(int(plane), int(leader), float(slopes[plane]))
                for plane in np.flatnonzero(together[leader] & free)
            ]
            free &= ~together[leader]
    return followers
