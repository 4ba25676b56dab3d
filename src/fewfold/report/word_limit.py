"""Keep report.html short, by moving the parts that matter least to details.html."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup, escape

MOST_WORDS = 2_500
_WRITTEN_BY_SCRIPTS = 50  # The calculator's own sentences.
# A list to pick from shows one of its choices.
_UNSEEN = re.compile(
    r"<(head|script)\b.*?</\1>|(?<=</option>)\s*<option\b.*?(?=</select>)|<[^>]*>", re.DOTALL
)
_PLACE = re.compile(r"<!--part (\d+)-->")


class Part(NamedTuple):
    """A table, some figures or a passage that the report can do without.

    id: where details.html has it.
    worth: parts of more worth are given room first.
    words: those in its markup, and those that a script will add.
    copied: whether it must be copied to details.html, which otherwise has a fuller form of it.
    """

    id: str
    title: str
    worth: int
    words: int
    copied: bool
    markup: Markup

    @property
    def pointer(self) -> Markup:
        link = '<p class="note">{}: see <a href="details.html#{}">the details</a>.</p>\n'
        return Markup(link).format(self.title, self.id)


class WordLimit:
    """The parts of one page. Its templates wrap each in `{% call movable(...) %}`, never nested."""

    def __init__(self) -> None:
        self._parts: list[Part] = []

    def movable(
        self,
        id: str,
        title: str,
        worth: int,
        *,
        copied: bool = True,
        scripted: str = "",
        caller: Callable[[], str],
    ) -> Markup:
        """Take a part, and give its place in the page. `scripted` is text that a script adds."""
        if not (markup := Markup(caller())).strip():
            return Markup()
        words = count_words(markup) + count_words(escape(scripted))
        self._parts.append(Part(id, title, worth, words, copied, markup))
        return Markup(f"<!--part {len(self._parts) - 1}-->")

    def fit(self, page: str) -> tuple[str, list[Part]]:
        """The page with the parts that it has room for, and those that details.html must take."""
        shown = [part.pointer for part in self._parts]
        room = MOST_WORDS - _WRITTEN_BY_SCRIPTS - count_words(page) - sum(map(count_words, shown))
        for at, part in sorted(enumerate(self._parts), key=lambda item: -item[1].worth):
            if (more := part.words - count_words(part.pointer)) <= max(room, 0):
                shown[at], room = part.markup, room - more
        pairs = zip(self._parts, shown, strict=True)
        moved = [part for part, markup in pairs if part.copied and markup is not part.markup]
        return _PLACE.sub(lambda place: shown[int(place[1])], page), moved


def count_words(markup: str) -> int:
    """Whatever stands between spaces or tags, and holds a letter or a digit."""
    return len(re.findall(r"\w\S*", html.unescape(_UNSEEN.sub(" ", str(markup)))))
