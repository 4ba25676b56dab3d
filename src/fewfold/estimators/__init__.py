"""Thin scikit-learn faces over the selectors and learners."""
