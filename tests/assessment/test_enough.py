from types import SimpleNamespace

import pytest

from fewfold.assessment.enough import enough_features

HEADER = SimpleNamespace(keep=(), constraint=(None, None), metric_name="accuracy")


@pytest.mark.parametrize(
    ("limits", "verdict", "size", "words"),
    [
        ([(0.3, 0.5), (0.1, 0.2), (-0.01, 0.03), (-0.01, 0.01)], "enough", 2, "at most 0.03 worse"),
        ([(0.3, 0.5), (0.1, 0.2), (-0.1, 0.12), (0, 0.01)], "cannot_tell", None, "0.12 worse to"),
        ([(0.3, 0.5), (-0.01, 0.03), (0, 0.1), (0, 0.01)], "cannot_tell", None, "cannot tell"),
        ([(0.3, 0.5), (0.1, 0.2), (0.05, 0.1), (0, 0.01)], "no_fewer", None, "every size tried"),
        ([(-0.1, 0.5), (0, 0), (0, 0), (0, 0)], "no_gain", None, "do not show"),
    ],
)
def test_only_the_upper_limit_makes_a_size_enough(limits, verdict, size, words):
    losses = {n: {"value": (a + b) / 2, "low": a, "high": b} for n, (a, b) in enumerate(limits)}
    answer = enough_features(HEADER, losses, losses, delivered=3, least_gain=1)
    assert (answer["verdict"], answer["size"]) == (verdict, size)
    assert words in answer["sentence"]


def test_sizes_that_were_not_tried_are_not_called_worse():
    losses = {0: {"value": 0.4, "low": 0.3, "high": 0.5}, 50: {"value": 0, "low": 0, "high": 0}}
    answer = enough_features(HEADER, losses, {}, delivered=50, least_gain=1)
    assert answer["verdict"] == "cannot_tell"


@pytest.mark.parametrize(
    ("highs", "size", "unchecked", "words"),
    [
        ({}, None, 1, "did not check"),
        ({1: 0.035}, 1, None, "at most 0.035 worse"),
        ({1: 0.001}, 1, None, "at most 0.02 worse"),
        ({1: 0.2}, None, 2, "did not check"),
        ({1: 0.2, 2: 0.01}, 2, None, "2 features are enough"),
        ({1: 0.2, 2: 0.1}, None, None, "its final list could be up to 0.2 worse"),
        ({1: None, 2: None}, None, None, "could not be scored"),
    ],
)
def test_the_panel_itself_must_be_within_the_margin_too(highs, size, unchecked, words):
    slight = {"value": 0, "low": -0.02, "high": 0.02}
    losses = {0: {"value": 0.4, "low": 0.3, "high": 0.5}, 1: slight, 2: slight, 3: slight}
    panels = {n: high and slight | {"high": high} for n, high in highs.items()}
    answer = enough_features(HEADER, losses, panels, delivered=3, least_gain=1)
    assert (answer["size"], answer["unchecked"]) == (size, unchecked)
    assert words in answer["sentence"]
