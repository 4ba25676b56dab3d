"""Each remedy that reading prints is cut out of its message and run, and must end the complaint."""

import io
import json
import re
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fewfold
from benchmarks import simulated_tables as simulated
from fewfold.options.flags import READING, ROLES, TEST_WHERE

ROWS = 40
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(ROWS, 3)).round(3), columns=["a", "b c", "d"])
TABLE["y"] = RNG.permutation(["p", "q"] * (ROWS // 2))
IDS = [f"s{k}" for k in range(ROWS)]
DAYS = [f"{k % 12 + 1:02d}/{k // 12 + 1:02d}/2020" for k in range(ROWS)]
SHEET = pd.DataFrame({"sample": IDS, "y": TABLE["y"]})
GENES = TABLE.drop(columns="y").set_axis(IDS).T.reset_index(names="gene")
LONG = TABLE.assign(SampleID=IDS).melt(["SampleID", "y"], var_name="Assay", value_name="NPX")
PROTEINS = GENES.rename(columns={"gene": "Protein IDs"} | {s: f"LFQ intensity {s}" for s in IDS})
COUNTS = pd.DataFrame(RNG.poisson(np.where(TABLE[["y"]] == "p", 50, 200), (ROWS, 60)))
SKEWED = pd.DataFrame(RNG.lognormal(5, 2, (ROWS, 30))).add_prefix("g").assign(y=TABLE["y"])
SWITCHES = {
    f"--{f.name.replace('_', '-')}" for f in (*READING, *ROLES, TEST_WHERE) if f.kind is bool
}


def cells(*first, column="b c"):
    """The table with other cells at the top of a column."""
    return TABLE.assign(**{column: [*first, *TABLE[column][len(first) :]]})


def extra(*values):
    return TABLE.assign(e=np.resize(np.array(values, object), ROWS))


def two_sheets(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for name in ("first", "second"):
            TABLE.to_excel(book, sheet_name=name, index=False)


def partly_labelled(code):
    table = extra(1, 2, 3, 4, code).astype({"e": float}).drop(columns="b c")
    labels = {"e": {code: "most"}}
    return lambda path: pyreadstat.write_sav(table, path, variable_value_labels=labels)


class Case(NamedTuple):
    """remedies: a flag alone is run as printed. One with a value is left to the user to fill in."""

    complaint: str
    table: object
    remedies: list[str]
    given: str = ""
    labels: object = None


CSV = TABLE.to_csv(index=False)
CASES = [
    Case("is not a number", cells("oops"), ["--missing"]),
    Case("is not a number", extra(1, 2, 3, 4, 5, 6, "x"), ["--categorical"]),
    Case(
        "is not a number", extra(1, 2, 3, 4, 5, "x").rename(columns={"e": "e f"}), ["--categorical"]
    ),
    Case(
        "is not a number", extra(*(f"{k}.5 mg" for k in range(ROWS))), ["--drop", "--categorical"]
    ),
    Case("is infinite", cells(np.inf, -np.inf), ["--missing"]),
    Case("is too large", cells(1.2345678e200, -9.87654321e180, np.inf), ["--missing"]),
    Case("as a code for a blank", cells(-999, -999), ["--accept"]),
    Case("is far from", cells(-999, -999), ["--missing"], "--accept missing-codes"),
    Case("as codes", extra(1, 2, 3).rename(columns={"e": "ward id"}), ["--accept"]),
    Case("a level of its own", extra("u", "v", "?", "N/A"), ["--missing"]),
    Case("differ only by case", extra("u", "U", "v"), ["--ignore-case"]),
    Case(
        "decimals or for", extra("1.234", "2.345", "7")[["e", "y"]].to_csv(sep=";"), ["--decimal"]
    ),
    Case("like an id", extra(*IDS), ["--id e", "--drop e", "--keep e"]),
    Case("free text", extra(*(f"we saw it {s}" for s in IDS)), ["--text e", "--drop e"]),
    Case("are not features", extra("2020-01-01", "2021-02-03"), ["--time e"]),
    Case("cannot be a feature", extra("2020-01-01", "2021-02-03"), ["--categorical e"], "--keep e"),
    Case("or the month first", extra(*DAYS), ["--dates"], "--time e"),
    Case("only as categories", extra(*(f"{k}.5 y" for k in range(24))), ["--categorical"]),
    Case("had values but no name", CSV.replace("b c", ""), ["--drop", "--accept"]),
    Case("is not UTF-8", extra("é", "ü").to_csv().encode("cp1252"), ["--encoding cp1252"]),
    Case("is not UTF-8", CSV.encode("utf-16"), ["--encoding utf-16"]),
    Case("NUL character", CSV.encode("utf-16-le"), ["--encoding"]),
    Case("there is no encoding", CSV, ["--encoding"], "--encoding ansi-x"),
    Case("the single column", CSV.replace(",", "~").replace("b c", "b"), ["--separator ~"]),
    Case("looks like data", CSV.split("\n", 1)[1], ["--no-header"], "--target 4"),
    Case("looks like data", CSV.replace("a,b c,d,y", "3,1,2,p"), ["--header-row"], "--target p"),
    Case("there is such a row", TABLE.set_axis(IDS).T.to_csv(), ["--transpose"]),
    Case("several sheets", two_sheets, ["--sheet second"]),
    Case("holds lists", TABLE.assign(**{"e f": [[1]] * ROWS}).to_parquet(), ["--drop"]),
    Case("only some values have labels", partly_labelled(5), ["--categorical e"]),
    Case("a code with a label", partly_labelled(99), ["--missing", "--categorical", "--accept"]),
    Case("is in long format", LONG, ["--transpose", "--group"]),
    Case("a row for each protein", PROTEINS.assign(Reverse=""), ["--transpose"], labels=SHEET),
    Case("annotations of the", LONG.assign(e=1), ["--keep e", "--drop e"], "--transpose"),
    Case("Name the table's ids", extra(*IDS).drop(columns="y"), ["--id e"], labels=SHEET),
    Case("no id in the table", GENES, ["--transpose"], "--id gene", SHEET),
    Case(
        "several profiles",
        TABLE.drop(columns="y"),
        ["--target age"],
        labels="#numeric\n" + "".join(f"#{n}\n{'1.5 2 4 8 ' * 10}\n" for n in ("age", "mass")),
    ),
    Case("which were read as", TABLE.assign(y=[1, 2, 3, 4] * 10), ["--task"]),
    Case("is not a number", TABLE.assign(y=[*range(10)] * 3 + [1] * 9 + ["x"]), ["--task"]),
    Case(
        "--positive names a class",
        TABLE.assign(y=[0.5, 1.5, 2.5, 3.5] * 10),
        ["--task"],
        "--positive 0.5",
    ),
    Case("not two classes", TABLE.assign(y=list("pqrs") * 10), ["--one-vs-rest"], "--positive p"),
    Case("copy of the target", TABLE.assign(e=TABLE["y"]), ["--drop", "--accept"]),
    Case("long upper tail", SKEWED, ["--log"], "--learn svm"),
    Case("their row totals", COUNTS.add_prefix("g").assign(y=TABLE["y"]), ["--normalise"]),
    Case("needs counts", SKEWED.assign(e=TABLE["a"]), ["--raw e"], "--normalise total"),
]


def write(path, content):
    if callable(content):
        content(path)
    else:
        text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def as_printed(remedy, message):
    """The words to add to the command."""
    flag, *filled = shlex.split(remedy)
    starts = [found.start() for found in re.finditer(rf"['\"]?{flag}(?![\w-])", message)]
    assert starts, f"{flag} is not advised in: {message}"
    if filled or flag in SWITCHES:
        return [flag, *filled]
    words = shlex.shlex(io.StringIO(message[starts[0] :]), posix=True)
    words.whitespace_split = True
    printed = [next(words)]
    printed += [] if "=" in printed[0] else [next(words)]
    return [*printed[:-1], printed[-1].rstrip(".,;")]


def messages(ran):
    """Each line of standard error, and each numbered question with its answers."""
    blocks = [block for text in (ran.stdout, ran.stderr) for block in text.split("\n\n")]
    return [block for block in blocks if re.match(r"\d+\. ", block)] + ran.stderr.splitlines()


def amended(command, words):
    """A new target or encoding takes the place of the old."""
    replaced = [
        at for at, word in enumerate(command) if word in {"--target", "--encoding"} & {*words}
    ]
    return [w for at, w in enumerate(command) if not {at, at - 1} & {*replaced}] + words


def assert_mended(cli, command, complaint, remedy):
    before = messages(cli(*command))
    message = next((message for message in before if complaint in message), None)
    assert message, before
    after = cli(*amended(command, as_printed(remedy, message)))
    left = [message for message in messages(after) if not message.startswith("accepted")]
    assert (after.returncode, complaint in "".join(left)) == (0, False), left


@pytest.mark.parametrize(
    ("case", "remedy"),
    [pytest.param(case, r, id=f"{case.complaint}: {r}") for case in CASES for r in case.remedies],
)
def test_a_remedy_for_a_table(cli, tmp_path, case, remedy):
    command = amended(
        ["check", write(tmp_path / "t", case.table), "--target", "y"], case.given.split()
    )
    if case.labels is not None:
        command += ["--labels", write(tmp_path / "labels", case.labels)]
    assert_mended(cli, command, case.complaint, remedy)


PLAIN, AMOUNTS = simulated.table(RNG), simulated.table(RNG, classes=0)
FOLLOWED = simulated.followed(RNG).rename(columns={"time": "y"})
TIMED = FOLLOWED.rename(columns={"y": "time"})
DEPTH = np.where(TABLE[["y"]] == "p", 1, 3) * RNG.lognormal(0, 0.3, (ROWS, 1))
DEEP = pd.DataFrame(RNG.poisson(DEPTH * RNG.lognormal(3, 1, 60))).add_prefix("g").assign(y=TABLE.y)
SERIES = simulated.dated(simulated.series(RNG), np.arange(300))
# A stop's code, a table that has it, and the options given besides the target "y".
STOPS = [
    ("subject-id", simulated.subjects(RNG), ""),
    ("subject-id", simulated.hidden_subjects(RNG, "{who:03d}_{visit}_A"), ""),
    ("subject-id", PLAIN.assign(kind=[f"{y}-{k % 5}x" for k, y in enumerate(PLAIN.y)]), ""),
    (
        "subject-id",
        simulated.subjects(RNG).assign(patient=lambda f: f.pop("g"), t=range(120)),
        "--time t",
    ),
    ("duplicate-rows", simulated.repeated(PLAIN, 6).assign(s=np.arange(126) // 32), "--site s"),
    ("near-duplicate-rows", simulated.subjects(RNG, spread=0.05).drop(columns="g"), ""),
    ("target-copy", AMOUNTS.assign(y=AMOUNTS.x1 + AMOUNTS.x2), ""),
    ("target-copy", PLAIN.assign(**{f"copy {k}": PLAIN.y * k for k in range(1, 9)}), ""),
    ("perfect-separation", PLAIN.assign(y=PLAIN.x1 > 0), ""),
    ("identifier", PLAIN.sort_values("y").assign(n=5000 + np.arange(120)), ""),
    ("time-order", SERIES, ""),
    ("time-order", SERIES.assign(date=SERIES.date.mask(SERIES.index == 7)), ""),
    ("time-order", SERIES.drop(columns="date"), ""),
    ("row-totals", DEEP.assign(age=RNG.integers(20, 60, ROWS)), ""),
    ("batch-target", PLAIN.assign(b=2 * PLAIN.y + RNG.integers(0, 3, 120)), "--batch b"),
    ("wild-target", simulated.with_cell(AMOUNTS.copy(), "y", 50.5), ""),
    ("looks-censored", TIMED, "--target time"),
    ("looks-censored", TIMED, "--target status"),
    ("looks-censored", TIMED.assign(status=TIMED.status + 1), "--target time"),
    ("later-outcome", FOLLOWED.assign(death=RNG.integers(0, 2, 200)), "--event status"),
    ("event-value", FOLLOWED.assign(status=FOLLOWED.status + 1), "--event status"),
    ("event-value", FOLLOWED.assign(status=RNG.integers(0, 3, 200)), "--event status"),
    ("competing-risks", FOLLOWED.assign(status=RNG.integers(0, 3, 200)), "--event status=2"),
    ("missing-times", simulated.two_time_columns(RNG, np.nan), "--target time --event status"),
    ("positive-class", TABLE, "--specificity 0.9"),
    ("case-variants", TABLE.assign(y=["p", "P", "q", "q"] * 10), ""),
]


@pytest.mark.parametrize(("code", "table", "given"), STOPS, ids=[case[0] for case in STOPS])
def test_each_printed_answer_settles_its_stop(cli, tmp_path, code, table, given):
    command = amended(["check", write(tmp_path / "t", table), "--target", "y"], given.split())

    def open_codes(words):
        ran = cli(*amended(command, words), "--json")
        assert ran.returncode == 0, ran.stderr
        return [decision["code"] for decision in json.loads(ran.stdout)["decisions"]]

    assert open_codes([]) == [code]
    draft = tmp_path / "draft.toml"
    printed = re.findall(r"(?m)^   If .*?: (--.*)$", cli(*command, "--write-config", draft).stdout)
    text = draft.read_text("utf-8")
    answers = list(re.finditer(r"(?m)(^# .*\n)+", text))
    left = {line: open_codes(shlex.split(line)) for line in printed}
    for answer, line in zip(answers, printed, strict=True):
        uncommented = re.sub("(?m)^# ", "", answer[0])
        draft.write_text(text[: answer.start()] + uncommented + text[answer.end() :], "utf-8")
        decisions = json.loads(cli("check", "--config", draft, "--json").stdout)["decisions"]
        assert [decision["code"] for decision in decisions] == left[line]
    assert printed and left == {line: [] for line in printed}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remedies") / "study"
    quick = {"select": "anova", "learn": "lda", "assess": "none", "effort": "quick", "jobs": 1}
    fewfold.study(TABLE, "y", keep=["a", "b c"], out=folder, **quick)
    return folder


@pytest.mark.parametrize(
    ("complaint", "table", "remedy"),
    [
        ("the table lacks", TABLE.rename(columns=str.upper), "--ignore-case"),
        ("the table lacks", GENES, "--transpose"),
        ("is in long format", LONG, "--transpose"),
        ("is not a number", cells("oops"), "--missing oops"),
        ("is infinite", cells(np.inf), "--missing"),
    ],
)
def test_a_remedy_for_new_rows(cli, tmp_path, stored, complaint, table, remedy):
    assert_mended(cli, ["predict", stored, write(tmp_path / "t", table)], complaint, remedy)
