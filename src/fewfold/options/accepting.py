"""The codes that --accept knows."""

from collections.abc import Iterable

from fewfold.errors import unknown

# Every stop, and every action that --accept turns off. Enter a new one here.
_CODES = """
absent-counts absent-samples batch-target blank-weights blanked-level borrowed-labels case-variants
class-order competing-risks count-target dates-without-time duplicate-rows empty-feature
event-value few-matched files-disagree identifier late-entry later-outcome looks-censored
looks-like-exposure mangled-ids matched-by-order missing-codes missing-times near-duplicate-rows
numbers-as-text numeric-codes other-scale other-time-zone out-of-range partly-labelled
perfect-separation positive-class row-number-ids row-totals row-weights short-follow-up similar-ids
stray-words subject-id target-copy test-lacks-groups test-not-later test-overlap-groups
test-overlap-ids test-overlap-rows time-order totals-row unmatched-labels unnamed-columns
unsaved-formulas unseen-class unseen-level unweighted-test weights-as-feature wild-target zero-total
"""
STOPS = tuple(_CODES.split())


def check_codes(accept: Iterable[str]) -> None:
    """Refuse a misspelt code, which would otherwise accept nothing, in silence."""
    for code in (str(text).partition(":")[0] for text in accept):
        if code not in STOPS:
            raise unknown("stop", code, STOPS)
