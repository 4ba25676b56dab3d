"""What to do next: a few plain sentences, each tied to a figure in the result."""

from collections.abc import Callable

from fewfold.assessment.signal import CHANCE
from fewfold.errors import listed
from fewfold.studies.result import Advice, Result
from fewfold.studies.text import advice_rules
from fewfold.studies.text.numbers import number
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.wording import (
    delivered_rates,
    evidence_in_words,
    is_serious,
    selection_groups,
    signal_proved,
    skill_in_words,
)

_MOST_ADVICE, _MOST_NAMED = 5, 5
# Under this mean selection rate, new rows replace much of the list: see benchmarks/enough.py.
_UNSTABLE = 0.7
_ASIDES = {"unstable-selection", "suspect-rows", "irrelevant-features"}


def advise(result: Result) -> list[Advice]:
    """The advice, most pressing first. Programs match on the codes, which never change."""
    if nothing_fitted(result):
        message = "Mend the learner's error, and run the study again."
        return [Advice(code="serious-warning", message=message)]
    if None in (result["estimate"], result["signal"], result["diagnostics"]["fit"]):
        return []
    rules = _RULES if signal_proved(result) else _RULES_WITHOUT_SIGNAL
    rules = (("serious-warning", _serious), *rules)
    found = {code: text for code, rule in rules if (text := rule(result))}
    if found.keys() <= _ASIDES:
        found["no-clear-limit"] = advice_rules.nothing_clear(result, after_others=bool(found))
    return [Advice(code=code, message=text) for code, text in found.items()][:_MOST_ADVICE]


def nothing_fitted(result: Result) -> bool:
    """Whether every learner failed, which is no finding about the features."""
    return is_serious(result, "failed-learner")


def _serious(result: Result) -> str | None:
    codes = [w["code"] for w in result["warnings"] if w["severity"] == "serious"]
    # These leave no figure in doubt.
    codes = [code for code in codes if code not in ("constant-model", "test-withheld")]
    if not codes or not result["estimate"]:
        return None
    doubted = f"estimate of {number(result['estimate']['value'])}"
    if all(code.startswith("test-") for code in codes):
        doubted = "score on the test table"
    warnings = "serious warning" if len(codes) == 1 else f"{len(codes)} serious warnings"
    return f"First deal with the {warnings}: until then the {doubted} may not hold on new rows."


def _no_signal(result: Result) -> str | None:
    signal = result["signal"]
    if (
        signal is None
        or signal["verdict"] != "none"
        or advice_rules.flexible(result)
        or advice_rules.selection_costs(result)
    ):
        return None
    if result["sites"]:
        return f"No signal was shown to carry over to a new site: {skill_in_words(result, signal)}."
    beyond = "" if signal["baseline"] == "guessing" else " beyond the target's own past"
    return (
        f"No signal was found{beyond}: {skill_in_words(result, signal)}. Do not read meaning into "
        f"any list. Other features, or many more {vocabulary(result).evidence}, are needed."
    )


def _ranking_only(result: Result) -> str | None:
    """Advice for a model that ranks rows well, though its predictions do not beat guessing.

    A shift between sites or times, or too much confidence, spoils predictions but not order.
    """
    signal, sites = result["signal"], bool(result["sites"])
    if signal is None or signal["skill"]["low" if sites else "value"] > 0:
        return None
    if not (ranking := signal["ranking"]) or ranking["low"] <= CHANCE:
        return None
    words = vocabulary(result)
    start = f"better than chance ({words.ranking} {number(ranking['value'])}), but its "
    start += words.outputs
    if sites:
        return (
            f"The model ranks rows at a new site {start} were not shown to carry over: "
            f"{skill_in_words(result, signal)}. Check them at each new site before use."
        )
    return (
        f"The model ranks rows {start} should not be taken at face value: "
        f"{skill_in_words(result, signal)}."
    )


def _uncertain_signal(result: Result) -> str | None:
    signal = result["signal"]
    if signal is None or signal["verdict"] != "uncertain":
        return None
    hope = "The model may beat guessing"
    hope = hope if result["model"]["features"] else "Some features may beat guessing"
    figures = evidence_in_words(result, signal)
    return f"{hope}, but these rows do not prove it: {figures}. {_settle(result)}"


def _settle(result: Result) -> str:
    if result["sites"]:
        return "More sites would settle it."
    untested = result["p_value"] is None and result["references"]["last_value"] is None
    sharper = ", and --permutations gives a sharper test" * untested
    return f"More {vocabulary(result).evidence} would settle it{sharper}."


def _no_added_value(result: Result) -> str | None:
    added = result["added_value"]
    if added is None or added["verdict"] != "none":
        return None
    return f"No other feature was found to add to the kept ones: {skill_in_words(result, added)}."


def _uncertain_added_value(result: Result) -> str | None:
    added = result["added_value"]
    if added is None or added["verdict"] != "uncertain":
        return None
    return (
        "Other features may add to the kept ones, but these rows do not prove it: "
        f"{evidence_in_words(result, added, True)}. {_settle(result)}"
    )


def _unstable(result: Result) -> str | None:
    """Advice where the choice of features is unstable.

    It uses the rates, as the index is low whenever most features are kept, however firmly.
    """
    rates = delivered_rates(result)
    if not rates or sum(rates.values()) >= _UNSTABLE * len(rates) or _no_added_value(result):
        return None
    firm = selection_groups(result).get("always")
    rest = "No feature was always chosen, so report the list"
    if firm:
        names = f"{listed(firm, _MOST_NAMED)} {'was' if len(firm) == 1 else 'were'}"
        rest = f"Only {names} always chosen, so report the rest"
    return (
        "The choice of features is unstable: other rows would probably replace much of the list. "
        f"{rest} as one of several sets associated with the target, not as its causes."
    )


_Rules = tuple[tuple[str, Callable[[Result], str | None]], ...]
_RULES: _Rules = (
    ("ranking-only", _ranking_only),
    ("no-added-value", _no_added_value),
    ("uncertain-added-value", _uncertain_added_value),
    ("bias", advice_rules.bias),
    ("variance", advice_rules.variance),
    ("other-learner", advice_rules.other_learner),
    ("ceiling", advice_rules.ceiling),
    ("more-rows", advice_rules.more_rows),
    ("better-features", advice_rules.better_features),
    ("selection-costs", advice_rules.selection_costs),
    ("unstable-selection", _unstable),
    ("suspect-rows", advice_rules.suspect_rows),
    ("irrelevant-features", advice_rules.irrelevant_features),
    ("enough-rows", advice_rules.enough_rows),
)
_RULES_WITHOUT_SIGNAL: _Rules = (
    ("no-signal", _no_signal),
    ("selection-costs", advice_rules.selection_costs),
    ("bias", advice_rules.bias),
    ("uncertain-signal", _uncertain_signal),
    ("variance", lambda result: None if _no_signal(result) else advice_rules.variance(result)),
    ("other-learner", advice_rules.other_learner),
    ("unstable-selection", lambda result: None if _no_signal(result) else _unstable(result)),
)
