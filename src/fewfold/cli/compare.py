"""`fewfold compare`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import AsJson, with_flags
from fewfold.cli.terminal import emit, show, tell
from fewfold.data.notice import Notice
from fewfold.options import Options
from fewfold.options.flags import METRIC

First = Annotated[Path, typer.Argument(metavar="A", help="A study folder.")]
Second = Annotated[Path, typer.Argument(metavar="B", help="Another, of the same rows and seed.")]


@with_flags(METRIC)
def compare(a: First, b: Second, as_json: AsJson = False, *, options: Options) -> None:
    """Say how much better one study is than another of the same rows."""
    from fewfold.api.compare import compare as compare_studies
    from fewfold.report.outputs import result_json
    from fewfold.studies.text.numbers import ranged
    from fewfold.studies.text.wording import metric_name

    found = compare_studies(a, b, metric=options.searching.metric)
    tell(Notice.from_json(w) for w in found["warnings"])
    if as_json:
        emit(result_json(found))
        return
    metric = metric_name(found["metric"])
    lines = [
        f"A, {a}: {metric} {ranged(found['a'])}",
        f"B, {b}: {metric} {ranged(found['b'])}",
        f"A's advantage on the same held-out rows: {ranged(found['difference'])}",
    ]
    if found["test_difference"]:
        lines.append(f"A's advantage on their test table: {ranged(found['test_difference'])}")
    show("\n".join([*lines, "", textwrap.fill(found["sentence"], 100)]))
