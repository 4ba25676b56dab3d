import errno
import json
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fewfold
from fewfold import InputError
from fewfold.api import result as saving
from fewfold.api import study as studying
from fewfold.execution import pool
from fewfold.ledger import disk
from fewfold.ledger.folder import read_ledger
from fewfold.ledger.writing import open_for_writing
from fewfold.report.outputs import result_json
from tests.small_study import contents, reference, run, table
from tests.tables import as_frame, planted


@pytest.fixture(autouse=True)
def plain_outputs(monkeypatch):
    """Drawing the report would take longer than all else here."""

    def outputs(ledger, result):
        yield f"figures/seed-{ledger.header.seed}.svg", "<svg/>"
        yield "result.json", result_json(result)

    for module in (studying, saving):
        monkeypatch.setattr(module, "outputs", outputs)


@pytest.fixture
def folder(tmp_path, plain_outputs):
    reference().save(tmp_path / "study")
    return tmp_path / "study"


@pytest.fixture
def ran(monkeypatch):
    """The keys of the jobs that run from now on."""
    reference()
    keys, attempt = [], pool.attempt_here
    monkeypatch.setattr(pool, "attempt_here", lambda j, s: keys.append(j.key) or attempt(j, s))
    return keys


def test_a_finished_study_runs_nothing_whatever_the_column_order(folder, ran):
    assert run(table().iloc[:, ::-1], out=folder).result == reference().result
    assert ran == []


@pytest.mark.parametrize("force", [False, True])
def test_only_torn_and_missing_jobs_are_redone(folder, ran, force):
    ledger, before = folder / "ledger", (folder / "result.json").read_bytes()
    (ledger / "outer-0003.npz").write_bytes((ledger / "outer-0003.npz").read_bytes()[:300])
    (ledger / "final.npz").write_bytes(b"")
    (ledger / "half-0001.npz").unlink()
    (ledger / "header.npz").write_bytes(b"torn")
    (ledger / ".draft").write_bytes(b"left by a kill")
    (folder / "result.json").write_text('{"form')
    (folder / "notes.txt").write_text("mine")
    run(out=folder, force=force)
    assert ran == ["final", "outer-0003", "half-0001"]
    assert (folder / "result.json").read_bytes() == before
    assert (folder / "notes.txt").exists() and not (ledger / ".draft").exists()


@pytest.mark.filterwarnings("ignore:skops cannot store")
def test_an_estimator_that_cannot_be_stored_still_resumes(tmp_path, ran):
    learner = make_pipeline(FunctionTransformer(lambda X: 2 * X), GaussianNB())
    options = {"learn": learner, "assess": "none", "test": table(), "out": tmp_path}
    options["accept"] = "test-overlap-rows"
    first = run(**options)
    (tmp_path / "ledger" / "test.npz").unlink()
    ran.clear()
    second = run(**options)
    assert ran == ["final", "test"] and second.result == first.result
    assert (second.predict(table()) == first.predict(table())).all()


def test_a_lost_manifest_costs_no_work(folder, ran):
    (folder / "ledger" / "study.json").write_text("")
    assert run(out=folder).result == reference().result
    assert ran == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, r"other options \(--seed\)"),
        ({"max_features": 3}, r"other options \(--max-features\)"),
        ({"frame": table().assign(x003=0.5 * table().x003)}, "of other data"),
        ({"seed": 1, "dry_run": True}, "other options"),
    ],
)
def test_a_different_study_is_refused_before_any_fitting(folder, ran, change, reason):
    before = contents(folder)
    with pytest.raises(InputError, match=f"{reason}.*--force"):
        run(out=folder, **change)
    assert ran == [] and contents(folder) == before


def test_another_version_is_refused_by_name(folder):
    manifest = json.loads((folder / "ledger" / "study.json").read_text())
    manifest["fingerprint"]["fewfold"] = "0.0.7"
    (folder / "ledger" / "study.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"made with fewfold 0\.0\.7"):
        run(out=folder)


def test_force_removes_only_what_is_ours(folder):
    mine = [folder / name for name in ("notes.txt", "figures/mine.svg", "ledger/accounts.npz")]
    for path in mine:
        path.write_text("mine")
    loaded = fewfold.load(folder)
    other = run(out=folder, seed=1, assess="none", force=True)
    assert all(path.read_text() == "mine" for path in mine)
    assert not (folder / "figures/seed-0.svg").exists() and not list(folder.rglob("outer-*"))
    assert fewfold.load(folder).result == other.result
    assert "final" in read_ledger(folder).checkpoints
    with pytest.raises(InputError, match="now holds another study"):
        loaded.save(folder.with_name("mixed"))


@pytest.mark.parametrize("name", ["thesis.tex", "result.json", "ledger/accounts.csv", "ledger"])
def test_a_folder_of_other_files_is_left_untouched(tmp_path, ran, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=f"{name}.*--force"):
        run(out=tmp_path)
    assert ran == [] and sorted(tmp_path.rglob("*")) == before


def test_hidden_files_need_no_force_and_a_file_is_no_folder(tmp_path):
    for name in (".gitkeep", "desktop.ini", "Thumbs.db", "~$notes.xlsx"):
        (tmp_path / name).touch()
    reference().save(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        reference().save(tmp_path / "result.json", force=True)


def test_a_study_that_saved_nothing_does_not_hold_its_folder(tmp_path):
    with open_for_writing(
        tmp_path, replace(reference()._ledger.header, fingerprint={"data": "other"})
    ):
        pass
    reference().save(tmp_path)
    assert fewfold.load(tmp_path).result == reference().result


@pytest.mark.parametrize("name", ["../outside.txt", "link/outside.txt"])
def test_force_removes_nothing_outside_the_folder(folder, name):
    outside, path = folder.parent / "outside.txt", folder / "ledger" / "study.json"
    outside.write_text("mine")
    (folder / "link").symlink_to(folder.parent)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"files": [name], "fingerprint": {}}))
    reference().save(folder, force=True)
    assert outside.read_text() == "mine"


