"""What the screen, the report and the methods text say about sampling weights."""

from collections.abc import Iterator

from fewfold.citations import Paper
from fewfold.data.facts import Population, TableFacts
from fewfold.data.notice import Notice
from fewfold.errors import listed

PAPERS = (Paper("Kish 1965", "Survey Sampling. Wiley."),)
_MOST_CLASSES = 4


def _effective_rows(found: Population) -> str:
    rows = float(f"{found['effective_rows']:.2g}")
    return f"about {rows:,.0f}"


def population_in_words(found: Population) -> str:
    """`No 88.8%, Yes 11.2%; worth about 2,400 rows of equal weight`."""
    shares = [f"{name} {100 * share:.3g}%" for name, share in (found["shares"] or {}).items()]
    worth = f"worth {_effective_rows(found)} rows of equal weight"
    return f"{listed(shares, _MOST_CLASSES)}; {worth}" if shares else worth


def weights_in_words(facts: TableFacts) -> str:
    """A sentence on the weights, or nothing."""
    if not (found := facts.get("weights")):
        return ""
    return (
        f'The model and its scores are for the population, by the weights in "{found["column"]}" '
        f"({population_in_words(found)})."
    )


def weights_notices(facts: TableFacts) -> Iterator[Notice]:
    if "weights" in facts:
        left_out = ["claims", *["the Bayes error", "the classes' markers"] * bool(facts["classes"])]
        yield Notice(
            "weights",
            "fits, scores, curves and tests count each row by its weight. Numbers of rows, and "
            "lists and plots of single rows, are of the table as it is. These cannot take "
            f"weights, and are left out: {', '.join(left_out)} and the comparison with AdaBoost.",
            severity="note",
        )


def weights_methods(facts: TableFacts) -> Iterator[str]:
    if found := facts.get("weights"):
        yield (
            f"Samples were weighted by {found['column']} in every step, so the results describe "
            f"the population. The effective sample size was {_effective_rows(found)} (Kish 1965). "
            "Intervals allow for the unequal weights, but not for the strata of a survey."
        )
