"""Whether a recalibrated study's estimate is that of the model on further rows.

One study of each kind is recalibrated to many cohorts, whose risks are lower and less spread than
those it was fitted to. The truth is each recalibrated model's score on 20,000 further rows. A gap
above 0 is optimistic, as a share of the truth.

    python -m benchmarks.recalibration [COHORTS]
"""

import sys
import warnings
from contextlib import suppress

import pandas as pd
from threadpoolctl import threadpool_limits

import fewfold
from benchmarks.harness import print_header, print_row
from fewfold.api.validate import read_cohort
from fewfold.assessment.external import fixed_scores
from tests.clinic_tables import cohort, fitted

SHIFTED = {"shift": -0.5, "slope": 0.7}
CELLS = (
    ("two", 60, "brier", {}),
    ("two", 150, "brier", {}),
    ("two", 150, "brier", {"weights": "stands_for"}),
    ("two", 150, "balanced_accuracy", {}),
    ("number", 40, "rmse", {}),
    ("count", 100, "poisson_deviance", {}),
    ("survival", 100, "horizon_brier", {}),
)


def simulate(kind, rows, cohorts, metric, **reading):
    """For each cohort: the estimate and its limits, the score on its own rows, and the truth."""
    study, found = fitted(kind, metric=metric), []
    further = read_cohort(study._ledger, cohort(20_000, seed=9, **SHIFTED), {}).task
    for seed in range(100, 100 + cohorts):
        with suppress(fewfold.InputError):
            new = study.recalibrate(cohort(rows, seed, **SHIFTED), **reading)
            header, final = new._ledger.header, new._ledger.final
            made = final.delivered.predict(further.table.values)
            found.append(
                {
                    "estimate": new.estimate.value,
                    "low": new.estimate.low,
                    "high": new.estimate.high,
                    "training": fixed_scores(header.metric, header.target, final.apparent).value,
                    "truth": fixed_scores(header.metric, further.target, made).value,
                    "sign": header.metric.sign,
                }
            )
    return pd.DataFrame(found)


def main(cohorts=200):
    print_header(
        "cohort", "metric", "made", "gap of the estimate", "of the training score", "covers"
    )
    for kind, rows, metric, reading in CELLS:
        found = simulate(kind, rows, int(cohorts), metric, **reading)
        gaps = (
            (found[name] - found["truth"]) * found["sign"] / found["truth"].mean()
            for name in ("estimate", "training")
        )
        print_row(
            f"{kind}, {rows} rows{', weighted' * bool(reading)}",
            metric,
            len(found),
            *(f"{gap.mean():+.1%} ± {gap.sem():.1%}" for gap in gaps),
            f"{found['truth'].between(found['low'], found['high']).mean():.1%}",
        )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        main(*sys.argv[1:])
