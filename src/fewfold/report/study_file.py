"""Write study files: the one that reproduces a study, and the draft of `check`."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fewfold.data.notice import Notice
from fewfold.errors import command_line
from fewfold.ledger.disk import same_file
from fewfold.ledger.records import Header
from fewfold.options.config import ANSWER, PythonObject, comment, from_words, toml_lines

STUDY_FILE = "study.toml"
_OBJECT = re.compile(r"<(\w+)>")


def study_file(header: Header, folder: Path, config: Any = None) -> Iterator[tuple[str, str]]:
    """The name and text of the folder's study file, unless that is the `config` being run.

    It is not rebuilt with the report, since the project may have been moved as a whole.
    """
    running_it = config is not None and same_file(Path(config).expanduser(), folder / STUDY_FILE)
    if header.directory is not None and not running_it:
        yield STUDY_FILE, _reproducing(header, folder, Path(header.directory))


def _reproducing(header: Header, folder: Path, start: Path) -> str:
    """The file names no `out`, so that running it leaves the folder alone."""
    target = PythonObject("values") if header.target_as_values else header.target_name
    data = PythonObject("table") if header.source is None else header.source
    settings = {name: _held(value) for name, value in header.options.items()}
    settings |= {"data": data, "target": target, "seed": header.seed}
    lines = [f"# A study made by fewfold {header.versions['fewfold']}. To run it again:"]
    if lost := [name for name, value in settings.items() if isinstance(value, PythonObject)]:
        again = ", ".join(f"{name}=..." for name in lost)
        lines.append(f'#   fewfold.study(config="{STUDY_FILE}", {again})')
        lines.append("# A file cannot hold Python objects, so give those again.")
    elif any(notice.code == "chosen-point" for notice in header.notices):
        lines += _choosing(header, settings.pop("size", None))
    else:
        lines.append(f"#   fewfold study --config {STUDY_FILE} --out DIR")
    return "\n".join([*lines, *toml_lines(settings, folder, start), ""])


def _choosing(header: Header, size: int | None) -> Iterator[str]:
    words = [] if size is None else ["--size", str(size)]
    if header.contender is not None:
        entry = header.entries[header.contender]
        words += ["--contender", f"{entry.selector}+{entry.learner}"]
    words = words or ["--budget", str(header.options["budget"])]
    yield f"#   fewfold study --config {STUDY_FILE} --out SEARCH"
    yield f"#   fewfold choose SEARCH --config {STUDY_FILE} {command_line(words)} --out DIR"
    yield "# This model was picked by hand, so the first command alone may deliver another."


def _held(value: Any) -> Any:
    """An option as the header has it, where an object shows as its kind in angle brackets."""
    if isinstance(value, list | tuple):
        return next((item for item in map(_held, value) if isinstance(item, PythonObject)), value)
    return PythonObject(found[1]) if (found := _OBJECT.fullmatch(str(value))) else value


def draft(settings: Mapping[str, Any], stops: Sequence[Notice], path: Path) -> str:
    """The settings so far, and each open question with its answers as lines to uncomment."""
    home, here = path.parent, Path.cwd()
    run = command_line(["fewfold", "study", "--config", path.name, "--out", "DIR"])
    lines = _prose(f"Run this study with: {run}")
    lines += toml_lines(settings, home, here)
    if stops:
        lines += [
            "",
            *_prose('Answer each question: remove the "# " from the lines of one answer.'),
        ]
    for number, notice in enumerate(stops, 1):
        lines += ["", f"[[{ANSWER}]]", *_prose(f"{number}. {notice.message}")]
        for remedy in notice.remedies:
            lines += _prose(f"If {remedy.when}{':' if remedy.options else '.'}")
            lines += (f"# {line}" for line in toml_lines(from_words(remedy.options), home, here))
    return "\n".join([*lines, ""])


def _prose(text: str) -> list[str]:
    return textwrap.wrap(comment(text), 100, initial_indent="## ", subsequent_indent="##    ")
