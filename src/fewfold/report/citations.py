"""The methods by their full names, and the papers behind them."""

PAPERS = {
    "Ambroise and McLachlan 2002": "Selection bias in gene extraction on the basis of microarray "
    "gene-expression data. Proceedings of the National Academy of Sciences.",
    "Besag and Clifford 1991": "Sequential Monte Carlo p-values. Biometrika.",
    "Breiman 1996": "Bagging predictors. Machine Learning.",
    "Breiman 2001": "Random forests. Machine Learning.",
    "Cortes and Vapnik 1995": "Support-vector networks. Machine Learning.",
    "Efron 1983": "Estimating the error rate of a prediction rule: improvement on "
    "cross-validation. Journal of the American Statistical Association.",
    "Efron and Tibshirani 1997": "Improvements on cross-validation: the .632+ bootstrap method. "
    "Journal of the American Statistical Association.",
    "Freund and Schapire 1997": "A decision-theoretic generalization of on-line learning and an "
    "application to boosting. Journal of Computer and System Sciences.",
    "Friedman 2001": "Greedy function approximation: a gradient boosting machine. Annals of "
    "Statistics.",
    "Guyon et al. 2002": "Gene selection for cancer classification using support vector machines. "
    "Machine Learning.",
    "Kononenko 1994": "Estimating attributes: analysis and extensions of RELIEF. European "
    "Conference on Machine Learning.",
    "Kursa and Rudnicki 2010": "Feature selection with the Boruta package. Journal of Statistical "
    "Software.",
    "Meinshausen and Bühlmann 2010": "Stability selection. Journal of the Royal Statistical "
    "Society, Series B.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning.",
    "Nogueira, Sechidis and Brown 2018": "On the stability of feature selection algorithms. "
    "Journal of Machine Learning Research.",
    "Peng, Long and Ding 2005": "Feature selection based on mutual information: criteria of "
    "max-dependency, max-relevance, and min-redundancy. IEEE Transactions on Pattern Analysis and "
    "Machine Intelligence.",
    "Pudil, Novovičová and Kittler 1994": "Floating search methods in feature selection. Pattern "
    "Recognition Letters.",
    "Tibshirani 1996": "Regression shrinkage and selection via the lasso. Journal of the Royal "
    "Statistical Society, Series B.",
    "Varma and Simon 2006": "Bias in error estimation when using cross-validation for model "
    "selection. BMC Bioinformatics.",
    "Wolpert 1992": "Stacked generalization. Neural Networks.",
}

SELECTOR_NAMES = {
    "correlation": "correlation with the target",
    "anova": "the F statistic",
    "chi2": "the chi-squared statistic",
    "mutual-info": "mutual information",
    "mrmr": "mRMR (Peng, Long and Ding 2005)",
    "relieff": "ReliefF (Kononenko 1994)",
    "forward": "forward search",
    "backward": "backward search",
    "floating": "floating search (Pudil, Novovičová and Kittler 1994)",
    "lasso": "the Lasso (Tibshirani 1996)",
    "stability": "stability selection (Meinshausen and Bühlmann 2010)",
    "svm-rfe": "SVM-RFE with the cost retuned at each step (Guyon et al. 2002)",
    "forest": "random-forest importance (Breiman 2001)",
    "adaboost": "AdaBoost importance (Freund and Schapire 1997)",
    "bagging": "bagged-tree importance (Breiman 1996)",
    "boruta": "Boruta (Kursa and Rudnicki 2010)",
}

LEARNER_NAMES = {
    "naive-bayes": "naive Bayes",
    "knn": "k-nearest neighbours",
    "lda": "linear discriminant analysis",
    "logistic": "penalised logistic regression",
    "ridge": "ridge regression",
    "svm": "a linear support vector machine (Cortes and Vapnik 1995)",
    "svm-rbf": "a radial-kernel support vector machine (Cortes and Vapnik 1995)",
    "tree": "a decision tree",
    "bagging": "bagged trees (Breiman 1996)",
    "forest": "a random forest (Breiman 2001)",
    "adaboost": "AdaBoost (Freund and Schapire 1997)",
    "boosting": "gradient-boosted trees (Friedman 2001)",
    "stacking": "a stacked ensemble (Wolpert 1992)",
}


def uncited(name: str) -> str:
    """A full name without its paper."""
    head, _, paper = name.rpartition(" (")
    return head if paper.removesuffix(")") in PAPERS else name
