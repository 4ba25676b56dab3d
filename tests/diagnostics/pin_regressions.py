"""Write regressions.json, the figures of statsmodels 0.15.

    python -m tests.diagnostics.pin_regressions

Each has a row for each term: its coefficient and standard error and, where the errors are the
model's own, its limits and p-value.
"""

import json
from pathlib import Path

import numpy as np
import statsmodels.api as sm

from tests.clinic_tables import cohort


def design(table):
    levels = [table["stage"] == level for level in ("I", "III")]
    return sm.add_constant(np.column_stack([table["age"], table["marker"], *levels]))


def own(fit):
    limits = np.asarray(fit.conf_int()).reshape(-1, 2)
    columns = (np.asarray(one).T.ravel() for one in (fit.params, fit.bse))
    return np.column_stack([*columns, limits, np.asarray(fit.pvalues).T.ravel()])


def jackknifed(y, X, groups, family, **more):
    fit = sm.GEE(y, X, groups, family=family, **more).fit(cov_type="bias_reduced", ctol=1e-9)
    return np.column_stack([fit.params, fit.bse])


def main():
    table, later = cohort(), cohort(200, seed=1)
    X, ill, rows = design(table), (table["ill"] == "yes") * 1.0, np.arange(len(table))
    grades = table["grade"].map({"b": 0, "a": 1, "c": 2}).to_numpy()
    weighted = sm.WLS(table["level"], X, table["stands_for"]).fit(cov_type="HC3")
    fanned = sm.OLS(table["cost"], X).fit(cov_type="HC3")
    logit = sm.GLM(ill, X, sm.families.Binomial(), var_weights=table["stands_for"]).fit()
    complete = table[20:]
    found = {
        "two": own(sm.Logit(ill, X).fit()),
        "three": own(sm.MNLogit(grades, X).fit()),
        "number": own(sm.OLS(table["level"], X).fit()),
        "logged": own(sm.OLS(np.log(table["cost"]), X).fit()),
        "survival": own(sm.PHReg(table["months"], X[:, 1:], table["died"], ties="efron").fit()),
        "count": jackknifed(
            table["visits"], X, rows, sm.families.Poisson(), offset=np.log(table["years"])
        ),
        "groups": jackknifed(ill, X, table["family"], sm.families.Binomial()),
        "weights": np.column_stack([weighted.params, weighted.bse]),
        "weighted classes": np.asarray(logit.params)[:, None],
        "unequal variances": np.column_stack([fanned.params, fanned.bse]),
        "blanks": own(sm.OLS(complete["level"], design(complete)).fit()),
        "test": own(sm.Logit((later["ill"] == "yes") * 1.0, design(later)).fit()),
    }
    text = json.dumps({name: part.round(12).tolist() for name, part in found.items()})
    Path(__file__).with_name("regressions.json").write_text(text.replace("]], ", "]],\n") + "\n")


if __name__ == "__main__":
    main()
