"""Opens that the closes on either side of them rule out."""

import numpy as np

from clustertrader.market.gaps import cells, with_previous

STRAY = 1.3
"""No open is believed beyond both neighbouring closes by this factor, on one day or compounded over a run of days."""
LONGEST_RUN = 10


def stray_opens(opens: np.ndarray, quotes: np.ndarray, close: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the opens to set aside. Each verdict reads its own session and earlier ones.

    All arrays are sessions by stocks. `close` holds those of the `quotes` that are believed.
    """
    least, width = STRAY ** (1 / LONGEST_RUN), opens.shape[1]
    places, excesses, held = [np.empty(0, int)], [np.empty(0)], [np.empty(0, int)]
    for block, previous in with_previous(close, quotes):
        opened, quoted = opens[block], quotes[block]
        above, below = opened / np.fmax(previous, quoted), opened / np.fmin(previous, quoted)
        outside = cells(((above > least) | (below < 1 / least)) & (quoted > 0))
        places.append((outside[0] + block.start) * width + outside[1])
        excesses.append(np.log(np.where(above[outside] > 1, above[outside], below[outside])))
        if close is not quotes:  # an open at the level of a close that is held back waits with it
            at = cells(np.isnan(close[block]) & (quoted > 0) & (opened > 0))
            near = np.abs(np.log(opened[at] / previous[at])) < np.abs(np.log(opened[at] / quoted[at]))
            held.append(((at[0] + block.start) * width + at[1])[~near])
    place, excess = np.concatenate(places), np.concatenate(excesses)
    return np.divmod(np.union1d(place[_ends_a_run(place, excess, quotes)], np.concatenate(held)), max(width, 1))


def _ends_a_run(place: np.ndarray, excess: np.ndarray, quotes: np.ndarray) -> np.ndarray:
    """Whether, for some n, a stock's last n opens all lay outside on one side by the nth root of `STRAY`."""
    stray, width = np.zeros(len(place), bool), quotes.shape[1]
    alive, smallest, earlier = np.arange(len(place)), np.abs(excess), place
    for length in range(1, LONGEST_RUN + 1):
        stray[alive] |= smallest * length > np.log(STRAY)
        earlier = earlier - width
        for _ in range(LONGEST_RUN):  # a day without a quote does not break the run
            skipped = (earlier >= 0) & np.isnan(quotes[np.divmod(np.maximum(earlier, 0), width)])
            if not skipped.any():
                break
            earlier = earlier - width * skipped
        at = place.searchsorted(earlier)
        goes_on = (place[at] == earlier) & (excess[at] * excess[alive] > 0)
        alive, earlier = alive[goes_on], earlier[goes_on]
        smallest = np.minimum(smallest[goes_on], np.abs(excess[at[goes_on]]))
        if not len(alive):
            break
    return stray
