"""The table of options, from which come the command line's flags and a study file's keys."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Flag:
    """One field of `Options`, on the command line and in a study file.

    kind: str, int, float or bool; list for a flag that repeats; tuple for names with commas.
    metavar: one that starts with FILE or DIR marks a path, which in a study file is relative to it.
    """

    name: str
    kind: type
    metavar: str | None
    help: str

    @property
    def spelt(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def is_path(self) -> bool:
        return (self.metavar or "").startswith(("FILE", "DIR"))

    def parse(self, value: Any) -> Any:
        """The option's value, from the words that the command line gave for it."""
        if self.kind is tuple and isinstance(value, list):
            return tuple(n.strip() for names in value for n in names.split(",") if n.strip())
        return value


READING = (
    Flag("join", list, "FILE", "More features, matched on the id; as FILE:transpose:log too."),
    Flag("loose_ids", bool, None, "Match ids that differ in case, punctuation or leading zeros."),
    Flag("missing", tuple, "A,B", "Spellings that mean a missing cell, in any column."),
    Flag("ignore_case", bool, None, "Merge levels that differ only by case."),
    Flag("transpose", bool, None, "The features are in rows, and the samples in columns."),
    Flag("long", tuple, "SAMPLE,FEATURE,VALUE", "The three columns of a table in long format."),
    Flag("sheet", str, "NAME", "A workbook's sheet, an R file's table, or an h5ad file's layer."),
    Flag("no_header", bool, None, "The columns have no names: give them by number, from 1."),
    Flag("header_row", int, "N", "The names are on line N. Default: found in the file."),
    Flag("separator", str, "MARK", "One character, tab or space. Default: found in the file."),
    Flag("decimal", str, "MARK", "point or comma, where 1,234 could be either."),
    Flag("dates", str, "ORDER", "dmy or mdy, where 01/02/2024 could be either."),
    Flag("encoding", str, "NAME", "Such as cp1252 or utf-16. Default: UTF-8."),
    Flag("accept", list, "CODE[:COL]", "Go past this stop, and say so. May be given again."),
)

ROLES = (
    Flag(
        "labels", list, "FILE", "A table or CLS file with the target, or other roles. May repeat."
    ),
    Flag("feature_info", list, "FILE", "Each feature's label, bundle or cost. May repeat."),
    Flag("id", str, "COL", "Names each row; not a feature."),
    Flag("group", str, "COL", "Never split up a group, such as a patient. COL:N: part N of ids."),
    Flag("site", str, "COL", "Hold out whole sites: the estimate is for an unseen one."),
    Flag("weights", str, "COL", "How much of the population each row stands for."),
    Flag("exposure", str, "COL", "The time or size over which the target, a count, was made."),
    Flag("event", str, "COL[=VALUE]", "Whether the target, a follow-up time, ended in the event."),
    Flag("competing", list, "A,B", "With --event: its values that rule the event out."),
    Flag("censored_at", str, "COL", "With --event: the censored rows' times are in this column."),
    Flag("horizon", float, "T", "With --event: the time at which survival is predicted."),
    Flag("time", str, "COL", "Train on the past only."),
    Flag("batch", str, "COL", "A plate or run, to check for confounding; not a feature."),
    Flag("only", list, "PATTERN", "The candidate features, such as 'gene_*'. May be given again."),
    Flag("drop", list, "PATTERN", "Leave out this column, or all that match. May be given again."),
    Flag("keep", list, "COL", "Every subset holds this feature. May be given again."),
    Flag("categorical", list, "PATTERN", "These numbers are codes. May be given again."),
    Flag("task", str, "KIND", "classification, regression or count; --event makes it survival."),
    Flag(
        "positive",
        str,
        "LABEL",
        "Of two classes. Default: as labels say (1, yes, case), or the rarer.",
    ),
    Flag("log", bool, None, "Take logarithms of the numeric features that are not binary."),
    Flag("log_offset", float, "C", "Make that log2(1 + x / C). Default: from the values."),
    Flag("normalise", str, "HOW", "total: scale each row's counts to a common sum."),
    Flag("raw", list, "PATTERN", "Exempt from --log, --normalise and --impute low. May repeat."),
    Flag("text", list, "COL", "Each word and word pair of this column is a feature. May repeat."),
    Flag("expand", list, "COL", "Make features of a date's parts, or of each level. May repeat."),
    Flag("show", list, "COL", "No feature; print it beside a row's id. May be given again."),
    Flag("where", list, "COL=A,B", "Use only these rows; or COL!=A, or 'COL>=20'. May repeat."),
    Flag("one_vs_rest", bool, None, "Study the --positive class against all the others."),
)


