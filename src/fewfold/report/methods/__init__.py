"""Text for a paper: the methods, which name only the steps that applied, and the results."""

from collections.abc import Callable, Iterable, Sequence

from fewfold.citations import Paper
from fewfold.ledger.records import Header
from fewfold.report import claims
from fewfold.report.methods import assessment, findings, search, table
from fewfold.studies.result import Result
from fewfold.studies.text.names import learner_citation, selector_citation
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.weights import PAPERS as WEIGHT_PAPERS

__all__ = ["methods_paragraph", "references", "results_paragraph"]

_Part = Callable[[Result, Header], Iterable[str]]


def methods_paragraph(result: Result, header: Header) -> str:
    """The data, the search and its assessment, with a blank line between them.

    It quotes notices, so pass it a study that `for_the_reader` has rid of ids and cells.
    """
    paragraphs = (table.PARTS, search.PARTS, assessment.PARTS)
    return "\n\n".join(_paragraph(parts, result, header) for parts in paragraphs)


def results_paragraph(result: Result, header: Header) -> str:
    """What the study found. It cites nothing."""
    return _paragraph(findings.PARTS, result, header)


def _paragraph(parts: Sequence[_Part], result: Result, header: Header) -> str:
    return " ".join(text for part in parts for text in part(result, header))


def references(paragraph: str, header: Header) -> list[Paper]:
    """The papers that the paragraph cites, in alphabetical order."""
    kind, entries = header.target.kind, header.entries
    methods = [selector_citation(e.selector, kind) for e in entries] + [
        learner_citation(name, kind) for e in entries for name in (e.learner, *e.members)
    ]
    papers = {
        *table.PAPERS,
        *assessment.PAPERS,
        *claims.PAPERS,
        *WEIGHT_PAPERS,
        *vocabulary(header.facts).papers,
        *(p for one in methods for p in one.papers),
    }
    return sorted(paper for paper in papers if paper.cited in paragraph)
