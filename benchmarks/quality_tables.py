"""The tables of the quality benchmark, and the outer folds that all methods share."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from benchmarks.harness import data_folder, real_table

EARLIER = (
    "colon_alon leukemia_golub srbct_khan riboflavin prostate_esl parkinsons sonar "
    "wsd_interest_250 wsd_serve_250 hitters votes diabetes breast_wisconsin mice_protein madelon "
    "splice thyroid_sick wsd_serve spambase caravan"
)
QUALITY = (
    "shipp gravier pomeroy sorlie glioma warpar10p ad_data cells attrition meats "
    "permeability_qsar chem_proc_yield concrete"
)
BUSINESS = "mlc_churn credit_data lending_club ames hotel_rates king_house_sales"
ALL = sorted(f"{EARLIER} {QUALITY} {BUSINESS}".split())
# Every third table by name was set aside. Its first score led to two changes of the defaults.
ASIDE = ALL[2::3]
DESIGN = [name for name in ALL if name not in ASIDE]
# Of these, only energy had a part in choosing the defaults.
OTHERS = "wine heart horse_colic student friedman breast_cancer energy digits"
# Accuracy says little where one class has 94% of the rows.
BALANCED = "thyroid_sick:balanced caravan:balanced"

_CENSORED = (
    "veteran gbsg2 pbc rotterdam breast_wpbc breast_gse7390 ovarian mantle_cell breast_vdv "
    "breast_nki_dbcd dlbcl_rosenwald"
)
SURVIVAL = [f"survival/{name}" for name in _CENSORED.split()]

_GROUPS = {"parkinsons": "subject", "mice_protein": "mouse"}
_NUMBERS = (
    "riboflavin prostate_esl hitters diabetes student energy friedman meats permeability_qsar "
    "chem_proc_yield concrete ames hotel_rates king_house_sales"
)
# The target, and then leaks, ids, and dates that another column holds as a number.
_BUSINESS_COLUMNS = {
    "mlc_churn": ["churn"],
    "credit_data": ["Status"],
    "lending_club": ["Class"],
    "ames": ["Sale_Price"],
    "hotel_rates": ["avg_price_per_room", "arrival_date"],
    "king_house_sales": ["SalePrice", "AdjSalePrice", "PropertyID", "DocumentDate", "ym"],
}
# The time, the column and the value that mark an event, and then ids and other outcomes. The table
# gbsg is left out, since its patients are those of gbsg2.
_SURVIVAL_COLUMNS = {
    "survival/pbc": ("time", "status", 2, "id"),
    "survival/rotterdam": ("dtime", "death", 1, "pid", "rtime", "recur"),
}
_SMALL_ROWS, _MOST_TRAINING_ROWS = 1_200, 3_000
_SMALL_SUITE_ROWS = 1_000


@dataclass(frozen=True)
class Problem:
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None
    metric: str
    in_suite: bool = False
    event: np.ndarray | None = None

    @property
    def regression(self):
        return self.metric == "r2"

    def take(self, rows):
        groups, event = (None if part is None else part[rows] for part in (self.groups, self.event))
        return replace(self, X=self.X.iloc[rows], y=self.y[rows], groups=groups, event=event)

    def folds(self, seed):
        plain, grouped = (
            (KFold, GroupKFold) if self.regression else (StratifiedKFold, StratifiedGroupKFold)
        )
        splitter = (plain if self.groups is None else grouped)(5, shuffle=True, random_state=seed)
        strata = self.y if self.event is None else self.event
        return list(splitter.split(self.X, strata, self.groups))

    def outer_folds(self):
        """Five folds on up to 1,200 rows, and the first of them on more.

        That one trains on at most 3,000 rows, drawn at random, and is scored on all the others.
        A table of the suite with over 1,000 rows trains on a fifth instead, three times.
        For survival the five folds are drawn twice, since there are few tables.
        """
        folds = self.folds(seed=0)
        if self.event is not None and len(self.y) <= _SMALL_ROWS:
            return folds + self.folds(seed=1)
        if self.in_suite and len(self.y) > _SMALL_SUITE_ROWS:
            return [(fifth, rest) for rest, fifth in folds[:3]]
        if len(self.y) <= _SMALL_ROWS:
            return folds
        train = np.sort(np.random.default_rng(0).permutation(folds[0][0])[:_MOST_TRAINING_ROWS])
        return [(train, np.setdiff1d(np.arange(len(self.y)), train))]


def suite_half(half):
    """The tables of half 0 or 1 of the suite, dealt in turn in the order of family and name."""
    ordered = _suite_index().sort_values(["family", "table"])
    return [f"suite/{table}" for table in ordered["table"].iloc[half::2]]


def _suite_index():
    return pd.read_csv(data_folder() / "suite" / "index.csv")


def _from_suite(name):
    X = pd.read_csv(data_folder() / f"{name}.csv.gz")
    y = X.pop("y")
    if pd.api.types.is_numeric_dtype(y):
        return Problem(X, y.to_numpy(float), None, "r2", in_suite=True)
    return Problem(X, np.unique(y, return_inverse=True)[1], None, "accuracy", in_suite=True)


def _censored(name):
    X = pd.read_csv(data_folder() / f"{name}.csv.gz")
    time, status, event, *others = _SURVIVAL_COLUMNS.get(name, ("time", "event", 1))
    y, events = X.pop(time).to_numpy(float), X.pop(status).to_numpy() == event
    return Problem(X.drop(columns=others), y, None, "harrell_c", event=events)


@cache
def problem(name):
    if name.startswith("survival/"):
        return _censored(name)
    if name.startswith("suite/"):
        return _from_suite(name)
    name, _, balanced = name.partition(":")
    X, y = _read(name)
    groups = None
    if name in _GROUPS:
        groups = pd.read_csv(data_folder() / f"{name}.csv.gz")[_GROUPS[name]].to_numpy()
    X = pd.DataFrame(X).rename(columns=str).dropna(axis=1, how="all")
    if name in _NUMBERS.split():
        return Problem(X, np.asarray(y, float), groups, "r2")
    metric = "balanced_accuracy" if balanced else "accuracy"
    return Problem(X, np.unique(y, return_inverse=True)[1], groups, metric)


def _read(name):
    if name in _BUSINESS_COLUMNS:
        frame = pd.read_csv(data_folder() / "business" / f"{name}.csv.gz")
        if "ZipCode" in frame:
            frame["ZipCode"] = "zip " + frame["ZipCode"].astype(str)
        return frame.drop(columns=_BUSINESS_COLUMNS[name]), frame[_BUSINESS_COLUMNS[name][0]]
    if name in OTHERS.split():
        return _other(name)
    return real_table(f"quality/{name}" if name in QUALITY.split() else name)


def _other(name):
    raw = data_folder() / "raw"
    if name == "heart":
        X, y = datasets.load_svmlight_file(raw / "heart_scale")
        return X.toarray(), y
    if name == "horse_colic":
        frame = pd.read_csv(raw / "horse-colic.data", sep=r"\s+", header=None, na_values="?")
        return frame.iloc[:, :22].drop(columns=2), frame[23]
    if name == "student":
        frame = pd.read_csv(raw / "student-mat.csv", sep=";", index_col=False)
        return frame.drop(columns="G3"), frame["G3"]
    if name == "energy":
        frame = pd.read_excel(raw / "ENB2012_data.xlsx").iloc[:768]
        return frame.iloc[:, :8], frame["Y1"]
    if name == "friedman":
        return datasets.make_friedman1(400, 100, noise=1.0, random_state=0)
    return getattr(datasets, f"load_{name}")(return_X_y=True)