def test_a_folder_in_use_is_refused_even_with_force(folder):
    with (
        open_for_writing(folder, reference()._ledger.header),
        pytest.raises(InputError, match="in use"),
    ):
        run(out=folder, seed=1, force=True)
    assert read_ledger(folder).header.seed == 0


@pytest.mark.parametrize("code", [errno.EACCES, errno.EAGAIN, errno.ENOTSUP])
def test_a_share_that_refuses_every_lock_is_not_in_use(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    reference().save(tmp_path)
    assert fewfold.load(tmp_path).result == reference().result
    assert not list(tmp_path.glob("ledger/.lock-*"))


def held_open(monkeypatch, method, name, times):
    """Windows refuses to replace or delete a file that another program has open."""
    usual, tries = getattr(Path, method), []

    def refusing(*paths, **keywords):
        tries.extend(path for path in paths[-1:] if path.name == name)
        if paths[-1].name == name and len(tries) <= times:
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5 if method == "replace" else 32
            raise error
        return usual(*paths, **keywords)

    monkeypatch.setattr(Path, method, refusing)
    monkeypatch.setattr(disk.time, "sleep", lambda _: None)
    return tries


@pytest.mark.parametrize("method", ["replace", "unlink"])
def test_a_file_held_for_a_moment_is_waited_for_and_one_in_excel_is_named(
    folder, monkeypatch, method
):
    other = run(seed=1, assess="none")
    with monkeypatch.context() as patch:
        tries = held_open(patch, method, "result.json", times=3)
        other.save(folder, force=True)
    assert len(tries) == 4 and fewfold.load(folder).result == other.result
    held_open(monkeypatch, method, "result.json", times=99)
    with pytest.raises(InputError, match=r'result\.json".* Close it in Excel'):
        reference().save(folder, force=True)


@pytest.mark.parametrize("name", ["figures", "ledger"])
def test_report_writes_nothing_through_a_link(folder, cli, name):
    outside = (folder / name).rename(folder.with_name("outside"))
    (folder / name).symlink_to(outside, target_is_directory=True)
    (outside / "seed-0.svg").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in (outside, *outside.iterdir())}
    done = cli("report", folder)
    assert done.returncode == 2 and "leads out of its folder" in done.stderr
    assert {path: path.stat().st_mtime_ns for path in (outside, *outside.iterdir())} == before


def test_report_replaces_a_linked_file_and_not_what_it_leads_to(folder, cli):
    (outside := folder.with_name("thesis.txt")).write_text("mine")
    for name in ("figures/seed-0.svg", "ledger/.draft"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(outside)
    assert (cli("report", folder).returncode, outside.read_text()) == (0, "mine")


@pytest.mark.parametrize(
    ("source", "victim"), [("outer-0001", "outer-0002"), ("half-0000", "half-0003")]
)
def test_one_jobs_file_in_anothers_place_is_damaged_and_is_redone(folder, cli, ran, source, victim):
    shutil.copy(folder / f"ledger/{source}.npz", folder / f"ledger/{victim}.npz")
    done = cli("report", folder)
    assert done.returncode == 2 and f'{victim}.npz" is damaged' in done.stderr
    assert run(out=folder).result == reference().result and ran == [victim]


def follow(remedy, cli):
    """Run the command with which a message ends."""
    command = shlex.split(remedy.rpartition("fewfold ")[2], posix=sys.platform != "win32")
    assert cli(*(word.strip('"') for word in command)).returncode == 0


def test_another_studys_model_is_damaged_and_report_mends_it(folder, cli):
    run(seed=1, assess="none").save(other := folder.with_name("other"))
    table().to_csv(data := folder.with_name("new.csv"), index=False)
    before = contents(folder)
    shutil.copy(other / "model.npz", folder)
    done = cli("predict", folder, data)
    assert done.returncode == 2 and 'model.npz" is damaged' in done.stderr
    follow(done.stderr, cli)
    assert contents(folder) == before
    shutil.copy(other / "model.npz", folder)
    shutil.rmtree(folder / "ledger")
    with pytest.raises(InputError, match=r"is damaged.*Restore both"):
        fewfold.load(folder)


@pytest.mark.parametrize(
    "edit", [lambda r: r["model"].pop("features"), lambda r: r["estimate"].update(value=0.999)]
)
def test_an_edited_result_is_damaged_and_a_missing_one_is_rebuilt(folder, cli, edit):
    before, path = contents(folder), folder / "result.json"
    result = json.loads(path.read_bytes())
    path.write_text(json.dumps(result, indent=4), newline="\r\n")
    assert fewfold.load(folder).result == reference().result
    edit(result)
    path.write_text(json.dumps(result))
    with pytest.raises(InputError, match=r'result\.json" is damaged'):
        fewfold.load(folder)
    done = cli("report", folder)
    assert done.returncode == 2 and "Delete it" in done.stderr
    path.unlink()
    follow(done.stderr, cli)
    assert contents(folder) == before


@pytest.mark.parametrize("last", ["outer-0004.npz", "result.json"])
def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path, monkeypatch, ran, last):
    move = Path.replace

    def full(draft, path):
        if path.name == last:
            raise OSError(errno.ENOSPC, "No space left on device")
        return move(draft, path)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*Free some"):
        patch.setattr(Path, "replace", full)
        run(out=tmp_path)
    assert not (tmp_path / "ledger" / ".draft").exists()
    with pytest.raises(InputError, match="command again"):
        fewfold.load(tmp_path)
    assert run(out=tmp_path).result == reference().result
    assert len(ran) - len(set(ran)) == (last != "result.json")


