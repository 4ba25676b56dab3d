"""Put the columns of several frames side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from fewfold.arrays import Array, Ints
from fewfold.data.io.frame import Frame, Words
from fewfold.data.io.limits import within_shape
from fewfold.data.table import Matrix, as_matrix, blocks, dense_block


def merged(frames: Sequence[Frame], rows: Sequence[Ints], sparse: bool) -> Frame:
    """The first frame with the columns of all, whose names must differ.

    rows: for each frame, the row of its matrices that goes beside each row of the first's. A row
        of -1 gives blanks, except in a `sparse` result, where it must not be in use.
    """
    slots, numbers, texts = [], 0, 0
    for frame in frames:
        slots.append(np.where(frame.slots >= 0, frame.slots + numbers, frame.slots - texts))
        numbers, texts = numbers + frame.numbers.shape[1], texts + frame.codes.shape[1]
    codes, words = _texts(frames, rows)
    return replace(
        frames[0],
        names=tuple(name for frame in frames for name in frame.names),
        slots=np.concatenate(slots),
        numbers=_sparse(frames, rows) if sparse else _dense(frames, rows, numbers),
        codes=codes,
        words=words,
        declared=frozenset().union(*(frame.declared for frame in frames)),
        annotations=frozenset().union(*(frame.annotations for frame in frames)),
        repeated=frozenset().union(*(frame.repeated for frame in frames)),
        types={name: kind for frame in frames for name, kind in frame.types.items()},
        events={name: event for frame in frames for name, event in frame.events.items()},
        value_labels={name: own for frame in frames for name, own in frame.value_labels.items()},
    )


def renamed(frame: Frame, new: dict[str, str | None]) -> Frame:
    """The frame with new names for some columns, and without those whose new name is None."""
    if not new:
        return frame
    name_of = {old: name for old in frame.names if (name := new.get(old, old)) is not None}
    return replace(
        frame,
        names=tuple(name_of.values()),
        slots=frame.slots[[old in name_of for old in frame.names]],
        id_name=name_of.get(frame.id_name or ""),
        declared=frozenset(name_of[old] for old in frame.declared if old in name_of),
        annotations=frozenset(name_of[old] for old in frame.annotations if old in name_of),
        repeated=frozenset(name_of[old] for old in frame.repeated if old in name_of),
        types={name_of[old]: kind for old, kind in frame.types.items() if old in name_of},
        events={name_of[old]: event for old, event in frame.events.items() if old in name_of},
        value_labels={name_of[o]: own for o, own in frame.value_labels.items() if o in name_of},
    )


def _dense(frames: Sequence[Frame], rows: Sequence[Ints], width: int) -> Matrix:
    within_shape(len(rows[0]), width)
    numbers, start = np.empty((len(rows[0]), width)), 0
    for frame, own in zip(frames, rows, strict=True):
        part = numbers[:, start : start + frame.numbers.shape[1]]
        for block in blocks(len(own), 8 * part.shape[1]):
            part[block] = dense_block(frame.numbers, own[block])
        part[own < 0] = np.nan
        start += part.shape[1]
    return numbers


def _sparse(frames: Sequence[Frame], rows: Sequence[Ints]) -> Matrix:
    parts = [csr_array(frame.numbers)[own] for frame, own in zip(frames, rows, strict=True)]
    return as_matrix(hstack(parts, format="csr"))


def _texts(frames: Sequence[Frame], rows: Sequence[Ints]) -> tuple[Array, Words]:
    """The text columns' codes, among the distinct words of all. The empty word stays first."""
    words = pa.concat_arrays([frame.words for frame in frames]).dictionary_encode()
    recode, parts, start = words.indices.to_numpy(), [], 0
    for frame, own in zip(frames, rows, strict=True):
        parts.append(np.where(own[:, None] < 0, 0, recode[start:][frame.codes[own]]))
        start += len(frame.words)
    return np.hstack(parts).astype(np.int32), words.dictionary
