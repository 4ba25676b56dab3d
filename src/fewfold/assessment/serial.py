"""How much wider an interval must be where rows that follow one another in time are alike.

See benchmarks/time_order.py.
"""

import numpy as np
from scipy.special import stdtrit

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import LEVEL
from fewfold.data.target import Target


def in_order(times: Floats) -> Ints:
    """The rows in order of time. Ties are shuffled, as a file may list them by class."""
    return np.lexsort((np.random.default_rng(0).random(len(times)), times))


def autocorrelation_time(series: Floats) -> float:
    """How many consecutive values are worth one independent value; at least 1.

    The autocorrelations are summed for as long as they are positive, in pairs (Geyer 1992). A
    slow drift passes for a shifted mean in a short series. So they are taken about zero, which is
    what errors should average, and over twice the lags that show about the series' own mean.
    """
    count = len(series)
    if count < 4 or not np.isfinite(series).all() or not np.ptp(series) > 0:
        return 1.0
    # Any length from twice the count will do, and one with large prime factors is slow.
    spectra = np.fft.rfft([series - series.mean(), series], 2 ** (2 * count - 1).bit_length())
    lagged = np.fft.irfft(np.abs(spectra) ** 2)[:, : count // 2 * 2]
    pairs = lagged.reshape(2, -1, 2).sum(axis=2)
    centred, plain = (int(np.argmax(np.append(row, 0.0) <= 0)) for row in pairs)
    return max(float(2 * pairs[1, : min(2 * centred, plain)].sum() / lagged[1, 0] - 1), 1.0)


def widening(count: int, span: float) -> float:
    """The factor on a variance that took `count` values as independent, where `span` are worth one.

    It allows for `span` being an estimate too, by the t quantile on the stretches that remain.
    """
    free = np.maximum([count / (2 * span - 1) - 1, count - 1], 1)
    few, many = stdtrit(free, (1 + LEVEL) / 2)
    return float(span * (few / many) ** 2)


def serial_factor(
    tested: Target,
    influence: Floats,
    errors: Floats | None = None,
    units: Ints | None = None,
    least: float = 1.0,
) -> float:
    """`widening` for the rows' influence on an estimate; 1 without time order.

    The errors show a long memory more plainly than the influence does, so the longer one counts.
    units: each value's unit in `tested`, where they are not its rows.
    least: an autocorrelation time that is known already.
    """
    if tested.time is None:
        return 1.0
    names, of_rows = np.unique(tested.units, return_inverse=True)
    order = in_order(np.bincount(of_rows, tested.time) / np.bincount(of_rows))
    places = of_rows if units is None else np.searchsorted(names, units)
    series = (
        np.bincount(places, one, len(names)) for one in (influence, errors) if one is not None
    )
    spans = (autocorrelation_time(one[order].astype(float)) for one in series)
    return widening(len(names), max(least, *spans))
