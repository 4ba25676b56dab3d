"""The contents of result.json that say what was chosen and how well it does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fewfold.arrays import Floats
from fewfold.assessment.estimate import LEVEL, Estimate, as_json
from fewfold.data.notice import Notice
from fewfold.errors import counted
from fewfold.ledger.records import FORMAT, Ledger, Resample, Scored


def summarise(ledger: Ledger) -> dict[str, Any]:
    header, final, outer = ledger.header, ledger.final, ledger.records("outer")
    model = final.delivered.model
    picks = {name: [r.picks.get(name) for r in outer] for name in ("procedure", "baseline", "all")}
    scores = {name: _estimate(ledger, outer, scored) for name, scored in picks.items()}
    leaderboard = [
        {
            "selector": entry.selector,
            "learner": entry.learner,
            "size": final.sizes[at],
            "estimate": _estimate(ledger, outer, [r.contenders[at] for r in outer]),
            "curve": [
                {"size": size, "estimate": _from_sums(ledger, [r.curves[at][k] for r in outer])}
                for k, size in enumerate(entry.sizes)
            ],
        }
        for at, entry in enumerate(header.entries)
    ]
    return {
        "format": FORMAT,
        **header.facts,
        "metric": header.metric_name,
        "estimate": scores["procedure"],
        "references": {"baseline": scores["baseline"], "all_features": scores["all"]},
        "model": {
            "selector": model.selector,
            "learner": model.learner,
            "params": dict(model.params),
            "features": header.features[model.features].tolist(),
        },
        "leaderboard": leaderboard,
        "warnings": [
            {**asdict(notice), "features": list(notice.features)}
            for notice in (*header.notices, *_incident_notices(ledger))
        ],
    }


def _estimate(
    ledger: Ledger, outer: Sequence[Resample], scored: Sequence[Scored | None]
) -> dict[str, Any] | None:
    sums = []
    for resample, entry in zip(outer, scored, strict=True):
        if entry is None:
            return None
        truth = ledger.header.target.take(resample.test)
        sums.append(ledger.header.metric.tally(truth, entry.predictions).sum(axis=0))
    return _from_sums(ledger, sums)


def _from_sums(ledger: Ledger, sums: Sequence[Floats]) -> dict[str, Any] | None:
    """Nadeau and Bengio's corrected resampled t."""
    metric, folds = ledger.header.metric, ledger.header.plan["folds"]
    value, each = float(metric.value(np.sum(sums, axis=0))), metric.value(np.array(sums))
    error = np.nanstd(each, ddof=1) * np.sqrt(1 / len(each) + 1 / (folds - 1))
    reach = stdtrit(len(each) - 1, (1 + LEVEL) / 2) * error
    low, high = np.clip([value - reach, value + reach], *metric.bounds).tolist()
    return as_json(Estimate(value, low, high, LEVEL, "nested cross-validation, corrected t"))


def _incident_notices(ledger: Ledger) -> list[Notice]:
    total: Counter[tuple[str, str]] = Counter()
    for shard in ledger.shards.values():
        total.update(shard.incidents)
    return [
        Notice(code, f"{message} ({counted(count, 'time')})")
        for (code, message), count in sorted(total.items())
    ]
