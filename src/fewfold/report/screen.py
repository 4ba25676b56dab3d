"""A study on one screen of plain text."""

import textwrap
from typing import Any

from fewfold.errors import counted

_MOST_NAMES = 20


def screen(result: dict[str, Any]) -> str:
    model, references = result["model"], result["references"]
    names = model["features"]
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    params = ", ".join(f"{name} {value}" for name, value in model["params"].items())
    lines = [
        ("Table", f"{counted(result['rows'], 'row')}, {counted(result['features'], 'feature')}"),
        ("Features", f"{len(names):,}: {', '.join(names[:_MOST_NAMES])}{more}"),
        ("Model", f"{model['selector']} + {model['learner']} ({params})"),
        (result["metric"], _estimate(result["estimate"])),
        ("Baseline", _estimate(references["baseline"])),
        ("All features", _estimate(references["all_features"])),
    ]
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=f"{label:14}", subsequent_indent=" " * 14)
        for label, text in lines
    )


def _estimate(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return "not estimated"
    return "{value:.3g} (95% interval {low:.3g} to {high:.3g})".format(**estimate)
