"""The procedure beside its references, in the study's own metric."""

from typing import NamedTuple, TypedDict

from fewfold.assessment.baselines import Baseline, baselines, hardest
from fewfold.assessment.bootstrap import METHODS, bootstrap_of
from fewfold.assessment.estimate import Estimate, EstimateJson, as_json
from fewfold.assessment.held_out import HeldOutScores, held_out, resampling_method
from fewfold.assessment.intervals import difference, estimate
from fewfold.ledger.records import Ledger, Pick
from fewfold.procedure.inner_losses import leader


class References(TypedDict):
    """Scores to hold the estimate against, each made by the same method as it.

    baseline: no feature or, where others may join them, the kept features alone.
    last_value: under time order, repeating the last training row's target.
    """

    baseline: EstimateJson | None
    all_features: EstimateJson | None
    selection: EstimateJson | None
    last_value: EstimateJson | None


class Gains(TypedDict):
    """Paired differences, positive where the procedure or the selection is better.

    baseline: which baseline scored best, and so is the one in `over_baseline`.
    selection_learner: the one learner on both sides of `selection_over_all_features`.
    """

    over_baseline: EstimateJson | None
    selection_over_all_features: EstimateJson | None
    baseline: Baseline | None
    selection_learner: str | None


class LikeForLike(NamedTuple):
    """One learner's contenders: that which selects in each split, and that on all features."""

    learner: str
    selected: list[int]
    unselected: int


def held_out_estimate(ledger: Ledger) -> Estimate | None:
    """The procedure's score on held-out rows alone, which a bootstrap goes on to blend."""
    scores, method = held_out(ledger, "procedure"), resampling_method(ledger)
    return estimate(scores, method, comparisons=ledger.header.comparisons) if scores else None


def role_estimate(ledger: Ledger, role: Pick) -> Estimate | None:
    """The estimate of the procedure's choice within one role, by the headline's method."""
    if (method := ledger.header.plan["assess"]) in METHODS and (boot := bootstrap_of(ledger, role)):
        return boot.blends[method]
    scores = held_out(ledger, role)
    return estimate(scores, resampling_method(ledger)) if scores else None


def references(ledger: Ledger) -> References:
    header = ledger.header
    found = baselines(ledger, header.metric) if ledger.resamples else {}
    fixed = len(header.keep) and not header.adds_to_kept
    return {
        "baseline": _estimate(ledger, found.get("guessing"))
        if fixed
        else as_json(role_estimate(ledger, "baseline")),
        "all_features": as_json(role_estimate(ledger, "all")),
        "selection": as_json(role_estimate(ledger, "selection")),
        "last_value": _estimate(ledger, found.get("last value")),
    }


def gains(ledger: Ledger) -> Gains:
    header, procedure = ledger.header, held_out(ledger, "procedure")
    found = baselines(ledger, header.metric) if procedure else {}
    name, pair = hardest(found) if found else None, like_for_like(ledger)
    sides = [held_out(ledger, side) for side in pair[1:]] if pair else [None] * 2
    return {
        "over_baseline": _gain(procedure, found[name], header.comparisons) if name else None,
        "selection_over_all_features": _gain(*sides),
        "baseline": name,
        "selection_learner": pair.learner if pair else None,
    }


def like_for_like(ledger: Ledger) -> LikeForLike | None:
    """One learner with selection and without; None if no learner was tried both ways.

    It is the leading selector's learner or, if that never saw all features, the first that did.
    """
    entries, leading = ledger.header.entries, ledger.final.leader
    whole = {e.learner: at for at, e in enumerate(entries) if e.role == "all"}
    selecting = [at for at, e in enumerate(entries) if e.role == "selection" and e.learner in whole]
    if not (selecting and ledger.resamples):
        return None
    learner = entries[
        leading if leading is not None and leading in selecting else selecting[0]
    ].learner
    rivals = [at for at in selecting if entries[at].learner == learner]
    selected = [leader(r.inner, rivals) or rivals[0] for r in ledger.resamples]
    return LikeForLike(learner, selected, whole[learner])


def _estimate(ledger: Ledger, scores: HeldOutScores | None) -> EstimateJson | None:
    return as_json(estimate(scores, resampling_method(ledger))) if scores else None


def _gain(
    first: HeldOutScores | None, second: HeldOutScores | None, comparisons: int = 1
) -> EstimateJson | None:
    return as_json(difference(first, second, comparisons)) if first and second else None
