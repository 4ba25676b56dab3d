"""The manual's commands, run on generated tables of the same layout, and on the real ones."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

from tests.report.reading import both_pages
from tests.tables import planted

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a page's commands in turn. Each label that it shows must begin a line of the output."""
    monkeypatch.chdir(tmp_path)

    def run(page, *for_studies):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for name, lines in re.findall(r"`(\w+\.toml)`[^#]*?```toml\n([^`]*)```", text):
            Path(name).write_text(lines, encoding="utf-8")
        for name, lines in re.findall(r"`(\w+\.csv)`:\s+```csv\n([^`]*)```", text):
            Path(name).write_text(lines, encoding="utf-8")
        steps = re.findall(r"```console\n\$ fewfold (.*)\n([^`]*)```", text)
        assert len(steps) == text.count("$ fewfold")
        for command, shown in steps:
            ran = cli(*shlex.split(command), *for_studies * command.startswith("study"))
            assert ran.returncode == 0, ran.stderr
            labels = set(re.findall(r"^ {0,2}([A-Z][a-z]+) {2,}", shown, re.MULTILINE))
            assert labels <= {line.split()[0] for line in ran.stdout.splitlines() if line}

    return run


def test_the_first_study(follow):
    X, y = planted(rows=80, features=20, classes=2, useful=4, shift=2)
    table = pd.DataFrame(X).add_prefix("g").assign(tissue=np.array(["normal", "tumour"])[y])
    table[:50].to_csv("colon.csv", index=False)
    table[50:].drop(columns="tissue").to_csv("new_samples.csv", index=False)
    follow("first-study.md")
    assert Path("colon/report.html").exists()
    assert np.mean(pd.read_csv("calls.csv")["prediction"].values == table["tissue"][50:]) > 0.8


def test_the_gene_panel(follow):
    X, y = planted(rows=60, features=40, classes=4, useful=8, shift=3)
    samples, tumours = [f"s{at}" for at in range(60)], np.array(["BL", "EWS", "NB", "RMS"])[y]
    genes = pd.DataFrame(X.T, pd.Index([f"g{j}" for j in range(40)], name="gene"), samples)
    genes.iloc[:, :40].to_csv("expression.tsv", sep="\t")
    genes.iloc[:, 40:].to_csv("validation.tsv", sep="\t")
    pd.DataFrame({"sample": samples, "tumour": tumours}).to_csv("samples.csv", index=False)
    follow("guides/gene-panel.md")
    result, calls = json.loads(Path("panel/result.json").read_text()), pd.read_csv("calls.csv")
    assert len(result["model"]["features"]) <= 12
    assert calls["id"].tolist() == samples[40:]
    assert np.mean(calls["prediction"] == tumours[40:]) == result["test"]["value"] > 0.8
    assert {"direction", "selection_rate", "stand_ins"} <= set(pd.read_csv("panel/features.csv"))


def test_the_labour_study(follow, data_folder):
    for path in (data_folder / "projects").glob("ool_*"):
        shutil.copy(path, ".")
    follow("guides/several-files.md", "--select", "correlation", "--learn", "ridge", "--jobs", "1")
    proteins, cells, days, women = (
        pd.read_csv(f"ool_{name}", index_col="ID")
        for name in ("Proteomics.csv.gz", "CyTOF.csv.gz", "DOS.csv", "ID.csv")
    )
    chosen = pd.read_csv("both/features.csv")
    assert (
        chosen.file == np.where(chosen.feature.isin(cells), "ool_CyTOF", "ool_Proteomics")
    ).all()
    assert chosen.feature.isin([*proteins, *cells]).all()
    made = pd.read_csv("both/predictions.csv", index_col="ID")
    held_out, apparent = (made[made.role == role] for role in ("test", "apparent"))
    assert np.array_equal(held_out.truth, days.DOS[held_out.index])
    assert held_out.split.groupby(women.Id).nunique().eq(1).all()
    again = pd.read_csv("days.csv", index_col="ID").prediction
    assert np.allclose(again[apparent.index], apparent.prediction)


