"""The flags that say what a study tries and how it is assessed."""

from fewfold.cli.flags import Flag

SEED = Flag("seed", int, "N", "The same seed gives the same result. Default: 0.")
MAX_FEATURES = Flag("max_features", int, "K", "Use at most K features, kept ones included.")
METRIC = Flag("metric", str, "NAME", "Such as accuracy, balanced_accuracy, roc_auc, rmse or r2.")
STEP = Flag("step", float, "N", "Features that an elimination drops at once: a count, or a share.")

SEARCHING = (
    Flag("select", tuple, "A,B", "The selectors to try, such as anova,lasso,svm-rfe."),
    Flag("learn", tuple, "A,B", "The learners to try, such as logistic,svm,forest."),
    MAX_FEATURES,
    Flag("size_rule", str, "RULE", "one-se (the fewest features near the best) or best."),
    METRIC,
    STEP,
    Flag("effort", str, "LEVEL", "quick, standard (the default) or thorough."),
)

ASSESSING = (Flag("repeats", int, "N", "Rounds of the outer cross-validation."),)
