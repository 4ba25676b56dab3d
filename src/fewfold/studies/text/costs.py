"""What the panel costs, and what each bundle adds, in words."""

from collections.abc import Iterator
from itertools import groupby

from fewfold.errors import listed
from fewfold.ledger.records import Header
from fewfold.procedure.spending import money
from fewfold.studies.result import Result
from fewfold.studies.text.numbers import bracketed, ranged, rounded
from fewfold.studies.text.wording import measure_name, the

_MOST_NAMED = 6


def over_budget(result: Result) -> bool:
    """Whether there is a budget, and all features together would break it."""
    cost = result["cost"]
    if cost is None or cost["budget"] is None:
        return False
    return (cost["all_features"] or 0) > cost["budget"]


def cost_in_words(result: Result) -> str:
    """`14 of the budget of 15: lipids 10, CRP 4. All features would cost 60.`"""
    cost = result["cost"]
    assert cost is not None
    bought = cost["bundles"]
    if cost["panel"] is None:
        unpriced = [one["name"] for one in bought if one["cost"] is None]
        known = sum(one["cost"] or 0 for one in bought)
        return (
            f"at least {money(known)}, since no cost was given for {listed(unpriced, _MOST_NAMED)}."
        )
    text = money(cost["panel"])
    if cost["budget"] is not None:
        text += f" of the budget of {money(cost['budget'])}"
    if paid := [f"{one['name']} ({money(one['cost'])})" for one in bought if one["cost"]]:
        text += f", for {listed(paid, _MOST_NAMED)}"
    if (cost["all_features"] or 0) > cost["panel"]:
        text += f". All features would cost {money(cost['all_features'] or 0)}"
    return f"{text}."


def cheaper_in_words(result: Result) -> str:
    """`The RMSE would be 2.1 with a budget of 4, 1.7 with 8.` Empty without a curve."""
    points = result["cost"]["curve"][:-1] if result["cost"] else []
    scores = [(rounded(p["estimate"]), p["budget"] or 0) for p in points if p["estimate"]]
    steps = (next(same) for _, same in groupby(scores, key=lambda score: score[0]))
    parts = [
        f"{score} with {'a budget of ' * (not at)}{money(budget)}"
        for at, (score, budget) in enumerate(steps)
    ]
    return f"The {measure_name(result)} would be {', '.join(parts)}." if parts else ""


def bundles_in_words(result: Result) -> str:
    """Which bundles improve the score beyond the others, and which were not shown to."""
    rows = result["bundles"] or []
    texts = []
    if adding := [row for row in rows if row["adds"]]:
        gains = listed(
            [f"{row['name']} by {bracketed(row['gain'])}" for row in adding], len(adding)
        )
        texts.append(f"Given the rest, these improve {the(measure_name(result))}: {gains}.")
    if others := [row["name"] for row in rows if row["gain"] and not row["adds"]]:
        one = len(others) == 1
        texts.append(
            f"Not shown to add to the rest, though {'it' if one else 'each'} may predict by "
            f"itself: {listed(others, len(others))}."
        )
    return " ".join(texts) or "The bundles could not be compared."


def budget_methods(result: Result, header: Header) -> Iterator[str]:
    if (cost := result["cost"]) and cost["budget"] is not None:
        frugal = "size_rule" not in header.options and "size" not in header.options
        bundled = ", with each bundle of features paid for once" * any(header.info.bundle)
        yield f"No panel could cost more than {money(cost['budget'])}{bundled}."
        yield (
            "Selection went by gain per unit of cost, from several starts and with exchanges"
            + ", and the margin for a smaller panel was a quarter as wide" * frugal
            + "."
        )


def bundle_methods(result: Result, header: Header) -> Iterator[str]:
    if rows := [row for row in result["bundles"] or () if row["gain"]]:
        left_out = "bundle of features" if any(header.info.bundle) else "table"
        yield (
            f"We also repeated all steps without each {left_out} in turn, on one round of the same "
            "splits" + ", with simultaneous intervals (Bonferroni)" * (len(rows) > 1) + "."
        )


def cost_findings(result: Result, header: Header) -> Iterator[str]:
    if (cost := result["cost"]) and cost["panel"] is not None and result["model"]["features"]:
        yield f"The model's features cost {money(cost['panel'])} together."
    if rows := [row for row in result["bundles"] or () if row["gain"]]:
        gains = "; ".join(f"{row['name']}, {ranged(row['gain'])}" for row in rows)
        yield f"Given the rest, each source's gain in {measure_name(result)} was: {gains}."
