"""`fewfold check`."""

import json
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewfold.cli.flags import AsJson, Table, TargetColumn, with_flags
from fewfold.cli.terminal import emit, one_line, show, tell
from fewfold.data.decisions import decision_json, decision_lines, open_stops
from fewfold.data.notice import Notice
from fewfold.errors import InputError, counted, listed, quoted, unpadded
from fewfold.options import Options
from fewfold.options.config import Settings, read_config
from fewfold.options.flags import ASSESSING, CONFIG, READING, ROLES, SEARCHING

if TYPE_CHECKING:
    from fewfold.data.facts import TableFacts
    from fewfold.data.task import Task

Draft = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Draft a study file, with the answers to each question."),
]
_FLAGS = (CONFIG, *ROLES, *READING, *SEARCHING, *ASSESSING)
_MOST_CLASSES = 12


@with_flags(*_FLAGS)
def check(
    data: Table = None,
    target: TargetColumn = None,
    write_config: Draft = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Show how the table was read, and the questions that a study of it would stop for."""
    from fewfold.data.facts import table_facts
    from fewfold.data.loading import examined_tasks
    from fewfold.procedure.scale import unheeded

    if write_config is not None and write_config.exists():
        raise InputError(
            f'--write-config would overwrite "{write_config}". Name another file, or delete it.'
        )
    task, test = examined_tasks(data, target, options)
    facts, notices = (
        table_facts(task),
        (*unheeded(task.notices, options.searching), *(test.notices if test else ())),
    )
    stops, others = open_stops(notices), [n for n in notices if n.severity != "stop"]
    tell(others)
    if write_config is not None:
        _write_draft(write_config, {"data": data, "target": target}, options, stops)
    if as_json:
        found = {
            "decisions": [decision_json(notice) for notice in stops],
            "warnings": [notice.as_json() for notice in others],
        }
        emit(json.dumps({**facts, **found}, indent=2) + "\n")
        return
    lines = [_line(*line) for line in _summary(task, facts, notices) if line[1]]
    show("\n".join(lines + [unpadded(one_line(line)) for line in decision_lines(stops)]))
    if write_config is not None:
        answer = " Answer the questions there, by uncommenting lines." * bool(stops)
        show(f"\nWrote {write_config}.{answer}")


def _write_draft(path: Path, table: Settings, options: Options, stops: Sequence[Notice]) -> None:
    from fewfold.ledger.disk import write_file
    from fewfold.report.study_file import draft

    # What `check` has no use for, such as the seed, is carried over from an earlier file.
    earlier = read_config(options.running.config) if options.running.config else {}
    carried = {key: earlier[key] for key in earlier.keys() - {flag.name for flag in _FLAGS}}
    write_file(path, draft(carried | table | options.changed(), stops, path).encode())


def _line(label: str, text: str) -> str:
    return textwrap.fill(
        one_line(text), 100, initial_indent=f"{label:15}", subsequent_indent=" " * 15
    )


def _summary(task: "Task", facts: "TableFacts", notices: Sequence[Notice]) -> list[tuple[str, str]]:
    from fewfold.studies.text.weights import population_in_words

    weights = facts.get("weights")
    groups = "" if task.groups is None else f" in {counted(task.target.n_units, 'group')}"
    named = f', named by "{task.id_name}"' if task.id_name else ""
    ordered = "" if task.target.time is None else ", with times"
    missing, cells = facts["missing_cells"], facts["rows"] * facts["features"]
    codes = dict.fromkeys(n.code for n in notices if n.severity in ("serious", "warning"))
    stops = len(open_stops(notices))
    return [
        ("Rows", f"{facts['rows']:,}{groups}{named}{ordered}"),
        ("Features", _features(task, facts)),
        (
            "Files",
            ", ".join(
                f'"{file}" {n:,}' for file, n in Counter(task.table.schema.info.file).items()
            ),
        ),
        ("Categorical", quoted(facts["categorical"], 10)),
        ("Missing cells", f"{missing:,} ({100 * missing / cells:.2g}%)" if missing else "none"),
        ("Target", _target(task, facts)),
        ("Classes", _classes(facts["classes"] or {})),
        ("Weights", f'"{weights["column"]}": {population_in_words(weights)}' if weights else ""),
        ("Warnings", ", ".join(codes)),
        ("Questions", f"{stops}, to answer before a study will run" if stops else "none"),
    ]


def _features(task: "Task", facts: "TableFacts") -> str:
    from fewfold.data.reading.values import more_than_two_values

    schema = task.table.schema
    binary = ~more_than_two_values(task.table) & (schema.high > schema.low)
    binary[list(schema.levels)] = False
    binary[list(schema.derived)] = False
    kinds = {"binary": int(binary.sum()), "categorical": len(schema.levels.keys() - schema.derived)}
    kinds |= Counter(f'from "{feature.source}"' for feature in schema.derived.values())
    kinds = {"numeric": facts["features"] - sum(kinds.values()), **kinds}
    parts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    logged = f"; {schema.logged.sum():,} logged" if schema.logged.any() else ""
    for scaling in schema.normalisations:
        parts += f"; {len(scaling.columns):,} scaled to a sum of {scaling.total:,.10g}"
    return f"{facts['features']:,}: {parts}{logged}"


def _target(task: "Task", facts: "TableFacts") -> str:
    from fewfold.studies.text.vocabulary import vocabulary

    details = vocabulary(facts).target_in_check(facts, task.target)
    return f'"{task.target_name}": {facts["task"]}{details}'


def _classes(counts: dict[str, int]) -> str:
    return listed([f'"{label}" {count:,}' for label, count in counts.items()], _MOST_CLASSES)
