"""Short-epoch correlation matrices: by sector (Guhr), or in full through their inner products."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BATCH_NUMBERS = 250_000  # keeps a batch of epochs in the processor's cache
PAIR_BLOCK_NUMBERS = 40_000_000


def _epoch_scores(epochs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise epochs x days x stocks. A stock with a gap, or that does not move, becomes zero."""
    centred = epochs - epochs.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("eds,eds->es", centred, centred))
    moving = lengths > 1e-12
    centred /= np.where(moving, lengths, np.inf)[:, None, :]
    return np.nan_to_num(centred, copy=False), moving


def _power_map(correlations: np.ndarray, exponent: float) -> np.ndarray:
    if exponent:
        correlations *= np.abs(correlations) ** correlations.dtype.type(exponent)
    return correlations


def _epochs(log_returns: np.ndarray, days: int) -> np.ndarray:
    return sliding_window_view(log_returns, days, axis=0).transpose(0, 2, 1)


def guhr_matrices(
    log_returns: np.ndarray, sectors: np.ndarray, days: int = 20, exponent: float = 0.0, size: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Each epoch's mean correlation between sectors, self-correlations left out, and over all pairs.

    `log_returns` is days x stocks, NaN where missing; `sectors` are whole numbers from 0. A block
    without pairs takes the epoch's overall mean. `exponent` is the power map's epsilon. `size` is
    the number of sectors, where the last may have no stock.
    """
    members = np.eye(size or sectors.max() + 1)[sectors]
    if exponent:
        sums, moving = _mapped_block_sums(log_returns, members, days, exponent)
    else:
        sums, moving = _block_sums(log_returns, members, days)
    sizes = moving @ members
    selves = sizes[:, :, None] * np.eye(members.shape[1])
    sums, pairs = sums - selves, sizes[:, :, None] * sizes[:, None, :] - selves
    overall = sums.sum(axis=(1, 2)) / np.maximum(pairs.sum(axis=(1, 2)), 1)
    return np.where(pairs > 0, sums / np.maximum(pairs, 1), overall[:, None, None]), overall


def _block_sums(log_returns: np.ndarray, members: np.ndarray, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlation is linear in the standardised returns, so those can be summed by sector first."""
    count = len(log_returns) - days + 1
    totals = np.empty((count, days, members.shape[1]))
    moving = np.empty((count, len(members)), bool)
    for sector, stocks in enumerate(members.T > 0):
        raw = log_returns[:, stocks]
        filled = np.nan_to_num(raw)
        epochs = _epochs(filled, days)
        squares = _rolling_sum(filled * filled, days)
        spread = squares - _rolling_sum(filled, days) ** 2 / days
        # Running sums leave a little rounding where a stock stands still; real variation is far above it.
        usable = spread > 1e-11
        if np.isnan(raw).any():
            usable &= _rolling_sum(np.isnan(raw), days) == 0
        scale = np.where(usable, spread, np.inf) ** -0.5
        totals[:, :, sector] = (epochs @ scale[:, :, None])[:, :, 0]
        moving[:, stocks] = usable
    totals -= totals.mean(axis=1, keepdims=True)
    return totals.transpose(0, 2, 1) @ totals, moving


def _rolling_sum(values: np.ndarray, days: int) -> np.ndarray:
    running = np.cumsum(values, axis=0)
    sums = running[days - 1 :].copy()
    sums[1:] -= running[:-days]
    return sums


def _mapped_block_sums(
    log_returns: np.ndarray, members: np.ndarray, days: int, exponent: float
) -> tuple[np.ndarray, np.ndarray]:
    sums, moving = [], []
    members = members.astype("float32")
    for epoch in _epochs(log_returns, days):
        scores, moved = _epoch_scores(epoch[None])
        single = scores[0].astype("float32")
        sums.append(members.T @ _power_map(single.T.copy() @ single, exponent) @ members)
        moving.append(moved[0])
    return np.array(sums, float), np.array(moving)


def pearson_inner_products(log_returns: np.ndarray, days: int = 20, exponent: float = 0.0) -> np.ndarray:
    """Epochs x epochs: the sum over pairs of stocks of the product of two epochs' correlations.

    The matrices themselves are never held: a block is made, used and dropped.
    """
    epochs = _epochs(log_returns, days)
    scores = np.empty(epochs.shape, "float32")
    step = max(1, BATCH_NUMBERS // epochs[0].size)
    for first in range(0, len(epochs), step):
        scores[first : first + step] = _epoch_scores(epochs[first : first + step])[0]
    fewer_pairs_of_days = not exponent and days**2 < log_returns.shape[1] / 2
    upper = np.triu(_over_days(scores) if fewer_pairs_of_days else _over_stocks(scores, exponent))
    upper += np.triu(upper, 1).T
    return upper


def _over_stocks(scores: np.ndarray, exponent: float) -> np.ndarray:
    from scipy.linalg.blas import ssyrk

    count, _, stocks = scores.shape
    products = np.zeros((count, count))
    height = max(1, PAIR_BLOCK_NUMBERS // (count * stocks))
    for top in range(0, stocks, height):
        block = scores[:, :, top : top + height].transpose(0, 2, 1) @ scores[:, :, top:]
        block *= np.triu(np.ones(block.shape[1:], "float32"), 1)
        products += ssyrk(1.0, _power_map(block, exponent).reshape(count, -1).T, trans=1)
    return products


def _over_days(scores: np.ndarray) -> np.ndarray:
    """The trace of A'A B'B is the sum of the squares of A B', which takes time linear in the stocks."""
    count, days, stocks = scores.shape
    stacked, traces = scores.reshape(-1, stocks), np.zeros((count, count))
    height = max(1, PAIR_BLOCK_NUMBERS // (count * days**2))
    for top in range(0, count, height):
        block = (stacked[top * days : (top + height) * days] @ stacked[top * days :].T).reshape(
            -1, days, count - top, days
        )
        traces[top : top + height, top:] = np.einsum("adbe,adbe->ab", block, block)
    moving = scores.any(axis=1).astype("float32")
    return (traces - moving @ moving.T) / 2


def mean_pearson_matrix(log_returns: np.ndarray, chosen: np.ndarray, days: int, exponent: float) -> np.ndarray:
    """The mean stocks x stocks matrix of the `chosen` epochs; each pair over the epochs in which both move."""
    epochs, size = _epochs(log_returns, days), log_returns.shape[1]
    total, moving = np.zeros((size, size)), np.zeros((len(chosen), size), "float32")
    step = 1 if exponent else 50  # without the power map, one product adds up many epochs
    for first in range(0, len(chosen), step):
        scores, moving[first : first + step] = _epoch_scores(epochs[chosen[first : first + step]])
        single = scores.reshape(-1, size).astype("float32")
        total += _power_map(single.T.copy() @ single, exponent)
    return total / np.maximum(moving.T @ moving, 1)
