"""Features as a reader meets them: each name with its label, and the file that it came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fewfold.data.feature_info import FeatureInfo, FeatureInfoJson
from fewfold.errors import listed
from fewfold.ledger.records import Ledger
from fewfold.studies.text.wording import shortened

_LONGEST_LABEL, _SHORTEST_NAME = 60, 9
# A figure names no more of a selector's ranking than this.
_MOST_RANKED = 20
# So that labels add hardly a line to the summary.
_LONGEST_LIST = 200


def feature_info(ledger: Ledger, result: Mapping[str, Any]) -> dict[str, FeatureInfoJson] | None:
    """The facts of each feature that `result` or a figure names; None if there are none."""
    header = ledger.header
    if header.info == FeatureInfo():
        return None
    named = set(_texts(result))
    for path in ledger.final.paths.values():
        named.update(header.features[path.ranking[:_MOST_RANKED]].tolist())
    names = header.features.tolist()
    return {name: header.info.of(j) for j, name in enumerate(names) if name in named}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def fact(name: str, result: Mapping[str, Any], key: str) -> Any:
    """A feature's `file`, `label`, `bundle` or `cost`, or None."""
    return (result.get("feature_info") or {}).get(name, {}).get(key)


def labelled(name: str, result: Mapping[str, Any], most: int | None = None) -> str:
    """`M4 (1-Methylnicotinamide)`, as plain text. For a figure, `most` limits each of the two."""
    if not (label := fact(name, result, "label")):
        return name if most is None else shortened(name, most)
    if most is None:
        return f"{name} ({shortened(label, _LONGEST_LABEL)})"
    label = shortened(label, most)
    return f"{shortened(name, max(most - len(label), _SHORTEST_NAME))} ({label})"


def labelled_list(names: Sequence[str], result: Mapping[str, Any], most: int) -> str:
    """The first features with their labels, and how many more there are."""
    shown = [labelled(name, result) for name in names[:most]]
    any_label = shown != list(names[:most])
    while any_label and len(shown) > 1 and len("".join(shown)) > _LONGEST_LIST:
        shown.pop()
    return listed([*shown, *names[len(shown) :]], len(shown))


def by_file(names: Iterable[str], result: Mapping[str, Any]) -> str:
    """`3 from proteins, 1 from genes, none from lipids`; empty for a study of one file."""
    counts = Counter(fact(name, result, "file") for name in names)
    files = sorted((file["name"] for file in result.get("files") or ()), key=lambda f: -counts[f])
    return ", ".join(f"{counts[file] or 'none'} from {file}" for file in files)


def with_facts(
    columns: Mapping[str, Sequence[Any]], info: FeatureInfo, names: Iterable[str]
) -> dict[str, Sequence[Any]]:
    """A table of features with each one's label and file after it. `info` is that of `names`."""
    facts = {key: own for key, own in (("label", info.label), ("file", info.file)) if own}
    at = {name: j for j, name in enumerate(names)} if facts else {}
    table: dict[str, Sequence[Any]] = {}
    for heading, cells in columns.items():
        table[heading] = cells
        for key, own in facts.items() if heading == "feature" else ():
            table[key] = [own[at[name]] if name in at else None for name in cells]
    return table
