import pytest

from fewfold.diagnostics.guard import attempt
from fewfold.incidents import collecting


def test_a_failure_is_recorded_but_a_lack_of_memory_is_raised():
    def exhaust():
        raise MemoryError

    with collecting() as failures:
        assert attempt("the ratio", lambda: 1 / 0) is None
        with pytest.raises(MemoryError):
            attempt("the matrix", exhaust)
    assert [code for code, _ in failures] == ["failed-diagnostic"]
