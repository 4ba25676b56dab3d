"""What report.html may say. It is sent to others, so it names no row, cell, site or path.

Notices quote such things as examples. A quotation stays only if it is known to be the name of a
column, a class or a file, so that a new notice is safe without being entered here.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from pathlib import PureWindowsPath

from fewfold.data.notice import Notice
from fewfold.errors import command_line, quoted
from fewfold.ledger.records import Header
from fewfold.studies.result import Advice, Result

# The least or greatest value of a column is some row's own.
_EXTREME = r'(?<=") was -?\d|longest time is'
_EXAMPLE = re.compile(rf'"(?P<quoted>[^"]*)"|\b(?:rows?|lines?|cell) [A-Z]*\d|{_EXTREME}')
_CLAUSE = re.compile(r"[:.;] |, (?:such as|from|since) | \(")
_ERROR = re.compile(r"(?<= failed with )(?!no score).*", re.DOTALL)
_FEWEST_WORDS, _MOST_LISTED = 4, 3
_NAMING = ("subject-id", "identifier", "free-text")
_COLUMN_OPTIONS = "batch censored_at event expand exposure group site text time weights"
_FILE_OPTIONS = ("join", "labels", "test", "test_join", "test_labels")
_IN_TEST = "in the test table, "
# For the notices that cannot be cut short at their example. The columns go at `{}`.
_GISTS = {
    "class-order": "the labels of the CLS file could be read in two orders.",
    "competing-risks": "several values of the event column count as censored. If one of them "
    "rules the event out, the risks given are too high.",
    "estimator-warning": "your own estimator gave a warning.",
    "event-value": "it is not plain which value of the event column means the event.",
    "files-disagree": "two files give different subjects for one sample.",
    "matched-levels": "read other spellings in {} as the study's levels.",
    "missing-codes": "read a code as a blank in {}.",
    "stray-words": "there are words among the numbers of {}.",
    "subject-id": "rows that share a part of {} are much alike. If they are of one subject, the "
    "estimate is too good.",
    "totals-row": "a row may hold totals, and not data.",
    "unseen-class": "some rows have a label that the study never saw.",
    "unseen-level": "the model never saw some levels of {}.",
    "wild-target": "a value of the target is far from all others, so it can swamp the estimate.",
}


def for_the_reader(result: Result, header: Header) -> tuple[Result, Header]:
    """The study without the examples in its notices, or the ids in its conditions."""
    notices = [Notice.from_json(stored) for stored in result["warnings"]]
    columns = [*header.features.tolist(), *(name for one in notices for name in one.features)]
    known = {*nameable(columns, result, header), *_other_names(result, header)}
    options, vague = dict(header.options), dict[str, str]()
    for name in options.keys() & {"where", "test_where"}:
        conditions = {str(c): _without_ids(str(c), header) for c in _given(header, name)}
        options[name] = list(conditions.values())
        vague |= {command_line([c]): text for c, text in conditions.items() if c != text}

    def safe(notice: Notice) -> Notice:
        message = reduce(lambda text, pair: text.replace(*pair), vague.items(), notice.message)
        return _without_examples(replace(notice, message=message), known)

    # The advice of an earlier release names rows.
    advice = [Advice(code=a["code"], message=safe(Notice(**a)).message) for a in result["advice"]]
    return (
        {**result, "warnings": [safe(notice).as_json() for notice in notices], "advice": advice},
        replace(header, notices=tuple(map(safe, header.notices)), options=options),
    )


def nameable(features: Collection[str], result: Result, header: Header) -> list[str]:
    """These features, less any word of a text or level of a column that is not in the model."""
    made = header.options.get("text") or header.options.get("expand")
    model = set(result["model"]["features"])
    return [name for name in features if name in model or not (made and re.search("[:=]", name))]


def _other_names(result: Result, header: Header) -> Iterator[str]:
    yield from (header.target_name, header.id_name or "", *map(str, header.classes))
    yield from (entry.learner for entry in header.entries)
    yield from (file["name"] for file in result["files"] or ())
    for option in _COLUMN_OPTIONS.split():
        yield from (re.split("[:=]", str(value))[0] for value in _given(header, option))
    for path in (header.source, *(p for option in _FILE_OPTIONS for p in _given(header, option))):
        yield PureWindowsPath(str(path)).name  # It takes either kind of slash.


def _given(header: Header, option: str) -> list[object]:
    value = header.options.get(option, [])
    return list(value) if isinstance(value, list | tuple) else [value]


def _without_examples(notice: Notice, known: Collection[str]) -> Notice:
    """The notice up to the clause that holds its first example."""
    message = _ERROR.sub("an error.", notice.message)
    examples = (found.start() for found in _EXAMPLE.finditer(message) if found[1] not in known)
    first = 0 if notice.code == "estimator-warning" else next(examples, None)
    if first is None:
        return replace(notice, message=message)
    ends = [clause.start() for clause in _CLAUSE.finditer(message, 0, first)]
    opening = message[: ends[-1]] if ends else ""
    # An action must read well after "We", as its own opening does.
    own = notice.severity == "action" or notice.code not in _GISTS
    if own and len(opening.split()) >= _FEWEST_WORDS:
        return replace(notice, message=f"{opening}.")
    gist = _GISTS.get(notice.code, f"noted {notice.code}, which the details describe.")
    columns = quoted([name for name in notice.features if name in known]) or "a column"
    where = _IN_TEST * message.startswith(_IN_TEST)
    return replace(notice, message=where + gist.replace("{}", columns))


def _without_ids(condition: str, header: Header) -> str:
    """`patient!=P17` as `certain values of patient`.

    A column that is no feature may hold ids too, if values are struck from it or listed at length.
    """
    column = re.split("[!<>=]", condition)[0].strip()
    naming = [n for notice in header.notices if notice.code in _NAMING for n in notice.features]
    naming += [str(value).partition(":")[0] for value in _given(header, "group")]
    naming += map(str, (header.id_name, *_given(header, "site")))
    picks = "!=" in condition or condition.count(",") >= _MOST_LISTED
    private = column in naming or (picks and column not in header.features)
    return f"certain values of {column}" if private else condition
