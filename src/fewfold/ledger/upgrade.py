"""What the folders of earlier releases lack. It is filled in, or checked for, as they are read.

So the code above the ledger sees only today's shapes, with None for a part that is absent. A new
key of result.json is entered in `_LATER_KEYS`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewfold.data.preprocessing.fitting import FEWEST_BLANKS
from fewfold.data.preprocessing.steps import Step
from fewfold.ledger.files import Damaged
from fewfold.ledger.records import Entry, Final, Header, JobKind, Ledger, Resample
from fewfold.procedure.model import Delivered

# `Header.revision` of a new study. It rises when records come to be made in another way.
REVISION = 4
NOT_HELD = "This study does not hold that. Run it again to get it."

# The keys that result.json has gained since release 1, by their place. * is each item of a list.
_LATER_KEYS = {
    "": "signal added_value equation curve permutation_importance effects more_rows sites "
    "operating_point associations claims privacy files feature_info cost bundles "
    "regression_table recalibration",
    "bayes/bounds": "at_least at_most",
    "curve/enough": "unchecked",
    "curve/points/*": "panel_loss",
    "curve/best_subset": "panel_loss",
    "diagnostics": "precision_recall decision_curve survival",
    "diagnostics/classes/*": "too_rare",
    "diagnostics/fit": "averages",
    "diagnostics/markers/*": "scale",
    "diagnostics/missed": "suspects",
    "gains": "selection_learner",
    "leaderboard/*": "bootstrap",
    "model": "logged_target bytes",
    "operating_point": "attainable",
    "references": "last_value",
    "signal": "ranking",
    "added_value": "ranking",
}
# Keys that only some studies have, by an earlier key that the same studies have beside them.
_LATER_BESIDE = {
    "test": "test_details",
    "sensitivity": "average_precision calibration_intercept observed_over_expected",
    "rmse": "calibration_intercept",
    "uno_c": "horizon_auc",
}


def upgrade_header(header: Header) -> Header:
    """The header, with the facts that its `revision` stands for."""
    if header.revision < 2:
        header = replace(
            header, paired_halves=False, permutes_beside_kept=False, robust_preprocessing=False
        )
    if header.revision < 3:
        header = replace(header, default_log_offset=1.0 if header.options.get("log") else None)
    if header.revision < 4:
        header = replace(header, by_margin=False, entries=tuple(_with_members(header)))
        header = replace(header, weighs_every_level=False)
    return header if header.steps else replace(header, steps=_possible_steps(header))


def _possible_steps(header: Header) -> tuple[Step, ...]:
    """The steps of preprocessing that could apply, since those that did are unknown."""
    facts, robust = header.facts, header.robust_preprocessing
    numeric, blanks = facts["features"] > len(facts["categorical"]), facts["missing_cells"]
    possible: dict[Step, object] = {
        "signed-log": True,
        "scaled": numeric,
        "limited": numeric and robust,
        "filled": numeric and blanks,
        "marked": numeric and robust and blanks >= FEWEST_BLANKS,
        "indicators": facts["categorical"],
        "level-means": facts["categorical"] and robust,
    }
    return tuple(step for step, could in possible.items() if could)


def _with_members(header: Header) -> Iterator[Entry]:
    """The entries, with the members that `averaging` had then."""
    most = 2_500 if header.target.n_classes > 2 else 1_200
    third = "boosting" if len(header.target) > most else "svm-rbf"
    members = header.target.kind.linear_learner, "forest", third
    for entry in header.entries:
        yield replace(entry, members=members) if entry.learner == "averaging" else entry


def upgrade_result(result: dict[str, Any]) -> None:
    """Add the keys that a stored result.json lacks: None, unless the value is known."""
    for place, names in _LATER_KEYS.items():
        _fill(result, place, dict.fromkeys(names.split()))
    for place in ("", "performance", "test_performance"):
        for part in _parts(result, place):
            for key in [key for key in _LATER_BESIDE if key in part]:
                _fill(part, "", dict.fromkeys(_LATER_BESIDE[key].split()))
    kept = any(model.get("kept") for model in _parts(result, "model"))
    _fill(result, "", {"constraint": {"size": None, "contender": None}})
    _fill(result, "gains", {"baseline": "kept features" if kept else "guessing"})
    for place in ("diagnostics/survival", "test_details/survival"):
        _fill(result, place, {"estimator": "Kaplan-Meier"})
    _fill(result, "permutations", {"tests": "signal"})
    for row in _parts(result, "permutation_importance/features/*"):
        row.setdefault("measured", row.get("used", 0) - row.get("unmeasured", 0))


def _fill(result: dict[str, Any], place: str, defaults: Mapping[str, Any]) -> None:
    for part in _parts(result, place):
        part.update({key: value for key, value in defaults.items() if key not in part})


def _parts(value: Any, place: str) -> Iterator[dict[str, Any]]:
    """The dicts at this place; none where the way there is absent."""
    step, _, rest = place.partition("/")
    if step == "*" and isinstance(value, list):
        for item in value:
            yield from _parts(item, rest)
    elif isinstance(value, dict):
        yield from _parts(value.get(step), rest) if step else [value]


# Release 1 did not stamp a file with its job or its result, so these are checked by their contents.


def _keys(names: str, shape: Any = object) -> dict[str, Any]:
    return dict.fromkeys(names.split(), shape)


# A dict has at least these keys, a list has only such items, and a tuple gives alternatives.
_ESTIMATE = (None, _keys("value low high level", int | float) | {"method": str})
_RESULT = {
    **_keys("task target metric", str),
    **_keys("rows features missing_cells seed", int),
    **_keys("estimate stability", _ESTIMATE),
    **_keys("classes performance bootstrap bayes", (None, dict)),
    **_keys("positive greater_is_better p_value selection_rates importances leading_features"),
    **_keys("versions diagnostics", dict),
    "categorical": [str],
    "model": _keys("selector learner params selector_settings threshold member_weights")
    | _keys("features kept", [str]),
    "references": _keys("baseline all_features selection", _ESTIMATE),
    "gains": _keys("over_baseline selection_over_all_features", _ESTIMATE),
    "optimistic": (None, _keys("training search select_then_validate gap")),
    "permutations": (None, _keys("run as_good", int)),
    "half_samples": (None, _keys("count selector size")),
    "leaderboard": [
        _keys("selector learner size role eligible chosen wins failures tied_with_best curve")
        | _keys("estimate against_best", _ESTIMATE)
    ],
    "plan": _keys("assess effort folds repeats replicates half_samples permutations inner_folds"),
    "warnings": [_keys("code message features severity")],
    "advice": [_keys("code message", str)],
}
_TESTED = {"test": _ESTIMATE, "test_performance": dict}
_RECORDS = {JobKind.FINAL: Final, JobKind.OUTER: Resample, JobKind.BOOTSTRAP: Resample}


def describes(result: dict[str, Any], delivered: Delivered) -> bool:
    """Whether `result` has the shape of release 1's result.json, and is about this model."""
    if not _has_shape(result, _RESULT | (_TESTED if result.keys() & _TESTED else {})):
        return False
    told, model = result["model"], delivered.model
    return (
        (told["selector"], told["learner"]) == (model.selector, model.learner)
        and sorted(told["features"]) == sorted(delivered.schema.names)
        and len(result["classes"] or ()) == len(delivered.classes)
    )


