import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from fewfold.data.io.limits import LIMITS
from fewfold.data.loading import examined_tasks, read_tasks
from fewfold.data.new_rows import read_new_rows
from fewfold.errors import InputError
from fewfold.options import Options, Reading
from tests.tasks import codes, column, contents, notice

FRAME = pd.DataFrame(
    {
        "dose": [0.1, 1234.5, np.nan, 1.234],
        "flag": [True, False, True, True],
        "site": ["Zürich", None, "New York", "Zürich"],
        "y": ["p", "q", "q", "p"],
    }
)
CONTENTS = (
    {
        "dose": [0.1, 1234.5, None, 1.234],
        "flag": [1, 0, 1, 1],
        "site": ["Zürich", None, "New York", "Zürich"],
    },
    ["p", "q", "q", "p"],
)
XLS = Path(__file__).with_name("frame.xls")  # FRAME, as xlwt writes it.
GENES = "gene,note,s1,s2,s3\ng1,a kinase,1.5,2,3\ng2,unknown,4,NA,6\n"


def write_ods(frame, path):
    """With the runs of empty cells that LibreOffice pads a sheet with."""

    def cell(value):
        if pd.isna(value):
            return "<table:table-cell/>"
        kind, attribute = {bool: ("boolean", "boolean-value"), float: ("float", "value")}.get(
            type(value), ("string", "string-value")
        )
        spelt = str(value).lower() if kind == "boolean" else value
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{spelt}"/>'

    padding = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}{padding}</table:table-row>"
        for row in [frame.columns, *frame.itertuples(index=False)]
    )
    rows += f'<table:table-row table:number-rows-repeated="1048000">{padding}</table:table-row>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            "<office:document-content><office:body><office:spreadsheet>"
            f'<table:table table:name="table">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_every_format_gives_the_same_task(read, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv.gz", index=False)
    FRAME.to_csv(tmp_path / "t.tsv.bz2", sep="\t")
    FRAME.to_csv(tmp_path / "t.csv.xz", index=False)
    write_ods(FRAME, tmp_path / "t.ods")
    FRAME.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    FRAME.to_parquet(tmp_path / "t.parquet")
    in_memory = [FRAME, FRAME.convert_dtypes(), FRAME.astype(object), pl.from_pandas(FRAME)]
    for source in [*tmp_path.iterdir(), XLS, *in_memory, FRAME.to_dict("list")]:
        assert contents(read(source)) == CONTENTS, source


def test_arff(read):
    task = read(
        "% a comment\n@RELATION r\n@attribute 'the dose' integer\n@attribute grade {1,2,'?'}\n"
        "@attribute seen date 'yyyy-MM-dd'\n@attribute y {1,2,3}\n@data\n"
        "1.5,1,2024-01-01,1\n?,2,2024-01-02,2\n3,?,2024-01-03,3\n{1 2, 2 2024-01-04}\n"
    )
    features = {"grade": ["1", "2", None, "2"], "the dose": [1.5, None, 3, 0]}
    assert contents(task) == (features, [1, 2, 3, 1])
    assert notice(task, "date-column").features == ("seen",)


