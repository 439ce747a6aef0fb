"""MSE, PSNR, SSIM and IE of one frame, as the two papers' fields compute them."""

import math
from typing import NamedTuple

import numpy as np
from skimage.metrics import structural_similarity


class Quality(NamedTuple):
    mse: float  # of intensities divided by the peak
    psnr: float  # dB
    ssim: float  # 11 x 11 Gaussian window of width 1.5, the mean over channels
    ie: float  # the RMS error in 8-bit grey levels


def quality(predicted: np.ndarray, true: np.ndarray, peak: float) -> Quality:
    """For H x W x C frames whose intensities run from 0 to `peak`."""
    predicted, true = predicted.astype(float) / peak, true.astype(float) / peak
    mse = float(np.mean((predicted - true) ** 2))
    ssim = structural_similarity(
        predicted, true, data_range=1, channel_axis=-1, gaussian_weights=True, sigma=1.5, use_sample_covariance=False
    )
    return Quality(mse, psnr(mse), float(ssim), 255 * math.sqrt(mse))


def psnr(mse: float) -> float:
    return -10 * math.log10(mse) if mse else math.inf
