"""The words of `data.reading.words` in ONNX.

Standard ONNX cannot cut text, and a pattern for each word takes 6 ms and 200 kB to load. So the
text is cut once, by onnxruntime's own tokeniser, and its words are looked up.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from onnx import TensorProto, helper

from fewfold.data.reading.words import folded, lowered, word_pattern
from fewfold.data.table import Derived
from fewfold.export.onnx.graph import Tensor

_CHARACTERS = 0x40000  # No word has a later one.
_RUN = 64  # RE2 limits a repeat's count, so a longer one is written as several of these.
_DOT, _OTHER = "\u0307", "?"


def holding(texts: Tensor, phrases: Sequence[Derived]) -> Tensor:
    """(rows, phrases): 1 where the text holds that word, or that pair of words."""
    folds = phrases[0].folded
    spelt = [tuple(_fold(folds)(phrase.value).split(" ")) for phrase in phrases]
    codes = {word: at for at, word in enumerate(sorted({w for one in spelt for w in one}), 1)}
    pool = {one: at for at, one in enumerate(sorted(set(spelt), key=lambda one: (len(one), one)))}
    counts = _coded(texts, codes, folds).op(
        "TfIdfVectorizer",
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        pool_int64s=[codes[word] for one in pool for word in one],
        ngram_counts=[0, sum(len(one) == 1 for one in pool)],
        ngram_indexes=list(pool.values()),
    )
    found = counts.op("Slice", [0], [-1]).columns([pool[one] for one in spelt])
    return found.op("Sign").doubles()


def _coded(texts: Tensor, codes: dict[str, int], folds: bool) -> Tensor:
    """(rows + 1, most words): the code of each word in turn, or 0."""
    # Folding at most halves a word, so one of this length is in no vocabulary.
    width = max(1 << (2 * max(map(len, codes))).bit_length(), _RUN)
    # A further row of such a word fixes the shapes below, even for empty texts or none.
    padded = texts.columns(0).op("Concat", _strings("0" * width), axis=0)
    words = _cut(padded, tokenexp=_pattern(folds))
    distinct, _, places = texts.graph.op("Unique", words.op("Reshape", [-1]), outputs=3)
    short = distinct.op("RegexFullMatch", pattern=f".{{0,{_RUN}}}" * (width // _RUN))
    letters = _cut(short.op("Where", distinct, _strings("")), separators=[""])
    letters = _folded(letters, {letter for word in codes for letter in word}, folds, width)
    while (width := width // 2) > 0:
        evens = 2 * np.arange(width)
        letters = letters.columns(evens).op("StringConcat", letters.columns(evens + 1))
    return places.look_up(letters.columns(0).coded(codes)).op("Reshape", words.op("Shape"))


def _folded(letters: Tensor, alphabet: set[str], folds: bool, width: int) -> Tensor:
    """Each character folded, if a known word could have it."""
    changes = {**{letter: letter for letter in sorted(alphabet)}, **_changes(folds)}
    known = {letter: fold for letter, fold in changes.items() if alphabet.issuperset(fold)}
    known |= {"": "", _DOT: _DOT}
    letters = letters.op(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_strings=list(known.values()),
        default_string=_OTHER,
    )
    if not folds:
        return letters
    after_i = letters.coded({"i": 1}).columns(np.maximum(np.arange(width) - 1, 0))
    dot_on_i = (after_i * letters.coded({_DOT: 1})).op("Equal", 1)
    return dot_on_i.op("Where", _strings(""), letters)


def _cut(texts: Tensor, **rule: object) -> Tensor:
    """(texts, most pieces), filled up with empty strings."""
    cut = texts.op("Tokenizer", domain="com.microsoft", mark=0, mincharnum=1, pad_value="", **rule)
    cut.graph.types.append(helper.make_tensor_value_info(cut.name, TensorProto.STRING, [None] * 2))
    return cut


def _strings(text: str) -> object:
    return np.array([text], object)


def _fold(folds: bool) -> Callable[[str], str]:
    # A capital sigma's lower case depends on its neighbours, so the two count as one.
    return folded if folds else lambda text: lowered(text).replace("\u03c2", "\u03c3")


@cache
def _changes(folds: bool) -> dict[str, str]:
    fold = _fold(folds)
    return {
        letter: new for letter in map(chr, range(_CHARACTERS)) if (new := fold(letter)) != letter
    }


@cache
def _pattern(folds: bool) -> str:
    """The tokeniser's pattern for text that is not yet folded."""
    firsts = {ord(letter): fold[0] for letter, fold in _changes(folds).items()}
    every = "".join(map(chr, range(_CHARACTERS))).translate(firsts)
    return word_pattern(folds, partial(_spelt_out, every))


def _spelt_out(every: str, characters: str) -> str:
    """A character class as ranges, since RE2's Unicode need not be Python's."""
    runs = re.finditer(f"{characters}+", every)
    return "[" + "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs) + "]"
