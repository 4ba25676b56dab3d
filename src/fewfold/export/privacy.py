"""What the delivered model holds of its training rows, for those who will pass it on."""

from typing import TypedDict

from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind
from fewfold.learners import LEARNERS
from fewfold.learners.holding import Holds
from fewfold.procedure.links.counts import Rate
from fewfold.procedure.model import Delivered

# Learners that store coefficients alone, whatever the table.
HOLD_NO_ROWS = ("logistic", "ridge", "poisson", "cox", "additive", "lda", "svm")
# From here on, older boosting had 4 rows in a leaf, and an older survival forest 8 draws.
_FEW_ROWS = 48


class PrivacyJson(TypedDict):
    """Whether the model holds training rows' feature values, and single rows' targets.

    Each is None where that is not known.
    """

    feature_values: bool | None
    targets: bool | None
    message: str


def privacy(delivered: Delivered, rows: int = 0) -> PrivacyJson:
    """What the model declares. `rows` is the table's length, which older trees are judged by."""
    held = delivered.model.fit.holds()
    unknown = Holds.UNKNOWN in held
    maybe = Holds.MAYBE_TARGETS in held or (Holds.MAYBE_TARGETS_OF_FEW in held and rows < _FEW_ROWS)
    features = Holds.FEATURES in held or (None if unknown else False)
    targets = Holds.TARGETS in held or (None if unknown or maybe else False)
    if features:
        finding = f"The model holds training rows' feature values{' and targets' * bool(targets)}."
    elif targets:
        finding = "The model holds single training rows' targets, in the leaves of its trees."
    elif unknown:
        finding = "It is not known whether your own estimator holds training rows."
    elif maybe:
        finding = "The model may hold single training rows' targets, in the leaves of its trees."
    else:
        message = "The model holds no training row, only summaries such as each feature's range."
        return {"feature_values": False, "targets": False, "message": message}
    message = f"{finding} Share it only as you would the table{_instead(delivered)}."
    return {"feature_values": features, "targets": targets, "message": message}


def needs_care(found: PrivacyJson) -> bool:
    """Whether the model holds something of single rows, or may."""
    return found["feature_values"] is not False or found["targets"] is not False


def _instead(delivered: Delivered) -> str:
    kind = _kind(delivered)
    *others, last = (n for n in HOLD_NO_ROWS if n in LEARNERS and kind in LEARNERS[n].kinds)
    names = f"{', '.join(others)} or {last}" if others else last
    return f", or use a learner that holds none: --learn {names}"


def _kind(delivered: Delivered) -> TaskKind:
    if delivered.classes:
        return CLASSIFICATION
    if isinstance(delivered.model.link, Rate):
        return COUNT
    return SURVIVAL if delivered.model.hazard else REGRESSION
