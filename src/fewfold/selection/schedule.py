"""How many features an elimination has left at each step."""

from numbers import Real

from fewfold.errors import InputError

_SINGLE_STEPS_FROM = 20


def check_step(step: object) -> None:
    value = float(step) if isinstance(step, Real) else 0.0
    if not (0 < value < 1 or (value >= 1 and value.is_integer())):
        raise InputError(f"step must be a whole number from 1, or a share below 1; got {step!r}.")


def elimination_sizes(start: int, stop: int, step: float, visit: int = 0) -> list[int]:
    """Sizes from `start` down to `stop`, never jumping over `visit`.

    `step` is a count or, below 1, a share of what remains. A share gives way to single steps for
    the last features, where each one matters.
    """
    sizes = [start]
    while (size := sizes[-1]) > stop:
        coarse = min(int(size * step), size - _SINGLE_STEPS_FROM) if step < 1 else int(step)
        sizes.append(max(size - max(coarse, 1), stop, visit if size > visit else 0))
    return sizes
