"""A diagnostic runs only for the kinds of outcome that it declares, and may fail harmlessly."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from fewfold.data.kinds import TaskKind
from fewfold.data.target import Target
from fewfold.execution.job import JobContext
from fewfold.fit_warnings import raise_if_fatal, record
from fewfold.ledger.records import Ledger

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound=Ledger | JobContext | Target)


def for_kinds(
    *kinds: TaskKind,
) -> Callable[[Callable[Concatenate[S, P], T]], Callable[Concatenate[S, P], T | None]]:
    """Make a diagnostic give None unless its first argument has an outcome of one of these kinds.

    A diagnostic without this mark must serve every kind, through `TaskKind` and `Measures`.
    """

    def declare(measure: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T | None]:
        @wraps(measure)
        def if_it_applies(subject: S, /, *args: P.args, **kwargs: P.kwargs) -> T | None:
            return measure(subject, *args, **kwargs) if _target(subject).kind in kinds else None

        return if_it_applies

    return declare


def unweighted_only(
    measure: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], T | None]:
    """Make a diagnostic give None under sampling weights. The note "weights" names each."""

    @wraps(measure)
    def if_it_applies(subject: S, /, *args: P.args, **kwargs: P.kwargs) -> T | None:
        return measure(subject, *args, **kwargs) if _target(subject).weights is None else None

    return if_it_applies


def _target(subject: Ledger | JobContext | Target) -> Target:
    if isinstance(subject, Target):
        return subject
    return subject.header.target if isinstance(subject, Ledger) else subject.task.target


def guarded(name: str, measure: Callable[[], T]) -> T | None:
    """A diagnostic's result; or None if it fails, which is reported, and the study goes on."""
    try:
        return measure()
    except Exception as error:
        raise_if_fatal(error)
        record("failed-diagnostic", f"{name} failed with {type(error).__name__}: {error}")
        return None
