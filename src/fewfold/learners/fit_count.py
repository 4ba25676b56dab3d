"""How many fits this process and its workers have made: the sign of progress inside a long job."""

_count = 0


def count_fits(fits: int = 1) -> None:
    global _count
    _count += fits


def fits_so_far() -> int:
    return _count