def test_the_sheet_is_found_or_asked_for(read, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["our trial"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="first", index=False)
        FRAME.rename(columns={"y": "z"}).to_excel(book, sheet_name="second", index=False)
    assert contents(read(path)) == contents(read(path, "z", sheet=3)) == CONTENTS
    with pytest.raises(InputError, match=r'"first", "second". Pick one with --sheet'):
        read(path, "dose")
    with pytest.raises(InputError, match='Did you mean "first"'):
        read(path, sheet="frist")


def test_a_far_flung_cell_is_refused_before_the_sheet_is_laid_out(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "y", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(read, tmp_path, zero_based):
    X = np.random.default_rng(0).integers(0, 3, (8, 12)) / 2
    dump_svmlight_file(X, [1, -1] * 4, str(tmp_path / "t"), zero_based=zero_based)
    task = read(tmp_path / "t")
    assert np.array_equal(task.table.values, X)
    assert task.table.schema.names[0] == ("x00" if zero_based else "x01")
    assert task.classes == (-1, 1)


def test_a_large_sparse_matrix_stays_sparse_and_untouched(read):
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    noise = sparse.random_array((3000, 50_000), density=2e-4, rng=rng)
    X = sparse.hstack([noise, sparse.csr_array(y[:, None])], "csr")
    before = X.copy()
    task = read(X, y, log=True)
    assert task.table.sparse
    assert notice(task, "target-copy").features == ("x50000",)
    assert (before != X).nnz == 0
    j = int(np.flatnonzero(task.table.schema.logged)[0])
    cells = X[:, [j]].toarray()
    assert np.allclose(
        task.table.values[:, [j]].toarray(), np.log2(1 + cells / cells[cells > 0].min())
    )


def test_names_of_an_array_sort_by_position(read):
    X = np.random.default_rng(0).normal(size=(6, 120))
    for source in (X, pd.DataFrame(X), X.tolist(), sparse.csc_matrix(X)):
        assert np.array_equal(read(source, [0, 1] * 3).table.values, X)
    assert np.array_equal(read(X.T, [0, 1] * 3, transpose=True).table.values, X)
    assert np.array_equal(read(X, 119).target.y, X[:, 119])


def test_features_in_rows_with_labels_in_a_second_file(read, saved):
    labels = saved("sample,y,giveaway,plate\ns3,p,1,A\ns1,q,0,B\ns9,p,1,A\n")
    task = read(GENES, transpose=True, labels=labels, batch="plate")
    assert contents(task) == ({"g1": [1.5, 3], "g2": [4, 6]}, ["q", "p"])
    assert task.ids.tolist() == ["s1", "s3"]
    assert task.batch.tolist() == [0, 1]
    assert '"s2"' in notice(task, "unmatched-ids").message
    assert '"s9"' in notice(task, "unmatched-labels").message


def test_features_in_rows_with_a_row_of_labels(read):
    task = read(",s1,s2,s3\ny,p,q,p\ng1,1.5,2,3\ng2,4,NA,6\n", transpose=True)
    assert contents(task) == ({"g1": [1.5, 2, 3], "g2": [4, None, 6]}, ["p", "q", "p"])


def test_a_data_frame_with_features_in_rows(read):
    genes = pd.DataFrame({"s1": [1.0, 4], "s2": [2.0, 5]}, index=["g1", "g2"])
    task = read(genes, transpose=True, labels=pd.Series({"s2": 7, "s1": 9}))
    assert contents(task) == ({"g1": [1, 2], "g2": [4, 5]}, [9, 7])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("sample,y\nT1,p\nT2,q\n", "no id in the table"),
        ("sample,y\ns1,p\ns1,q\ns2,q\n", 'disagrees with itself about "s1"'),
        ("sample,Y\ns1,p\ns2,q\n", 'Did you mean "Y"'),
        ("2 2 1\n# p q\n0 1\n", "2 labels but the table has 3 samples"),
    ],
)
def test_labels_that_do_not_fit(read, saved, labels, message):
    with pytest.raises(InputError, match=message):
        read(GENES, transpose=True, labels=saved(labels))


@pytest.mark.parametrize("labels", ["0 1 0", "p q p", "u v u"])
def test_gct_with_cls(read, saved, labels):
    gct = "#1.2\n2\t3\n" + GENES.replace(",", "\t")
    task = read(gct, labels=saved(f"3 2 1\n#p q\n{labels}\n"))
    assert (column(task, "g2"), contents(task)[1]) == ([4, None, 6], ["p", "q", "p"])
    assert "class-order" not in codes(task)
    with pytest.raises(InputError, match="declares 5 genes"):
        read(gct.replace("2\t3\n", "5\t3\n", 1))


def test_the_annotations_of_gct_1_3_are_features_only_if_asked_for(read, saved):
    gct = (
        "#1.3\n2 3 2 2\nid symbol chromosome s1 s2 s3\ny na na p q p\nage na na 30 41 52\n"
        "g1 TP53 17 1.5 2 3\ng2 EGFR 7 4 NA 6\n"
    ).replace(" ", "\t")
    genes = {"g1": [1.5, 2, 3], "g2": [4, None, 6]}
    assert contents(read(gct)) == (genes, ["p", "q", "p"])
    assert contents(read(gct, keep="age"))[0] == {"age": [30, 41, 52], **genes}
    task = read(gct, "class", labels=saved("3 2 1\n# a b\n0 1 1\n"))
    assert contents(task) == (genes, ["a", "b", "b"])
    assert notice(task, "sample-annotations").features == ("age", "y")


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_an_array_of_any_type_of_number(read, dtype):
    X = np.asfortranarray(np.random.default_rng(0).integers(0, 2, (6, 3)), dtype)
    assert np.array_equal(read(X, [0, 1] * 3).table.values, X)


ARFF = "@relation r\n@attribute x numeric\n@attribute y {p,q}\n@data\n1.5,p\n2,q\n?,p\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("numeric", "numeric % in mg, or 'units',"),
        ("1.5,p", "1.5, 'p' % it's the first"),
        ("numeric", "integer [1,10]"),
        ("numeric", "REAL[0.0, 9.5]"),
        (" ", "\t"),
        (",", "\t"),
        ("1.5,p", "1.5 p,"),
        ("y {p,q}", "y{ \"p\" , 'q' }"),
        ("?,p", ", p"),
        ("1.5,p", "{0 1.5}"),
        ("2,q", "2,q,{1}"),
    ],
)
def test_the_spellings_of_arff(read, old, new):
    task = read(ARFF.replace(old, new))
    assert contents(task) == ({"x": [1.5, 2, None]}, ["p", "q", "p"])
    assert "row-weights" not in codes(task)


def test_quoted_arff_values_keep_their_marks(read):
    levels = r"'5%, {a}'", r"'it\'s \u00e9\t\\'"
    text = ARFF.replace("{p,q}", "string").replace(",p", f",{levels[0]}")
    assert read(text.replace(",q", f",{levels[1]}")).classes == ("5%, {a}", "it's é\t\\")


