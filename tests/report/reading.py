"""What a page holds, found without the code that made it."""

import base64
import html
import re
from html.parser import HTMLParser


class _Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.pieces, self._skipped, self._choices = [], None, 0

    def handle_starttag(self, tag, attrs):
        self._choices = 0 if tag == "select" else self._choices + (tag == "option")
        if tag in ("head", "script", "style") or (tag == "option" and self._choices > 1):
            self._skipped = self._skipped or tag

    def handle_endtag(self, tag):
        self._skipped = None if tag == self._skipped else self._skipped

    def handle_data(self, data):
        self.pieces += [] if self._skipped else [data]


def word_count(page):
    """All that a reader can see, on a screen or on paper, with every fold open.

    That takes in tables, captions, the text and the ticks of figures, and the choice that a list
    shows. A word is whatever stands between spaces or tags and has a letter or a digit, so each
    number counts as one.
    """
    text = _Text()
    text.feed(page)
    return sum(any(map(str.isalnum, word)) for word in " ".join(text.pieces).split())


def with_files_opened(page):
    """The page's source, with the files that it holds for saving in plain text."""

    def opened(found):
        return base64.b64decode(found[1]).decode()

    return html.unescape(re.sub(r'data:[\w/+]+;base64,([^"]*)', opened, page))


def pages_of(folder):
    return tuple((folder / name).read_text("utf-8") for name in ("report.html", "details.html"))


def both_pages(folder):
    return "".join(pages_of(folder))
