"""Small samples in which a row's chance of being drawn depended on its target."""

import numpy as np
import pandas as pd


def survey(kind="classification", rows=240, seed=0):
    """Features a to d and the category e, the target y, and whole weights w."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 4)).round(3), columns=list("abcd"))
    frame["e"] = rng.choice(["p", "q", "r"], rows)
    score = frame.a + frame.b / 2 + rng.standard_normal(rows)
    y = {
        "classification": np.where(score > 0.3, "yes", "no"),
        "regression": score.round(3),
        "count": rng.poisson(np.exp(score / 2)),
    }[kind]
    return frame.assign(y=y, w=rng.integers(1, 3, rows) + 3 * ((score < 0) & (frame.c > -0.5)))


def repeated(frame):
    """The rows that whole weights stand for."""
    return frame.loc[frame.index.repeat(frame.w)].drop(columns="w").reset_index(drop=True)
