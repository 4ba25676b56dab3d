"""What is found in a file is acted on, stopped at or noted; and each stop has a way on."""

import numpy as np
import pandas as pd
import pytest

from fewfold.data.decisions import with_accepted
from fewfold.data.io.limits import LIMITS
from fewfold.errors import InputError
from tests.tasks import codes, column, contents, notice

ROWS = "s1,1.5,7,p\ns2,2.5,3,q\ns3,4.5,5,p\ns4,3.5,2,q\n"
TABLE = "name,a,b,y\n" + ROWS
GENES = "gene,s1,s2,S-03,s4\ng1,1,2,4,3\ng2,7,3,5,2\n"
ARFF = "@relation r\n@attribute a numeric\n@attribute y {p,q}\n@data\n1.5,p,{2}\n2.5,q,{2}\n4,p"

FINDINGS = [
    ("title-rows", "note", "Our trial\n" + TABLE, {}),
    ("units-row", "action", TABLE.replace("y\n", "y\n,kg,cm,\n"), {}),
    ("totals-row", "action", TABLE + "Total,12,17,\n", {}),
    ("totals-row", "stop", TABLE.replace("p", "0").replace("q", "1") + "Total,90,70,9\n", {}),
    ("unnamed-columns", "stop", TABLE.replace(",b,", ",,"), {}),
    ("unnamed-columns", "note", GENES + ",1,5,2,2\ny,p,q,p,q\n", {"transpose": True}),
    ("row-weights", "action", ARFF + "\n", {}),
    ("zero-total", "stop", TABLE.removeprefix("name") + "s5,0,0,p\n", {"normalise": "total"}),
    ("unmatched-ids", "action", GENES, {"labels": "id,y\ns1,p\ns2,q\ns4,q\nt1,p\n"}),
    ("unmatched-labels", "note", GENES, {"labels": "id,y\ns1,p\ns2,q\ns4,q\nt1,p\n"}),
    ("unmatched-labels", "stop", GENES, {"labels": "id,y\ns1,p\ns2,q\ns4,q\ns.3,p\n"}),
    ("class-order", "stop", GENES, {"labels": "4 2 1\n# p q\n1 0 1 0\n"}),
]


@pytest.mark.parametrize(("code", "severity", "text", "options"), FINDINGS)
def test_each_finding_has_its_severity(read, saved, code, severity, text, options):
    if "labels" in options:
        options = {"labels": saved(options["labels"]), "transpose": True}
    found = notice(read(text, **options), code)
    assert found.severity == severity
    for flag, *values in (remedy.options for remedy in found.remedies if remedy.options):
        if flag == "--accept":
            assert with_accepted([found], values)[0].severity == "accepted"
        else:
            answer = {flag.removeprefix("--").replace("-", "_"): values or True}
            assert code not in codes(read(text, **options, **answer))


def test_no_stop_where_nothing_is_in_doubt(read, saved):
    assert "totals-row" not in codes(read(TABLE + "Total,90,70,\n"))
    assert "row-weights" not in codes(read(ARFF + ",{2.0}\n"))
    assert "unnamed-columns" not in codes(read(TABLE.replace(",b,", ",,"), keep="column 3"))
    labels = saved("id,,y\ns1,x,p\ns2,,q\nS-03,,p\ns4,,q\n")
    assert "unnamed-columns" not in codes(read(GENES, transpose=True, labels=labels))


COMMENTS = "#Patient,Age,Size,Status\n#Its id,Age in years,Size in cm,Alive or not\n"
COMMENTS += "#STRING,NUMBER,NUMBER,STRING\n#1,1,1,1\n"


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize(
    "above",
    [COMMENTS, "Our trial\n" + COMMENTS, "#1,1,1,1\n", "#id,A,B,y\n#1,1,1,1\n", "# a, b\n" * 9],
)
def test_comment_lines_above_a_header(read, above, mark):
    task = read((above + TABLE).replace(",", mark), id="name")
    assert contents(task) == contents(read(TABLE, id="name"))
    assert notice(task, "title-rows").severity == "note"


def test_comment_lines_above_a_header_that_lacks_the_target(read):
    task = read(COMMENTS + TABLE.replace("y", "z"), list("ppqq"), drop="name")
    assert task.table.schema.names == ("a", "b", "z")


@pytest.mark.parametrize("below", ["", ",kg,cm,\n"])
def test_a_header_that_starts_like_a_comment(read, below):
    task = read("# made today\n#name,a,b,y\n" + below + ROWS, id="#name")
    assert contents(task) == contents(read(TABLE, id="name"))


def test_each_file_of_labels_adds_its_columns(read, saved):
    samples = saved("id,patient\ns4,B\ns1,A\ns2,B\nS-03,A\n")
    patients = saved(COMMENTS + "patient,age,size,y\nB,61,2,q\nA,45,3,p\nC,50,1,q\n")
    task = read(GENES, transpose=True, labels=[samples, patients], group="patient", keep="age")
    assert (contents(task)[1], task.groups.tolist()) == (list("pqpq"), list("ABAB"))
    assert (column(task, "age"), task.ids.tolist()) == (
        [45, 61, 45, 61],
        ["s1", "s2", "S-03", "s4"],
    )
    fewer = [saved("id,y\ns1,p\ns2,q\ns4,q\n"), samples]
    assert "unmatched-labels" not in codes(
        read(GENES, transpose=True, labels=fewer, show="patient")
    )
    twice = [saved("id,y\ns1,p\ns2,q\n"), saved("id,y\ns1,q\ns2,p\n")]
    with pytest.raises(InputError, match='two --labels files have a column "y"'):
        read(GENES, transpose=True, labels=twice)


@pytest.mark.parametrize("role", ["expand", "site"])
def test_the_limit_on_levels_holds_for_every_role(read, monkeypatch, role):
    table = pd.DataFrame(
        {"x": np.arange(12) ** 1.5, "town": list("abcd") * 3, "y": list("ppq") * 4}
    )
    monkeypatch.setitem(LIMITS, "levels", 3)
    with pytest.raises(InputError, match='"town" is past the limit of 3 levels'):
        read(table, **{role: "town"})
