"""The public names. A release may add to these, and may never take one away."""

import fewfold

PUBLIC = """
AdaBoostClassifier AdaBoostRegressor BackwardSearch Estimate FilterSelector ForestClassifier
ForestRegressor ForwardSearch ImportanceSelector InputError LassoSelector SVMRFE SVRRFE
StabilitySelector Study assess bayes_bounds bayes_floor bias_variance distance_concentration
learning_curve load sample_bound study
"""


def test_the_public_names_exist_and_are_documented():
    assert set(fewfold.__all__) == {"__version__", *PUBLIC.split()}
    for name in PUBLIC.split():
        assert getattr(fewfold, name).__name__ == name
        assert getattr(fewfold, name).__doc__
