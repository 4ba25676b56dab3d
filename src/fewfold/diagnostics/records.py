"""What the diagnostic jobs record. A part that is None does not apply, or failed."""

from collections.abc import Mapping
from dataclasses import dataclass

from fewfold.arrays import Array, Floats, Ints
from fewfold.diagnostics.association import Marker
from fewfold.diagnostics.bounds import BayesBounds
from fewfold.diagnostics.distances import Concentration
from fewfold.diagnostics.floor import BayesFloor
from fewfold.ledger.records import Resample
from fewfold.storage import storable


@storable("table-survey")
@dataclass(frozen=True)
class Survey:
    """Measures of all rows, under the key "table". `chosen_floor` is on the delivered features."""

    floor: BayesFloor | None
    chosen_floor: BayesFloor | None
    concentration: Concentration | None
    markers: tuple[Marker, ...] | None


@storable("held-out-survey")
@dataclass(frozen=True)
class HeldOutSurvey:
    """Measures of one resample's held-out rows, on the features that its training rows chose."""

    floor: BayesFloor | None
    bounds: BayesBounds | None
    concentration: Concentration | None


@storable("staircase")
@dataclass(frozen=True)
class Staircase:
    """A learner's errors at each of several steps, as summed tallies: (steps, tallies)."""

    learner: str
    steps: tuple[str, ...]
    train: Floats
    test: Floats


@storable("probe")
@dataclass(frozen=True)
class Probe:
    """Simple models, fitted to one resample's training rows and tried on its held-out `rows`.

    predictions: by the model's name.
    features: how many features the model of that name was given.
    members: each bagged tree's own predictions, (members, rows).
    """

    rows: Ints
    trained_on: int
    predictions: Mapping[str, Array]
    features: Mapping[str, int]
    flexibility: Staircase | None
    boosting: Staircase | None
    members: Array | None


@storable("lesson")
@dataclass(frozen=True)
class Lesson:
    """The procedure, trained on about this share of the rows, for the learning curve."""

    share: float
    resample: Resample