def check_jobs(ledger: Ledger, paths: Mapping[str, Path]) -> None:
    """Refuse a checkpoint, among these, that can only be another job's."""
    first: dict[bytes, str] = {}
    for job, path in paths.items():
        twin = first.setdefault(path.read_bytes(), job)
        if twin != job and not _may_coincide(ledger, job, twin):
            raise Damaged(path, f'It is the same as "{paths[twin].name}". Restore both.')
        if not isinstance(ledger.checkpoints[job].record, _RECORDS.get(JobKind.of(job), object)):
            raise Damaged(path)
    tested = np.zeros(len(ledger.header.target), int)
    for job in (job for job in paths if JobKind.of(job) == JobKind.OUTER):
        tested[ledger.checkpoints[job].record.test] += 1
        if tested.max() > ledger.header.plan["repeats"]:
            raise Damaged(
                paths[job], "Two outer folds test the same rows. Restore the ledger from a copy."
            )


def _may_coincide(ledger: Ledger, job: str, twin: str) -> bool:
    """Two jobs can end alike, but hardly after the same number of nanoseconds."""
    checkpoint, kind = ledger.checkpoints[job], JobKind.of(job)
    if checkpoint.record is None:
        return True
    coarse_clock = round(checkpoint.seconds * 1e9) % 100 == 0
    brief_and_often_alike = kind == JobKind.HALF_SAMPLE and checkpoint.seconds < 0.01
    return kind == JobKind.of(twin) and (coarse_clock or brief_and_often_alike)


def _has_shape(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        parts = (key in value and _has_shape(value[key], part) for key, part in shape.items())
        return isinstance(value, dict) and all(parts)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return any(_has_shape(value, one) for one in shape)
    return value is None if shape is None else isinstance(value, shape)
