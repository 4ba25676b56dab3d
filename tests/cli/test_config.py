"""A study file: reading it, drafting it, and the one that a study's folder gets."""

import inspect
import json
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fewfold
from fewfold.options.accepting import STOPS
from fewfold.options.config import KEYS, read_config, toml_lines, with_config
from tests.tables import as_frame, planted

X, Y = planted(60, 5, shift=1.5)
TABLE = as_frame(X.round(2), np.array(["control", "case"])[Y])
FIRST, SECOND, THIRD = TABLE.columns[:3]
QUICK = 'select = "anova"\nlearn = ["lda"]\neffort = "quick"\njobs = 1\nquiet = true\n'
AWKWARD = 'a "b", c\\d\t\x7f\u00e9\U0001f600 # [e]'


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a study file in a folder beside the table's, and works from above both."""
    monkeypatch.chdir(tmp_path)
    for folder in ("tables", "plans"):
        Path(folder).mkdir()
    TABLE[:48].to_csv("tables/train.csv", index=False)
    TABLE[48:].to_csv("tables/test.csv", index=False)

    def write(text):
        Path("plans/s.toml").write_text(f'data = "../tables/train.csv"\ntarget = "y"\n{text}')
        return "plans/s.toml"

    return write


@pytest.mark.parametrize("key", sorted({*inspect.signature(fewfold.study).parameters} - {"config"}))
def test_every_keyword_of_study_round_trips(key, tmp_path):
    flag, home = KEYS[key], tmp_path / "plans"
    word = "tables/a b.csv" if flag.is_path else AWKWARD
    value = {bool: True, int: 3, float: 1e-05, str: word}.get(flag.kind, (word, word + "x"))
    home.mkdir()
    (home / "s.toml").write_text("\n".join(toml_lines({key: value}, home, tmp_path)), "utf-8")
    found, given = np.ravel(read_config(home / "s.toml")[key]), np.ravel(value)
    if flag.is_path:
        found, given = [Path(path).resolve() for path in found], [tmp_path / p for p in given]
    assert list(found) == list(given)


def test_an_ensemble_of_named_learners_round_trips(project):
    learn = ("lda", ["stacking", ["lda", "knn"]])
    (line,) = toml_lines({"learn": learn}, Path(), Path())
    assert read_config(project(line))["learn"] == learn


def test_a_file_keeps_its_own_options(project):
    config = project('join = ["a.csv:id=a//b", {data = "b.csv", log = true}]')
    joined = read_config(config)["join"]
    assert joined == (str(Path("plans/a.csv")) + ":id=a//b", str(Path("plans/b.csv")) + ":log")
    (line,) = toml_lines({"join": joined}, Path("tables"), Path.cwd())
    assert line == 'join = ["../plans/a.csv:id=a//b", "../plans/b.csv:log"]'


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("max_feature = 3", 'there is no key "max_feature". Did you mean "max_features"?'),
        ("max-features = 3", 'Did you mean "max_features"?'),
        ("random_state = 3", 'Did you mean "seed"?'),
        ('seed = "3"', '"seed" takes a whole number, not "3".'),
        ("size = true", '"size" takes a whole number, not true.'),
        ('log = "false"', '"log" takes true or false, not "false".'),
        ("metric = 3", '"metric" takes text in quotes, not 3.'),
        ('id = ["a"]', '"id" takes text in quotes, not ["a"].'),
        ("drop = [[1]]", '"drop" takes a list'),
        ("[study]\nseed = 1", "Remove the line [study]."),
        ('target = "z"', "is not valid TOML"),
        ('accept = "target-cpy:x"', 'there is no stop "target-cpy". Did you mean "target-copy"?'),
    ],
)
def test_a_fault_in_the_file_is_named(cli, project, line, words):
    ran = cli("check", "--config", project(line))
    assert ran.returncode == 2 and words in " ".join(ran.stderr.split())


def test_flags_win_and_those_that_answer_stops_add(project):
    config = project(
        'seed = 1\nlearn = "lda,svm"\ndrop = ["a", "b"]\nspecificity = 0.9\nlog = true'
    )
    given = {"seed": 0, "learn": "knn", "drop": "c", "keep": "b", "sensitivity": 0.8, "log": False}
    found = with_config(config, given | {"target": None})
    del found["data"]
    assert found == given | {"drop": ("a", "c"), "target": "y"}


