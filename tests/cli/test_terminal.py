import io
import sys

from fewfold.cli.terminal import emit, show


def test_an_output_that_lacks_a_letter_loses_nothing(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "ascii", write_through=True))
    show("guéri")
    emit("guéri\n")
    assert written.getvalue().decode().splitlines() == [r"gu\xe9ri", "guéri"]