@pytest.mark.parametrize(("row", "weight"), [("2,q,{5}", 5), ("{0 2, 1 q}, {0.5}", 0.5)])
def test_unequal_arff_weights_are_used(read, row, weight):
    task = read(ARFF.replace("2,q", row))
    assert contents(task) == contents(read(ARFF))
    assert notice(task, "row-weights").severity == "action"
    assert task.target.weights / task.target.weights[0] == pytest.approx([1, weight, 1])
    once = read(ARFF.replace("2,q", row), accept="row-weights")
    assert once.target.weights is None
    assert contents(once) == contents(task)


@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("dd/MM/yyyy", "%d/%m/%Y"),
        ("MM/dd/yy", "%m/%d/%y"),
        ("yyyyMMdd", "%Y%m%d"),
        ("d MMM yyyy 'at' HH:mm", "%d %b %Y at %H:%M"),
    ],
)
def test_arff_dates_are_read_in_their_declared_format(read, java, python):
    days = pd.to_datetime(["2020-02-01", "2020-01-03", "2020-03-02"])
    rows = "".join(f"'{day:{python}}',{k}.5,{'pqp'[k]}\n" for k, day in enumerate(days))
    head = ARFF[: ARFF.index("1.5")].replace("r\n", f'r\n@attribute day date "{java}"\n', 1)
    assert np.argsort(read(head + rows, time="day").target.time).tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,q", "2,r", 'line 6 .* "r" is not among the values declared for "y"'),
        ("2,q", "2,q,3", "line 6 .* 3 values for 2 attributes"),
        ("2,q", "2,'q", "line 6 .* quote"),
        ("2,q", "{7 2}", "line 6 .* position below 2"),
        ("2,q", "two,q", r'"two" is not a number \(line 6\)'),
        ("numeric", "relational", 'line 2 .* type of "x"'),
        ("numeric", "date yyyy-MM", "line 5 .* date format"),
        ("@data\n", "", "line 4 .* @data"),
    ],
)
def test_arff_errors_name_the_line(read_or_stop, old, new, message):
    with pytest.raises(InputError, match=message):
        read_or_stop(ARFF.replace(old, new))


def test_libsvm_with_queries(read, tmp_path, monkeypatch):
    X, path = np.random.default_rng(0).integers(1, 5, (8, 3)) / 2, tmp_path / "t"
    dump_svmlight_file(X, [0, 1] * 4, str(path), query_id=np.arange(8) // 2 + 3, comment="made")
    assert np.array_equal(read(path).table.values, X)
    assert read(path, group="qid").groups.tolist() == list("33445566")
    monkeypatch.setitem(LIMITS, "rows", 8)
    assert len(read(path).ids) == 8
    with pytest.raises(InputError, match="limit of 8 rows"):  # Before the fault is reached.
        read(path.read_text() + "1 qid:7 0:1\n1 qid:7 oops\n")


def test_cls_without_names_or_with_several_profiles(read, saved):
    table = pd.DataFrame({"g": [1.5, 2, 3, 5]})
    assert contents(read(table, labels=saved("4 2 1\n1 0 0 1\n")))[1] == [1, 0, 0, 1]
    profiles = saved("#numeric\n#age\n30 41 52.5 60\n#body weight\n70 80\n90 60.5\n")
    assert contents(read(table, "body weight", labels=profiles)) == (
        {"g": [1.5, 2, 3, 5]},
        [70, 80, 90, 60.5],
    )
    kept = read(table, "body weight", labels=profiles, keep="age")
    assert column(kept, "age") == [30, 41, 52.5, 60]
    with pytest.raises(InputError, match='several profiles: "age", "body weight"'):
        read(table, labels=profiles)


def test_parquet_lists_matter_only_if_used_and_bytes_are_text(read, tmp_path):
    table = FRAME.assign(tags=[[1], [], [2, 3], None], y=FRAME["y"].str.encode("utf-8"))
    table.to_parquet(tmp_path / "t")
    task = read(tmp_path / "t", drop="tags")
    assert contents(task) == CONTENTS
    new = read_new_rows(tmp_path / "t", Reading(), task.table.schema, None)
    assert np.array_equal(new.table.values, task.table.values, equal_nan=True)
    with pytest.raises(InputError, match='"tags" holds lists'):
        read(tmp_path / "t")


def test_labels_that_also_serve_a_test_table_are_no_cause_for_a_warning(saved):
    labels = saved("sample,y\ns1,p\ns2,q\ns3,p\nt1,q\nt2,p\nt3,q\n")
    test = saved("gene,t1,t2,t3\ng1,1.7,2.8,2.9\ng2,5,4.5,4\n")
    options = Options.of(transpose=True, labels=labels, test=test)
    task, tested = read_tasks(saved(GENES), "y", options)
    assert notice(task, "unmatched-labels").severity == "note"
    assert not {"unmatched-ids", "unmatched-labels"} & set(codes(tested))
    misspelt = examined_tasks(saved(GENES.replace("s3", "S3")), "y", options)[0]
    assert notice(misspelt, "unmatched-labels").severity == "stop"
