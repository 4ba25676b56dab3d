"""The flags that say how to read a table and what its columns are for."""

from fewfold.cli.flags import Flag

READING = (Flag("missing", tuple, "A,B", "Spellings that mean a missing cell, in any column."),)

ROLES = (
    Flag("id", str, "COL", "Names each row; not a feature."),
    Flag("group", str, "COL", "Rows of one group (patient, speaker) are never split up."),
    Flag("time", str, "COL", "Train on the past only."),
    Flag("batch", str, "COL", "A site, plate or run, to check for confounding; not a feature."),
    Flag("drop", list, "COL", "Leave this column out. Repeats."),
    Flag("keep", list, "COL", "Every subset holds this feature. Repeats."),
    Flag("categorical", list, "COL", "These numbers are codes. Repeats."),
    Flag("task", str, "KIND", "classification or regression."),
    Flag("positive", str, "LABEL", "The positive class. Default: 1, true, yes, or the rarer."),
    Flag("log", bool, None, "Take log2(1 + x) of numeric features that are not binary."),
)