SEED = Flag("seed", int, "N", "The same seed gives the same result. Default: 0.")
MAX_FEATURES = Flag("max_features", int, "K", "Use at most K features, kept ones included.")
SIZE = Flag("size", int, "K", "Use exactly K features, kept ones included.")
BUDGET = Flag("budget", float, "B", "The most that the panel may cost, by --feature-info.")
METRIC = Flag("metric", str, "NAME", "Such as accuracy, balanced_accuracy, roc_auc, rmse or r2.")
STEP = Flag("step", float, "N", "Features that an elimination drops at once: a count, or a share.")
ADJUST = Flag("adjust", list, "COL", "A covariate for every test and claim. May be given again.")
FDR = Flag("fdr", float, "Q", "The false-discovery rate to hold. Default: 0.1.")
TEST_WHERE = Flag("test_where", list, "COL=A,B", "Set these rows aside, as a study's --test.")

SEARCHING = (
    Flag("select", tuple, "A,B", "The selectors to try, such as anova,lasso,svm-rfe."),
    Flag("learn", tuple, "A,B", "The learners to try, such as logistic,svm,forest."),
    MAX_FEATURES,
    SIZE,
    BUDGET,
    Flag("size_rule", str, "RULE", "frugal (the default), one-se for fewer features, or best."),
    METRIC,
    Flag("specificity", float, "P", "Of two classes: set the threshold for this specificity."),
    Flag("sensitivity", float, "P", "Of two classes: set the threshold for this sensitivity."),
    Flag("threshold", float, "P", "Call a row positive above this probability."),
    STEP,
    Flag("impute", str, "HOW", "median (the default), or low for values below detection."),
    Flag("log_target", bool, None, "Fit the target's logarithm; scores stay in its own unit."),
    Flag("effort", str, "LEVEL", "quick, standard (the default) or thorough."),
)

ASSESSING = (
    Flag("assess", str, "METHOD", "cv (the default), 632, 632plus, cv,632 for all, or none."),
    Flag("repeats", int, "N", "Rounds of the outer cross-validation."),
    Flag("replicates", int, "N", "Bootstrap samples. Default: 200."),
    Flag("test", str, "FILE", "A separate table, scored once after everything is chosen."),
    Flag("test_join", list, "FILE", "More features for the rows of --test. May repeat."),
    Flag("test_labels", list, "FILE", "The target for the rows of --test. May repeat."),
    TEST_WHERE,
    Flag("permutations", int, "N", "Test the whole search against up to N permuted targets."),
    Flag("prevalence", float, "P", "Give predictive values where this share is positive."),
    ADJUST,
    FDR,
)


QUIET = Flag("quiet", bool, None, "Show no progress and no notes.")
CONFIG = Flag("config", str, "FILE", "A TOML file with the table, target and options. Flags win.")

RUNNING = (
    CONFIG,
    Flag("jobs", int, "N", "Processes that work at once. Default: every available core."),
    Flag("scheduler", str, "ADDRESS", "Run the jobs on this Dask scheduler's workers."),
    Flag("dry_run", bool, None, "Print the plan, with its time and memory, and write nothing."),
    Flag("force", bool, None, "Use the --out folder even if it holds another study or files."),
    QUIET,
)

# What `validate` and `recalibrate` are told of a new table.
_OF_COHORT = ("labels", "group", "exposure", "weights", "where", "prevalence")
COHORT = (*(flag for flag in (*ROLES, *ASSESSING) if flag.name in _OF_COHORT), *READING)
STUDY = (*ROLES, *READING, *SEARCHING, *ASSESSING, SEED, *RUNNING)
