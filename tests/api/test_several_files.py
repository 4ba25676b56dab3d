"""A study of three files predicts as one of the table that pandas makes of them."""

import html
import json

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold import InputError

QUICK = {"select": "anova", "learn": "logistic", "effort": "quick", "jobs": 1, "quiet": True}
LABEL = "=<b>Helper</b> $T$ [2J"


def cohort(seed, rows=40):
    """The signal is in the two features called CD4."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    ids = pd.Index([f"c{seed}-{k}" for k in range(rows)], name="sample")
    clinic = pd.DataFrame({"age": rng.normal(50, 9, rows), "y": np.array(["no", "yes"])[y]}, ids)
    rna, protein = (
        pd.DataFrame(rng.lognormal(3, 0.3, (rows, 5)), ids, ["CD4", *names])
        for names in ("abcd", "efgh")
    )
    for table in (rna, protein):
        table["CD4"] *= 1 + 1.5 * y
    return clinic, rna, protein


def by_hand(clinic, rna, protein, totals):
    scaled = (
        table.div(table.sum(axis=1), axis=0).rename(columns={"CD4": f"{name}:CD4"}) * total
        for name, table, total in zip(("rna", "protein"), (rna, protein), totals, strict=True)
    )
    return pd.concat([clinic, *scaled], axis=1)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    for seed, names in enumerate((("clinic", "rna", "protein"), ("new", "one", "two"))):
        clinic, rna, protein = cohort(seed)
        for name, table in zip(names, (clinic, rna[::-1].T, protein[::-1]), strict=True):
            table.to_csv(home / f"{name}.csv")
    pd.DataFrame({"feature": ["CD4"], "label": [LABEL.replace(" [", "\x1b[")]}).to_csv(
        home / "info.csv", index=False
    )
    return home


@pytest.fixture(scope="module")
def study(home):
    join = [f"{home}/rna.csv:transpose:normalise=total", f"{home}/protein.csv:normalise=total"]
    given = {"id": "sample", "join": join, "feature_info": home / "info.csv", "size": 2}
    fewfold.study(home / "clinic.csv", "y", out=home / "study", assess="none", **given, **QUICK)
    return fewfold.load(home / "study")


@pytest.fixture(scope="module")
def expected(study):
    totals = [scaling.total for scaling in study._model.schema.normalisations]
    plain = fewfold.study(by_hand(*cohort(0), totals), "y", size=2, assess="none", **QUICK)
    assert sorted(plain.features) == sorted(study.features) == ["protein:CD4", "rna:CD4"]
    return plain.predict_proba(by_hand(*cohort(1), totals))


def test_prediction_needs_only_the_models_files_in_any_order(study, expected, home, cli):
    clinic, rna, protein = cohort(1)
    assert np.allclose(study.predict_proba(clinic, join=[protein, rna[::-1]]), expected)
    assert np.allclose(study.predict_proba(protein, join=rna), expected)
    done = cli(
        "predict",
        home / "study",
        home / "one.csv:transpose",
        "--join",
        home / "two.csv",
        "--out",
        home / "p.csv",
    )
    assert done.returncode == 0, done.stderr
    assert np.allclose(
        pd.read_csv(home / "p.csv", index_col="sample").loc[clinic.index].iloc[:, 1:], expected
    )
    with pytest.raises(InputError, match='from "rna", which the table lacks'):
        study.predict(protein)


def test_a_sample_that_one_file_lacks_stops_prediction_and_keeps_its_place(study, expected):
    _, rna, protein = cohort(1)
    with pytest.raises(InputError, match="--accept absent-samples"):
        study.predict(protein, join=rna[1:])
    made = study.predict_proba(protein, join=rna[1:], accept="absent-samples")
    assert np.allclose(made[1:], expected[1:])


def test_validation_and_choice_read_the_same_files(study, expected, home):
    found = study.validate(home / "new.csv", join=[home / "one.csv", home / "two.csv"])
    assert found["estimate"]["value"] == np.mean(expected.argmax(axis=1) == np.arange(40) % 2)
    assert (
        study.choose(home / "clinic.csv", size=1, quiet=True, jobs=1).features == study.features[:1]
    )


def test_the_exports_scale_each_file_by_its_own_sum(study, expected, home):
    table = pd.concat(cohort(1)[1:], axis=1)
    table.columns = ["rna:CD4", *"abcd", "protein:CD4", *"efgh"]
    assert np.allclose(study.estimator.predict_proba(table), expected)
    assert {"row_total_rna", "row_total_protein"} == {
        t.split()[-1] for t in study.coefficients.term[1:]
    }
    runtime = pytest.importorskip("onnxruntime")
    study.export(home / "model.onnx")
    session = runtime.InferenceSession(home / "model.onnx")
    fed = {i.name: table[[i.name]].to_numpy() for i in session.get_inputs()}
    assert np.allclose(session.run(None, fed)[1], expected)


def test_files_of_the_same_columns_are_told_apart_by_name_or_not_at_all():
    clinic, before, after = cohort(0)
    before, after = (
        before.assign(CD4=before.a[::-1].to_numpy()),
        after.set_axis(before.columns, axis=1),
    )
    join = [{"data": before, "name": "before"}, {"data": after, "name": "after"}]
    study = fewfold.study(clinic, "y", join=join, size=1, assess="none", **QUICK)
    assert study.features == ["after:CD4"]
    with pytest.raises(InputError, match="not plain which"):
        study.predict(after)
    assert (study.predict(join[1]) == study.predict(after.add_prefix("after:"))).all()


def test_labels_and_files_are_shown_and_stay_text(study, home, cli):
    shown = "rna:CD4 (=<b>Helper</b> $T$ [2J)"
    assert shown in repr(study) and "none from clinic" in repr(study)
    page = (home / "study" / "report.html").read_text("utf-8")
    assert html.escape(shown) in page and "<b>Helper" not in page and "\x1b" not in page
    assert "In rna and protein, each sample&#39;s counts were scaled" in page
    assert "Helper" in (home / "study" / "figures" / "effect-1.svg").read_text("utf-8")
    table = pd.read_csv(home / "study" / "features.csv", index_col="feature")
    assert table.loc["rna:CD4", ["label", "file"]].tolist() == [f"'{LABEL}", "rna"]
    assert study.result["feature_info"]["rna:CD4"]["label"] == LABEL
    assert str(home) not in json.dumps(study.result) + repr(study._model.schema)
    ranked = cli("rank", "--config", home / "study" / "study.toml", "--method", "anova")
    assert ranked.stdout.startswith("rank,feature,label,file,"), ranked.stderr
