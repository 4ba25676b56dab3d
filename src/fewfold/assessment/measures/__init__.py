"""The registry of what the assessment measures for each kind of outcome."""

from fewfold.assessment.measures.base import Measures
from fewfold.assessment.measures.classes import ClassMeasures
from fewfold.assessment.measures.counts import CountMeasures
from fewfold.assessment.measures.numbers import NumberMeasures
from fewfold.assessment.measures.survival import SurvivalMeasures
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL
from fewfold.data.target import Target

__all__ = ["MEASURES", "Measures", "measures_for"]

MEASURES: dict[str, Measures] = {
    CLASSIFICATION.name: ClassMeasures(),
    REGRESSION.name: NumberMeasures(),
    COUNT.name: CountMeasures(),
    SURVIVAL.name: SurvivalMeasures(),
}


def measures_for(target: Target) -> Measures:
    return MEASURES[target.kind.name]