def test_the_word_senses(follow):
    rng = np.random.default_rng(0)
    cues = {
        "money": ["rate", "loan", "bank"],
        "share": ["stake", "owns", "firm"],
        "attention": ["shown", "keen", "lost"],
    }
    senses = rng.choice(list(cues), 150)
    filler = ["the", "a", "of", "in", "said", "was", "its", "new", "year", "with"]
    sentences = [
        " ".join(
            [*rng.choice(filler, 3), "interest", rng.choice(cues[sense]), *rng.choice(filler, 3)]
        )
        for sense in senses
    ]
    uses = pd.DataFrame({"id": [f"use{at}" for at in range(150)], "sentence": sentences})
    uses = uses.assign(sense=senses, before=rng.choice(filler, 150))
    uses[:100].to_csv("interest.csv", index=False)
    uses[100:].drop(columns="sense").to_csv("untagged.csv", index=False)
    follow("guides/word-senses.md")
    cues = json.loads(Path("cues/result.json").read_text())
    assert cues["metric"] == "balanced_accuracy"
    assert len(cues["model"]["features"]) <= 10
    tagged = pd.read_csv("tagged.csv")
    assert tagged["sentence"].tolist() == sentences[100:]
    assert np.mean(tagged["prediction"] == senses[100:]) > 0.9


def write_pancreas_table():
    rng, rows = np.random.default_rng(0), np.arange(360)
    later = rows >= 200
    ill = rng.random(len(rows)) < np.where(later, 0.15, 0.5)
    markers = ["LYVE1", "REG1B", "TFF1", "creatinine", "REG1A", "plasma_CA19_9"]
    table = pd.DataFrame(np.exp(rng.normal(2 + ill[:, None], 1, (len(rows), 6))), columns=markers)
    table.assign(
        sample_id=[f"S{row}" for row in rows],
        patient_cohort=np.where(later, "Cohort2", "Cohort1"),
        sample_origin=rng.choice(["BPTB", "ESP", "LIV", "UCL"], len(rows)),
        age=rng.normal(55 + 8 * ill, 10).round(),
        sex=rng.choice(["F", "M"], len(rows)),
        diagnosis=np.where(ill, 3, 1 + rows % 2),
        stage=np.where(ill, "II", None),
        benign_sample_diagnosis=np.where(~ill & (rows % 2 == 1), "Pancreatitis", None),
    ).to_csv("pancreas_urine.csv", index=False)


def test_the_reviewers_questions(follow):
    write_pancreas_table()
    answer_the_reviewer(follow)


def test_the_reviewers_questions_on_the_real_table(follow, data_folder):
    shutil.copy(data_folder / "biomarkers" / "pancreas_urine.csv", ".")
    answer_the_reviewer(follow)


def test_the_priced_panel(follow, data_folder):
    shutil.copy(data_folder / "biomarkers" / "pancreas_urine.csv", ".")
    follow("guides/costs.md", "--learn", "logistic", "--jobs", "1")
    prices = pd.read_csv("prices.csv", index_col="feature")
    for folder, budget in (("thirty", 30), ("fifteen", 15)):
        result = json.loads(Path(folder, "result.json").read_text())
        paid = prices.loc[result["model"]["features"]].drop_duplicates()
        assert "LYVE1" in paid.index and paid.cost.sum() == result["cost"]["panel"] <= budget


