"""Tables of censored times whose truth is known."""

import numpy as np
import pandas as pd


def competing_risks(rows, seed=0, noise=1):
    """Relapse, and death that rules it out and is as common. "age" hastens death alone."""
    rng = np.random.default_rng(seed)
    marker, age, *others = rng.normal(size=(2 + noise, rows))
    relapse, death = rng.exponential(np.exp([-0.8 * marker, -0.8 * age]))
    times = np.array([rng.uniform(0, 2, rows), relapse, death])
    status = np.array(["censored", "relapse", "death"])[times.argmin(axis=0)]
    columns = {"marker": marker, "age": age, **{f"n{j}": x for j, x in enumerate(others)}}
    return pd.DataFrame({**columns, "time": times.min(axis=0), "status": status})


def follow_up(rows=150, seed=0, slopes=(1.0, -0.7), noise=4, censoring=2.0):
    """Exponential times with the hazard exp(slopes . x), censored at uniform times."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(slopes) + noise))
    ends = rng.exponential(np.exp(-X[:, : len(slopes)] @ slopes))
    lost = rng.uniform(0, 2 * censoring, rows)
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.assign(time=np.minimum(ends, lost), status=(ends <= lost).astype(int))
