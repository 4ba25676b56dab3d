"""Support-vector machines: many at once, warm-started across costs, folds and subsets."""
