"""Join the files of new rows, with the names that the study gave to their columns."""

from collections.abc import Sequence
from dataclasses import replace

from fewfold.data.feature_info import SourceFile
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.merging import renamed
from fewfold.data.io.reshaping import Narrowing
from fewfold.data.notice import Notice
from fewfold.data.reading.files import NO_NAME
from fewfold.data.reading.identifiers import words_of
from fewfold.data.reading.joining import Further, disagreement, read_further, side_by_side
from fewfold.data.table import Schema
from fewfold.errors import InputError, quoted
from fewfold.options import Reading


def with_bare_names(wanted: ExpectedColumns, schema: Schema) -> ExpectedColumns:
    """With `NAME` beside each `FILE:NAME`, since that is what the file itself calls the column."""
    starts = [f"{file.name}:" for file in schema.info.files]

    def widened(names: frozenset[str]) -> frozenset[str]:
        return names.union(name.removeprefix(start) for start in starts for name in names)

    return replace(wanted, expected=widened(wanted.expected), as_text=widened(wanted.as_text))


def with_new_files(
    frame: Frame,
    reading: Reading,
    wanted: ExpectedColumns,
    narrow: Narrowing,
    schema: Schema,
    id_name: str | None,
    blanks: bool,
) -> Frame:
    """New rows with the columns of --join. Any of the study's files may be the first.

    blanks: whether a sample that a file lacks gets blanks there, or is left out.
    """
    files = schema.info.files
    if files and id_name and frame.id_name and id_name not in frame.positions:
        frame = renamed(frame, {frame.id_name: id_name})
    others: list[Further] = []
    if reading.join is not None:
        sought = with_bare_names(wanted, schema)
        asked = id_name if id_name in frame.positions else None
        frame, others = read_further(frame, reading, sought, narrow, asked)
    frames = [frame, *(other.frame for other in others)]
    needed = wanted.expected | wanted.as_text
    frames = _named_as_in_study(frames, files, needed, set(schema.columns()))
    frame, seen, used = frames[0], set(frames[0].names), []
    for other, own in zip(others, frames[1:], strict=True):
        if needed.isdisjoint(own.names):
            message = f'the model needs nothing from "{own.file}".'
            frame = frame.noting(Notice("joined", message, severity="note"))
            continue
        idle = seen.intersection(own.names) - needed
        used.append(replace(other, frame=renamed(own, dict.fromkeys(idle))))
        seen.update(own.names)
    if not used:
        return frame
    frame, apart = side_by_side(frame, used, needed, blanks)
    for names in apart.values():
        raise InputError(f"{disagreement(frame, names)} Keep that column in one file only.")
    return frame


def _named_as_in_study(
    frames: list[Frame], files: Sequence[SourceFile], needed: frozenset[str], features: set[str]
) -> list[Frame]:
    """The frames with `FILE:NAME` for each needed column whose name the study's files shared."""
    present = {name for frame in frames for name in frame.names}
    shared = {
        file.name: {n.removeprefix(start): n for n in needed - present if n.startswith(start)}
        for file in files
        for start in [f"{file.name}:"]
    }
    if not any(shared.values()):
        return frames
    known = _recognised(frames, files)
    for frame, name in zip(frames, known, strict=True):
        for file in (file.name for file in files if name is None and file.name not in known):
            used = [old for old, new in shared[file].items() if new in features]
            if doubtful := sorted(frame.positions.keys() & used):
                raise InputError(
                    f"several of the study's files had {quoted(doubtful[:1])}, and it is not "
                    f'plain which of {quoted(file.name for file in files)} "{frame.file}" stands '
                    f"for. Say so after its path, as in FILE:name={file}, or call the column "
                    f'"{shared[file][doubtful[0]]}".'
                )
    return [
        frame if name is None else renamed(frame, {**shared[name]})
        for frame, name in zip(frames, known, strict=True)
    ]


def _recognised(frames: list[Frame], files: Sequence[SourceFile]) -> list[str | None]:
    """Which of the study's files each one stands for, by its columns or else by its name."""
    names, given = [file.name for file in files], [frame.file for frame in frames]
    # A number, or the name of any data frame, tells files apart only if all are given again.
    numbered = {name for name in names if name.endswith("_1") and f"{name[:-1]}2" in names}
    stems = (NO_NAME, *(name[:-1] for name in numbered))
    found: list[str | None] = []
    for frame in frames:
        words = f" {words_of(frame.file)} "
        by_columns = [f.name for f in files if not frame.positions.keys().isdisjoint(f.typical)]
        by_name = [name for name in names if f" {words_of(name)} " in words]
        if frame.file in names:
            by_name = [frame.file]
        if frame.file.startswith(stems) and not frame.named and given != names:
            by_name = []
        tried = (by_name, by_columns) if frame.named else (by_columns, by_name)
        found.append(next((one[0] for one in tried if len(one) == 1), None))
    left = [name for name in names if name not in found]
    if len(left) == found.count(None) == 1:
        found[found.index(None)] = left[0]
    return [name if found.count(name) == 1 else None for name in found]
