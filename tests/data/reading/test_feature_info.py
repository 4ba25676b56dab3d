import numpy as np
import pandas as pd
import pytest

from fewfold import InputError

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), list("abcdefghijkl"))
TABLE = TABLE.add_prefix("M").assign(y=["p", "q"] * 6)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("feature,label\nM2,Na\nM0,Alanine\nM1,NA\nM9,Valine\n", ""),
        ("Idx,Name,Label,RSD\n1,M0,Alanine,3.5\n2,M2,Na,4\n", ""),
        ("Gene Symbol;Probe;Description\nAlanine;M0;an acid\nNa;M2;a metal\n", ""),
        ("peak\twhat\tppm\nM0\tAlanine\t1.5\nM2\tNa\t2.5\nM2\tNa\t2.6\n", ""),
        ("feature,label,short\nM0,x,Alanine\nM2,y,Na\n", ":label=short"),
    ],
)
def test_labels_are_found_under_other_headings(read, saved, text, own):
    info = read(TABLE, feature_info=f"{saved(text)}{own}").table.schema.info
    assert (info.label, info.bundle, info.cost) == (("Alanine", None, "Na"), (), ())


def test_labels_from_python(read):
    assert read(TABLE, feature_info={"M1": "a\n b"}).table.schema.info.label == (None, "a b", None)


def test_bundles_and_costs_follow_their_features(read, saved):
    sheet = saved('Feature,Bundle,Cost\nM0,panel,"$1,200"\nM1,panel,\nM2,,0\nsite,,2.5\n')
    schema = read(TABLE.assign(site=list("uv") * 6), feature_info=sheet, expand="site").table.schema
    # A column is paid for once, however many features are made of it.
    assert schema.info.bundle == ("panel", "panel", None, "site", "site")
    assert schema.info.cost == (1200, 1200, 0, 2.5, 2.5)
    assert schema.take(np.array([2, 0])).info.cost == (0, 1200)


def test_a_name_that_two_files_share_is_listed_with_or_without_the_file(read):
    join = {"data": TABLE[["M0"]] + 1, "name": "urine"}
    labels = {"M0": "Alanine", "urine:M0": "Alanine in urine"}
    schema = read(TABLE, join=join, feature_info=labels).table.schema
    assert dict(zip(schema.names, schema.info.label, strict=True)) == {
        "M1": None,
        "M2": None,
        "table:M0": "Alanine",
        "urine:M0": "Alanine in urine",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature,label\nm0,a\nm1,b\n", "no column holds the names"),
        ("feature,label\nM0,a\nM0,b\n", '"M0" has the label "b", and also "a"'),
        ("feature,ppm\nM0,1.5\nM1,2\n", 'there is no column "label"'),
        ("feature,cost\nM0,1\nM1,-2\n", 'row 2: "-2" is no cost'),
        ("feature,cost\nM0,1\nM1,dear\nM2,3\n", '"dear" is not a number'),
        ("feature,bundle,cost\nM0,a,1\nM1,a,2\n", 'the bundle "a" the costs 1 and 2'),
    ],
)
def test_a_sheet_that_is_wrong(read, saved, text, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, feature_info=saved(text))
