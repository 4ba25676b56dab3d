"""What the ledger says about the chosen features: rates, directions and stand-ins."""

from typing import Any

import numpy as np

from fewfold.assessment.estimate import as_json
from fewfold.assessment.stability import selection_rates, stability_index, stand_ins
from fewfold.ledger.records import Header, Ledger, Profile


def feature_summary(ledger: Ledger) -> dict[str, Any]:
    header, final, subsets = ledger.header, ledger.final, ledger.records("half")
    names = header.features
    rates = selection_rates(subsets, len(names)) if subsets else np.zeros(len(names))
    listed = np.union1d(np.flatnonzero(rates), final.leader_features if subsets else []).astype(int)
    listed = listed[np.argsort(-rates[listed], kind="stable")]
    # Kept features are in every subset by decree, which says nothing about the selector.
    free = [np.setdiff1d(subset, header.keep) for subset in subsets]
    selected = final.leader == final.contender
    index = stability_index(free, len(names) - len(header.keep)) if selected else None
    halves = None
    if subsets and final.leader is not None:
        selector = header.entries[final.leader].selector
        halves = {"count": len(subsets), "selector": selector, "size": len(final.leader_features)}
    return {
        "selection_rates": dict(zip(names[listed].tolist(), rates[listed].tolist(), strict=True)),
        "stability": as_json(index),
        "half_samples": halves,
        "leading_features": [
            {
                "feature": str(names[feature]),
                "kept": bool(feature in header.keep),
                "selection_rate": float(rates[feature]) if subsets else None,
                "direction": _direction(header, profile, place),
                "stand_ins": [
                    {key: float(v) for key, v in other.items()}
                    | {"feature": str(names[other["feature"]])}
                    for other in stand_ins(profile, place, subsets)
                ],
            }
            for profile in ledger.records("profile")
            for place, feature in enumerate(profile.features[: len(profile.correlations)])
        ],
    }


def _direction(header: Header, profile: Profile, place: int) -> str | None:
    direction = profile.directions[place]
    if np.isnan(direction):
        return None
    if header.classes:
        word = "higher" if len(header.classes) == 2 else "highest"
        return f"{word} in {header.classes[int(direction)]}"
    return f"{'rises' if direction > 0 else 'falls'} with {header.target_name}"
