"""How many features are enough? A test of non-inferiority on the paired losses by size.

"Not shown to be worse" is no answer, since few rows show nothing. A size is enough only if the
upper limit of its loss is within a margin. Sizes are tested downwards from the delivered one, and
the first failure ends the testing, so trying many costs no confidence.

Those losses are of each split's own panel. The panel that all rows give is the one to be used, so
its own loss must be within the margin too: see panels.py. Where it is not, the next size is tried.
"""

from collections.abc import Mapping
from itertools import takewhile
from math import inf
from typing import Literal, TypeAlias, TypedDict

from fewfold.assessment.estimate import EstimateJson
from fewfold.errors import counted
from fewfold.ledger.records import Header
from fewfold.procedure.specification import Constraint

Verdict: TypeAlias = Literal["enough", "no_fewer", "cannot_tell", "no_gain", "fixed"]

_MARGIN_SHARE = 0.1


class Enough(TypedDict):
    """The verdict on how many features are enough.

    size: the fewest features shown to be enough; None unless that is the verdict.
    margin: the loss that counts as none, a tenth of the gain over no feature (or the kept ones).
    too_few: the largest size up to which every size tried is shown to be worse.
    unchecked: a size that would be enough, but whose own panel has not been scored.
    """

    verdict: Verdict
    size: int | None
    margin: float | None
    too_few: int | None
    unchecked: int | None
    sentence: str


def enough_features(
    header: Header,
    losses: Mapping[int, EstimateJson | None],
    panels: Mapping[int, EstimateJson | None],
    delivered: int,
    least_gain: float,
) -> Enough | None:
    """The verdict, from each size's paired loss. None if the smallest size's is unknown.

    panels: the loss of the panel chosen on all rows, at the sizes where that was measured.
    least_gain: that over the hardest baseline, so that a reference's bad luck widens no margin.
    """
    kept = len(header.keep)
    if (gain := losses.get(kept)) is None:
        return None
    reference = "the kept features alone" if kept else "a model without features"
    if header.constraint != Constraint():
        return _without_margin(
            "fixed",
            "The model or its size was fixed by hand, so each size is compared with that choice, "
            "which does not say how many features are enough.",
        )
    if gain["low"] <= 0 or delivered == kept:
        reason = (
            f"by the study's metric, they do not show that the model beats {reference}"
            if delivered > kept
            else f"the search chose {reference}"
        )
        return _without_margin(
            "no_gain", f"These rows cannot tell how many features are enough: {reason}."
        )
    if delivered > kept + 1 and not any(kept < n < delivered and losses[n] for n in losses):
        return _without_margin(
            "cannot_tell", "No smaller subset was scored, so fewer features may or may not do."
        )
    margin = _MARGIN_SHARE * max(min(gain["value"], least_gain), 0.0)
    known = {n: loss for n, loss in sorted(losses.items()) if loss and n <= delivered}
    passed = list(takewhile(lambda n: known[n]["high"] <= margin, reversed(known)))
    worse = list(takewhile(lambda n: known[n]["low"] > 0, known))
    doubtful = next((n for n in known if n > worse[-1] and n < delivered), None)
    score = "the score"
    answer: Enough = {
        "verdict": "no_fewer",
        "size": None,
        "margin": margin,
        "too_few": worse[-1],
        "unchecked": None,
        "sentence": "",
    }
    smaller = [n for n in reversed(passed) if n < delivered]
    limits = {n: loss["high"] if loss else inf for n, loss in panels.items()}
    size = next((n for n in smaller if limits.get(n, 0) <= margin), None)
    if size is not None and size not in panels:
        answer["verdict"], answer["unchecked"] = "cannot_tell", size
        answer["sentence"] = (
            f"{counted(size, 'feature')} may be enough, but this study did not check the panel "
            "that it gives at that size. Run the study again to have that checked."
        )
    elif size is not None:
        limit = _figure(max(known[size]["high"], limits[size], 0))
        answer["verdict"], answer["size"] = "enough", size
        answer["sentence"] = (
            f"{counted(size, 'feature')} {'is' if size == 1 else 'are'} enough: with 95% "
            f"confidence, {score} is then at most {limit} worse than with {delivered:,}. That is "
            f"under a tenth of the gain over {reference}."
        )
    elif smaller:
        own = panels[smaller[0]]
        scored = f"could be up to {_signed(own['high'])}" if own else "could not be scored"
        answer["verdict"] = "cannot_tell"
        answer["sentence"] = (
            f"Fewer than {delivered:,} features were not shown to be enough. With {smaller[0]}, "
            f"the search did well on held-out rows, but its final list {scored}."
        )
    elif delivered == kept + 1:
        answer["sentence"] = f"No fewer will do: the score was worse for {reference}."
    elif doubtful is None:
        answer["sentence"] = (
            f"With fewer than {counted(delivered, 'feature')}, {score} was worse at "
            "every size tried."
        )
    else:
        loss = known[doubtful]
        answer["verdict"] = "cannot_tell"
        answer["sentence"] = (
            f"These rows cannot tell whether fewer than {delivered:,} features are enough: with "
            f"{doubtful}, {score} could be from {_signed(loss['high'])} to {_signed(loss['low'])}."
        )
    return answer


def _without_margin(verdict: Verdict, sentence: str) -> Enough:
    return {
        "verdict": verdict,
        "size": None,
        "margin": None,
        "too_few": None,
        "unchecked": None,
        "sentence": sentence,
    }


def _signed(loss: float) -> str:
    return f"{_figure(abs(loss))} {'worse' if loss > 0 else 'better'}"


def _figure(value: float) -> str:
    """Two significant digits, with 1,200 and not 1.2e+03."""
    return f"{float(f'{value:.2g}'):,.12g}"
