"""What the columns of a follow-up are called. All but `CONTACT_NAME` match `words_of` a name."""

import re

from fewfold.data.reading.identifiers import words_of

_END = "os|dfs|pfs|rfs|efs|dss|dmfs|pfi|dfi|surv(ival)?|death|relapse|recurrence|progression|event"
_UNIT = "time|days?|weeks?|months?|years?|yrs?"
TIME_NAME = re.compile(
    rf"(overall|fu|[a-z]{{1,3}}|follow ?up|{_END})? ?time( ({_UNIT}))?|tte|aval|"
    rf"follow ?up( ({_UNIT}))?|(overall |fu ?)?({_END}|fu) ?({_UNIT})|"
    rf"({_UNIT}) to ({_END}|last (follow ?up|contact))"
)
# These name an outcome by themselves. A bare "status" does so only beside a time.
OUTCOME_NAME = re.compile(
    rf"(vital|fu|overall survival|{_END}) ?(stat|status|event)|cens|cnsr|censor(ed|ing)?|"
    rf"dead|died|deceased|death"
)
EVENT_NAME = re.compile(rf"{OUTCOME_NAME.pattern}|({_END}) ?cens\w*|stat|status|recur|{_END}")
_ENTRY = "entry|enter|entered|start|begin|enrol+(ment)?|recruitment|inclusion|truncation"
ENTRY_NAME = re.compile(
    rf"((age|t|{_UNIT}|left|late|delayed|study) ?(at |of |to )?)?({_ENTRY})( ?(age|{_UNIT}))*|"
    r"(t|time) ?0"
)
CONTACT_NAME = re.compile(r"(?i)follow|contact|cens|last.*(seen|visit|alive)|(^|[\W_])fu($|[\W_])")


def names_follow_up(name: str) -> bool:
    """Whether a column of this name could hold a follow-up's time, or how it ended."""
    words = words_of(name)
    return bool(
        TIME_NAME.fullmatch(words) or EVENT_NAME.fullmatch(words) or CONTACT_NAME.search(name)
    )
