"""Several files are joined as pandas would join them, or the reading stops."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewfold import InputError
from fewfold.data.io.frame import Frame
from fewfold.data.io.merging import merged
from fewfold.data.loading import examined_tasks
from fewfold.options import Options
from fewfold.options.files import TableFile

ROWS = 24
RNG = np.random.default_rng(0)
IDS = [f"S{k:02d}" for k in range(ROWS)]
Y = pd.Series(["p", "q"] * (ROWS // 2), IDS)


def assay(*names, ids=IDS):
    values = RNG.lognormal(size=(len(ids), len(names))).round(3)
    return pd.DataFrame(values, pd.Index(ids, name="sample"), names)


CLINIC, GENES = assay("age", "bmi").assign(y=Y), assay("g1", "g2", "g3")
SHUFFLED = GENES.sample(frac=1, random_state=0)


def values(task):
    return pd.DataFrame(task.table.dense(), task.ids.tolist(), task.table.schema.names)


def assert_joined(task, *frames):
    expected = pd.concat(frames, axis=1, join="inner").drop(columns="y").sort_index(axis=1)
    assert (task.ids.tolist(), task.table.schema.names) == (
        expected.index.tolist(),
        tuple(expected.columns),
    )
    assert np.allclose(values(task), expected)


def stops(task):
    return [notice.code for notice in task.notices if notice.severity == "stop"]


def said(task, code):
    return " ".join(notice.message for notice in task.notices if notice.code == code)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        (SHUFFLED.to_csv(), ""),
        (SHUFFLED.T.to_csv(sep="\t"), ":transpose"),
        (SHUFFLED.T.to_csv(), ""),
        (SHUFFLED.to_csv(sep=";", decimal=","), ""),
        (SHUFFLED.rename_axis("tube").to_csv(), ""),
        (SHUFFLED.reset_index().iloc[:, ::-1].to_csv(), ""),
        (SHUFFLED.reset_index().melt("sample").to_csv(index=False), ":long=sample,variable,value"),
        (SHUFFLED.assign(y=Y).to_csv(), ""),
    ],
)
def test_each_file_has_its_own_layout(read, saved, text, own):
    task = read(CLINIC.to_csv(), join=f"{saved(text, 'genes.csv')}{own}")
    assert_joined(task, CLINIC, GENES)
    assert task.table.schema.info.file[2:] == ("genes",) * 3
    assert not stops(task) and "24 samples matched" in said(task, "joined")


def test_sheets_of_a_workbook_are_named_after_them(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLINIC.to_excel(book, sheet_name="clinic")
        SHUFFLED.to_excel(book, sheet_name="Genes 2")
    task = read(f"{tmp_path}/book.xlsx:sheet=clinic", join=f"{tmp_path}/book.xlsx:sheet=Genes 2")
    assert_joined(task, CLINIC, GENES)
    assert [file.name for file in task.table.schema.info.files] == ["clinic", "Genes 2"]


def test_only_samples_in_every_file_are_used_and_values_by_row_follow(read):
    lipids = pd.concat([assay("l1")[3:], assay("l1", ids=["T1"])])
    task = read(CLINIC.drop(columns="y"), Y.tolist(), join=[SHUFFLED.drop("S10"), lipids])
    assert_joined(task, CLINIC, GENES.drop("S10"), lipids)
    assert [task.classes[k] for k in task.target.y] == Y[task.ids].tolist()
    assert "20 samples matched" in said(task, "joined")
    assert all(name in said(task, "unmatched-ids") for name in ("S00", "S02", "S10"))


def test_each_file_has_its_own_scaling(read):
    lipids = assay("l1", "l2")
    join = [
        {"data": SHUFFLED, "normalise": "total", "log": True},
        {"data": lipids, "normalise": "total"},
    ]
    task = read(CLINIC, join=join, log=True, log_offset=1, raw="age")
    totals = [scaling.total for scaling in task.table.schema.normalisations]
    genes, lipids = (
        t.div(t.sum(axis=1), axis=0) * k for t, k in zip((GENES, lipids), totals, strict=True)
    )
    assert totals[0] == pytest.approx(GENES.sum(axis=1).median(), rel=0.005)
    assert_joined(task, CLINIC.assign(bmi=np.log2(1 + CLINIC.bmi)), np.log2(1 + genes), lipids)
    assert_joined(read(CLINIC, join=GENES, log=True, raw=["age", "bmi"]), CLINIC, GENES)


def test_a_files_decimal_mark_is_its_own(read, saved):
    counts = pd.DataFrame(
        {"n": ["n.d.", *(f"{k + 1},{100 + k}" for k in range(ROWS - 1))]}, GENES.index
    )
    first = saved(CLINIC.to_csv(sep=";", decimal=","))
    task = read(first, join=saved(counts.to_csv()), decimal="comma", missing="n.d.")
    assert values(task).n.tolist()[1:3] == [1100, 2101]


def test_features_of_one_name_stay_apart_unless_they_are_one_measurement(read):
    one, other = assay("CD4").assign(zero=0.0, age=CLINIC.age), assay("CD4").assign(zero=0.0)
    join = [{"data": one[::-1], "name": "rna"}, {"data": other, "name": "protein"}]
    apart = one.drop(columns="age").add_prefix("rna:"), other.add_prefix("protein:")
    assert_joined(read(CLINIC, join=join), CLINIC, *apart)
    with pytest.raises(InputError, match='Say which: "rna:CD4", "protein:CD4"'):
        read(CLINIC, join=join, keep="CD4")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("S{:02d}", "s{:02d}"),
        ("S{:02d}", "S{}"),
        ("{:03d}", "{}"),
        ("{}-a", "X{}.a"),
        ("{}", "{}.0"),
    ],
)
def test_ids_that_are_only_alike_are_asked_about(read, saved, ours, theirs):
    clinic, genes = (
        table.set_axis(pd.Index([form.format(3 * k) for k in range(ROWS)], name="sample"))
        for table, form in ((CLINIC, ours), (GENES, theirs))
    )
    given = {"id": "sample", "join": saved(genes[::-1].to_csv())}
    assert stops(read(clinic.to_csv(), **given)) == ["similar-ids"]
    task = read(clinic.to_csv(), loose_ids=True, **given)
    assert not stops(task)
    assert_joined(task, clinic, GENES.set_axis(clinic.index))


def test_alike_ids_stay_apart_if_the_user_says_so_or_if_there_is_a_choice(read):
    genes = GENES.rename({"S01": "s1"})
    assert_joined(read(CLINIC, join=genes, accept="similar-ids"), CLINIC, genes)
    twice = pd.concat([genes, assay("g1", "g2", "g3", ids=["S-1"])])
    assert stops(read(CLINIC, join=twice, loose_ids=True)) == ["similar-ids"]


@pytest.mark.parametrize(
    ("code", "clinic", "genes"),
    [
        ("mangled-ids", CLINIC.rename({"S01": "3-2"}), GENES.rename({"S01": "2-Mar"})),
        ("mangled-ids", CLINIC.rename({"S01": "1.2E+06"}), GENES.rename({"S01": "12E5"})),
        ("row-number-ids", CLINIC.reset_index(drop=True), SHUFFLED.reset_index(drop=True)),
        ("few-matched", CLINIC, GENES.rename({name: f"T{name}" for name in IDS[10:]})),
        ("files-disagree", CLINIC.assign(patient_id=IDS), GENES.assign(patient_id=IDS[::-1])),
    ],
)
def test_a_doubtful_pairing_stops(read, saved, code, clinic, genes):
    given = {"join": saved(genes.to_csv())}
    assert code in stops(read(clinic.to_csv(), **given))
    assert code not in stops(read(clinic.to_csv(), accept=code, **given))


def test_row_numbers_are_neither_ids_nor_features(read, saved):
    genes = SHUFFLED.assign(n=range(1, ROWS + 1)).reset_index()
    task = read(CLINIC.reset_index().to_csv(), join=saved(genes.to_csv()))
    assert_joined(task, CLINIC, GENES)
    assert not stops(task)


def test_numbers_as_ids_are_not_matched_with_a_measurement(read):
    clinic = CLINIC.set_axis(pd.RangeIndex(1, ROWS + 1, name="patient"))
    with pytest.raises(InputError, match="no id in the table"):
        read(clinic, join=GENES.assign(rank=RNG.permutation(ROWS) + 1))


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        (pd.concat([GENES, GENES[:1]]), 'several rows for "S00"'),
        (GENES.reset_index(drop=True), "no id in the table"),
        (GENES.to_numpy(), "columns have names"),
        (GENES.assign(y=Y.mask(Y.index == "S03", "p")), 'disagree on 1 sample: for "S03"'),
        (CLINIC, "no column that the other files lack"),
        ({"data": GENES, "lgo": True}, 'Did you mean "log"'),
    ],
)
def test_files_that_cannot_be_joined(read, genes, message):
    with pytest.raises(InputError, match=message):
        read(CLINIC, join=genes)


def test_two_columns_may_name_a_sample_and_one_a_patient(read):
    visits = {"patient": np.arange(ROWS) // 2 + 100, "visit": np.arange(ROWS) % 2}
    genes = GENES.assign(**visits).reset_index(drop=True)[::-1]
    patients = pd.DataFrame({"patient": np.arange(100, 112)[::-1], "born": np.arange(12) ** 2})
    join = [{"data": genes, "id": "patient,visit"}, patients]
    task = read(CLINIC.assign(**visits), join=join, drop="visit")
    assert_joined(task, CLINIC, GENES.assign(born=(111 - visits["patient"]) ** 2))
    assert task.target.n_units == 12


def test_a_bad_cell_is_found_in_its_own_file(read, saved):
    genes = GENES[::-1].astype(object)
    genes.iloc[2, 1] = "oops"
    task = read(CLINIC, join=saved(genes.to_csv(), "genes.csv"))
    assert 'column "g2" of "genes", row 3: "oops" is not a number (line 4)' in said(
        task, "stray-words"
    )


def test_unequal_depth_is_found_in_a_joined_file(read):
    depth = np.where(np.arange(60) % 2, 3, 1)[:, None] * RNG.lognormal(0, 0.2, (60, 1))
    ids = [f"S{k}" for k in range(60)]
    counts = pd.DataFrame(RNG.poisson(depth * RNG.lognormal(3, 1, 40)), ids).add_prefix("g")
    first = assay(*(f"m{j}" for j in range(40)), ids=ids).assign(y=["p", "q"] * 30)
    assert stops(read(first, join=counts)) == ["row-totals"]
    assert not stops(read(first, join={"data": counts, "normalise": "total"}))


def test_test_rows_have_files_of_their_own_and_no_training_samples_label():
    numbered = [table.set_axis(pd.RangeIndex(ROWS, name="sample")) for table in (CLINIC, GENES)]
    features, labels = numbered[0].drop(columns="y"), numbered[0][["y"]]
    given = {"join": numbered[1], "labels": labels, "test": features * 1.01}
    with pytest.raises(InputError, match="--test-join"):
        examined_tasks(features, "y", Options.of(**given))
    given["test_join"] = numbered[1][::-1] * 1.01
    assert stops(examined_tasks(features, "y", Options.of(**given))[1]) == ["borrowed-labels"]
    other = labels.assign(y=Y.to_numpy()[::-1])
    task, test = examined_tasks(features, "y", Options.of(test_labels=other, **given))
    assert not stops(test) and (test.target.y == 1 - task.target.y).all()
    assert np.allclose(values(test), values(task) * 1.01)


def test_a_sparse_table_stays_sparse():
    left, right = RNG.poisson(0.3, (5, 4)) * 1.0, RNG.normal(size=(6, 2))
    frames = Frame.of_numbers("abcd", sparse.csr_array(left)), Frame.of_numbers("ef", right)
    rows = np.array([5, 0, 2, 2, 1])
    whole = merged(frames, [np.arange(5), rows], sparse=True)
    assert whole.sparse and np.array_equal(
        whole.plain(np.arange(6)), np.hstack([left, right[rows]])
    )


def test_a_path_may_hold_colons(tmp_path):
    file = TableFile.of(r"C:\data\a.rda:sheet=train/rna:transpose")
    assert file == TableFile(r"C:\data\a.rda", {"sheet": "train/rna", "transpose": True})
    assert TableFile.of(file.spelt) == file
    (tmp_path / "run:log").touch()
    assert not TableFile.of(tmp_path / "run:log").options