def answer_the_reviewer(follow):
    follow("guides/validation.md")
    result, later = (
        json.loads(Path(name).read_text())
        for name in ("panel/result.json", "cohort2/validation.json")
    )
    point, details = result["operating_point"], result["test_details"]
    assert later["details"] == details and later["operating_point"]["test"] == point["test"]
    assert point["held_out"]["specificity"]["value"] == pytest.approx(0.9, abs=0.05)
    assert (
        result["added_value"]["verdict"] == "clear" and details["over_kept"][0]["gain"]["low"] > 0
    )
    assert details["observed_expected"][0]["verdict"] == "too high"

    # A reader of the paper gets the second cohort's figures from the equation and the threshold.
    rows = pd.read_csv("pancreas_urine.csv").query("patient_cohort == 'Cohort2'")
    terms, names = pd.read_csv("panel/coefficients.csv"), {"sign": np.sign, "log2": np.log2, **rows}
    log_odds = terms.coefficient[0] + sum(
        row.coefficient * (1.0 * eval(row.term, names)).clip(row.at_least, row.at_most)
        for row in terms[1:].itertuples()
    )
    ill, chances = rows.diagnosis == 3, expit(log_odds)
    assert result["test"]["value"] == pytest.approx(roc_auc_score(ill, chances))
    assert details["observed_expected"][0]["expected"] == pytest.approx(chances.sum())
    found = recall_score(ill, chances > point["threshold"])
    assert point["test"]["sensitivity"]["value"] == pytest.approx(found)
    page = " ".join(both_pages(Path("panel")).split())
    for words in ("too, for a specificity of 0.9", "Its gain there", "At a prevalence of 1%"):
        assert words in page
    assert 'id="figure-test-decision-curve"' in page


def write_breast_cancer_tables():
    """The time to the event is exponential, with a mean of 40,000 days over the nodes."""
    rng, names = np.random.default_rng(0), ["age", "size", "nodes", "pgr", "er"]
    table = pd.DataFrame(rng.lognormal(3, 1, (600, 5)).round().clip(1, 900), columns=names)
    table[["meno", "grade", "hormon"]] = rng.integers(0, 2, (600, 3))
    ends, lost = rng.exponential(40_000 / table.nodes), rng.uniform(500, 5_000, 600)
    days, seen = np.minimum(ends, lost), (ends <= lost).astype(int)
    table.assign(rfstime=days, status=seen)[300:].to_csv("gbsg.csv.gz", index=False)
    table["size"] = pd.cut(table["size"], [0, 20, 50, 999], labels=["<=20", "20-50", ">50"])
    old = table.assign(rtime=days, dtime=days, recur=seen, death=0)
    old[:300].to_csv("rotterdam.csv.gz", index=False)


def test_the_survival_model(follow):
    write_breast_cancer_tables()
    found, made = follow_the_survival_guide(follow)
    # The model is judged by the true risks. Those that 300 rows happen to show are noisier.
    truth = np.exp(-5 * 365.25 * pd.read_csv("validate.csv").nodes / 40_000)
    assert made.survival_at_5.mean() == pytest.approx(truth.mean(), abs=0.03)
    assert np.mean(np.abs(made.survival_at_5 - truth)) < 0.05
    rows = pd.read_csv("validate.csv").sort_values("years")
    kaplan_meier = np.prod((1 - rows.status / np.arange(300, 0, -1))[rows.years <= 5])
    counts = found["details"]["observed_expected"][0]
    assert counts["observed"] / counts["expected"] == pytest.approx(
        (1 - kaplan_meier) / (1 - made.survival_at_5.mean())
    )


def test_the_survival_model_on_the_real_tables(follow, data_folder):
    for name in ("rotterdam.csv.gz", "gbsg.csv.gz"):
        shutil.copy(data_folder / "survival" / name, ".")
    found, _ = follow_the_survival_guide(follow)
    assert found["details"]["observed_expected"][0]["verdict"] == "within chance"


def follow_the_survival_guide(follow):
    page = (ROOT / "docs" / "guides" / "survival.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n([^`]*)```", page)[1], {})
    follow("guides/survival.md")
    found, made = (
        json.loads(Path("gbsg/validation.json").read_text()),
        pd.read_csv("gbsg/validation.csv"),
    )
    assert found["estimate"]["low"] > 0.6 and found["follow_up"]["events"] == made.event.sum()
    equation = json.loads(Path("rotterdam/result.json").read_text())["equation"]
    (baseline,) = (at["survival"] for at in equation["baseline_survival"] if at["time"] == 5)
    np.testing.assert_allclose(made.survival_at_5, baseline ** np.exp(made.prediction))
    assert 'id="figure-test-risk-groups"' in Path("gbsg/validation.html").read_text("utf-8")
    return found, made


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
