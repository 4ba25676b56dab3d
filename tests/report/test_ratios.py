"""How the pages print a term's odds, rate or hazard ratio."""

import math

import pytest

from fewfold.report.equation import term_ratio


@pytest.mark.parametrize(
    ("coefficient", "limits", "shown"),
    [
        (14.0, (-0.3, 0.5), "4.06 per 0.1"),  # Values from 0 to 0.2.
        (-700.0, (-0.003, 0.005), "0.497 per 0.001"),
        (1.0, (-0.3, 0.5), "2.72"),
        (5.0, (-1.5, 2.5), "148"),  # Values of 0 and 1.
        (5.0, (None, None), "148"),  # A level.
    ],
)
def test_a_ratio_is_for_a_rise_that_the_feature_can_make(coefficient, limits, shown):
    term = {"coefficient": coefficient, "at_least": limits[0], "at_most": limits[1]}
    assert term_ratio(term, math.exp(coefficient)) == shown
