"""Every stop and every automatic action on the real tables, to be read one by one.

`python -m benchmarks.stops [part of a file's name ...]`. Each table gets only the options that it
needs to be read at all. No study is run.
"""

import sys
from collections import Counter

import pandas as pd

from benchmarks.harness import data_folder
from fewfold.data.loading import examined_tasks
from fewfold.errors import InputError
from fewfold.options import Options

OOL = {"labels": "projects/ool_DOS.csv"}
CFRNA = {"labels": "biomarkers/cfrna_samples.csv", "transpose": True}
# By the start of a file's name: its target and options, where the target is not the last column.
SPECIAL = {
    "alzheimer_csf": ("ad", {}),
    "cfrna_counts": ("diagnosis", CFRNA),
    "olink_long": ("Case_Control", {"labels": "biomarkers/olink_samples.csv", "transpose": True}),
    "olink_wide": ("Case_Control", {}),
    "pancreas_urine": ("diagnosis", {}),
    "ames": ("Sale_Price", {}),
    "credit_data": ("Status", {}),
    "hotel_rates": ("avg_price_per_room", {}),
    "king_house_sales": ("SalePrice", {}),
    "lending_club": ("Class", {}),
    "GastricCancer_NMR": ("Class", {"where": "Class=GC,HE"}),
    "NHANESraw": ("Diabetes", {}),
    "bike_t": ("cnt", {}),
    "breast.TCGA": ("subtype", {"sheet": "data.train/mrna"}),
    "car_": ("numclaims", {}),
    "dative": ("RealizationOfRecipient", {}),
    "feat_crc": ("Group", {"labels": "projects/meta_crc_zeller.RData", "transpose": True}),
    "kostic_otu": ("Var", {"labels": "projects/kostic_task.txt", "transpose": True}),
    "ool_Proteomics_validation": ("DOS", {"labels": "projects/ool_DOS_validation.csv"}),
    "ool_CyTOF": ("DOS", OOL),
    "ool_Proteomics": ("DOS", OOL),
    "recurrence_": ("time", {"event": "status=rec", "competing": "nmrec"}),
    "ENB2012": ("Y1", {}),
    "GSE19161": ("survival in months", {"event": "event indicator"}),
    "all_aml_train.gct": ("class", {"labels": "raw/all_aml_train.cls"}),
    "breast-cancer-wisconsin": (11, {"no_header": True}),
    "heart_scale": ("label", {}),
    "horse-colic": (24, {"no_header": True}),
    "prostate.data": ("lpsa", {}),
    "student-mat": ("G3", {}),
    "vote.arff": ("Class", {}),
    "gbsg.": ("rfstime", {"event": "status"}),
    "pbc": ("time", {"event": "status"}),
    "rotterdam": ("rtime", {"event": "recur"}),
    "banking77": ("category", {"text": "text"}),
}
# Sample sheets, and a table that comes without a target.
NO_TABLES = (
    *("SOURCES", "index", "meta_", "kostic_task", "ool_DOS", "ool_ID", "all_aml_train.cls"),
    *("cfrna_samples", "olink_samples", "maxquant"),
)


def tables():
    """Each table's path, target and options."""
    home = data_folder()
    for path in sorted(home.rglob("*")):
        if path.is_dir() or path.name.startswith(NO_TABLES):
            continue
        if start := next((start for start in SPECIAL if path.name.startswith(start)), None):
            target, options = SPECIAL[start]
        elif path.parent.name == "survival":
            target, options = "time", {"event": "event"}
        else:
            target, options = pd.read_csv(path, nrows=0).columns[-1], {}
        yield path, target, {k: home / v if k == "labels" else v for k, v in options.items()}


def main(*parts):
    counts = Counter()
    for path, target, options in tables():
        if parts and not any(part in str(path) for part in parts):
            continue
        try:
            notices = examined_tasks(path, target, Options.of(**options))[0].notices
        except InputError as error:
            print(f"{path.name}\n  refused: {error}")
            continue
        found = [notice for notice in notices if notice.severity != "note"]
        counts.update(["tables", *(notice.severity for notice in found)])
        counts["tables that stop"] += any(notice.severity == "stop" for notice in found)
        lines = [f"  {n.severity} {n.code}: {n.finding}" for n in found]
        print(*[path.name] * bool(found), *lines, sep="\n", end="\n" * bool(found), flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
