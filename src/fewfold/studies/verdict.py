"""A validation's verdict: one sentence on the score, and one on the calibration."""

from fewfold.assessment.estimate import EstimateJson
from fewfold.assessment.signal import CHANCE
from fewfold.studies.result import CalibrationVerdict, ScoreVerdict, Validation, Verdict
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.vocabulary import Vocabulary
from fewfold.studies.text.wording import measure_name, the

# A calibration slope within this of 1 matters little, as does an intercept within it of 0.
_NOTABLE_SLOPE = 0.2
MISCALIBRATED = ("too high", "too low", "too extreme", "too cautious")


def verdict(result: Validation, ranking: EstimateJson | None, words: Vocabulary) -> Verdict:
    """`ranking` is the share of pairs of these rows that the model puts in the right order."""
    score, first = _score(result, ranking, words)
    calibration, second = _calibration(result, words)
    if score == "reversed":
        calibration = "unchecked"
        second = "Check that each code means the same in both tables, and until then do not use it."
    elif score != "unproved" and calibration in MISCALIBRATED:
        second = second.replace(":", ", so recalibrate it for rows like these:", 1)
    return {"score": score, "calibration": calibration, "sentences": [first, second]}


def calls_for_recalibration(found: Verdict) -> bool:
    return found["score"] != "unproved" and found["calibration"] in MISCALIBRATED


def _score(
    result: Validation, ranking: EstimateJson | None, words: Vocabulary
) -> tuple[ScoreVerdict, str]:
    found, due = result["estimate"], result["study_estimate"]
    codes = {warning["code"] for warning in result["warnings"]}
    order = f"{the(words.ranking)} is {ranged(ranking)}, where guessing gives {CHANCE}"
    if "test-reversed" in codes:
        return "reversed", f"The model puts these rows in the wrong order: {order}."
    if found is None or ranking is None:
        cause = "too few of them differ in outcome"
        return "undefined", f"These rows cannot show whether the model tells rows apart: {cause}."
    if ranking["low"] <= CHANCE:
        return "unproved", f"These rows do not show that the model beats guessing: {order}."
    here = f"its {measure_name(result)} is {ranged(found)}"
    if due is None:
        return "no estimate", f"The model tells these rows apart: {here}."
    worse = (found["value"] < due["value"]) == result["greater_is_better"]
    code: ScoreVerdict = "as expected"
    how = "does about as well here as"
    if "test-far-from-estimate" in codes:
        code = "worse" if worse else "better"
        how = f"does clearly {code} here than"
    elif worse and not due["low"] <= found["value"] <= due["high"]:
        code, how = "maybe worse", "may do worse here than"
    elif not due["low"] <= found["value"] <= due["high"]:
        how = "does at least as well here as"
    expected = number(due["value"], due["high"] - due["low"])
    return code, f"The model {how} its study expected: {here}, against {expected}."


def _calibration(result: Validation, words: Vocabulary) -> tuple[CalibrationVerdict, str]:
    judged = [
        one for one in result["details"]["observed_expected"] if one["verdict"] != "undefined"
    ]
    if not judged:
        return "unchecked", f"Its {words.outputs} cannot be checked on these rows."
    worst = max(
        judged,
        key=lambda one: (
            one["notable"],
            one["verdict"] != "within chance",
            abs(one["observed"] - one["expected"]),
        ),
    )
    counts = "by weight, " * ("total_weight" in worst) + words.expected_counts(worst, result)
    level: CalibrationVerdict = "too high" if worst["verdict"] == "too high" else "too low"
    if worst["notable"]:
        return level, f"Its {words.outputs} are {level}: {counts}."
    slope = result["performance"].get("calibration_slope")
    clear = slope and not slope["low"] <= 1 <= slope["high"]
    if slope and clear and abs(slope["value"] - 1) >= _NOTABLE_SLOPE:
        ideal = f"the calibration slope is {ranged(slope)}, where 1 is ideal"
        if slope["value"] < 1:
            return "too extreme", f"Its {words.outputs} are too extreme: {ideal}."
        return "too cautious", f"Its {words.outputs} stay too near the average: {ideal}."
    if worst["verdict"] != "within chance":
        return "slightly off", f"Its {words.outputs} are a little {level}: {counts}."
    return "no clear error", f"Its {words.outputs} show no clear error: {counts}."
