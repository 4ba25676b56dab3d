"""The flags that say how to read a table and what its columns are for."""

from fewfold.cli.flags import Flag

READING = (
    Flag("missing", tuple, "A,B", "Spellings that mean a missing cell, in any column."),
    Flag("ignore_case", bool, None, "Merge levels that differ only by case."),
    Flag("transpose", bool, None, "The features are in rows, and the samples in columns."),
    Flag("sheet", str, "NAME", "The workbook's sheet, by name or by number from 1."),
    Flag("no_header", bool, None, "The columns have no names: give them by number, from 1."),
    Flag("header_row", int, "N", "The names are on line N. Default: found in the file."),
    Flag("separator", str, "MARK", "One character, tab or space. Default: found in the file."),
    Flag("decimal", str, "MARK", "point or comma, where 1,234 could be either."),
    Flag("encoding", str, "NAME", "Such as cp1252 or utf-16. Default: UTF-8."),
)

ROLES = (
    Flag("labels", str, "FILE", "The target is in this table, joined on the id; or in a CLS file."),
    Flag("id", str, "COL", "Names each row; not a feature."),
    Flag("group", str, "COL", "Rows of one group (patient, speaker) are never split up."),
    Flag("time", str, "COL", "Train on the past only."),
    Flag("dates", str, "ORDER", "dmy or mdy, where 01/02/2024 in --time could be either."),
    Flag("batch", str, "COL", "A site, plate or run, to check for confounding; not a feature."),
    Flag("drop", list, "COL", "Leave this column out. May be given again."),
    Flag("keep", list, "COL", "Every subset holds this feature. May be given again."),
    Flag("categorical", list, "COL", "These numbers are codes. May be given again."),
    Flag("task", str, "KIND", "classification or regression."),
    Flag("positive", str, "LABEL", "The positive class. Default: 1, true, yes, or the rarer."),
    Flag("log", bool, None, "Take log2(1 + x) of numeric features that are not binary."),
)
