"""Associations and claims in the screen's and the methods paragraph's words."""

from collections.abc import Iterator

from fewfold.citations import Paper
from fewfold.errors import counted, listed
from fewfold.ledger.records import Header
from fewfold.studies.result import Result
from fewfold.studies.text.labels import labelled_list
from fewfold.studies.text.vocabulary import vocabulary

_MOST_NAMES = 6
_DOUBTS = {
    "chains-disagree": " Two runs of the sampler disagreed, so check with another --seed.",
    "slots-full": " So many features seem to matter that the list may be incomplete.",
}
# By the codes that a study stored, since those of an earlier release made none of these allowances.
_ALLOWANCES = {
    "unequal-variances": " Where variances could differ, a p-value was the larger of the usual one "
    "and one from robust (HC3) errors{clustered}.",
    "quasi-poisson": " To allow for overdispersion, each p-value was the larger of two from the "
    "likelihood ratio, scaled by Pearson's dispersion and by robust (HC3) errors{clustered}.",
    "weighted-tests": " The models were weighted, and their errors allowed for the weights.",
    "missing-covariates": " Samples with a missing covariate were left out.",
    "extreme-cells": " For these tests, outliers were winsorised.",
    "tested-on-ranks": " Long-tailed variables were tested by their normal scores.",
    "dependent-rows": " Degrees of freedom were reduced for autocorrelation by Bartlett's formula.",
}

PAPERS = (
    Paper(
        "Benjamini and Hochberg 1995",
        "Controlling the false discovery rate: a practical and powerful approach to multiple "
        "testing. Journal of the Royal Statistical Society B.",
    ),
)


def backing(result: Result) -> str:
    """Which of the model's features the claims back."""
    assert result["claims"] is not None
    found, rate = result["claims"], f"at a false-discovery rate of {result['claims']['fdr']:g}"
    alone = [name for name, how in found["backed"].items() if how == "alone"]
    in_sets = [name for name in found["backed"] if name not in alone]
    if not found["claims"]:
        return f"No feature can be claimed to carry signal of its own {rate}, as is common."
    if not found["backed"]:
        return f"{counted(len(found['claims']), 'claim')} {rate}, on features outside the model."
    own, shared = (labelled_list(names, result, _MOST_NAMES) for names in (alone, in_sets))
    doubts = "".join(_DOUBTS.get(warning["code"], "") for warning in found["warnings"])
    if not alone:
        return (
            "Claimed only in a set of similar features, of which at least one carries signal, "
            f"{rate}: {shared}.{doubts}"
        )
    sets = f" Claimed only in a set of similar features: {shared}." * bool(in_sets)
    whose = "its" if len(alone) == 1 else "their"
    return f"Claimed to carry signal of {whose} own {rate}: {own}.{sets}{doubts}"


def method(result: Result, header: Header) -> Iterator[str]:
    tests, claims = result["associations"], result["claims"]
    if tests and not tests["reason"]:
        model = vocabulary(result).association_model
        given = f", with {listed(tests['covariates'], 20)} as covariates" * bool(
            tests["covariates"]
        )
        compared = {"rows": "", "group means": " of group means", "within groups": " within groups"}
        codes = {w["code"] for w in tests["warnings"] if w["severity"] != "warning"}
        grouped = header.target.shares_units and tests["compared"] != "group means"
        allowances = "".join(words for code, words in _ALLOWANCES.items() if code in codes)
        yield (
            f"Separately, each feature was tested in a {model}{compared[tests['compared']]}"
            f"{given}, at a false-discovery rate of {tests['fdr']:g} (Benjamini and Hochberg 1995)."
            + allowances.format(clustered=", clustered by group" * grouped)
        )
    if claims and not claims["reason"]:
        yield (
            "A feature or correlated set was credited with signal of its own given an inclusion "
            f"probability of {1 - claims['fdr']:g} or more in a sparse Bayesian linear model"
            f"{' with the same covariates' * bool(claims['covariates'])}"
            f"{vocabulary(result).claims_response}, confirmed without assuming normal errors."
        )


def findings(result: Result, header: Header) -> Iterator[str]:
    tests, claims = result["associations"], result["claims"]
    if tests and not tests["reason"]:
        yield (
            f"Tested singly, {tests['discoveries']:,} of {counted(tests['tested'], 'feature')} "
            f"passed a false-discovery rate of {tests['fdr']:g}."
        )
    if claims and not claims["reason"]:
        found = counted(len(claims["claims"]), "feature or set", "features or sets")
        found = found if claims["claims"] else "no feature"
        yield f"Signal of its own could be claimed for {found}."
