"""Cut text into words, whatever their case. `export.onnx.words` has the same rules for ONNX."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
# The blocks of emoji are taken whole, since each version of Unicode fills more of them.
EMOJI = "\U0001f000-\U0001faff"
SYMBOLS = ("So", "Sc", "Sm")
# These only choose how the character before them is drawn.
SELECTORS = "\ufe00-\ufe0f"


def lowered(text: str) -> str:
    """Lower case, as models of earlier releases have it."""
    return text.lower().replace("\u2019", "'")


def folded(text: str) -> str:
    """Unicode's simple case folding, with ss for the German sharp s.

    The dotted and the dotless i are one letter, since only the language says whose capital I is.
    """
    if text.isascii():
        return text.lower()
    return text.translate(_foldings()).replace("i\u0307", "i")


@cache
def _foldings() -> dict[int, str]:
    changed = (letter for letter in map(chr, range(0x1F000)) if letter.casefold() != letter)
    simple = {c: next((f for f in (c.casefold(), c.lower()) if len(f) == 1), c) for c in changed}
    special = {"\u0130": "i", "\u0131": "i", "\u00df": "ss", "\u1e9e": "ss", "\u2019": "'"}
    return {ord(letter): fold for letter, fold in (simple | special).items()}


@cache
def tokeniser(symbols: bool) -> Callable[[str], list[str]]:
    return re.compile(word_pattern(symbols)).findall


def word_pattern(symbols: bool, written: Callable[[str], str] = str) -> str:
    """Matches letters and digits, with apostrophes inside; or one character that stands alone.

    written: puts a character class into another engine's syntax.

    The vectoriser's own pattern drops "I", and cuts Hindi words at every vowel sign.
    """
    apart, marks = _alone(symbols), _of_kinds("Mn", "Mc", "Me")
    classes = f"[{apart}]", rf"[^\W_{apart}]", f"[{marks}]", "['\u200c\u200d]"
    alone, letter, mark, joiner = map(written, classes)
    run = f"(?:{letter}{mark}*)+"
    return f"{alone}{mark}*|{run}(?:{joiner}{run})*"


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """The commonest lower-case spelling of each folded word that is not written as it is folded."""
    lower = (lowered(text.replace("\u0130", "i")) for text in texts)
    counts = Counter(word for text in lower for word in tokeniser(True)(text))
    usual = {folded(word): word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return {fold: word for fold, word in usual.items() if fold != word}


def _alone(symbols: bool) -> str:
    return UNSPACED + (EMOJI + _of_kinds(*SYMBOLS) if symbols else "")


@cache
def _of_kinds(*categories: str) -> str:
    """The characters of these Unicode categories, for a character class."""
    found = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c) in categories)
    return re.escape(re.sub(f"[{SELECTORS}]", "", found))
