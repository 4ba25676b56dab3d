"""What is kept of the inner folds with each fit of the procedure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.procedure.specification import Role, Specification
from fewfold.procedure.tuning import Tuned
from fewfold.storage import storable


@storable("inner-losses")
@dataclass(frozen=True)
class InnerLosses:
    """One contender's record on the inner folds. Each array has a value for each of `sizes`.

    errors: the losses' standard errors.
    hyperparameters: the best point of the learner's grid, as an index.
    rows: how many held-out rows it met; fewer than its rivals' if it stopped early.
    uninformed: the loss on those rows of a model that sees no feature.
    trails: the rivals of its role whose least loss is lower by more than the margin.
    """

    role: Role
    sizes: Ints
    losses: Floats
    errors: Floats
    hyperparameters: Ints
    rows: int
    uninformed: float
    trails: tuple[int, ...]

    @classmethod
    def table(cls, tuned: Mapping[int, Tuned], specification: Specification) -> dict[int, Self]:
        """The inner losses by contender, for those that have a loss at some size."""
        usable = {at: one for at, one in tuned.items() if np.isfinite(one.least)}
        limits = {
            at: one.least + one.loss.margin(one.row_losses[one.losses.argmin()])
            for at, one in usable.items()
        }
        table = {}
        for role, members in specification.by_role(usable).items():
            for at in members:
                one = usable[at]
                rivals = (other for other in members if usable[other].loss.rows == one.loss.rows)
                table[at] = cls(
                    role,
                    np.array(specification.contenders[at].sizes),
                    one.losses,
                    one.errors(),
                    one.hyperparameters,
                    one.loss.rows,
                    one.loss.uninformed_loss,
                    tuple(other for other in rivals if one.least > limits[other]),
                )
        return table


def leader(table: Mapping[int, InnerLosses], rivals: Iterable[int]) -> int | None:
    """The first of some contenders of one role that does not trail the best; None if all failed.

    Only those that met the most folds count, since the others' losses are on other rows.
    """
    if not (usable := sorted(table.keys() & set(rivals))):
        return None
    left = [at for at in usable if table[at].rows == max(table[at].rows for at in usable)]
    best = min(left, key=lambda at: table[at].losses.min())
    return next(at for at in left if best not in table[at].trails)
