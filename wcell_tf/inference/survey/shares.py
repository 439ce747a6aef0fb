"""How much of each of K corrections to add to a frame, by least squares over a few hidden frames."""

from collections.abc import Sequence

import numpy as np

FIRMNESS = 0.1  # how strongly the usual shares count, beside trials that all agree
SCATTER = 0.5  # of the best shares among movies


def products_of(corrections: Sequence[np.ndarray], error: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """One trial's (K + 1) x (K + 1) inner products, with the error last. So scaled, trials count as they do in dB."""
    table = np.stack([*corrections, error])[:, valid].astype(float)
    products = table @ table.T
    return products / products[-1, -1]


def lone_shares(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From all trials' products: each correction's best share if it were the only one, and that share's variance."""
    count = len(products)
    sizes, votes = products.diagonal(0, 1, 2)[:, :-1] + 1e-12, products[:, -1, :-1]
    shares = votes.sum(0) / sizes.sum(0)
    if count == 1:
        return shares, np.full_like(shares, SCATTER**2 / 4)
    return shares, np.square(votes - shares * sizes).sum(0) / sizes.sum(0) ** 2 * count / (count - 1)


def fitted_shares(products: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The shares from 0 to 1 that leave the least error, but the nearer to `usual` the more the trials disagree."""
    from scipy.optimize import lsq_linear

    total = products.sum(0)
    gram, votes = total[:-1, :-1], total[-1, :-1]
    pull = (FIRMNESS + lone_shares(products)[1] / SCATTER**2) * gram.diagonal() + 1e-9
    root = np.linalg.cholesky(gram + np.diag(pull))
    return lsq_linear(root.T, np.linalg.solve(root, votes + pull * usual), (0, 1), "bvls").x
