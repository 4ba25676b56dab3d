"""The registry of vocabularies: what is said differently for each kind of outcome."""

from fewfold.data.facts import TableFacts
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL
from fewfold.studies.text.vocabulary.base import MetricWords, Vocabulary
from fewfold.studies.text.vocabulary.classes import ClassVocabulary
from fewfold.studies.text.vocabulary.competing import CompetingVocabulary
from fewfold.studies.text.vocabulary.counts import CountVocabulary
from fewfold.studies.text.vocabulary.numbers import NumberVocabulary
from fewfold.studies.text.vocabulary.survival import SurvivalVocabulary

__all__ = ["VOCABULARIES", "MetricWords", "Vocabulary", "metric_words", "vocabulary"]

VOCABULARIES: dict[str, Vocabulary] = {
    CLASSIFICATION.name: ClassVocabulary(),
    REGRESSION.name: NumberVocabulary(),
    SURVIVAL.name: SurvivalVocabulary(),
    COUNT.name: CountVocabulary(),
}
_COMPETING = CompetingVocabulary()


def vocabulary(facts: TableFacts) -> Vocabulary:
    """The vocabulary of a table's or a result's kind of outcome."""
    return _COMPETING if "competing" in facts.get("follow_up", ()) else VOCABULARIES[facts["task"]]


def metric_words(name: str, own: Vocabulary | None = None) -> MetricWords:
    """The words for a metric in `own`, or else in the first vocabulary that has any."""
    for words in (own, *VOCABULARIES.values()):
        if words and name in words.metrics:
            return words.metrics[name]
    return MetricWords()