def test_check_and_rank_read_the_file(cli, project):
    config = project(f'{QUICK}drop = ["{FIRST}"]\nmax_features = 2\nout = "never"')
    found = json.loads(cli("check", "--config", config, "--drop", SECOND, "--json").stdout)
    assert (found["rows"], found["features"]) == (48, 3)
    assert (
        json.loads(cli("check", "tables/test.csv", "--config", config, "--json").stdout)["rows"]
        == 12
    )
    ranked = cli("rank", "--config", config, "--method", "anova").stdout
    assert (
        ranked
        == cli(
            "rank", "tables/train.csv", "--target", "y", "--drop", FIRST, "--method", "anova"
        ).stdout
    )
    assert len(ranked.splitlines()) == 5
    for words in (["check"], ["study", "tables/train.csv"]):
        assert "is missing" in cli(*words).stderr


def test_a_draft_takes_several_answers_for_one_option_and_overwrites_nothing(cli, project):
    leaky = TABLE.assign(**{"copy\nof y": Y, "stage": np.where(Y, "II", None)})
    leaky.to_csv("tables/train.csv", index=False)
    config = project(f'drop = ["{FIRST}"]\nkeep = ["stage"]\nseed = 7')
    assert cli("check", "--config", config, "--write-config", "draft.toml").returncode == 0
    text = Path("draft.toml").read_text()
    assert text.count("[[answer]]\n") == 2 and tomllib.loads(text)["seed"] == 7
    Path("draft.toml").write_text(text := text.replace("# drop =", "drop ="))
    found = json.loads(cli("check", "--config", "draft.toml", "--json").stdout)
    assert (found["decisions"], found["features"]) == ([], 4)
    ran = cli("check", "--config", config, "--write-config", "draft.toml")
    assert ran.returncode == 2 and Path("draft.toml").read_text() == text


def test_a_folders_file_gives_the_same_result_after_the_project_has_moved(
    cli, project, monkeypatch
):
    config = project(f'{QUICK}test = "../tables/test.csv"\nout = "../runs/a"\nonly = "*"\nseed = 4')
    ran = cli("study", "--config", config, "--max-features", 2, "--json")
    assert ran.returncode == 0, ran.stderr
    for folder in ("runs", "tables"):
        shutil.move(folder, f"moved/{folder}")
    monkeypatch.chdir("plans")
    own = Path("../moved/runs/a/study.toml")
    assert fewfold.study(config=own, jobs=1, quiet=True).result == json.loads(ran.stdout)
    text = own.read_text()
    refused = cli("study", "--config", own, "--seed", 5, "--out", own.parent, "--force")
    assert "--force would replace" in refused.stderr and own.read_text() == text
    chosen = cli("choose", own.parent, "--config", own, "--size", 1, "--out", "b", "--jobs", 1)
    assert chosen.returncode == 0, chosen.stderr
    assert "choose SEARCH --config study.toml --size 1" in Path("b/study.toml").read_text()
    assert read_config("b/study.toml").keys() == read_config(own).keys()


def test_what_a_file_cannot_hold_must_be_given_again(tmp_path):
    objects = {"data": X, "target": Y, "group": np.arange(60) // 2, "learn": LogisticRegression()}
    first = fewfold.study(**objects, select="anova", effort="quick", assess="none", size=2, jobs=1)
    first.save(tmp_path / "a")
    config = tmp_path / "a" / "study.toml"
    with pytest.raises(fewfold.InputError, match="cannot hold target or group or learn"):
        fewfold.study(X, config=config)
    assert fewfold.study(config=config, jobs=1, **objects).result == first.result


def test_accept_knows_every_stop():
    page = (Path(__file__).parents[2] / "docs/guides/warnings.md").read_text("utf-8")
    tables = re.findall(r"(?m)^\| stop \|.*\n((?:\|.*\n)+)", page)
    cells = re.findall(r"(?m)^\| (`[^|]*`) \| stop \|", page)
    cells += re.findall(r"(?m)^\| (`[^|]*`) \|", "".join(tables))
    codes = set(re.findall("`(.*?)`", "".join(cells)))
    source = "".join(p.read_text("utf-8") for p in Path(fewfold.__file__).parent.rglob("*.py"))
    codes |= set(re.findall(r'\b(?:stop|leak_stop|action)\(\s*"([a-z-]+)"', source))
    assert len(codes) > 30 and codes <= set(STOPS), "enter the code in options/accepting.py"