def test_a_loaded_study_is_saved_onto_itself_or_elsewhere_without_loss(folder, ran, monkeypatch):
    before = contents(folder)
    monkeypatch.chdir(folder.parent)
    loaded = fewfold.load(folder.name)
    monkeypatch.chdir(folder)
    loaded.save(".")
    fewfold.load(folder).save(copy := folder.with_name("copy"))
    assert contents(folder) == contents(copy) == before
    run(out=copy)
    assert ran == []


def test_the_model_and_result_alone_are_enough_to_predict(folder):
    shutil.rmtree(folder / "ledger")
    assert (fewfold.load(folder).predict(table()) == reference().predict(table())).all()


@pytest.mark.parametrize(
    ("name", "text", "command", "message"),
    [
        ("result.json", "[1, 2]", "predict", "is damaged"),
        ("result.json", '{"format": 1}', "predict", "is damaged"),
        ("result.json", '{"format": 99}', "predict", "format 99"),
        ("model.npz", "PK", "predict", "is damaged"),
        ("model.npz", None, "predict", "is missing"),
        ("ledger/study.json", '{"format": 99}', "report", "format 99"),
        ("ledger/study.json", '{"format": 1, "files": 3}', "report", "is damaged"),
        ("ledger/outer-0002.npz", None, "report", "is missing"),
        ("ledger/header.npz", "", "report", "is damaged"),
    ],
)
def test_a_bad_file_is_one_clear_message(folder, cli, name, text, command, message):
    (folder / name).unlink() if text is None else (folder / name).write_text(text)
    table().to_csv(data := folder.with_name("new.csv"), index=False)
    done = cli(command, folder, *([data] if command == "predict" else []))
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert name in done.stderr and message in done.stderr


def test_a_newer_folder_is_never_written_to(folder):
    (folder / "ledger" / "study.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        run(out=folder, force=True)


@pytest.mark.parametrize("name", ["features.csv", "Features.CSV"])
@pytest.mark.parametrize("role", ["frame", "labels", "test"])
def test_not_even_force_replaces_a_table_that_the_study_reads(tmp_path, role, name):
    """On Windows and macOS both names are one file."""
    table().to_csv(tmp_path / name, index=False)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="would overwrite"):
        run(out=tmp_path, force=True, **{role: tmp_path / name})
    assert contents(tmp_path) == before


def test_the_stored_inner_losses_give_another_size_rule_without_a_fit(tmp_path):
    frame = as_frame(*planted(60, 12, useful=8, shift=0.8))
    run(frame, max_features=8, size_rule="best").save(tmp_path)
    stored, rerun = (
        fewfold.load(tmp_path)._ledger,
        run(frame, max_features=8, size_rule="one-se")._ledger,
    )
    sizes = []
    for before, after in zip(stored.outer, rerun.outer, strict=True):
        own = before.inner[1]
        within = own.losses <= own.losses.min() + own.errors[own.losses.argmin()]
        sizes.append((own.sizes[within][0], len(after.features), len(before.features)))
    replayed, delivered, best = np.array(sizes).T
    # A size may still grow, to hold the features that every inner fold chose.
    assert (replayed <= delivered).all() and (replayed == delivered).mean() >= 0.8
    assert replayed.sum() < best.sum()


def test_the_summary_gives_the_size_of_the_stored_model(tmp_path):
    study = run(out=tmp_path / "study")
    size = (tmp_path / "study" / "model.npz").stat().st_size
    assert study.result["model"]["bytes"] == reference().result["model"]["bytes"] == size
    assert f"({size / 1000:.0f} kB on disk)" in " ".join(str(study).split())
