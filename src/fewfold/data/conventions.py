"""How a study read its table, kept with the model so that new rows are read alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fewfold.storage import storable


@storable("conventions")
@dataclass(frozen=True)
class Conventions:
    """How a study's table was read.

    missing, ignore_case, no_header: the options of those names.

    decimal: the table's decimal mark, where it showed one. It settles `1,234` in new rows.
    width: how many columns the table had, where they had no names; else 0.
    first: the number in the name of such a table's first column.
    target_at: the target's position among those columns, where it was one of them.
    show: the columns that --show prints beside a row's id.
    rest: the classes that --one-vs-rest merged; empty without it.
    event: the column of --event. `ended` has its values that mean the event, `competing` those
        that rule it out, and `censored` the rest.
    long, layer: the columns of --long, and the layer of an h5ad file.
    where: the conditions that chose a long table's measurements.
    header: where columns shared a name, the order of those and of the features' columns; else
        empty. None for a model of an earlier release.
    value_labels: for each column that the file gave as codes with labels, each code's label.
    codes: by column, the numbers such as -999 that were found to stand for a blank.
    group: the column of subjects that was made the groups unasked.
    censored_at, weights, exposure: the columns of those options.
    usual_exposure: its lower and upper quartile in the training rows.
    """

    missing: tuple[str, ...] = ()
    ignore_case: bool = False
    no_header: bool = False
    decimal: str | None = None
    width: int = 0
    first: int = 0
    target_at: int | None = None
    show: tuple[str, ...] = ()
    rest: tuple[str, ...] = ()
    event: str | None = None
    ended: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    long: tuple[str, ...] = ()
    layer: str | None = None
    where: tuple[str, ...] = ()
    header: tuple[str, ...] | None = None
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    group: str | None = None
    censored_at: str | None = None
    weights: str | None = None
    exposure: str | None = None
    usual_exposure: tuple[float, ...] = ()
    competing: tuple[str, ...] = ()

    @property
    def event_values(self) -> tuple[str, ...]:
        return (*self.ended, *self.competing, *self.censored)
