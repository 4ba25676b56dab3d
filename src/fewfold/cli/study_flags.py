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
    Flag("size_rule", str, "RULE", "frugal (the default), one-se for fewer features, or best."),
    METRIC,
    STEP,
    Flag("effort", str, "LEVEL", "quick, standard (the default) or thorough."),
)

ASSESSING = (
    Flag("assess", str, "METHOD", "cv (the default), 632, 632plus, or none to fit only."),
    Flag("repeats", int, "N", "Rounds of the outer cross-validation."),
    Flag("replicates", int, "N", "Bootstrap samples. Default: 200."),
    Flag("test", str, "FILE", "A separate table, scored once after everything is chosen."),
    Flag("permutations", int, "N", "Test the whole search against up to N permuted targets."),
)
